"""Noticing that training has blown up, and saying why."""

from __future__ import annotations

from collections.abc import Iterable

from tinygrad_edu.errors import InputError
from tinygrad_edu.tensor import Tensor

BLOW_UP = 1e4  # an epoch's mean loss may not be this many times the first loss (plus one, in case that was 0)


class DivergenceError(InputError):
    """Training stopped because the loss blew up. The message gives the likely cause."""


def diverged(
    loss: float, first_loss: float | None, epoch: int, rate: float, batch: Iterable[Tensor]
) -> DivergenceError:
    """The error for a loss that is not finite, or has grown beyond hope."""
    if not all_finite(batch):
        return DivergenceError(
            f"Training stopped in epoch {epoch}: the loss is {loss} because the data holds NaN or infinity. "
            "Fill in or drop those values."
        )
    if first_loss is None:
        return DivergenceError(
            f"Training stopped before its first step: the loss is {loss}. Scale the data if its values are "
            "huge, and check the model and the loss for a division by 0, or a log or root of a negative number."
        )
    return DivergenceError(
        f"Training diverged in epoch {epoch}: the loss went from {first_loss:.4g} to {loss:.4g}. The learning "
        f"rate, {rate:.3g}, is probably too high for this data: lower it, or scale the inputs."
    )


def all_finite(tensors: Iterable[Tensor]) -> bool:
    """Whether none of the tensors holds NaN or infinity."""
    return all(tensor.isfinite().all() for tensor in tensors)
