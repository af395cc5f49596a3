def pca(x, latent):
    return x.mean(0), -np.linalg.eigh(np.cov(x.T))[1][:, ::-1].T[:latent]


class Autoencoder(nn.Module):
    def __init__(self, pixels, hidden, latent):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(pixels, hidden), nn.Tanh(), nn.Linear(hidden, latent))
        self.decoder = nn.Sequential(
            nn.Linear(latent, hidden), nn.GELU(), nn.Linear(hidden, pixels), nn.Sigmoid()
        )

    def forward(self, x):
        return self.decoder(self.encoder(x))


def denoising_loss(model, x, noise):
    return nn.functional.mse_loss(model(torch.normal(x, noise)), x)


def fill_in(model, x, known, rounds):
    guess = x * known
    for _ in range(rounds):
        guess[~known] = model(guess).detach()[~known]
    return guess
