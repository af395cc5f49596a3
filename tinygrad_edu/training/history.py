"""What happened during training, epoch by epoch."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field
from typing import Any

from tinygrad_edu.errors import InputError
from tinygrad_edu.tensor import Tensor

FIRST_ROWS = 32  # the loss at the start is judged from this many, since a row or two can be far easier


@dataclass
class History:
    """Each epoch's mean losses, and the learning rate of its last step."""

    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)  # empty without validation data
    learning_rate: list[float] = field(default_factory=list)
    best_epoch: int | None = None  # with early stopping, the epoch whose weights were kept, counted from 1
    stopped_early: bool = False
    curves: dict[str, list[float]] = field(default_factory=dict)  # each step's named values in `Loop.add`

    @property
    def epochs(self) -> int:
        """How many epochs have been completed."""
        return len(self.train_loss)

    @property
    def watched_loss(self) -> float:
        """The latest validation loss or, without validation data, the latest training loss."""
        return (self.validation_loss or self.train_loss)[-1]

    def latest(self) -> str:
        """The latest epoch in a few words."""
        losses = {"loss": self.train_loss, "validation": self.validation_loss}
        words = [f"{name} {values[-1]:.4g}" for name, values in losses.items() if values]
        return ", ".join([f"epoch {self.epochs}", *words])

    def __repr__(self) -> str:
        return f"<History: {self.latest()}>"


@dataclass
class Progress:
    """Everything that the loop remembers from one step to the next."""

    history: History = field(default_factory=History)
    steps: int = 0  # these three count within the current epoch
    rows: int = 0
    loss_sum: float = 0.0
    total_steps: int = 0
    rate: float = 0.0
    highest_rate: float = 0.0
    first_loss: float | None = None
    best_loss: float = math.inf
    best_weights: dict[str, Tensor] | None = None

    def add_step(self, loss: float, rows: int, rate: float) -> None:
        """Count one batch."""
        if not self.history.epochs and self.rows < FIRST_ROWS:
            self.first_loss = loss if self.first_loss is None else max(loss, self.first_loss)
        self.highest_rate = max(self.highest_rate, float(rate))
        self.steps, self.rows, self.loss_sum = self.steps + 1, self.rows + rows, self.loss_sum + loss * rows
        self.total_steps, self.rate = self.total_steps + 1, float(rate)

    def end_epoch(self, validation_loss: float | None) -> None:
        """Enter the epoch in the history."""
        if not self.rows:
            raise InputError("The training data gave no batches. A generator is soon used up: pass a list.")
        self.history.train_loss.append(self.loss_sum / self.rows)
        self.history.learning_rate.append(self.rate)
        if validation_loss is not None:
            self.history.validation_loss.append(validation_loss)
        self.steps, self.rows, self.loss_sum = 0, 0, 0.0

    def epochs_since_best(self, model: Any) -> int:
        """Copy the weights if the latest epoch is the best so far, and say how long ago the best was."""
        if self.history.watched_loss < self.best_loss:
            self.best_loss, self.history.best_epoch = self.history.watched_loss, self.history.epochs
            self.best_weights = copy.deepcopy(model.state_dict())
        return self.history.epochs - (self.history.best_epoch or 0)
