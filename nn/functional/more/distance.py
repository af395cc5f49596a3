"""Measures of length, distance and angle."""

from __future__ import annotations

import math

from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.more.einsum import einsum
from tinygrad_edu.ops.operands import Dims, as_axis, promote, torch_keywords
from tinygrad_edu.ops.views import broadcast_shapes, broadcast_tensors
from tinygrad_edu.tensor import Tensor

__all__ = ["cosine_similarity", "normalize", "pairwise_distance"]


@torch_keywords
def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    """Scale to length 1 along `dim`."""
    return input / input.norm(p, dim, keepdim=True).clamp_min(eps)


@widening_halves
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors that lie along `dim`."""

    def unit(x: Tensor) -> Tensor:
        length = x.norm(2, axis, keepdim=True)
        return x / (length + (eps - length.detach()).clamp_min(0))  # the floor leaves the slope alone

    first, second = promote(x1, x2)
    rank = max(first.ndim, second.ndim)
    axis = as_axis(dim, rank) - max(rank, 1)  # counted from the end, as broadcasting does
    if not min(first.ndim, second.ndim) >= -axis or first.shape[axis] != second.shape[axis]:
        first, second = broadcast_tensors(first, second)
    if math.prod(broadcast_shapes(first.shape, second.shape)) > 4 * max(first.numel(), second.numel()):
        # For all pairs, a product of matrices never holds each pair's terms.
        return einsum("...i,...i->...", unit(first).movedim(axis, -1), unit(second).movedim(axis, -1))
    return (unit(first) * unit(second)).sum(dim)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The distance between matching rows."""
    return (x1 - x2 + eps).norm(p, -1, keepdim)
