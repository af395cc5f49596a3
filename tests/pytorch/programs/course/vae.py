"""A variational autoencoder, with its KL term both by formula and from distributions."""

import torch
import torch.utils.data
from figures import Figures
from torch import nn, optim
from torch.distributions import Normal, kl_divergence
from torch.nn import functional as F

torch.manual_seed(3)


class VAE(nn.Module):
    def __init__(self, latent=4):
        super().__init__()
        self.encoder = nn.Sequential(nn.Flatten(), nn.Linear(784, 32), nn.ELU(), nn.Linear(32, 2 * latent))
        self.decoder = nn.Sequential(
            nn.Linear(latent, 32), nn.GELU(), nn.Linear(32, 784), nn.Sigmoid(), nn.Unflatten(1, (1, 28, 28))
        )

    def forward(self, x):
        mu, logvar = self.encoder(x).chunk(2, dim=1)
        std = logvar.mul(0.5).exp_()
        return self.decoder(mu + torch.randn_like(std) * std), mu, logvar


model = VAE()
optimizer = optim.Adam(model.parameters(), lr=3e-3)
loader = torch.utils.data.DataLoader(Figures(128), batch_size=32, shuffle=True)
for epoch in range(4):
    for x, _ in loader:
        rebuilt, mu, logvar = model(x)
        reconstruction = F.binary_cross_entropy(rebuilt, x.clamp(max=1), reduction="sum")
        kl = 0.5 * torch.sum(mu.pow(2) + logvar.exp() - logvar - 1)
        optimizer.zero_grad()
        (reconstruction + kl).backward()
        optimizer.step()
    same_kl = kl_divergence(Normal(mu, (logvar / 2).exp()), Normal(0, 1)).sum()
    print(f"epoch {epoch}: {reconstruction / len(x):.3f} + {kl / len(x):.3f} ({same_kl / len(x):.3f})")

with torch.inference_mode():
    samples = model.decoder(torch.randn(8, 4)).cpu()
print(samples.shape, samples.mean(dim=(1, 2, 3)))
