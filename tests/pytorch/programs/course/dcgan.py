"""A convolutional GAN: custom initialisation, two optimizers, and detach between the players."""

import torch
import torch.nn as nn
import torch.nn.parallel
from figures import Figures
from torch.utils.data import DataLoader

torch.manual_seed(4)
torch.use_deterministic_algorithms(True)
LATENT = 8


def initialise(layer):
    if "Conv" in type(layer).__name__:
        nn.init.normal_(layer.weight.data, 0.0, 0.05)
    elif isinstance(layer, nn.BatchNorm2d):
        layer.weight.data.normal_(1.0, 0.02)
        layer.bias.data.fill_(0)


generator = nn.Sequential(
    nn.ConvTranspose2d(LATENT, 8, 7, 1, 0, bias=False),
    nn.BatchNorm2d(8),
    nn.ReLU(True),
    nn.Upsample(scale_factor=2),
    nn.ConvTranspose2d(8, 1, 4, 2, 1, bias=False),
    nn.Tanh(),
).apply(initialise)
discriminator = nn.Sequential(
    nn.Conv2d(1, 4, 4, 2, 1, bias=False),
    nn.LeakyReLU(0.2, inplace=True),
    nn.Conv2d(4, 8, 4, 2, 1, bias=False),
    nn.BatchNorm2d(8),
    nn.LeakyReLU(0.2, inplace=True),
    nn.Conv2d(8, 1, 7),
    nn.Sigmoid(),
).apply(initialise)
print(generator, discriminator)

criterion = nn.BCELoss()
optimizer_g = torch.optim.Adam(generator.parameters(), lr=1e-3, betas=(0.5, 0.999))
optimizer_d = torch.optim.Adam(discriminator.parameters(), lr=1e-3, betas=(0.5, 0.999))
for step, (real, _) in enumerate(DataLoader(Figures(100), 16, shuffle=True, drop_last=True)):
    label = torch.full((len(real),), 1.0)
    discriminator.zero_grad()
    loss_real = criterion(discriminator(2 * real - 1).view(-1), label)
    loss_real.backward()
    fake = generator(torch.randn(len(real), LATENT, 1, 1))
    loss_fake = criterion(discriminator(fake.detach()).view(-1), label.fill_(0))
    loss_fake.backward()
    optimizer_d.step()

    generator.zero_grad()
    verdict = discriminator(fake).view(-1)
    loss_g = criterion(verdict, label.fill_(1))
    loss_g.backward()
    optimizer_g.step()
    print(f"[{step}] D {loss_real + loss_fake:.4f} G {loss_g:.4f} D(G(z)) {verdict.mean():.4f}")
print(generator[1].running_var, generator[1].num_batches_tracked)
