"""How far training has got, and the checkpoint that lets it go on from exactly there."""

from __future__ import annotations

import copy
import dataclasses
import math
import os
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import tinygrad_edu
from tinygrad_edu.errors import InputError
from tinygrad_edu.random import get_rng_state, set_rng_state
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training.history import History

SECONDS_BETWEEN_SAVES = 15.0  # the most that a crash or a power cut can lose


@dataclasses.dataclass
class Progress:
    """Everything that the loop remembers from one step to the next."""

    history: History = dataclasses.field(default_factory=History)
    steps: int = 0  # these three count within the current epoch
    rows: int = 0
    loss_sum: float = 0.0
    first_loss: float | None = None
    best_loss: float = math.inf
    best_weights: dict[str, Tensor] | None = None

    def add_step(self, loss: float, rows: int) -> None:
        """Count one batch."""
        self.first_loss = loss if self.first_loss is None else self.first_loss
        self.steps, self.rows, self.loss_sum = self.steps + 1, self.rows + rows, self.loss_sum + loss * rows

    def end_epoch(self, rate: float) -> float:
        """Enter the epoch in the history, and return its mean loss."""
        if not self.rows:
            raise InputError(
                "The training data gave no batches. A generator is used up after one epoch: pass a list."
            )
        self.history.train_loss.append(self.loss_sum / self.rows)
        self.history.learning_rate.append(rate)
        self.steps, self.rows, self.loss_sum = 0, 0, 0.0
        return self.history.train_loss[-1]

    def epochs_since_best(self, model: Any) -> int:
        """Copy the weights if the latest epoch is the best so far, and say how long ago the best was."""
        if self.history.watched_loss < self.best_loss:
            self.best_loss, self.history.best_epoch = self.history.watched_loss, self.history.epochs
            self.best_weights = copy.deepcopy(model.state_dict())
        return self.history.epochs - (self.history.best_epoch or 0)


class Checkpoint:
    """Keeps the state of training in a file, and starts from that file if it exists.

    Inside its `with` block Ctrl-C waits for the end of the step, where the state is whole and can be saved.
    Without a path it does nothing.
    """

    def __init__(self, path: str | os.PathLike[str] | None, **parts: Any) -> None:
        self.path = None if path is None else Path(path)
        self.parts = {name: part for name, part in parts.items() if part is not None}  # each has a state_dict
        self.progress = Progress()
        self._rng_at_epoch_start: Tensor | None = None
        self._interrupted = self._holds_ctrl_c = False
        self._saved_at = time.monotonic()
        if self.path and self.path.exists():
            self._load(self.path)

    def rest_of_epoch(self, batches: Iterable[Any]) -> Iterator[Any]:
        """The batches of this epoch that have not been trained on, with a chance to save before each."""
        if self.path is None:
            yield from batches
            return
        rng_now = get_rng_state()
        if not self.progress.steps or self._rng_at_epoch_start is None:
            self._rng_at_epoch_start = rng_now
        set_rng_state(self._rng_at_epoch_start)  # so that a resumed epoch is shuffled as it was
        remaining = iter(batches)
        if self.progress.steps:
            for _ in range(self.progress.steps):
                next(remaining, None)
            set_rng_state(rng_now)
        for batch in remaining:
            yield batch
            if self._interrupted or time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES:
                self.save()

    def save(self) -> None:
        """Write the file, and then obey a Ctrl-C that was waiting."""
        if self.path is None:
            return
        state = {name: part.state_dict() for name, part in self.parts.items()}
        state["progress"] = {**vars(self.progress), "history": vars(self.progress.history)}
        state["rng"] = [self._rng_at_epoch_start, get_rng_state()]
        tinygrad_edu.save(state, self.path)
        self._saved_at = time.monotonic()
        if self._interrupted:
            raise KeyboardInterrupt

    def _load(self, path: Path) -> None:
        state = tinygrad_edu.load(path)
        try:
            self.progress = Progress(
                **{**state["progress"], "history": History(**state["progress"]["history"])}
            )
            for name, part in self.parts.items():
                part.load_state_dict(state[name])
            self._rng_at_epoch_start, rng_now = state["rng"]
            set_rng_state(rng_now)
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{path} is not a checkpoint of this model and optimizer ({error!r}). Remove it to start afresh."
            ) from None

    def __enter__(self) -> Self:
        in_main_thread = threading.current_thread() is threading.main_thread()
        if self.path and in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._on_ctrl_c)
            self._holds_ctrl_c = True
        return self

    def _on_ctrl_c(self, *_: object) -> None:
        if self._interrupted:  # a second Ctrl-C does not wait
            raise KeyboardInterrupt
        self._interrupted = True

    def __exit__(self, *_: object) -> None:
        if self._holds_ctrl_c:
            signal.signal(signal.SIGINT, signal.default_int_handler)
