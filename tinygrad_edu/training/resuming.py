"""Saving the state of training, so that it can go on from exactly where it stopped."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import tinygrad_edu
from tinygrad_edu.errors import InputError
from tinygrad_edu.generator import default_generator, initial_seed
from tinygrad_edu.training.history import History, Progress
from tinygrad_edu.training.identity import rates
from tinygrad_edu.training.interrupts import Interrupts
from tinygrad_edu.training.locks import sole_use

SECONDS_BETWEEN_SAVES = 15.0  # the most that a crash or a power cut can lose


class Checkpoint:
    """Keeps the state of training in a file, and starts from that file if it is of the same `identity`.

    Inside its `with` block Ctrl-C and SIGTERM wait for the end of the step, where the state is whole and can be
    saved. Without a path it does nothing.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        parts: Mapping[str, Any],
        identity: dict[str, str],
        formulas: Callable[[], dict[str, str]],
        batches: object,
        epochs: int,
    ) -> None:
        self.path, self.identity, self.epochs = None if path is None else Path(path), identity, epochs
        self.parts = {name: part for name, part in parts.items() if part is not None}  # each has a state_dict
        self.progress, self._formulas = Progress(), formulas
        self.seed = initial_seed() if initial_seed() < 2**32 else None  # a larger one is no one's choice
        self._generators = {"rng": default_generator}
        if isinstance(own := getattr(batches, "generator", None), tinygrad_edu.Generator):
            self._generators["loader_rng"] = own
        self._at_epoch_start: dict[str, Any] = {}
        self._interrupts = Interrupts(wait=True)
        self._saved_at = time.monotonic()

    def rest_of_epoch(self, batches: Iterable[Any]) -> Iterator[Any]:
        """The batches of this epoch that have not been trained on, with a chance to save after each."""
        if self.path is None:
            yield from batches
            return
        now = self._random_state()
        if self.progress.steps:
            self._set_random_state(self._at_epoch_start)  # so that the epoch is shuffled as it was
            remaining = iter(batches)
            for _ in range(self.progress.steps):
                next(remaining, None)
            self._set_random_state(now)
        else:
            self._at_epoch_start, remaining = now, iter(batches)
        for batch in remaining:
            yield batch
            if self._interrupts.waiting or time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES:
                self.save()

    def save(self) -> None:
        """Write the file, and then obey an interrupt that was waiting."""
        if self.path is None:
            return
        state = {name: part.state_dict() for name, part in self.parts.items()}
        state["progress"] = {**vars(self.progress), "history": vars(self.progress.history)}
        state |= {name: [self._at_epoch_start.get(name), now] for name, now in self._random_state().items()}
        state |= {"identity": self.identity, "formulas": self._formulas(), "seed": self.seed}
        tinygrad_edu.save(state, self.path)
        self._saved_at = time.monotonic()
        if self._interrupts.waiting:
            raise self._interrupts.waiting

    def _random_state(self) -> dict[str, Any]:
        return {name: generator.get_state() for name, generator in self._generators.items()}

    def _set_random_state(self, states: Mapping[str, Any]) -> None:
        for name, state in states.items():
            self._generators[name].set_state(state)

    def _load(self, path: Path) -> None:
        state = tinygrad_edu.load(path)
        try:
            self.progress = Progress(
                **{**state["progress"], "history": History(**state["progress"]["history"])}
            )
            if not (differences := self._differences(state)):
                for name, part in self.parts.items():
                    part.load_state_dict(state[name])
                kept = [name for name in self._generators if name in state]
                self._at_epoch_start = {name: state[name][0] for name in kept}
                self._set_random_state({name: state[name][1] for name in kept})
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{path} is not a checkpoint of this model and optimizer ({error!r}). Remove it to start afresh."
            ) from None
        if differences:
            raise InputError(
                f"{path} is the checkpoint of another training, which differs in {'; '.join(differences)}. "
                "Give this one a file of its own, or remove that file to start afresh."
            )
        self.identity = state.get("identity", self.identity)
        doubt = "" if "identity" in state else " The file itself is too old to say which data it is of."
        print(f"Going on from {path}, after step {self.progress.total_steps}.{doubt}", file=sys.stderr)

    def _differences(self, state: Mapping[str, Any]) -> list[str]:
        """The first release stored no identity. Its optimizer's and scheduler's settings can still be checked."""
        history, groups = self.progress.history, state["optimizer"]["param_groups"]
        # A notebook may pass the very same objects again, as training left them.
        at_stop = rates(groups, state.get("scheduler", {})) | state.get("formulas", {})
        first_groups = [group | {"lr": rate} for group in groups[:1] for rate in history.learning_rate[:1]]
        at_start = state.get("identity") or rates(first_groups + groups[len(first_groups) :], {})
        found = []
        for name, value in self.identity.items():
            stored = [facts[name] for facts in (at_start, at_stop) if name in facts]
            if stored and value not in stored:
                found.append(name if value.startswith("#") else f"{name} ({stored[0]} then, {value} now)")
        if history.epochs + bool(self.progress.steps) > self.epochs:
            found.append(f"epochs (it is already past {self.epochs})")
        # Runs that differ only in their seeds would all come back as the first.
        over = history.stopped_early or history.epochs == self.epochs
        if over and None not in (self.seed, state.get("seed")) and self.seed != state["seed"]:
            found.append(f"the seed ({state['seed']} then, {self.seed} now)")
        return found

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self.path:
                if not self.path.parent.is_dir():
                    raise InputError(
                        f"There is no folder {self.path.parent} for the checkpoint. Make it first."
                    )
                stack.enter_context(sole_use(self.path))
                if self.path.exists():
                    self._load(self.path)
                stack.enter_context(self._interrupts)
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
