"""Autoencoders, which squeeze an image into a few latent numbers and rebuild it from those.

    code = encoder(image)        rebuilt = decoder(code)

The target is the input itself, so no label is needed. The code is too small to hold every pixel, and so it must
hold what matters.
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tinygrad_edu as te
from tinygrad_edu import Tensor, nn, optim, plots
from tinygrad_edu.nn.functional import mse_loss
from tinygrad_edu.training import History, Run, baselines, evaluate, one_cycle, option
from tinygrad_edu.training.image_input import ImageFormat, ImageModel, PictureOptions
from tinygrad_edu.training.images import JITTER_HELP, ImageTask, ValidatedSettings, is_small
from tinygrad_edu.training.options import with_defaults
from tinygrad_edu.training.record import read_run


class Autoencoder(nn.Module):
    """Rebuilds images whose pixels run from 0 to 1, through a code of `latent` numbers."""

    def __init__(self, pixels: int = 64, latent: int = 8, hidden: int = 512) -> None:
        super().__init__()
        self.encoder = _two_layers(pixels, hidden, latent)
        self.decoder = _two_layers(latent, hidden, pixels, nn.Sigmoid())

    def forward(self, images: Tensor) -> Tensor:
        rebuilt: Tensor = self.decoder(self.encoder(images))
        return rebuilt.reshape(images.shape)

    def loss(self, rebuilt: Tensor, images: Tensor) -> Tensor:
        """The mean squared error of a pixel."""
        return mse_loss(rebuilt, images)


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


def fit(
    model: Any, optimizer: optim.Optimizer, task: ImageTask, epochs: int, checkpoint: Path | None = None
) -> History:
    """Lower either autoencoder's own loss, a batch at a time."""
    schedule = one_cycle(optimizer, epochs * len(task.training))

    @te.capture
    def step(images: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss: Tensor = model.loss(model(images), images)
        loss.backward()
        optimizer.step()
        return loss

    with task.loop(model, optimizer, schedule, model.loss, epochs, checkpoint) as loop:
        for images, _ in loop:
            loop.add(step(images))
            schedule.step()
    return loop.history


# The commands `train autoencoder` and `predict`.


@dataclass
class Settings(ValidatedSettings):
    """The recipe. A large set is one of 10,000 images or more."""

    variational: bool = option(False, "learn a distribution of codes, from which new images can be drawn")
    latent: int = option(8, "numbers in the code", at_least=1, at_most=8192)
    hidden: int = option(
        512, "units in the encoder's and the decoder's hidden layer", at_least=1, at_most=8192
    )
    noise: float = option(0.1, "the standard deviation assumed of a pixel", above=0, needs="variational")
    epochs: int | None = option(None, "passes over the data (default: 150; for a large set 10)", at_least=1)
    batch_size: int = option(64, "images in each step", at_least=1)
    lr: float | None = option(None, "the peak learning rate (default: 0.01; for a large set 0.002)", above=0)
    jitter: float | None = option(
        None, f"{JITTER_HELP} (default: 0.04; for a large set 0)", at_least=0, below=1
    )


SMALL_SET = {"epochs": 150, "lr": 0.01, "jitter": 0.04}
LARGE_SET = {"epochs": 10, "lr": 0.002, "jitter": 0.0}


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train the autoencoder, and return its error on the test images beside that of PCA."""
    data = settings.read(run)
    recipe = with_defaults(settings, **(SMALL_SET if is_small(data) else LARGE_SET))
    task = ImageTask(data, recipe.batch_size, recipe.validation, recipe.jitter, rebuild=True)
    model = _build(recipe, data.shape)
    run.note(settings=recipe)
    run.keep(model)

    history = fit(model, optim.AdamW(model.parameters(), recipe.lr), task, recipe.epochs, run.checkpoint)
    originals = te.from_numpy(data.scaled(data.x_test[:12]))
    run.plot("loss", plots.loss_curve, history)
    run.plot("reconstructions", plots.reconstructions, originals, _rebuilt(model(originals)))
    if recipe.variational:
        run.plot("samples", plots.samples, model.sample(60).reshape(-1, *data.shape))
    scores = {
        f"{part}_mse": evaluate(model, lambda outputs, images: mse_loss(_rebuilt(outputs), images), batches)
        for part, batches in (("validation", task.validation), ("test", task.test))
        if batches is not None
    }
    pca = baselines.pca_mse(data, recipe.latent)
    baselines.say_if_beaten("test mse", scores["test_mse"], pca, "PCA", lower_is_better=True)
    return scores | {"pca_mse": pca}


def _build(recipe: Settings, shape: tuple[int, ...]) -> Any:
    sizes = math.prod(shape), recipe.latent, recipe.hidden
    return VariationalAutoencoder(*sizes, recipe.noise) if recipe.variational else Autoencoder(*sizes)


def _rebuilt(outputs: Any) -> Any:
    return outputs[0] if isinstance(outputs, tuple) else outputs


class TrainedAutoencoder(ImageModel):
    """Either autoencoder, for picture files or raw pixels. What it returns has pixels from 0 to 1."""

    @te.no_grad()
    def encode(self, images: Any) -> Tensor:
        """Each image's code or, if that is a distribution, its mean."""
        codes: Tensor = self.network.encoder(self.images.prepare(images))
        return codes[:, : getattr(self.network, "latent", None)]

    @te.no_grad()
    def decode(self, codes: Tensor) -> Tensor:
        """The image for each code."""
        images: Tensor = self.network.decoder(codes)
        return images.reshape(-1, *self.images.shape)

    def predict(self, images: Any) -> Tensor:
        """Each image, rebuilt."""
        return self.decode(self.encode(images))

    def sample(self, count: int) -> Tensor:
        """New images, which only the variational kind can draw."""
        images: Tensor = self.network.sample(count)
        return images.reshape(-1, *self.images.shape)


def load(folder: Path) -> TrainedAutoencoder:
    """A run's autoencoder."""
    record, weights = read_run(folder)
    images = ImageFormat.recorded(record)
    return TrainedAutoencoder(_build(Settings(**record["settings"]), images.shape), weights, images)


Options = PictureOptions


def predict(model: TrainedAutoencoder, input: str | None, options: Options) -> dict[str, Any] | str:
    """Each picture's error, which is high for an unusual one, and its code. With no input, a VAE draws."""
    if input is None and isinstance(model.network, VariationalAutoencoder):
        return options.draw_samples(model, input)
    names, images = model.images.read(input)
    codes = model.encode(images)
    rebuilt = model.decode(codes)
    if options.out:
        print(options.save(plots.reconstructions(images, rebuilt, options.count)), file=sys.stderr)
    errors = (rebuilt - images).square().flatten(1).mean(1).numpy()
    return names | {"prediction": errors} | {f"code_{n}": code for n, code in enumerate(codes.numpy().T, 1)}
