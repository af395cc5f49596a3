"""An autoencoder that beats PCA.

Both squeeze a row of pixels into a short code, and rebuild the row from it. Both are judged by the mean squared
error of a rebuilt pixel.

Principal component analysis (PCA) is the best that straight lines can do, and needs no training. Subtract the mean
row from every row, and call that table C. Then `np.linalg.svd(C, full_matrices=False)` returns (U, S, Vt). The rows
of Vt are directions of length 1, at right angles to each other, sorted from the one along which the data varies
most. A row's code is how far it lies from the mean along each of the first few directions.

An autoencoder's encoder and decoder are networks, so it can follow data that curves. Write PCA first: a result
means little until it has been compared with the simple method.
"""

import numpy as np

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn


def pca(x: np.ndarray, latent: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean row, and the first `latent` directions, of shape (latent, pixels)."""
    # BEGIN SOLUTION
    mean = x.mean(axis=0)
    directions = np.linalg.svd(x - mean, full_matrices=False)[2]
    return mean, directions[:latent]
    # END SOLUTION


def rebuild_by_pca(x: np.ndarray, mean: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Turn each row into its code, and the code back into a row."""
    # BEGIN SOLUTION
    codes = (x - mean) @ directions.T
    return codes @ directions + mean
    # END SOLUTION


class Autoencoder(nn.Module):
    """`self.encoder` takes (batch, pixels) to (batch, latent), and `self.decoder` takes that back again.

    Each has a hidden layer of `hidden` units. A code may be any numbers, but a pixel lies between 0 and 1.
    """

    def __init__(self, pixels: int, hidden: int, latent: int) -> None:
        super().__init__()
        # BEGIN SOLUTION
        self.encoder = nn.Sequential(nn.Linear(pixels, hidden), nn.ReLU(), nn.Linear(hidden, latent))
        self.decoder = nn.Sequential(
            nn.Linear(latent, hidden), nn.ReLU(), nn.Linear(hidden, pixels), nn.Sigmoid()
        )
        # END SOLUTION

    def forward(self, x: Tensor) -> Tensor:
        # BEGIN SOLUTION
        return self.decoder(self.encoder(x))
        # END SOLUTION


def denoising_loss(model: nn.Module, x: Tensor, noise: float) -> Tensor:
    """Show the model x plus normal noise of standard deviation `noise`, unclipped, and ask it for the clean x.

    Return the mean squared error. Copying cannot solve this task, so even a wide model must learn what x is like.
    """
    # BEGIN SOLUTION
    noisy = x + noise * torch.randn_like(x)
    return ((model(noisy) - x) ** 2).mean()
    # END SOLUTION


def fill_in(model: nn.Module, x: Tensor, known: Tensor, rounds: int) -> Tensor:
    """Guess the pixels where `known`, of x's shape, is False. Whatever x holds there is rubbish.

    Start them at 0. In each round, rebuild the present guess, and keep the rebuilt values of the unknown pixels.
    """
    # BEGIN SOLUTION
    guess = torch.where(known, x, 0.0)
    with torch.no_grad():
        for _ in range(rounds):
            guess = torch.where(known, x, model(guess))
    return guess
    # END SOLUTION


def train(x: Tensor) -> Autoencoder:
    """An autoencoder of these digits, with a code of 4 numbers. On new ones, get to 3/4 of PCA's error or less."""
    # BEGIN SOLUTION
    model = Autoencoder(64, 128, 4)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for _ in range(50):
        for rows in torch.randperm(len(x)).split(64):
            optimizer.zero_grad()
            denoising_loss(model, x[rows], 0.1).backward()
            optimizer.step()
    return model
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import digits

    x, _, x_val, _, _, _ = digits()
    print("PCA's error", np.mean((rebuild_by_pca(x_val, *pca(x, 4)) - x_val) ** 2))
    model, x_val = train(torch.tensor(x)), torch.tensor(x_val)
    print("the autoencoder's", denoising_loss(model, x_val, 0.0).item())
    known = torch.rand_like(x_val) > 0.25
    for rounds in (0, 1, 5):
        error = ((fill_in(model, x_val, known, rounds) - x_val)[~known] ** 2).mean()
        print(f"the error of the missing pixels after {rounds} rounds: {error:.3f}")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, material, random_array, run_on_copies

OFF_LIMITS = ["tinygrad_edu.zoo"]
SLOW = {"check_beating_pca": 120}
POINTS = {
    "check_the_directions": 2,
    "check_rebuilding_by_pca": 2,
    "check_the_layers": 3,
    "check_denoising": 3,
    "check_filling_in": 2,
    "check_beating_pca": 8,
}


def _directions(x, latent):
    return np.linalg.eigh(np.cov(x.T))[1].T[::-1][:latent]


def check_the_directions(student):
    """Subtract the mean row, take the SVD, and keep the first rows of its third result. Either sign is right."""
    x = random_array(20, 4) * [1, 5, 2, 3] + [9, 0, -6, 1]
    mean, directions = run_on_copies(student.pca, x, 2)
    expect_close("the mean row", mean, x.mean(0))
    expect_close("the size of the directions' entry", np.abs(directions), np.abs(_directions(x, 2)))


def check_rebuilding_by_pca(student):
    """A code is (row - mean) @ directions.T. To decode, go that far along each direction, starting at the mean."""
    directions, mean = np.array([[0.6, 0.8, 0], [0, 0, 1]]), np.array([1.0, 2, 3])
    flat = mean + random_array(4, 2) @ directions
    x = flat + random_array(4, 1) * [0.8, -0.6, 0]
    expect_close("the rebuilt row", run_on_copies(student.rebuild_by_pca, x, mean, directions), flat)


def check_the_layers(student):
    """Each half is Linear, an activation, Linear. The decoder ends with a sigmoid, and the encoder with nothing."""
    model, x = student.Autoencoder(12, 32, 5).eval(), 30 * torch.randn(200, 12)
    codes = model.encoder(x)
    assert codes.shape == (200, 5), f"with latent = 5, 200 codes have shape {tuple(codes.shape)}"
    assert codes.min() < -1 and codes.max() > 1, "the codes cannot take all values"
    halfway = model.encoder((x[:100] + x[100:]) / 2)
    assert not torch.allclose(halfway, (codes[:100] + codes[100:]) / 2, atol=1e-2), "the encoder is linear"
    rebuilt = model.decoder(codes)
    assert rebuilt.shape == x.shape, f"200 rows of 12 pixels are rebuilt with shape {tuple(rebuilt.shape)}"
    assert rebuilt.min() >= 0 and rebuilt.max() <= 1, "the decoder gives pixels outside 0 to 1"
    expect_close("the model's output", model(x), rebuilt)


def check_denoising(student):
    """Only the model's input gets the noise, noise * torch.randn_like(x). Compare its output with x itself."""
    model, x, shown = nn.Linear(50, 50), torch.rand(80, 50), []
    model.register_forward_pre_hook(lambda _, inputs: shown.append(inputs[0].clone()))
    loss = run_on_copies(lambda x: student.denoising_loss(model, x, 0.3), x)
    added = shown[0] - x
    assert abs(added.mean()) < 0.03, "the noise does not have a mean of 0"
    assert 0.27 < added.std() < 0.33, "the noise has the wrong standard deviation"
    rebuilt = model(shown[0])
    assert not torch.isclose(loss, ((rebuilt - shown[0]) ** 2).mean()), "the target is the noisy input"
    expect_close("the loss", loss, ((rebuilt - x) ** 2).mean(), 1e-4)
    assert loss.requires_grad, "the loss has been cut off from the model, so it cannot train it"


def check_filling_in(student):
    """torch.where(known, x, other) takes the known pixels from x. Use it at the start, and after every round."""
    model = nn.Linear(3, 3, bias=False)
    nn.init.constant_(model.weight, 0.5)
    x, known = torch.tensor([[0.2, 0.9, 0.2]]), torch.tensor([[True, False, True]])
    for rounds, guess in ((1, 0.2), (3, 0.35)):
        got = run_on_copies(student.fill_in, model, x, known, rounds)
        expect_close(f"with rounds = {rounds}, the filled-in row", got, [[0.2, guess, 0.2]], 1e-5)


def check_beating_pca(student):
    """Try 128 hidden units and Adam at 0.005, for 50 epochs in shuffled batches of 64, with little or no noise."""
    data = material.digits()
    model, x = student.train(torch.tensor(data.x_train)).eval(), torch.tensor(data.x_test)
    codes = model.encoder(x)
    assert codes.shape == (len(x), 4), "the code must be four numbers"
    directions, centred = _directions(data.x_train, 4), data.x_test - data.x_train.mean(0)
    linear = np.mean((centred @ directions.T @ directions - centred) ** 2)
    error = ((model.decoder(codes) - x) ** 2).mean().item()
    assert error <= 0.75 * linear, (
        f"its error on the test digits is {error:.4f}, {error / linear:.0%} of PCA's"
    )


# MISTAKES
# svd(x - mean, => svd(x,
# The rows were not centred, so the first direction merely points at the mean. Subtract the mean first.

# directions[:latent] => directions[:, :latent].T
# The directions are the rows of Vt, and you took its columns.

# directions[:latent] => directions[-latent:]
# These are the directions in which the data varies least. Keep the first ones.

# codes @ directions + mean => codes @ directions
# The mean was taken off, and never put back.

# (x - mean) @ directions.T => x @ directions.T
# A code is measured from the mean row. Subtract it before you multiply.

# nn.Linear(hidden, latent)) => nn.Linear(hidden, latent), nn.ReLU())
# Put no activation after the encoder's last layer. A ReLU there can die, and take a whole number of the code with it.

# nn.Linear(pixels, hidden), nn.ReLU(), => nn.Linear(pixels, hidden),
# Two linear layers in a row are one linear layer. Put an activation between them.

# , nn.Sigmoid() =>
# Pixels lie between 0 and 1, so end the decoder with a sigmoid.

# torch.randn_like(x) => torch.rand_like(x)
# `rand` is uniform from 0 to 1. Normal noise comes from `randn`.

# x + noise * torch => x + noise**2 * torch
# `noise` is the standard deviation, so multiply randn's numbers by it just as it is.

# model(noisy) - x => model(noisy) - noisy
# That asks the model to copy the noise as well. The target is the clean x.

# guess = torch.where(known, x, 0.0) => guess = x
# The rubbish in the unknown pixels was shown to the model. Set them to 0 first.

# torch.where(known, x, model(guess)) => model(guess)
# The known pixels were replaced by rebuilt ones. Put them back after every round.
