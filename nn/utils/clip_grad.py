"""Limiting gradients, so that one bad batch cannot throw the weights far away."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from tinygrad_edu.autograd.mode import no_grad
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.storage import mark_written
from tinygrad_edu.ops.creation import tensor
from tinygrad_edu.tensor import Tensor


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [parameter._grad for parameter in listed if parameter._grad is not None]


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale all gradients down together, if need be, to a joint norm of `max_norm`. Return the norm before."""
    gradients, order = _gradients(parameters), float(norm_type)
    if not gradients:
        return tensor(0.0)
    total = door.compute(_joint_norm, order, *gradients)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"The total norm of the gradients is {total.item()}, so it cannot be clipped.")
    door.write(_scale_down, total, float(max_norm), *gradients)
    if not total._array.item() + 1e-6 <= max_norm:
        mark_written(gradient._storage for gradient in gradients)
    return total


def _joint_norm(order: float, *gradients: Array) -> Array:
    return np.linalg.norm(
        np.array([np.linalg.norm(gradient.ravel(), order) for gradient in gradients]), order
    )


def _scale_down(total: Array, max_norm: float, *gradients: Array) -> None:
    scale = max_norm / (float(total) + 1e-6)
    for gradient in () if scale >= 1 else gradients:
        gradient *= scale


def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Limit each element of each gradient to between -clip_value and clip_value."""
    with no_grad():
        for gradient in _gradients(parameters):
            gradient.clamp_(-float(clip_value), float(clip_value))


clip_grad_norm = clip_grad_norm_  # its name in older course material
