"""A recurrent network that reads an image one row at a time, and then names its class."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from tinygrad_edu import nn, optim
from tinygrad_edu.data import datasets
from tinygrad_edu.errors import InputError
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training import Run, option
from tinygrad_edu.training.images import DATA_HELP, JITTER_HELP, VALIDATION_HELP, ImageTask, is_small
from tinygrad_edu.training.options import with_defaults

CELLS = {"rnn": nn.RNNCell, "lstm": nn.LSTMCell, "gru": nn.GRUCell}


@dataclass
class Settings:
    """The recipe. A large set is one of 10,000 images or more."""

    data: Path | None = option(None, DATA_HELP)
    cell: str = option("rnn", "the kind of recurrent cell", choices=tuple(CELLS))
    hidden: int = option(128, "numbers in the hidden state", at_least=1, at_most=8192)
    epochs: int | None = option(None, "passes over the data (default: 60; for a large set 5)", at_least=1)
    batch_size: int = option(64, "images in each step", at_least=1)
    lr: float | None = option(None, "the peak learning rate (default: 0.01; for a large set 0.002)", above=0)
    jitter: float | None = option(
        None, f"{JITTER_HELP} (default: 0.1; for a large set 0)", at_least=0, below=1
    )
    validation: float = option(0.0, VALIDATION_HELP, at_least=0, below=1)


SMALL_SET = {"epochs": 60, "lr": 0.01, "jitter": 0.1}
LARGE_SET = {"epochs": 5, "lr": 0.002, "jitter": 0.0}


class RNN(nn.Module):
    """From images (N, 1, height, width), or sequences (N, steps, width), to one logit a class."""

    def __init__(self, width: int = 8, hidden: int = 128, classes: int = 10, cell: str = "rnn") -> None:
        super().__init__()
        if cell not in CELLS:
            raise InputError(f"There is no cell {cell!r}. Choose from {', '.join(CELLS)}.")
        self.cell = CELLS[cell](width, hidden)
        self.classifier = nn.Linear(hidden, classes)

    def forward(self, images: Tensor) -> Tensor:
        state = None  # a cell starts from zeros
        for row in images.flatten(1, -2).unbind(1):
            state = self.cell(row, state)  # the same weights at every step, so their gradients add up
        hidden = state[0] if isinstance(state, tuple) else state  # an LSTM's state is (hidden, memory)
        logits: Tensor = self.classifier(hidden)
        return logits


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train the RNN, and return its accuracy on the test images."""
    data = datasets.images(settings.data)
    recipe = with_defaults(settings, **(SMALL_SET if is_small(data) else LARGE_SET))
    task = ImageTask(data, recipe.batch_size, recipe.validation, recipe.jitter)
    model = RNN(data.size[1], recipe.hidden, data.classes, recipe.cell)
    run.note(settings=recipe)
    run.uses(*data.arrays)
    run.keep(model)

    optimizer = optim.AdamW(model.parameters(), recipe.lr)
    loss = nn.CrossEntropyLoss(label_smoothing=0.1)
    # Going back through time multiplies by the same matrix again and again, so gradients can explode: clip them.
    history = task.fit(model, loss, optimizer, recipe.epochs, clip_norm=1.0, checkpoint=run.checkpoint)
    return task.score_classifier(model, history, run)
