"""Denoising diffusion: learn to take a little noise out of an image, and then do so all the way from pure noise.

The forward process adds noise in T small steps of variance beta. With alpha_bar the product of 1 - beta so far,
it can jump straight to any step t:

    noisy = sqrt(alpha_bar) * image + sqrt(1 - alpha_bar) * noise

The network is shown `noisy` and t, and learns to estimate the image, by squared error. To draw, start from pure
noise, and at each step move a little towards that estimate. (Ho, Jain and Abbeel, 2020.)

The paper estimates the noise, which by the formula above says the same. The error of the image gives more weight
to the noisier steps, where the shape is decided, and so a small network learns far sooner from it.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tinygrad_edu as te
from tinygrad_edu import Tensor, nn, optim, plots
from tinygrad_edu.nn.functional import mse_loss
from tinygrad_edu.training import History, Run, evaluate, one_cycle, option
from tinygrad_edu.training.image_input import ImageFormat, PictureOptions
from tinygrad_edu.training.images import ImageTask, ValidatedSettings
from tinygrad_edu.training.options import with_defaults
from tinygrad_edu.training.record import read_run
from tinygrad_edu.zoo import judge

WAVES = 8  # the network is told t by this many cosines, so that near steps look alike


class Diffusion(nn.Module):
    """A diffusion model of images of `shape`, with pixels from 0 to 1. Inside they are flat, and from -1 to 1."""

    def __init__(self, shape: tuple[int, ...] = (1, 8, 8), hidden: int = 256, timesteps: int = 100) -> None:
        super().__init__()
        self.shape, self.timesteps, pixels = tuple(shape), timesteps, math.prod(shape)
        self.enter = nn.Linear(pixels + WAVES, hidden)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, hidden), nn.ReLU()) for _ in range(3)
        )
        self.leave = nn.Linear(hidden, pixels)
        # alpha_bar[t] falls along a cosine, from 1 for the clean image at t = 0 to nearly 0.
        self.alpha_bar = te.linspace(0, 0.995 * math.pi / 2, timesteps + 1).cos() ** 2

    def forward(self, noisy: Tensor, t: Tensor) -> Tensor:
        """An estimate of each clean image."""
        time = (t[:, None] / self.timesteps * te.arange(1, WAVES + 1) * math.pi).cos()
        x = self.enter(te.cat([noisy, time], dim=1))
        for block in self.blocks:
            x = x + block(x)
        clean: Tensor = self.leave(x)
        return clean

    def add_noise(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The forward process, to a random step for each image. Returns the noisy images, t and the clean ones."""
        clean = 2 * images.flatten(1) - 1
        t = te.randint(1, self.timesteps + 1, (len(clean),))
        alpha_bar = self.alpha_bar[t][:, None]
        return alpha_bar.sqrt() * clean + (1 - alpha_bar).sqrt() * te.randn_like(clean), t, clean

    @te.no_grad()
    def reverse_process(self, count: int) -> Iterator[Tensor]:
        """`count` images at each step, from pure noise at t = T down to t = 0."""
        x = te.randn(count, math.prod(self.shape))
        for t in range(self.timesteps, 0, -1):
            yield self._as_images(x)
            now, before = self.alpha_bar[t], self.alpha_bar[t - 1]
            beta = 1 - now / before
            clean = self(x, te.full((count,), t)).clamp(-1, 1)
            # Given x and the clean image, the step before is normal, with this mean and variance.
            mean = (before.sqrt() * beta * clean + (1 - beta).sqrt() * (1 - before) * x) / (1 - now)
            variance = beta * (1 - before) / (1 - now)
            x = mean + variance.sqrt() * te.randn_like(x)
        yield self._as_images(x)

    def sample(self, count: int) -> Tensor:
        """`count` new images."""
        return deque(self.reverse_process(count), maxlen=1).pop()

    def _as_images(self, x: Tensor) -> Tensor:
        return ((x + 1) / 2).clamp(0, 1).reshape(-1, *self.shape)


def fit(
    model: Diffusion, optimizer: optim.Optimizer, task: ImageTask, epochs: int, checkpoint: Path | None = None
) -> History:
    """Lower the squared error of the estimated images, under noise that is drawn afresh for every batch."""
    schedule = one_cycle(optimizer, epochs * len(task.training))

    @te.capture
    def step(images: Tensor) -> Tensor:
        optimizer.zero_grad()
        noisy, t, clean = model.add_noise(images)
        loss = mse_loss(model(noisy, t), clean)
        loss.backward()
        optimizer.step()
        return loss

    # Validation keeps one draw of its noise, so that its epochs can be compared.
    held_out = task.validation and [
        model.add_noise(images) for _ in range(4) for images, _ in task.validation
    ]
    with task.loop(model, optimizer, schedule, mse_loss, epochs, checkpoint, validation=held_out) as loop:
        for images, _ in loop:
            loop.add(step(images))
            schedule.step()
    return loop.history


# The commands `train diffusion` and `predict`.


@dataclass
class Settings(ValidatedSettings, judge.JudgedSettings):
    """The recipe."""

    timesteps: int = option(100, "steps from an image to pure noise", at_least=1, at_most=10_000)
    hidden: int = option(256, "units in each layer", at_least=1, at_most=8192)
    epochs: int | None = option(None, "passes (default: 300,000 images' worth, at most 1,000)", at_least=1)
    batch_size: int = option(128, "images in each step", at_least=1)
    lr: float = option(0.005, "the peak learning rate", above=0)


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train the model, draw its reverse process, and have its samples judged."""
    data = settings.read(run)
    recipe = with_defaults(settings, epochs=min(math.ceil(300_000 / len(data.x_train)), 1000))
    task = ImageTask(data, recipe.batch_size, recipe.validation, rebuild=True)
    model = Diffusion(data.shape, recipe.hidden, recipe.timesteps)
    run.note(settings=recipe)
    run.keep(model)

    history = fit(model, optim.AdamW(model.parameters(), recipe.lr), task, recipe.epochs, run.checkpoint)
    run.plot("loss", plots.loss_curve, history)
    run.plot("reverse_process", plots.reverse_process, te.stack(list(model.reverse_process(8))))
    scores = {"validation_mse": history.validation_loss[-1]} if history.validation_loss else {}
    scores["test_mse"] = evaluate(model, mse_loss, (model.add_noise(images) for images, _ in task.test))
    return scores | judge.report(model.sample(recipe.samples), data, recipe.judge_epochs, run)


def load(folder: Path) -> Diffusion:
    """A run's model, ready to `sample`."""
    record, weights = read_run(folder)
    recipe = Settings(**record["settings"])
    model = Diffusion(ImageFormat.recorded(record).shape, recipe.hidden, recipe.timesteps)
    model.load_state_dict(weights)
    return model.eval()


Options = PictureOptions


def predict(model: Diffusion, input: str | None, options: Options) -> str:
    """Draw new images."""
    return options.draw_samples(model, input)
