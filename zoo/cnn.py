"""A convolutional network (CNN), which classifies images.

A convolution slides the same small filters over the whole image, so what is learned in one place is known in
every place. Pooling then halves the picture, and the next filters see a wider part of it. Dense layers turn the
last features into one score for each class, and training raises the probability of the right one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tinygrad_edu import Tensor, nn, optim
from tinygrad_edu.errors import InputError
from tinygrad_edu.nn.functional import cross_entropy
from tinygrad_edu.training import History, Run, one_cycle, option
from tinygrad_edu.training.image_input import ImageClassifier, ImageFormat
from tinygrad_edu.training.images import JITTER_HELP, ImageTask, ValidatedSettings, is_small
from tinygrad_edu.training.options import with_defaults
from tinygrad_edu.training.record import read_run


def block(inputs: int, outputs: int, pool: int = 1) -> nn.Sequential:
    """Find features, keep the strongest in each square of `pool` pixels a side, and normalise them."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),  # batch norm would subtract a bias again
        nn.MaxPool2d(pool) if pool > 1 else nn.Identity(),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


class CNN(nn.Module):
    """From images (N, colors, height, width) to one logit a class."""

    def __init__(
        self,
        height: int = 8,
        width: int = 8,
        classes: int = 10,
        channels: int = 16,
        dropout: float = 0.0,
        colors: int = 1,
        depth: int = 2,
    ) -> None:
        super().__init__()
        if min(height, width) < 2:
            raise InputError(f"Images of {height}x{width} pixels are too small for the CNN, which needs 2x2.")
        pool = 2 if min(height, width) >= 16 else 1  # tiny images cannot afford to be halved twice
        self.features = nn.Sequential(
            block(colors, channels, pool),
            block(channels, 2 * channels, pool=2),
            *[block(2 * channels, 2 * channels) for _ in range(depth - 2)],
        )
        self.classifier = nn.Sequential(
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(2 * channels * (height // pool // 2) * (width // pool // 2), 128, bias=False),
            nn.BatchNorm1d(128),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(128, classes),
        )

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.features(images))
        return logits


def fit(
    model: CNN, optimizer: optim.Optimizer, task: ImageTask, epochs: int, checkpoint: Path | None = None
) -> History:
    """Lower the cross-entropy, a batch at a time."""
    schedule = one_cycle(optimizer, epochs * len(task.training))  # the rate warms up, and then falls

    def step(images: Tensor, labels: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        return loss

    with task.loop(model, optimizer, schedule, cross_entropy, epochs, checkpoint) as loop:
        for images, labels in loop:
            loop.add(step(images, labels))
            schedule.step()
    return loop.history


# The commands `train cnn` and `predict`.


@dataclass
class Settings(ValidatedSettings):
    """The recipe. A large set is one of 10,000 images or more."""

    epochs: int | None = option(
        None, "passes over the data (default: 20, or enough for 200 steps; for a large set 8)", at_least=1
    )
    batch_size: int = option(64, "images in each step; batch norm needs several", at_least=3)
    lr: float | None = option(None, "the peak learning rate (default: 0.01; for a large set 0.004)", above=0)
    weight_decay: float = option(0.05, "AdamW's pull of the weights towards 0", at_least=0)
    depth: int | None = option(None, "convolutions (default: 2; for a large set 3)", at_least=2, at_most=32)
    channels: int | None = option(
        None, "of the first convolution (default: 16; for a large set 32)", at_least=1, at_most=1024
    )
    dropout: float | None = option(
        None, "before the dense layers (default: 0; for a large set 0.25)", at_least=0, below=1
    )
    jitter: float | None = option(
        None, f"{JITTER_HELP} (default: 0.1; for a large set 0)", at_least=0, below=1
    )


SMALL_SET = {"lr": 0.01, "depth": 2, "channels": 16, "dropout": 0.0, "jitter": 0.1}
LARGE_SET = {"lr": 0.004, "depth": 3, "channels": 32, "dropout": 0.25, "jitter": 0.0, "epochs": 8}


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train the CNN, and return its accuracy on the test images."""
    data = settings.read(run)
    recipe = with_defaults(settings, **(SMALL_SET if is_small(data) else LARGE_SET))
    task = ImageTask(data, recipe.batch_size, recipe.validation, recipe.jitter)
    recipe = with_defaults(recipe, epochs=max(20, math.ceil(200 / len(task.training))))
    model = _build(recipe, data.shape, data.classes)
    for layer in model.modules():  # a run of under 200 steps needs quicker running averages
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = min(max(20 / (recipe.epochs * len(task.training)), 0.1), 1.0)
    run.note(settings=recipe)
    run.keep(model)

    optimizer = optim.AdamW(model.parameters(), recipe.lr, weight_decay=recipe.weight_decay)
    history = fit(model, optimizer, task, recipe.epochs, run.checkpoint)
    return task.score_classifier(model, history, run)


def _build(recipe: Any, shape: tuple[int, ...], classes: int) -> CNN:
    colors, height, width = shape
    return CNN(height, width, classes, recipe.channels, recipe.dropout, colors, recipe.depth)


def load(folder: Path) -> ImageClassifier:
    """A run's classifier, which takes picture files or raw pixels."""
    record, weights = read_run(folder)
    images, classes = ImageFormat.recorded(record), len(weights["classifier.6.bias"])
    return ImageClassifier(_build(Settings(**record["settings"]), images.shape, classes), weights, images)


def predict(model: ImageClassifier, input: str | None, options: None) -> dict[str, Any]:
    """The class of a picture, or of each in a folder."""
    return model.table(input)
