"""Schedules, which change an optimizer's learning rate as training goes on."""

from __future__ import annotations

import inspect
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tinygrad_edu.optim.optimizer import Optimizer

__all__ = [
    "CosineAnnealingLR", "ExponentialLR", "LRScheduler", "LambdaLR", "LinearLR", "MultiStepLR", "ReduceLROnPlateau",
    "StepLR",
]  # fmt: skip


def per_group(optimizer: Optimizer, name: str, value: Any) -> list[Any]:
    """A setting for each parameter group, from one value or a list of them."""
    count = len(optimizer.param_groups)
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise ValueError(
            f"expected {count} values for {name}, one for each parameter group, got {len(value)}"
        )
    return list(value)


class LRScheduler:
    """The base of all schedules. Call `step()` after each epoch (or batch); `last_epoch` counts those calls.

    Most schedules multiply the current rate by a `change`, so that several can be used at once. For a jump to
    any epoch, they also have the closed form: the first rate times a `total_change`.
    """

    _not_saved: tuple[str, ...] = ("optimizer",)
    _step_count = 0
    _is_initial = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
        for group in optimizer.param_groups:
            if last_epoch != -1 and "initial_lr" not in group:
                raise KeyError(
                    "param 'initial_lr' is not specified. Load the optimizer's state before resuming."
                )
            group.setdefault("initial_lr", group["lr"])
        self.optimizer, self.last_epoch = optimizer, last_epoch
        self.base_lrs = [group["initial_lr"] for group in optimizer.param_groups]
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        self.step()
        self._is_initial = False

    def change(self) -> float:
        """The ratio of the rate for `last_epoch` to the rate before it."""
        raise NotImplementedError

    def get_lr(self) -> list[float]:
        """The rate of each parameter group for `last_epoch`."""
        # A resumed rate is up to date.
        change = 1 if self._is_initial and self.last_epoch > 0 else self.change()
        return [group["lr"] * change for group in self.optimizer.param_groups]

    def step(self, epoch: Any = None) -> None:
        """Move on by one epoch, or to `epoch`, and set the optimizer's rates."""
        self._step_count += 1
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if epoch is None and (checks := getattr(self.optimizer, "_checks", None)):
            checks.before_schedule(self.last_epoch)
        self._set(self.get_lr() if epoch is None else self._get_closed_form_lr())

    def _get_closed_form_lr(self) -> list[float]:
        if not hasattr(self, "total_change"):
            return self.get_lr()
        return [base * self.total_change() for base in self.base_lrs]

    def _set(self, rates: Iterable[float]) -> None:
        self._last_lr = list(rates)
        for group, rate in zip(self.optimizer.param_groups, self._last_lr, strict=False):
            group["lr"] = rate

    def get_last_lr(self) -> list[float]:
        """The rates that were last set."""
        return self._last_lr

    def state_dict(self) -> dict[str, Any]:
        """Everything but the optimizer."""
        return {name: value for name, value in vars(self).items() if name not in self._not_saved}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Carry on from a `state_dict()`."""
        vars(self).update({name: value for name, value in state_dict.items() if name not in self._not_saved})


class LambdaLR(LRScheduler):
    """lr = the first rate * lr_lambda(epoch)"""

    _not_saved = ("optimizer", "lr_lambdas")

    def __init__(
        self, optimizer: Optimizer, lr_lambda: Callable[[int], float] | Sequence[Any], last_epoch: int = -1
    ) -> None:
        self.lr_lambdas = per_group(optimizer, "lr_lambda", lr_lambda)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [
            base * scale(self.last_epoch) for base, scale in zip(self.base_lrs, self.lr_lambdas, strict=True)
        ]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"lr_lambdas": list(map(state_of, self.lr_lambdas))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        for function, state in zip(self.lr_lambdas, state_dict.get("lr_lambdas", ()), strict=False):
            if state:
                vars(function).update(state)


def state_of(function: Any) -> dict[str, Any] | None:
    """The attributes of a callable object, which are saved. A plain function has none."""
    return None if inspect.isroutine(function) else dict(getattr(function, "__dict__", {})) or None


class StepLR(LRScheduler):
    """Multiply the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def change(self) -> float:
        return self.gamma if self.last_epoch and self.last_epoch % self.step_size == 0 else 1

    def total_change(self) -> float:
        return self.gamma ** (self.last_epoch // self.step_size)


class MultiStepLR(LRScheduler):
    """Multiply the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def change(self) -> float:
        return self.gamma ** self.milestones.get(self.last_epoch, 0)

    def total_change(self) -> float:
        return self.gamma ** sum(milestone <= self.last_epoch for milestone in self.milestones.elements())


class ExponentialLR(LRScheduler):
    """Multiply the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def change(self) -> float:
        return self.gamma if self.last_epoch else 1

    def total_change(self) -> float:
        return self.gamma**self.last_epoch


class LinearLR(LRScheduler):
    """Scale the rate by a factor that moves in a straight line for `total_iters` epochs: a warm-up or a decay."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError("start_factor must be in (0, 1], and end_factor in [0, 1]")
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def change(self) -> float:
        if not 0 < self.last_epoch <= self.total_iters:
            return 1 if self.last_epoch else self.start_factor
        slope = (self.end_factor - self.start_factor) / self.total_iters
        return 1 + slope / (self.start_factor + slope * (self.last_epoch - 1))

    def total_change(self) -> float:
        progress = min(self.last_epoch / self.total_iters, 1)
        return self.start_factor + (self.end_factor - self.start_factor) * progress


def half_cosine(progress: float) -> float:
    """Falls smoothly from 1 to 0 as `progress` goes from 0 to 1."""
    return (1 + math.cos(math.pi * progress)) / 2


class CosineAnnealingLR(LRScheduler):
    """Lower the rate to `eta_min` along half a cosine wave, in `T_max` epochs."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        rates, floor = [group["lr"] for group in self.optimizer.param_groups], self.eta_min
        if self._is_initial or not self.last_epoch:
            return rates
        before, now = (half_cosine(epoch / self.T_max) for epoch in (self.last_epoch - 1, self.last_epoch))
        if (self.last_epoch - 1) % (2 * self.T_max) == self.T_max:  # rising again from the very bottom
            return [rate + (base - floor) * now for rate, base in zip(rates, self.base_lrs, strict=True)]
        return [floor + (rate - floor) * now / before for rate in rates]

    def _get_closed_form_lr(self) -> list[float]:
        height = half_cosine(self.last_epoch / self.T_max)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]


class ReduceLROnPlateau(LRScheduler):
    """Multiply the rate by `factor` after more than `patience` epochs without improvement."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        if factor >= 1 or mode not in ("min", "max") or threshold_mode not in ("rel", "abs"):
            raise ValueError("factor must be below 1, mode 'min' or 'max', and threshold_mode 'rel' or 'abs'")
        self.optimizer, self.mode, self.factor, self.patience = optimizer, mode, factor, patience
        self.threshold = threshold
        self.threshold_mode = threshold_mode
        self.cooldown = cooldown
        self.eps = eps
        self.min_lrs = per_group(optimizer, "min_lr", min_lr)
        self.best = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0
        self._last_lr = [group["lr"] for group in optimizer.param_groups]

    in_cooldown = property(lambda self: self.cooldown_counter > 0)

    def _is_better(self, value: float, best: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = best * (1 + margin) if self.threshold_mode == "rel" else best + margin
        return value < bar if self.mode == "min" else value > bar

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Report this epoch's validation loss or score."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self.num_bad_epochs += 1
        if self._is_better(float(metrics), self.best):
            self.best, self.num_bad_epochs = float(metrics), 0
        if self.in_cooldown:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            self._reduce_lr(self.last_epoch)
        self._set(group["lr"] for group in self.optimizer.param_groups)

    def _reduce_lr(self, epoch: int) -> None:
        floors = self.min_lrs + self.min_lrs[-1:] * (len(self.optimizer.param_groups) - len(self.min_lrs))
        for group, floor in zip(self.optimizer.param_groups, floors, strict=True):
            if group["lr"] - (lowered := max(group["lr"] * self.factor, floor)) > self.eps:
                group["lr"] = lowered
