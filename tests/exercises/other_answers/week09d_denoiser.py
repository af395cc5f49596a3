def hide_labels(labels, chance):
    hidden = labels.clone()
    hidden[torch.bernoulli(torch.full(labels.shape, chance)).bool()] = NO_LABEL
    return hidden


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(64 + 8 + 11, 192), nn.SiLU(), nn.Linear(192, 192), nn.SiLU(), nn.Linear(192, 64)
        )

    def forward(self, noisy, t, labels):
        told = torch.cat([noisy, time_features(t, 4), nn.functional.one_hot(labels, 11).float()], 1)
        return noisy + self.layers(told)
