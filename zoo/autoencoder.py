"""Autoencoders, which squeeze an image into a few latent numbers and rebuild it from those."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import tinygrad_edu as te
from tinygrad_edu import nn, optim, plots
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.data import datasets
from tinygrad_edu.nn.functional import mse_loss
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training import Run, evaluate, option
from tinygrad_edu.training.images import DATA_HELP, JITTER_HELP, VALIDATION_HELP, ImageTask, is_small
from tinygrad_edu.training.options import with_defaults


@dataclass
class Settings:
    """The recipe. A large set is one of 10,000 images or more."""

    data: Path | None = option(None, DATA_HELP)
    variational: bool = option(False, "learn a distribution of codes, from which new images can be drawn")
    latent: int = option(8, "numbers in the code", at_least=1, at_most=8192)
    hidden: int = option(
        512, "units in the encoder's and the decoder's hidden layer", at_least=1, at_most=8192
    )
    noise: float = option(0.1, "with --variational, the standard deviation assumed of a pixel", above=0)
    epochs: int | None = option(None, "passes over the data (default: 150; for a large set 10)", at_least=1)
    batch_size: int = option(64, "images in each step", at_least=1)
    lr: float | None = option(None, "the peak learning rate (default: 0.01; for a large set 0.002)", above=0)
    jitter: float | None = option(
        None, f"{JITTER_HELP} (default: 0.04; for a large set 0)", at_least=0, below=1
    )
    validation: float = option(0.0, VALIDATION_HELP, at_least=0, below=1)


SMALL_SET = {"epochs": 150, "lr": 0.01, "jitter": 0.04}
LARGE_SET = {"epochs": 10, "lr": 0.002, "jitter": 0.0}


class Autoencoder(nn.Module):
    """Rebuilds images whose pixels run from 0 to 1, through a code of `latent` numbers."""

    def __init__(self, pixels: int = 64, latent: int = 8, hidden: int = 512) -> None:
        super().__init__()
        self.encoder = _two_layers(pixels, hidden, latent)
        self.decoder = _two_layers(latent, hidden, pixels, nn.Sigmoid())

    def forward(self, images: Tensor) -> Tensor:
        rebuilt: Tensor = self.decoder(self.encoder(images))
        return rebuilt.reshape(images.shape)


class VariationalAutoencoder(nn.Module):
    """An image's code is a normal distribution, which the loss pulls towards N(0, 1).

    It returns the rebuilt images and the KL divergence of their codes from N(0, 1). Training decodes a draw
    from each code's distribution, and evaluation decodes its mean.
    """

    def __init__(self, pixels: int = 64, latent: int = 8, hidden: int = 512, noise: float = 0.1) -> None:
        super().__init__()
        self.encoder = _two_layers(pixels, hidden, 2 * latent)
        self.decoder = _two_layers(latent, hidden, pixels, nn.Sigmoid())
        self.latent, self.noise = latent, noise

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_variance = self.encoder(images).chunk(2, dim=1)
        # The randomness enters as an input, so that gradients can flow to the mean and the variance.
        code = mean + te.randn_like(mean) * (log_variance / 2).exp() if self.training else mean
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(1).mean() / 2
        return self.decoder(code).reshape(images.shape), divergence

    def loss(self, outputs: tuple[Tensor, Tensor], images: Tensor) -> Tensor:
        """Minus the evidence lower bound of an image, less a constant, for pixels with normal noise."""
        rebuilt, divergence = outputs
        squared_error = mse_loss(rebuilt, images, reduction="sum") / len(images)
        return squared_error / (2 * self.noise**2) + divergence

    def sample(self, count: int) -> Tensor:
        """New images, flat, decoded from codes drawn from N(0, 1)."""
        images: Tensor = self.decoder(te.randn(count, self.latent))
        return images.detach()


def _two_layers(inputs: int, hidden: int, outputs: int, *last: nn.Module) -> nn.Sequential:
    return nn.Sequential(
        nn.Flatten(), nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs), *last
    )


def pca_mse(data: datasets.Images, components: int) -> float:
    """The test error of the best linear code of this size: the training images' principal components."""
    pixels = math.prod(data.size)
    mean = data.x_train.reshape(-1, pixels).mean(0) / data.brightest

    def covariance(images: Array) -> Array:
        pieces = np.array_split(images.reshape(-1, pixels), len(images) // 1000 + 1)  # to spare memory
        return sum(x.T @ x for x in (data.scaled(piece) - mean for piece in pieces)) / len(images)

    dropped = np.linalg.eigh(covariance(data.x_train))[1][:, :-components]  # smallest variance first
    return float(np.trace(dropped.T @ covariance(data.x_test) @ dropped)) / pixels


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train the autoencoder, and return its error on the test images beside that of PCA."""
    data = datasets.images(settings.data)
    recipe = with_defaults(settings, **(SMALL_SET if is_small(data) else LARGE_SET))
    task = ImageTask(data, recipe.batch_size, recipe.validation, recipe.jitter, rebuild=True)
    sizes = math.prod(data.size), recipe.latent, recipe.hidden
    vae = VariationalAutoencoder(*sizes, recipe.noise) if recipe.variational else None
    model = vae or Autoencoder(*sizes)
    run.note(settings=recipe)
    run.uses(*data.arrays)
    run.keep(model)

    optimizer = optim.AdamW(model.parameters(), recipe.lr)
    history = task.fit(
        model, vae.loss if vae else mse_loss, optimizer, recipe.epochs, checkpoint=run.checkpoint
    )

    def rebuilt(outputs: Any) -> Any:
        return outputs[0] if vae else outputs

    originals = te.from_numpy(data.scaled(data.x_test[:12]))
    run.plot("loss", plots.loss_curve, history)
    run.plot("reconstructions", plots.reconstructions, originals, rebuilt(model(originals)))
    if vae:
        run.plot("samples", plots.samples, vae.sample(60).reshape(-1, *data.size))
    scores = {
        f"{part}_mse": evaluate(model, lambda outputs, images: mse_loss(rebuilt(outputs), images), batches)
        for part, batches in (("validation", task.validation), ("test", task.test))
        if batches is not None
    }
    return scores | {"pca_mse": pca_mse(data, recipe.latent)}
