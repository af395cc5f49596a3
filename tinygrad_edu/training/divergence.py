"""Noticing that training has blown up, and saying why."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.errors import InputError
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training.history import Progress

BLOW_UP = 1e4  # an epoch's mean loss may not be this many times the first loss (plus 1, in case that was 0)


class DivergenceError(InputError):
    """Training stopped because the loss blew up. The message gives the likely cause."""


def check_epoch(state: Progress, validation: Iterable[Sequence[Tensor]] | None) -> None:
    """Raise if the epoch that has just ended shows that training has blown up."""
    history = state.history
    if history.train_loss[-1] > BLOW_UP * (abs(state.first_loss or 0) + 1):
        raise diverged(history.train_loss[-1], state)
    if not math.isfinite(history.watched_loss):
        raise diverged(history.watched_loss, state, validation or ())


def diverged(loss: float, state: Progress, batches: Iterable[Sequence[Tensor]] = ()) -> DivergenceError:
    """The error for a loss that is not finite, or has grown beyond hope, on these batches."""
    if not all(part.isfinite().all() for batch in batches for part in batch if is_tensor(part)):
        return DivergenceError(
            f"Training stopped: the loss is {loss} because the data holds NaN or infinity. "
            "Fill in or drop those values."
        )
    if state.first_loss is None:
        return DivergenceError(
            f"Training stopped before its first step: the loss is {loss}. Scale the data if it is huge, and "
            "check the model and the loss for a division by 0, or a log or root of a negative number."
        )
    return DivergenceError(
        f"Training diverged after step {state.total_steps}: the loss went from {state.first_loss:.4g} to "
        f"{loss:.4g}. The learning rate, up to {state.highest_rate:.3g}, is probably too high: lower it, or "
        "scale the inputs."
    )
