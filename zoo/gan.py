"""A generative adversarial network (GAN): two networks that learn by competing.

The generator G turns random numbers z into images. The discriminator D gives the probability that an image
is real. Neither sees a label.

    D lowers   -log D(real) - log(1 - D(G(z)))
    G lowers   -log D(G(z))

These losses say little about the pictures, so a classifier judges the result: see judge.py.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import tinygrad_edu as te
from tinygrad_edu import Tensor, nn, optim, plots, training
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.errors import InputError
from tinygrad_edu.nn import functional as F
from tinygrad_edu.training import Batches, Loop, Run, option
from tinygrad_edu.training.batches import RandomBatches
from tinygrad_edu.training.image_input import ImageFormat, PictureOptions
from tinygrad_edu.training.record import read_run
from tinygrad_edu.zoo import judge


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
        return training.predict(self, Batches(te.randn(count, self.settings.latent), batch_size=256))

    def loss(self, images: Tensor, real: bool) -> Tensor:
        """How wrong the discriminator is, if the right answer for all these images is `real`."""
        # Noise makes real and generated images overlap, so that the discriminator cannot win outright.
        noisy = images + self.settings.noise * te.randn_like(images)
        logits = self.discriminator(2 * noisy - 1)
        return F.binary_cross_entropy_with_logits(logits, te.full_like(logits, float(real)))

    def fit(
        self, images: Tensor | Array, progress: bool = True, checkpoint: str | Path | None = None
    ) -> dict[str, list[float]]:
        """Train on images of shape (N, *shape). Returns each network's loss at each step."""
        settings = self.settings
        size = settings.batch_size or (64 if self.convolutional else 128)
        # Little momentum, because each network's target keeps moving. A falling rate lets the game settle.
        g_optimizer = optim.Adam(self.generator.parameters(), settings.lr, betas=(0.5, 0.999))
        d_optimizer = optim.Adam(self.discriminator.parameters(), settings.lr, betas=(0.5, 0.999))
        g_schedule = optim.lr_scheduler.CosineAnnealingLR(g_optimizer, settings.steps)
        d_schedule = optim.lr_scheduler.CosineAnnealingLR(d_optimizer, settings.steps)

        @te.capture
        def step(real: Tensor) -> tuple[Tensor, Tensor]:
            fake = self(te.randn(size, settings.latent))

            d_optimizer.zero_grad()
            d_loss = self.loss(real, real=True) + self.loss(fake.detach(), real=False)
            d_loss.backward()
            d_optimizer.step()

            g_optimizer.zero_grad()
            g_loss = self.loss(fake, real=True)  # not detached: the gradient flows through D into G
            g_loss.backward()
            g_optimizer.step()
            return d_loss, g_loss

        with Loop(
            self,
            g_optimizer,
            RandomBatches(self._checked(images), batch_size=size, count=settings.steps),
            epochs=1,
            scheduler=g_schedule,
            others={"d_optimizer": d_optimizer, "d_schedule": d_schedule},
            settings={"noise": settings.noise},
            checkpoint=checkpoint,
            progress=progress,
        ) as loop:
            for (real,) in loop:
                d_loss, g_loss = step(real)
                loop.add(d_loss + g_loss, discriminator=d_loss, generator=g_loss)
                d_schedule.step()
                g_schedule.step()
        return loop.history.curves

    def _checked(self, images: Tensor | Array) -> Tensor:
        pixels = te.as_tensor(images).detach().float()
        if pixels.shape[1:] != self.shape or not len(pixels):
            raise InputError(
                f"This GAN needs one or more images of shape {self.shape}, not {tuple(pixels.shape)}."
            )
        if not 0 <= pixels.min().item() <= pixels.max().item() <= 1:
            raise InputError("Pixels must be from 0 to 1. Divide them by the brightest possible value.")
        return pixels


# The commands `train gan` and `predict`.


@dataclass
class Settings(judge.JudgedSettings):
    """The recipe."""

    steps: int = option(6000, "updates of each network", at_least=1)
    latent: int = option(10, "random numbers that an image is made from", at_least=1)
    lr: float = option(5e-3, "the first learning rate, which falls to 0", above=0)
    batch_size: int | None = option(
        None, "real images in an update (default: 128; if convolutional 64)", at_least=2
    )
    noise: float = option(0.15, "noise added to the discriminator's inputs", at_least=0)


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train a GAN, and have its samples judged."""
    data = settings.read(run)
    gan = GAN(data.shape, settings)
    run.keep(gan)
    losses = gan.fit(data.scaled(data.x_train), checkpoint=run.checkpoint)
    run.plot("loss", plots.loss_curve, losses, xlabel="step")
    return judge.report(gan.sample(settings.samples), data, settings.judge_epochs, run)


def load(folder: Path) -> GAN:
    """A run's GAN, ready to `sample`."""
    record, weights = read_run(folder)
    gan = GAN(ImageFormat.recorded(record).shape, Settings(**record["settings"]))
    gan.load_state_dict(weights)
    return gan.eval()


Options = PictureOptions


def predict(model: GAN, input: str | None, options: Options) -> str:
    """Draw new images."""
    return options.draw_samples(model, input)
