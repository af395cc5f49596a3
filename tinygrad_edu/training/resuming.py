"""Saving the state of training, so that it can go on from exactly where it stopped."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import tinygrad_edu
from tinygrad_edu.errors import InputError
from tinygrad_edu.random import get_rng_state, set_rng_state
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training.history import History, Progress
from tinygrad_edu.training.interrupts import Interrupts

SECONDS_BETWEEN_SAVES = 15.0  # the most that a crash or a power cut can lose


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
        self._interrupts = Interrupts(wait=True)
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
            if self._interrupts.waiting or time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES:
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
        if self._interrupts.waiting:
            raise self._interrupts.waiting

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
        if self.path:
            self._interrupts.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._interrupts.__exit__()
