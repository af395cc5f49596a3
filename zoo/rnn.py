"""A recurrent network (RNN) that reads an image one row at a time, and then names its class.

    state = cell(row, state)

The state is all that the network remembers of the rows so far. The same cell is used at every step, so
`backward` goes back through time, and adds up the gradient from each of them.
"""

from __future__ import annotations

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

CELLS = {"rnn": nn.RNNCell, "lstm": nn.LSTMCell, "gru": nn.GRUCell}


class RNN(nn.Module):
    """From images (N, colors, height, W), or sequences (N, steps, W), to one logit a class.

    `width` is the count of numbers in a row: W times the colors.
    """

    def __init__(self, width: int = 8, hidden: int = 128, classes: int = 10, cell: str = "rnn") -> None:
        super().__init__()
        if cell not in CELLS:
            raise InputError(f"There is no cell {cell!r}. Choose from {', '.join(CELLS)}.")
        self.cell = CELLS[cell](width, hidden)
        self.classifier = nn.Linear(hidden, classes)

    def forward(self, images: Tensor) -> Tensor:
        state = None  # a cell starts from zeros
        for row in images.movedim(-2, 0).flatten(2).unbind():
            state = self.cell(row, state)
        hidden = state[0] if isinstance(state, tuple) else state  # an LSTM's state is (hidden, memory)
        logits: Tensor = self.classifier(hidden)
        return logits


def fit(
    model: RNN, optimizer: optim.Optimizer, task: ImageTask, epochs: int, checkpoint: Path | None = None
) -> History:
    """Lower the cross-entropy, a batch at a time."""
    schedule = one_cycle(optimizer, epochs * len(task.training))

    def step(images: Tensor, labels: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = cross_entropy(model(images), labels)
        loss.backward()
        # Going back through time multiplies by the same matrix again and again, so gradients can explode.
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss

    with task.loop(model, optimizer, schedule, cross_entropy, epochs, checkpoint) as loop:
        for images, labels in loop:
            loop.add(step(images, labels))
            schedule.step()
    return loop.history


# The commands `train rnn` and `predict`.


@dataclass
class Settings(ValidatedSettings):
    """The recipe. A large set is one of 10,000 images or more."""

    cell: str = option("rnn", "the kind of recurrent cell", choices=tuple(CELLS))
    hidden: int = option(128, "numbers in the hidden state", at_least=1, at_most=8192)
    epochs: int | None = option(None, "passes over the data (default: 60; for a large set 5)", at_least=1)
    batch_size: int = option(64, "images in each step", at_least=1)
    lr: float | None = option(None, "the peak learning rate (default: 0.01; for a large set 0.002)", above=0)
    jitter: float | None = option(
        None, f"{JITTER_HELP} (default: 0.1; for a large set 0)", at_least=0, below=1
    )


SMALL_SET = {"epochs": 60, "lr": 0.01, "jitter": 0.1}
LARGE_SET = {"epochs": 5, "lr": 0.002, "jitter": 0.0}


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train the RNN, and return its accuracy on the test images."""
    data = settings.read(run)
    recipe = with_defaults(settings, **(SMALL_SET if is_small(data) else LARGE_SET))
    task = ImageTask(data, recipe.batch_size, recipe.validation, recipe.jitter)
    model = _build(recipe, data.shape, data.classes)
    run.note(settings=recipe)
    run.keep(model)

    history = fit(model, optim.AdamW(model.parameters(), recipe.lr), task, recipe.epochs, run.checkpoint)
    return task.score_classifier(model, history, run)


def _build(recipe: Settings, shape: tuple[int, ...], classes: int) -> RNN:
    colors, _, width = shape
    return RNN(colors * width, recipe.hidden, classes, recipe.cell)


def load(folder: Path) -> ImageClassifier:
    """A run's classifier, which takes picture files or raw pixels."""
    record, weights = read_run(folder)
    images, classes = ImageFormat.recorded(record), len(weights["classifier.bias"])
    return ImageClassifier(_build(Settings(**record["settings"]), images.shape, classes), weights, images)


def predict(model: ImageClassifier, input: str | None, options: None) -> dict[str, Any]:
    """The class of a picture, or of each in a folder."""
    return model.table(input)
