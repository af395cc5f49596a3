"""The distance between every pair of rows, without holding the difference of every pair."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.operands import floats_only, same_dtype

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["cdist"]

BLOCK = 1 << 17  # differences to hold at a time
_MODES = ("use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist")


class Cdist(Op):
    """out[i, j] = sum(|d|**p) ** (1 / p), where d = a[i] - b[j]

    grad_a[i] = the sum over j of grad[i, j] * sign(d) * (|d| / out[i, j]) ** (p - 1)
    grad_b[j] = minus the sum over i of the same
    """

    def __init__(self, p: float) -> None:
        self.p = p

    def differences(self, a: Array, b: Array) -> Iterator[tuple[slice, Array]]:
        """A few rows of `a` at a time, less each row of `b`."""
        per_row = math.prod(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:])
        step = max(BLOCK // max(per_row, 1), 1)
        for start in range(0, max(a.shape[-2], 1), step):
            rows = slice(start, start + step)
            yield rows, a[..., rows, None, :] - b[..., None, :, :]

    def forward(self, a: Array, b: Array) -> Array:
        order = self.p if a.shape[-1] else 1
        return np.concatenate([np.linalg.norm(d, order, axis=-1) for _, d in self.differences(a, b)], -2)

    def slope(self, d: Array, distance: Array) -> Array:
        """The derivative of the distance by each element of d."""
        if self.p in (0, 1):
            return np.sign(d) * self.p
        if self.p == math.inf:
            return np.sign(d) * (np.abs(d) == distance)
        ratio = d / np.where(distance == 0, 1, distance)
        return ratio if self.p == 2 else np.sign(d) * np.abs(np.where(d == 0, 1, ratio)) ** (self.p - 1)

    def backward(self, grad: Array, a: Array, b: Array, out: Array) -> Array:
        grad_a, grad_b = [], 0
        for rows, d in self.differences(a, b):
            shares = grad[..., rows, :, None] * self.slope(d, out[..., rows, :, None])
            grad_a.append(shares.sum(-2))
            grad_b = grad_b - shares.sum(-3)
        return np.concatenate(grad_a, -2), grad_b


class EuclideanDist(Op):
    """out[i, j] = sqrt(|a[i]|**2 - 2 * a[i] @ b[j] + |b[j]|**2)

    grad_a[i] = the sum over j of grad[i, j] / out[i, j] * (a[i] - b[j])
    grad_b[j] = minus the sum over i of the same
    """

    def forward(self, a: Array, b: Array) -> Array:
        out = (-2 * a) @ b.mT
        out += np.vecdot(a, a)[..., :, None]
        out += np.vecdot(b, b)[..., None, :]
        return np.sqrt(np.maximum(out, 0, out=out), out=out)

    def backward(self, grad: Array, a: Array, b: Array, out: Array) -> Array:
        pull = kernels.keep_where(out != 0, grad / np.where(out == 0, 1, out))
        grad_a = a * pull.sum(-1)[..., None] - pull @ b if self.needs_grad[0] else None
        grad_b = b * pull.sum(-2)[..., None] - pull.mT @ a if self.needs_grad[1] else None
        return grad_a, grad_b


@widening_halves
def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = _MODES[0]) -> Tensor:
    """The distance from each row of `x1` to each row of `x2`.

    As in PyTorch, past 25 rows Euclidean distances come from a matrix product, which is quick but blurs small ones.
    """
    same_dtype("cdist", floats_only(x1, "cdist"), x2)
    if min(x1.ndim, x2.ndim) < 2 or x1.shape[-1] != x2.shape[-1]:
        raise RuntimeError(f"cdist needs rows of one length, but got {list(x1.shape)} and {list(x2.shape)}")
    if not p >= 0:
        raise RuntimeError(f"cdist only supports non-negative p values, not {p}")
    if compute_mode not in _MODES:
        raise ValueError(f"compute_mode must be one of {_MODES}, not {compute_mode!r}")
    many = max(x1.shape[-2], x2.shape[-2]) > 25
    if p == 2 and (compute_mode == _MODES[1] or (compute_mode == _MODES[0] and many)):
        return named("ViewBackward0", EuclideanDist().apply(x1, x2))
    return Cdist(float(p)).apply(x1, x2)
