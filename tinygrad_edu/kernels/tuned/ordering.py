"""Sums and sorts, arranged so that NumPy can use its vector instructions."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.kernels import ordering as plain
from tinygrad_edu.kernels.arrays import Array
from tinygrad_edu.kernels.tuned.arrays import FEW, RUN

__all__ = ["ranking", "running_sum"]


def running_sum(x: Array, axis: int) -> Array:
    """Down long rows, it adds a whole row at a time."""
    if x.dtype.kind != "f" or axis == x.ndim - 1 or not x.size or x.size < FEW * x.shape[axis]:
        return plain.running_sum(x, axis)
    out, total = np.empty(x.shape, x.dtype), 0
    for row, target in zip(x.swapaxes(0, axis), out.swapaxes(0, axis), strict=True):
        target[...] = total = total + row.astype(np.float64)
    return out


def ranking(x: Array, axis: int, descending: bool, count: int) -> Array:
    """Each float32 and its position become one integer. No two are equal, so a quick sort is also a stable one."""
    length = x.shape[axis]
    if x.dtype != np.float32 or x.size < 4 * FEW or not 0 < count <= length < 2**32:
        return plain.ranking(x, axis, descending, count)
    rows = x.swapaxes(axis, -1).reshape(-1, length)
    order, step, positions = np.empty((len(rows), count), np.int64), RUN // length + 1, np.arange(length)
    for start in range(0, len(rows), step):
        keys = _in_order_as_integers(rows[start : start + step], descending)
        keys <<= 32
        keys |= positions
        if 4 * count < length:
            keys.partition(count - 1)
            keys = keys[:, :count]
        keys.sort()
        np.bitwise_and(keys[:, :count], 2**32 - 1, out=order[start : start + step])
    return order.reshape(*x.swapaxes(axis, -1).shape[:-1], count).swapaxes(axis, -1)


def _in_order_as_integers(x: Array, descending: bool) -> Array:
    x = np.add(x, 0, order="C")  # which turns -0.0 into 0.0
    x[np.isnan(x)] = np.nan  # a NaN may have either sign
    bits = x.view(np.int32)
    bits ^= (bits >> 31) & (2**31 - 1)  # the more negative a float is, the larger its other bits are
    return (~bits if descending else bits).astype(np.int64)
