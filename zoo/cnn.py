"""A convolutional network that classifies images."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import tinygrad_edu as te
from tinygrad_edu import nn, optim
from tinygrad_edu.data import datasets
from tinygrad_edu.errors import InputError
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training import Run, option
from tinygrad_edu.training.images import DATA_HELP, JITTER_HELP, VALIDATION_HELP, ImageTask, is_small
from tinygrad_edu.training.options import with_defaults


@dataclass
class Settings:
    """The recipe. A large set is one of 10,000 images or more."""

    data: Path | None = option(None, DATA_HELP)
    epochs: int | None = option(None, "passes over the data (default: 20; for a large set 8)", at_least=1)
    batch_size: int = option(64, "images in each step; batch norm needs several", at_least=3)
    lr: float | None = option(None, "the peak learning rate (default: 0.01; for a large set 0.004)", above=0)
    weight_decay: float = option(0.05, "AdamW's pull of the weights towards 0", at_least=0)
    channels: int | None = option(
        None, "of the first convolution (default: 16; for a large set 32)", at_least=1, at_most=1024
    )
    dropout: float | None = option(
        None, "before the dense layers (default: 0; for a large set 0.25)", at_least=0, below=1
    )
    jitter: float | None = option(
        None, f"{JITTER_HELP} (default: 0.1; for a large set 0)", at_least=0, below=1
    )
    validation: float = option(0.0, VALIDATION_HELP, at_least=0, below=1)


SMALL_SET = {"epochs": 20, "lr": 0.01, "channels": 16, "dropout": 0.0, "jitter": 0.1}
LARGE_SET = {"epochs": 8, "lr": 0.004, "channels": 32, "dropout": 0.25, "jitter": 0.0}


class CNN(nn.Module):
    """Two 3x3 convolutions and two dense layers, from images (N, 1, height, width) to one logit a class."""

    def __init__(
        self, height: int = 8, width: int = 8, classes: int = 10, channels: int = 16, dropout: float = 0.0
    ) -> None:
        super().__init__()
        if min(height, width) < 2:
            raise InputError(f"Images of {height}x{width} pixels are too small for the CNN, which needs 2x2.")
        pool = 2 if min(height, width) >= 16 else 1  # tiny images cannot afford to be halved twice
        self.features = nn.Sequential(_block(1, channels, pool), _block(channels, 2 * channels, 2))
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


def _block(inputs: int, outputs: int, pool: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),  # batch norm would subtract a bias again
        nn.MaxPool2d(pool)
        if pool > 1
        else nn.Identity(),  # pooling first leaves the rest a quarter of the work
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train the CNN, and return its accuracy on the test images."""
    data = datasets.images(settings.data)
    recipe = with_defaults(settings, **(SMALL_SET if is_small(data) else LARGE_SET))
    task = ImageTask(data, recipe.batch_size, recipe.validation, recipe.jitter)
    model = CNN(*data.size, data.classes, recipe.channels, recipe.dropout)
    run.note(settings=recipe)
    run.uses(*data.arrays)
    run.keep(model)

    optimizer = optim.AdamW(model.parameters(), recipe.lr, weight_decay=recipe.weight_decay)
    loss = nn.CrossEntropyLoss(label_smoothing=0.1)
    history = task.fit(model, loss, optimizer, recipe.epochs, checkpoint=run.checkpoint)
    _measure_batch_norm(model, islice(task.training, 50))
    return task.score_classifier(model, history, run)


def _measure_batch_norm(model: CNN, batches: Iterable[Sequence[Tensor]]) -> None:
    """Batch norm's running statistics trail the weights, and after a short run are far off. Take them anew."""
    norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
    for norm in norms:
        norm.reset_running_stats()
        norm.train()
        norm.momentum = None  # the plain mean over the batches
    with te.no_grad():
        for images, _ in batches:
            model(images)
    model.eval()
