"""A Wasserstein GAN with gradient penalty, in the older style with Variable and FloatTensor."""

import numpy as np
import torch
import torch.autograd as autograd
import torch.nn as nn
from figures import Figures
from torch.autograd import Variable

torch.manual_seed(5)
np.random.seed(5)
Tensor = torch.cuda.FloatTensor if torch.cuda.is_available() else torch.FloatTensor

generator = nn.Sequential(nn.Linear(6, 16), nn.LeakyReLU(0.2, True), nn.Linear(16, 784), nn.Tanh())
critic = nn.Sequential(
    nn.Conv2d(1, 4, 4, stride=4), nn.LeakyReLU(0.2), nn.Flatten(), nn.LayerNorm(196), nn.Linear(196, 1)
)
optimizer_g = torch.optim.Adam(generator.parameters(), lr=1e-3, betas=(0.0, 0.9))
optimizer_c = torch.optim.RMSprop(critic.parameters(), lr=1e-4)


def gradient_penalty(real, fake):
    share = Tensor(np.random.random((real.size(0), 1, 1, 1)))
    between = (share * real + (1 - share) * fake).requires_grad_(True)
    scores = critic(between)
    ones = Variable(Tensor(real.shape[0], 1).fill_(1.0), requires_grad=False)
    (slopes,) = autograd.grad(scores, between, ones, create_graph=True, retain_graph=True, only_inputs=True)
    return ((slopes.view(len(real), -1).norm(2, dim=1) - 1) ** 2).mean()


for step, (images, _) in enumerate(torch.utils.data.DataLoader(Figures(144), batch_size=16, shuffle=True)):
    real = Variable(images.type(Tensor))
    z = Variable(Tensor(np.random.normal(0, 1, (len(real), 6))))
    fake = generator(z).view(-1, 1, 28, 28)
    penalty = gradient_penalty(real.data, fake.data)
    loss_c = critic(fake).mean() - critic(real).mean() + 10 * penalty
    optimizer_c.zero_grad()
    loss_c.backward()
    optimizer_c.step()
    if step % 3 == 2:
        optimizer_g.zero_grad()
        loss_g = -torch.mean(critic(generator(z).view_as(real)))
        loss_g.backward()
        optimizer_g.step()
        print(f"step {step} critic {loss_c:.4f} penalty {penalty:.4f} generator {loss_g:.4f}")
