"""Schedules, which change an optimizer's learning rate as training goes on."""

from __future__ import annotations

import bisect
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tinygrad_edu.optim.optimizer import Optimizer


def _per_group(optimizer: Optimizer, name: str, value: Any) -> list[Any]:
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

    Most schedules multiply the current rate by a `factor`, so that several can be used at once.
    """

    _not_saved: tuple[str, ...] = ("optimizer",)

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
        self._starting = True
        self.step()
        self._starting = False

    def change(self) -> float:
        """The ratio of the rate for `last_epoch` to the rate before it."""
        raise NotImplementedError

    def get_lr(self) -> list[float]:
        """The rate of each parameter group for `last_epoch`."""
        change = (
            1 if self._starting and self.last_epoch > 0 else self.change()
        )  # a resumed rate is up to date
        return [group["lr"] * change for group in self.optimizer.param_groups]

    def step(self, epoch: Any = None) -> None:
        """Move on by one epoch, and set the optimizer's rates."""
        if epoch is not None:
            raise NotImplementedError("step(epoch) is not supported. Call step() once for each epoch.")
        self.last_epoch += 1
        if self.last_epoch > 0 and (checks := getattr(self.optimizer, "_checks", None)):
            checks.before_schedule(self.last_epoch == 1)
        self._set(self.get_lr())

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


_LRScheduler = LRScheduler


class LambdaLR(LRScheduler):
    """lr = the first rate * lr_lambda(epoch)"""

    _not_saved = ("optimizer", "lr_lambdas")

    def __init__(
        self, optimizer: Optimizer, lr_lambda: Callable[[int], float] | Sequence[Any], last_epoch: int = -1
    ) -> None:
        self.lr_lambdas = _per_group(optimizer, "lr_lambda", lr_lambda)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [
            base * scale(self.last_epoch) for base, scale in zip(self.base_lrs, self.lr_lambdas, strict=True)
        ]


class MultiplicativeLR(LambdaLR):
    """Multiply the rate by lr_lambda(epoch) every epoch."""

    def get_lr(self) -> list[float]:
        pairs = zip(self.optimizer.param_groups, self.lr_lambdas, strict=True)
        return [group["lr"] * (1 if self._starting else scale(self.last_epoch)) for group, scale in pairs]


class StepLR(LRScheduler):
    """Multiply the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def change(self) -> float:
        return self.gamma if self.last_epoch and self.last_epoch % self.step_size == 0 else 1


class MultiStepLR(LRScheduler):
    """Multiply the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def change(self) -> float:
        return self.gamma ** self.milestones.get(self.last_epoch, 0)


class ExponentialLR(LRScheduler):
    """Multiply the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def change(self) -> float:
        return self.gamma if self.last_epoch else 1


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
        return (
            self.factor
            if not self.last_epoch
            else 1 / self.factor
            if self.last_epoch == self.total_iters
            else 1
        )


def _half_cosine(progress: float) -> float:
    """Falls smoothly from 1 to 0 as `progress` goes from 0 to 1."""
    return (1 + math.cos(math.pi * progress)) / 2


class CosineAnnealingLR(LRScheduler):
    """Lower the rate to `eta_min` along half a cosine wave, in `T_max` epochs."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        rates, floor = [group["lr"] for group in self.optimizer.param_groups], self.eta_min
        if self._starting or not self.last_epoch:
            return rates
        before, now = (_half_cosine(epoch / self.T_max) for epoch in (self.last_epoch - 1, self.last_epoch))
        if (self.last_epoch - 1) % (2 * self.T_max) == self.T_max:  # rising again from the very bottom
            return [rate + (base - floor) * now for rate, base in zip(rates, self.base_lrs, strict=True)]
        return [floor + (rate - floor) * now / before for rate in rates]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine annealing that starts again after `T_0` epochs, and then after `T_mult` times as many."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        if T_0 <= 0 or T_mult < 1:
            raise ValueError(f"T_0 and T_mult must be positive integers, but got {T_0} and {T_mult}")
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        position, period = self.last_epoch % self.T_0 if self.T_mult == 1 else self.last_epoch, self.T_0
        while position >= period:
            position, period = position - period, period * self.T_mult
        return [
            self.eta_min + (base - self.eta_min) * _half_cosine(position / period) for base in self.base_lrs
        ]

    def step(self, epoch: Any = None) -> None:
        """Move on by one epoch, or to `epoch`, which may be a fraction."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._set(self.get_lr())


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
        self.limits = list(zip(*(_per_group(optimizer, *setting) for setting in given.items()), strict=True))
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
            group.update(
                {name: _per_group(optimizer, name, value)[position] for name, value in given.items()}
            )
            group["initial_lr"] = group["max_lr"] / div_factor
            group["min_lr"] = group["initial_lr"] / final_div_factor
        super().__init__(optimizer, last_epoch)

    def _between(self, start: float, peak: float, end: float) -> float:
        points = self.turning_points
        levels = [start, peak, start, end] if len(points) == 4 else [start, peak, end]
        phase = next((i for i in range(1, len(points)) if self.last_epoch <= points[i]), len(points) - 1)
        progress = (self.last_epoch - points[phase - 1]) / ((points[phase] - points[phase - 1]) or math.inf)
        remaining = _half_cosine(progress) if self.anneal_strategy == "cos" else 1 - progress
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


class SequentialLR(LRScheduler):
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

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_schedulers": [each.state_dict() for each in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for each, state in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            each.load_state_dict(state)
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})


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
        self.threshold, self.threshold_mode, self.cooldown, self.eps = (
            threshold,
            threshold_mode,
            cooldown,
            eps,
        )
        self.min_lrs = _per_group(optimizer, "min_lr", min_lr)
        self.best = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0
        self._last_lr = [group["lr"] for group in optimizer.param_groups]

    def _improves(self, value: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        return value < bar if self.mode == "min" else value > bar

    def step(self, metrics: Any) -> None:  # type: ignore[override]
        """Report this epoch's validation loss or score."""
        self.last_epoch += 1
        self.num_bad_epochs += 1
        if self._improves(float(metrics)):
            self.best, self.num_bad_epochs = float(metrics), 0
        if self.cooldown_counter > 0:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        rates = [group["lr"] for group in self.optimizer.param_groups]
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            floors = self.min_lrs + self.min_lrs[-1:] * (len(rates) - len(self.min_lrs))
            lowered = [max(rate * self.factor, floor) for rate, floor in zip(rates, floors, strict=True)]
            rates = [new if old - new > self.eps else old for old, new in zip(rates, lowered, strict=True)]
        self._set(rates)
