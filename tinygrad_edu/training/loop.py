"""All that surrounds the steps of training: epochs, the bar, validation, early stopping and checkpoints."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

from tinygrad_edu.progress import progress_bar
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training.divergence import check_epoch, diverged
from tinygrad_edu.training.evaluation import Loss, evaluate
from tinygrad_edu.training.history import History
from tinygrad_edu.training.identity import formulas, identify
from tinygrad_edu.training.resuming import Checkpoint

__all__ = ["Loop", "Loss"]


@dataclass(eq=False)
class Loop:
    """Hands out the batches of each epoch, and keeps the books. The steps are yours:

        with Loop(model, optimizer, batches, epochs=10) as loop:
            for x, y in loop:
                loop.add(step(x, y))

    The keywords are those of `fit`. `loss` scores the `validation` batches, and the scheduler is yours to step.
    A checkpoint also keeps the state of the `others`, such as a second optimizer, and is taken up only by a loop
    with the same `settings`. At the end the model is in evaluation mode.
    """

    model: Any
    optimizer: Any
    batches: Iterable[Sequence[Tensor]]
    epochs: int
    _: KW_ONLY
    scheduler: Any = None
    loss: Loss | None = None
    validation: Iterable[Sequence[Tensor]] | None = None
    patience: int | None = None
    stop: Callable[[History], bool] | None = None
    checkpoint: str | os.PathLike[str] | None = None
    others: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    progress: bool = True

    def __iter__(self) -> Iterator[Sequence[Tensor]]:
        while self.history.epochs < self.epochs and not self.history.stopped_early:
            self.model.train()
            for batch in self._saver.rest_of_epoch(self.batches):
                self._batch = batch
                yield batch
            self._end_epoch()
        self._bar.total = self._bar.n  # an early stop is a finish too
        self._saver.save()

        if self._state.best_weights is not None:
            self.model.load_state_dict(self._state.best_weights)
        if not all(weights.isfinite().all() for weights in self.model.parameters()):
            raise diverged(math.nan, self._state)  # no loss has seen the last step
        self.model.eval()

    def add(self, loss: Tensor, **curves: Tensor) -> None:
        """Count the batch and its loss. Values given by name are kept for every step, in `history.curves`."""
        if not math.isfinite(value := loss.item()):
            raise diverged(value, self._state, [self._batch])
        self._state.add_step(value, len(self._batch[-1]), self.optimizer.param_groups[0]["lr"])
        for name, point in curves.items():
            self.history.curves.setdefault(name, []).append(point.item())
        self._bar.update()

    def _end_epoch(self) -> None:
        score = None
        if self.loss is not None and self.validation is not None:
            score = evaluate(self.model, self.loss, self.validation)
        self._state.end_epoch(score)
        check_epoch(self._state, self.validation)
        self._bar.set_postfix_str(self.history.latest(), refresh=False)
        spent = self.patience is not None and self._state.epochs_since_best(self.model) >= self.patience
        self.history.stopped_early = bool(self.stop and self.stop(self.history)) or spent

    def __enter__(self) -> Self:
        if self.validation is not None and self.loss is None:
            raise TypeError("To score the validation batches, give the loss too: Loop(..., loss=criterion).")
        parts = {"model": self.model, "optimizer": self.optimizer, "scheduler": self.scheduler, **self.others}
        identity = identify(self) if self.checkpoint else {}
        with ExitStack() as stack:
            self._saver = stack.enter_context(
                Checkpoint(
                    self.checkpoint, parts, identity, lambda: formulas(self), self.batches, self.epochs
                )
            )
            self._state, self.history = self._saver.progress, self._saver.progress.history
            steps = self.epochs * len(self.batches) if isinstance(self.batches, Sized) else None
            self._bar = stack.enter_context(
                progress_bar(shown=self.progress, total=steps, initial=self._state.total_steps, unit="step")
            )
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
