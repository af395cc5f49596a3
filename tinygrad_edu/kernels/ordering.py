"""Steps that go along an axis in order."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.kernels.arrays import Array

__all__ = ["ranking", "running_sum"]


def running_sum(x: Array, axis: int) -> Array:
    """The sum of the elements so far. The total is kept in float64, since in float32 it would drift."""
    return np.cumsum(x, axis, np.float64 if x.dtype.kind == "f" else x.dtype).astype(x.dtype, copy=False)


def ranking(x: Array, axis: int, descending: bool, count: int) -> Array:
    """The first `count` of the positions that would sort x. Equal elements keep their order, and NaN is the largest."""
    if descending:
        order = x.shape[axis] - 1 - np.flip(np.flip(x, axis).argsort(axis, kind="stable"), axis)
    else:
        order = x.argsort(axis, kind="stable")
    return order[(slice(None),) * axis + (slice(count),)].astype(np.int64, copy=False)
