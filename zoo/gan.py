"""A generative adversarial network (GAN): two networks that learn by competing.

The generator G turns random numbers z into images. The discriminator D gives the probability that an image
is real. Neither sees a label.

    D lowers   -log D(real) - log(1 - D(G(z)))
    G lowers   -log D(G(z))

These losses say little about the pictures, so a separately trained classifier judges the result: are the
samples recognisable, and does every class turn up?
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import trange

import tinygrad_edu as te
from tinygrad_edu import Tensor, nn, optim, plots
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.data import datasets
from tinygrad_edu.errors import InputError
from tinygrad_edu.nn import functional as F
from tinygrad_edu.training import Batches, DivergenceError, Run, option, predict
from tinygrad_edu.training.images import DATA_HELP, ImageTask
from tinygrad_edu.zoo.cnn import CNN


@dataclass
class Settings:
    """The recipe."""

    data: Path | None = option(None, DATA_HELP)
    steps: int = option(6000, "updates of each network", at_least=1)
    latent: int = option(10, "random numbers that an image is made from", at_least=1)
    lr: float = option(5e-3, "the first learning rate, which falls to 0", above=0)
    batch_size: int | None = option(
        None, "real images in an update (default: 128; if convolutional 64)", at_least=2
    )
    noise: float = option(0.15, "noise added to the discriminator's inputs", at_least=0)
    samples: int = option(5000, "images for the classifier to judge", at_least=1)
    judge_epochs: int | None = option(
        None, "the classifier's passes over the data (default: 100,000 images' worth, at most 20)", at_least=1
    )


def dense_networks(latent: int, shape: tuple[int, ...], hidden: int = 128) -> tuple[nn.Module, nn.Module]:
    """A generator and a discriminator for small images."""
    pixels = math.prod(shape)
    generator = nn.Sequential(
        *(nn.Linear(latent, hidden), nn.BatchNorm1d(hidden), nn.ReLU()),
        *(nn.Linear(hidden, hidden), nn.BatchNorm1d(hidden), nn.ReLU()),
        *(nn.Linear(hidden, pixels), nn.Tanh(), nn.Unflatten(1, shape)),
    )
    discriminator = nn.Sequential(
        *(nn.Flatten(), nn.Linear(pixels, hidden), nn.LeakyReLU(0.2)),
        *(nn.Linear(hidden, hidden), nn.LeakyReLU(0.2)),
        nn.Linear(hidden, 1),
    )
    return generator, discriminator


def convolutional_networks(
    latent: int, shape: tuple[int, ...], width: int = 16
) -> tuple[nn.Module, nn.Module]:
    """A generator that doubles a small picture twice, and a discriminator that halves one twice."""
    channels, small = shape[0], (2 * width, shape[1] // 4, shape[2] // 4)
    generator = nn.Sequential(
        *(nn.Linear(latent, 128), nn.BatchNorm1d(128), nn.ReLU()),
        *(nn.Linear(128, math.prod(small)), nn.Unflatten(1, small), nn.BatchNorm2d(2 * width), nn.ReLU()),
        *(nn.ConvTranspose2d(2 * width, width, 4, stride=2, padding=1), nn.BatchNorm2d(width), nn.ReLU()),
        *(nn.ConvTranspose2d(width, channels, 4, stride=2, padding=1), nn.Tanh()),
    )
    discriminator = nn.Sequential(  # without its batch norm, the generator collapses to a few blurs
        *(nn.Conv2d(channels, width, 4, stride=2, padding=1), nn.LeakyReLU(0.2)),
        *(nn.Conv2d(width, 2 * width, 4, stride=2, padding=1), nn.BatchNorm2d(2 * width), nn.LeakyReLU(0.2)),
        *(nn.Flatten(), nn.Linear(math.prod(small), 128), nn.BatchNorm1d(128), nn.LeakyReLU(0.2)),
        nn.Linear(128, 1),
    )
    return generator, discriminator


class GAN(nn.Module):
    """A GAN for images of `shape`, which is (channels, height, width), with pixels from 0 to 1.

    It is convolutional if both sides are multiples of 4 from 16 up, and otherwise dense.
    """

    def __init__(self, shape: tuple[int, ...] = (1, 8, 8), settings: Settings | None = None) -> None:
        super().__init__()
        self.shape, self.settings = tuple(shape), settings or Settings()
        self.convolutional = len(shape) == 3 and all(side >= 16 and side % 4 == 0 for side in shape[1:])
        networks = convolutional_networks if self.convolutional else dense_networks
        self.generator, self.discriminator = networks(self.settings.latent, self.shape)

    def forward(self, z: Tensor) -> Tensor:
        """One image for each row of random numbers."""
        signed: Tensor = self.generator(z)
        return (signed + 1) / 2

    def sample(self, count: int) -> Tensor:
        """`count` new images."""
        return predict(self, Batches(te.randn(count, self.settings.latent), batch_size=256))

    def loss(self, images: Tensor, real: bool) -> Tensor:
        """How wrong the discriminator is, if the right answer for all these images is `real`."""
        # Noise makes real and generated images overlap, so that the discriminator cannot win outright.
        noisy = images + self.settings.noise * te.randn_like(images)
        logits = self.discriminator(2 * noisy - 1)
        return F.binary_cross_entropy_with_logits(logits, te.full_like(logits, float(real)))

    def fit(self, images: Tensor | Array, progress: bool = True) -> dict[str, list[float]]:
        """Train on images of shape (N, *shape). Returns each network's loss at each step."""
        settings, images = self.settings, self._checked(images)
        steps, size = settings.steps, settings.batch_size or (64 if self.convolutional else 128)
        # Little momentum, because each network's target keeps moving. A falling rate lets the game settle.
        optimizers = g_optimizer, d_optimizer = [
            optim.Adam(network.parameters(), lr=settings.lr, betas=(0.5, 0.999))
            for network in (self.generator, self.discriminator)
        ]
        schedules = [optim.lr_scheduler.CosineAnnealingLR(optimizer, steps) for optimizer in optimizers]
        losses: dict[str, list[float]] = {"discriminator": [], "generator": []}
        self.train()
        for step in trange(steps, unit="step", disable=not progress):
            real = images[te.randint(len(images), (size,))]
            fake = self(te.randn(size, settings.latent))

            d_loss = self.loss(real, real=True) + self.loss(fake.detach(), real=False)
            d_optimizer.zero_grad()
            d_loss.backward()
            d_optimizer.step()

            g_loss = self.loss(fake, real=True)  # not detached: the gradient flows through D into G
            g_optimizer.zero_grad()
            g_loss.backward()
            g_optimizer.step()

            for schedule in schedules:
                schedule.step()
            losses["discriminator"].append(d_loss.item())
            losses["generator"].append(g_loss.item())
            if not math.isfinite(d_loss.item() + g_loss.item()):
                raise DivergenceError(f"Training diverged at step {step + 1}. Lower the learning rate.")
        self.eval()
        return losses

    def _checked(self, images: Tensor | Array) -> Tensor:
        pixels = te.as_tensor(images).detach().float()
        if pixels.shape[1:] != self.shape or not len(pixels):
            raise InputError(
                f"This GAN needs one or more images of shape {self.shape}, not {tuple(pixels.shape)}."
            )
        if not 0 <= pixels.min().item() <= pixels.max().item() <= 1:
            raise InputError("Pixels must be from 0 to 1. Divide them by the brightest possible value.")
        return pixels


def train_judge(data: datasets.Images, epochs: int | None = None) -> CNN:
    """A classifier of the real images. Its loss has no label smoothing, which would cap its confidence."""
    classifier = CNN(*data.size, data.classes)
    epochs = epochs or min(math.ceil(100_000 / len(data.x_train)), 20)
    optimizer = optim.Adam(classifier.parameters(), lr=0.01)
    ImageTask(data, batch_size=64).fit(classifier, F.cross_entropy, optimizer, epochs)
    return classifier


def judge(classifier: nn.Module, images: Tensor | Array, classes: Array) -> dict[str, float]:
    """The share of images given to the rarest of `classes`, and the share recognised with p > 0.9."""
    probabilities = predict(classifier, Batches(images, batch_size=256)).softmax(1).numpy()
    shares = np.bincount(probabilities.argmax(1), minlength=probabilities.shape[1]) / len(images)
    return {
        "rarest_class_share": shares[classes].min(),
        "confident_share": (probabilities.max(1) > 0.9).mean(),
    }


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train a GAN, and judge its samples beside real images that neither it nor the classifier has seen."""
    data = datasets.images(settings.data)
    run.uses(*data.arrays)
    classifier = train_judge(data, settings.judge_epochs)
    gan = GAN(data.x_train.shape[1:], settings)
    run.keep(gan)
    losses = gan.fit(data.scaled(data.x_train))

    samples, classes = gan.sample(settings.samples), np.unique(data.y_train)
    run.plot("loss", plots.loss_curve, losses, xlabel="step")
    run.plot("samples", plots.samples, samples[:100])
    real = judge(classifier, data.scaled(data.x_test), classes)
    return judge(classifier, samples, classes) | {f"real_{name}": value for name, value in real.items()}
