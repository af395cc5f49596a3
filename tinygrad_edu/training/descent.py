"""The loop around a regression's steps: it knows when the minimum is reached, and says why if it is not."""

from __future__ import annotations

import copy
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import tinygrad_edu
from tinygrad_edu.data import StandardScaler, check_same_length
from tinygrad_edu.data.checks import Floats
from tinygrad_edu.errors import InputError
from tinygrad_edu.optim import lr_scheduler
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training.batches import Batches
from tinygrad_edu.training.divergence import DivergenceError
from tinygrad_edu.training.history import History
from tinygrad_edu.training.loop import Loop
from tinygrad_edu.training.regression import Regression

PATIENCE = 10_000  # steps in which the gradient must halve
EPOCHS_BETWEEN_LOOKS = 10


class ConvergenceError(DivergenceError):
    """Descent is not going to reach the minimum. The message gives the likely cause."""


class Descent(Loop):
    """Hands out batches for exactly `epochs` passes or, without them, until the gradient is within `tolerance`.

    It gives up when the gradient stops shrinking, or after `max_epochs`. If training fails, the model gets back
    the weights that it came with, so that another try starts clean.
    """

    def __init__(
        self,
        model: Regression,
        optimizer: Any,
        X: Floats,
        y: NDArray[Any],
        epochs: int | None,
        *,
        tolerance: float,
        max_epochs: int = sys.maxsize,
        batch_size: int | None = None,
        progress: bool = False,
        stop: Callable[[History], bool] | None = None,
        **options: Any,
    ) -> None:
        if check_same_length(X=X, y=y) < 2:
            raise InputError("One row is too few to fit a model. Give X a row for each example.")
        _check(model, optimizer, epochs, options)
        self.data, self.tolerance = Batches(X, y, batch_size=batch_size, shuffle=True), tolerance
        self.to_the_minimum, self.users_stop, self.users_last_word = epochs is None, stop, False
        self.columns = StandardScaler().fit(X)
        self.lowest, self.lowest_at = math.inf, 0
        limit = max_epochs if epochs is None else epochs
        options |= {"stop": self._is_over, "settings": {"l2": model.l2}, "progress": progress}
        super().__init__(model, optimizer, self.data, limit, **options)

    def gradient(self) -> float:
        """The largest slope of the whole loss, per standard deviation of a column: a size that has no units."""
        X, (of_weights, of_bias) = self.data.arrays[0], self._slopes()
        centred = of_weights - np.outer(of_bias, self.columns.mean)
        spread = np.hypot(self.columns.scale, math.sqrt(self.model.l2 / len(X)))
        return float(np.abs([*of_bias, np.abs(centred / spread).max()]).max())

    def _slopes(self) -> list[Floats]:
        X, y = map(tinygrad_edu.from_numpy, self.data.arrays)
        slopes: Any = tinygrad_edu.autograd.grad(self.model.loss(X, y, len(X)), list(self.model.parameters()))
        return [slope.numpy() for slope in slopes]

    def _overshoots(self) -> bool:
        """Whether the loss has lately risen, or the last step turned the gradient round."""
        losses, before = self.history.train_loss[-1000:], [each.grad for each in self.model.parameters()]
        turn = sum(
            np.vdot(old.numpy(), new)
            for old, new in zip(before, self._slopes(), strict=True)
            if old is not None
        )
        return bool(turn < 0 or (np.diff(losses) > 1e-9 * np.array(losses[1:])).any())

    def __iter__(self) -> Iterator[Sequence[Tensor]]:
        for batch in super().__iter__():
            yield batch
            if isinstance(self.scheduler, lr_scheduler.OneCycleLR | lr_scheduler.CyclicLR):
                self.scheduler.step()
        if self.to_the_minimum and not self.users_last_word and not self.gradient() <= self.tolerance:
            raise ConvergenceError(
                f"After {self.history.epochs:,} epochs the weights are not at the minimum. {self._cause()}"
            )

    def _is_over(self, history: History) -> bool:
        if isinstance(self.scheduler, lr_scheduler.ReduceLROnPlateau):
            self.scheduler.step(history.watched_loss)
        elif self.scheduler and not isinstance(
            self.scheduler, lr_scheduler.OneCycleLR | lr_scheduler.CyclicLR
        ):
            self.scheduler.step()
        self.users_last_word = bool(self.users_stop and self.users_stop(history))
        if self.users_last_word or not self.to_the_minimum or history.epochs % EPOCHS_BETWEEN_LOOKS:
            return self.users_last_word
        gradient, steps = self.gradient(), history.epochs * len(self.data)
        if gradient < self.lowest / 2:
            self.lowest, self.lowest_at = gradient, steps
        return gradient <= self.tolerance or steps - self.lowest_at >= PATIENCE

    def _cause(self, blew_up: bool = False) -> str:
        X, rate = self.data.arrays[0], self.optimizer.param_groups[0]["lr"]
        varies = np.ptp(X, axis=0) > 0
        largest = np.hypot(self.columns.mean, self.columns.scale * varies).max(initial=1)
        smallest = self.columns.scale[varies].min(initial=1)  # the bias is a column of ones
        standardise = "X = data.StandardScaler().fit_transform(X)"
        if largest > 20 * smallest:
            return (
                f"The columns are of unlike scale (sizes up to {largest:.3g}, spreads down to {smallest:.3g}), so "
                f"any one learning rate is too high for some weights or too low for others. Standardise: {standardise}"
            )
        if len(self.data) > 1 and not blew_up:
            return (
                f"At a fixed learning rate ({rate:g}) mini-batches circle it for ever. Say how long to train "
                "with epochs=, or leave out batch_size."
            )
        if blew_up or self._overshoots():
            cause = f"The learning rate, {rate:g}, is too high, so the steps overshoot. Lower it."
        else:
            cause = f"The learning rate, {rate:g}, is too low for this data. Raise it, or use Momentum."
            if hasattr(self.model, "classes_") and not self.model.l2:
                cause += " If the classes can be parted perfectly, there is no minimum without l2 > 0."
        return (
            f"{cause} It also helps to standardise the columns: {standardise}"
            if largest > 3 * smallest
            else cause
        )

    def __enter__(self) -> Self:
        self.before = copy.deepcopy(self.model.linear.state_dict())
        super().__enter__()
        if self.to_the_minimum:
            self._bar.total = None
        return self

    def __exit__(self, kind: object = None, error: object = None, *rest: object) -> None:
        super().__exit__(kind, error, *rest)
        self.model.history = self.history  # not sooner: a captured step watches all that the model holds
        self.model.fitted |= error is None
        if isinstance(error, DivergenceError):
            self.model.linear.load_state_dict(self.before)
            self.model.zero_grad()
            if not isinstance(error, ConvergenceError) and self._state.total_steps:
                cause = self._cause(blew_up=True)
                raise DivergenceError(
                    f"Training diverged after step {self._state.total_steps}. {cause}"
                ) from None


def _check(model: Regression, optimizer: Any, epochs: int | None, options: dict[str, Any]) -> None:
    groups = getattr(optimizer, "param_groups", [])
    if not any(parameter is model.linear.weight for group in groups for parameter in group["params"]):
        raise InputError("The optimizer must be made for this model: optim.SGD(model.parameters(), lr=0.1).")
    if "validation" in options:
        raise InputError("A regression trains to its minimum, with no validation. Choose l2 by grid_search.")
    if epochs is None and any(group.get("weight_decay") for group in groups):
        raise InputError(
            "The optimizer's weight_decay keeps the weights from the loss's minimum. Use the model's l2 "
            "instead, or say how long to train with epochs=."
        )
    if epochs is not None and epochs < 0:
        raise InputError(f"epochs must be 0 or more, not {epochs}.")
