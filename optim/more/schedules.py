"""The rarer schedules: cycles, restarts and combinations."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Sequence
from typing import Any

from tinygrad_edu.optim.optimizer import Optimizer
from tinygrad_edu.optim.schedules import (
    LambdaLR,
    LRScheduler,
    ReduceLROnPlateau,
    half_cosine,
    per_group,
    state_of,
)

__all__ = [
    "ChainedScheduler", "ConstantLR", "CosineAnnealingWarmRestarts", "CyclicLR", "MultiplicativeLR", "OneCycleLR",
    "PolynomialLR", "SequentialLR",
]  # fmt: skip


class MultiplicativeLR(LambdaLR):
    """Multiply the rate by lr_lambda(epoch) every epoch."""

    def get_lr(self) -> list[float]:
        pairs = zip(self.optimizer.param_groups, self.lr_lambdas, strict=True)
        return [group["lr"] * (1 if self._is_initial else scale(self.last_epoch)) for group, scale in pairs]


class ConstantLR(LRScheduler):
    """Scale the rate by `factor` for the first `total_iters` epochs."""

    def __init__(
        self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1
    ) -> None:
        if not 0 <= factor <= 1:
            raise ValueError("factor must be between 0 and 1")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def change(self) -> float:
        if self.last_epoch == 0:
            return self.factor
        return 1 / self.factor if self.last_epoch == self.total_iters else 1

    def total_change(self) -> float:
        return self.factor if self.last_epoch < self.total_iters else 1


class PolynomialLR(LRScheduler):
    """lr = the first rate * (1 - epoch / total_iters) ** power"""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def change(self) -> float:
        left = self.total_iters - self.last_epoch
        return float((left / (left + 1)) ** self.power) if 0 <= left < self.total_iters else 1

    def total_change(self) -> float:
        return float(max(1 - self.last_epoch / self.total_iters, 0) ** self.power)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine annealing that starts again after `T_0` epochs, and then after `T_mult` times as many."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        if T_0 <= 0 or T_mult < 1:
            raise ValueError(f"T_0 and T_mult must be positive integers, but got {T_0} and {T_mult}")
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        super().__init__(optimizer, last_epoch)

    def _place(self) -> tuple[float, int]:
        """How far into the current period it is, and that period's length."""
        position, period = self.last_epoch % self.T_0 if self.T_mult == 1 else self.last_epoch, self.T_0
        while position >= period:
            position, period = position - period, period * self.T_mult
        return position, period

    def get_lr(self) -> list[float]:
        self.T_cur, self.T_i = self._place()
        height = half_cosine(self.T_cur / self.T_i)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]


def _set_momentum(group: dict[str, Any], momentum: float) -> None:
    if "betas" in group:
        group["betas"] = momentum, group["betas"][1]
    elif "momentum" in group:
        group["momentum"] = momentum
    else:
        raise ValueError("This optimizer has no momentum to cycle. Pass cycle_momentum=False.")


class CyclicLR(LRScheduler):
    """Move the rate from `base_lr` to `max_lr` and back, again and again, while momentum does the opposite."""

    _not_saved = ("optimizer", "scale_fn")

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | Sequence[float],
        max_lr: float | Sequence[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.8,
        max_momentum: float | Sequence[float] = 0.9,
        last_epoch: int = -1,
    ) -> None:
        if scale_fn is None and mode not in ("triangular", "triangular2", "exp_range"):
            raise ValueError(f"mode must be 'triangular', 'triangular2' or 'exp_range', not {mode!r}")
        self.up, self.down = step_size_up, step_size_up if step_size_down is None else step_size_down
        self.mode, self.gamma, self.scale_fn, self.scale_mode = mode, gamma, scale_fn, scale_mode
        self.cycle_momentum = cycle_momentum
        given = {
            "base_lr": base_lr,
            "max_lr": max_lr,
            "base_momentum": base_momentum,
            "max_momentum": max_momentum,
        }
        self.limits = list(zip(*(per_group(optimizer, *setting) for setting in given.items()), strict=True))
        for group, (lowest, *_) in zip(optimizer.param_groups, self.limits, strict=True):
            group["lr"] = lowest
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        cycles, position = divmod(self.last_epoch, self.up + self.down)
        height = position / self.up if position <= self.up else 1 - (position - self.up) / self.down
        if self.scale_fn is not None:
            height *= self.scale_fn(cycles + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**cycles if self.mode == "triangular2" else self.gamma**self.last_epoch
        for group, (_, _, least, most) in zip(self.optimizer.param_groups, self.limits, strict=True):
            if self.cycle_momentum:
                _set_momentum(group, most - (most - least) * height)
        return [lowest + (highest - lowest) * height for lowest, highest, _, _ in self.limits]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_scale_fn_custom": state_of(self.scale_fn)}


class OneCycleLR(LRScheduler):
    """Raise the rate to `max_lr` and then lower it to nearly nothing, while momentum does the opposite.

    Call `step()` after every batch.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        self.total_steps = (epochs or 0) * (steps_per_epoch or 0) if total_steps is None else total_steps
        if self.total_steps <= 0:
            raise ValueError("Give a positive total_steps, or else both epochs and steps_per_epoch")
        if not 0 <= pct_start <= 1 or anneal_strategy not in ("cos", "linear"):
            raise ValueError("pct_start must be from 0 to 1, and anneal_strategy must be 'cos' or 'linear'")
        self.anneal_strategy, self.cycle_momentum = anneal_strategy, cycle_momentum
        peak = pct_start * self.total_steps - 1
        self.turning_points = [0, peak, *([2 * peak] if three_phase else []), self.total_steps - 1]
        given = {"max_lr": max_lr} | (
            {"max_momentum": max_momentum, "base_momentum": base_momentum} if cycle_momentum else {}
        )
        for position, group in enumerate(optimizer.param_groups if last_epoch == -1 else ()):
            group.update({name: per_group(optimizer, name, value)[position] for name, value in given.items()})
            group["initial_lr"] = group["max_lr"] / div_factor
            group["min_lr"] = group["initial_lr"] / final_div_factor
        super().__init__(optimizer, last_epoch)

    def _between(self, start: float, peak: float, end: float) -> float:
        points = self.turning_points
        levels = [start, peak, start, end] if len(points) == 4 else [start, peak, end]
        phase = next((i for i in range(1, len(points)) if self.last_epoch <= points[i]), len(points) - 1)
        progress = (self.last_epoch - points[phase - 1]) / ((points[phase] - points[phase - 1]) or math.inf)
        remaining = half_cosine(progress) if self.anneal_strategy == "cos" else 1 - progress
        return levels[phase] + (levels[phase - 1] - levels[phase]) * remaining

    def get_lr(self) -> list[float]:
        if self.last_epoch > self.total_steps:
            raise ValueError(f"Tried to step {self.last_epoch} times, but total_steps is {self.total_steps}")
        groups = self.optimizer.param_groups
        for group in groups if self.cycle_momentum else ():
            _set_momentum(
                group, self._between(group["max_momentum"], group["base_momentum"], group["max_momentum"])
            )
        return [self._between(group["initial_lr"], group["max_lr"], group["min_lr"]) for group in groups]


class _Combination(LRScheduler):
    _schedulers: list[LRScheduler]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_schedulers": [each.state_dict() for each in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for each, state in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            each.load_state_dict(state)
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})


class ChainedScheduler(_Combination):
    """Follow several schedules at once."""

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        self.optimizer, self._schedulers = optimizer or schedulers[0].optimizer, list(schedulers)
        self._last_lr = [group["lr"] for group in self.optimizer.param_groups]

    def step(self) -> None:  # type: ignore[override]
        """Move each schedule on by one epoch."""
        for each in self._schedulers:
            each.step()
        self._last_lr = self._schedulers[-1].get_last_lr()


class SequentialLR(_Combination):
    """Follow one schedule after another, changing over at the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        if len(milestones) != len(schedulers) - 1:
            raise ValueError("SequentialLR needs one more scheduler than it has milestones")
        if any(each.optimizer is not optimizer or isinstance(each, ReduceLROnPlateau) for each in schedulers):
            raise ValueError(
                "The schedulers must all belong to this optimizer, and none can be ReduceLROnPlateau"
            )
        self.optimizer, self.last_epoch = optimizer, last_epoch + 1
        self._schedulers, self._milestones = list(schedulers), list(milestones)
        self._begin(schedulers[0])

    def _begin(self, scheduler: LRScheduler) -> None:
        self._set(group["initial_lr"] for group in self.optimizer.param_groups)
        if isinstance(scheduler, SequentialLR):
            scheduler._begin(scheduler._schedulers[0])
        else:
            scheduler.last_epoch = -1
            scheduler.step()
        self._last_lr = scheduler.get_last_lr()

    def step(self, epoch: Any = None) -> None:
        """Move on by one epoch in whichever schedule is current."""
        self.last_epoch += 1
        current = self._schedulers[bisect.bisect_right(self._milestones, self.last_epoch)]
        if self.last_epoch in self._milestones:
            self._begin(current)
        else:
            current.step(epoch)
            self._last_lr = current.get_last_lr()
