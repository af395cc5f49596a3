"""Everyday array steps whose plainest NumPy spelling is slow. Each docstring gives that spelling."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array

_FEW = 512  # below this many elements, the cost of a NumPy call matters more than its loop
_BLAS_TYPES = (np.dtype(np.float32), np.dtype(np.float64))

# Freeing one large block makes glibc's malloc keep memory up to twice its size instead of returning it to the
# system. Otherwise every training step pays page faults for its temporaries. The block is never touched.
np.empty(31 << 20, np.uint8)


@functools.lru_cache(maxsize=256)
def filled(length: int, value: float, dtype: np.dtype[Any]) -> Array:
    """np.full(length, value, dtype), shared and read-only. For short lengths."""
    array = np.full(length, value, dtype)
    array.flags.writeable = False
    return array


def in_memory_order(x: Array) -> Array | None:
    """A flat view of an array whose elements lie side by side in any order of axes, or else None."""
    flat = x.ravel("K")
    return None if flat.base is None else flat


def at_least(x: Array, floor: float) -> Array:
    """np.maximum(x, floor). NumPy vectorises that only against an array."""
    if x.size < _FEW or (flat := in_memory_order(x)) is None:
        return np.maximum(x, floor)
    out = np.empty_like(x)
    target, width = out.ravel("K"), min(x.size, 8192)
    floors, whole = filled(8192, floor, x.dtype), x.size - x.size % width
    np.maximum(flat[:whole].reshape(-1, width), floors[:width], out=target[:whole].reshape(-1, width))
    if whole < x.size:
        np.maximum(flat[whole:], floors[: x.size - whole], out=target[whole:])
    return out


def keep_where(mask: Array, x: Array) -> Array:
    """np.where(mask, x, 0), done on the bits. Unlike mask * x, it also turns an infinity or NaN into 0."""
    if type(x) is not np.ndarray or x.size < _FEW:
        return np.where(mask, x, 0)
    return np.multiply(x.view(_SAME_WIDTH[x.itemsize]), mask).view(x.dtype)


_SAME_WIDTH = {2: np.int16, 4: np.int32, 8: np.int64}


def sum_along(x: Array, axes: tuple[int, ...]) -> Array:
    """x.sum(axes, keepdims=True). Over short rows or columns, a product with ones is many times faster."""
    if type(x) is np.ndarray and x.size >= 64 and x.dtype in _BLAS_TYPES and x.flags.c_contiguous and axes:
        count, ndim, shape = len(axes), x.ndim, x.shape
        if count < ndim and min(axes) == ndim - count and (width := math.prod(shape[-count:])) <= 4096:
            return (x.reshape(-1, width) @ filled(width, 1, x.dtype)).reshape(shape[:-count] + (1,) * count)
        if count < ndim and max(axes) == count - 1 and (height := math.prod(shape[:count])) <= 16384:
            return (filled(height, 1, x.dtype) @ x.reshape(height, -1)).reshape((1,) * count + shape[count:])
    return x.sum(axis=axes, keepdims=True)


def max_along(x: Array, axes: tuple[int, ...]) -> Array:
    """x.max(axes, keepdims=True), for floats, and -inf if there are none. Short rows go faster as columns."""
    if type(x) is not np.ndarray:
        return x.max(axis=axes, keepdims=True)
    if axes == (x.ndim - 1,) and x.size >= 64 and x.shape[-1] <= 64 and x.size > 16 * x.shape[-1]:
        columns = np.ascontiguousarray(x.reshape(-1, x.shape[-1]).T)
        return np.maximum.reduce(columns, axis=0).reshape(*x.shape[:-1], 1)
    return np.maximum.reduce(x, axis=axes, keepdims=True, initial=-np.inf)


def spread(x: Array, shape: tuple[int, ...]) -> Array:
    """np.broadcast_to(x, shape). For a small result it is quicker to fill a new array."""
    if type(x) is not np.ndarray or math.prod(shape) > 16384:
        return np.broadcast_to(x, shape)
    out = np.empty(shape, x.dtype)
    out[...] = x
    return out


def first_outside(positions: Array, size: int) -> int | None:
    """A value of a non-empty int32 or int64 array that is not in range(size), if there is one."""
    unsigned = positions.view(np.uint64 if positions.itemsize == 8 else np.uint32)  # negatives become huge
    worst = unsigned.argmax()
    return int(positions.flat[worst]) if unsigned.flat[worst] >= size else None
