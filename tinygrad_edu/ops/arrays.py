"""Everyday array steps whose plainest NumPy spelling is slow. Each docstring gives that spelling."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array

_FEW = 512  # below this many elements, the cost of a NumPy call matters more than its loop
_RUN = 32768  # elements in a shared constant array
_LONG_SUM = 4096  # adding more float32 rows than this one after another loses digits that matter
_BLAS_TYPES = (np.dtype(np.float32), np.dtype(np.float64))

# Freeing one large block makes glibc's malloc keep memory up to twice its size instead of returning it to the
# system. Otherwise every training step pays page faults for its temporaries. The block is never touched.
np.empty(31 << 20, np.uint8)


@functools.lru_cache(maxsize=64)
def filled(length: int, value: float, dtype: np.dtype[Any]) -> Array:
    """np.full(length, value, dtype), shared and read-only. For short lengths."""
    array = np.full(length, value, dtype)
    array.flags.writeable = False
    return array


def at_least(x: Array, floor: float) -> Array:
    """np.maximum(x, floor). NumPy vectorises that only against an array."""
    size = x.size
    if size <= _RUN and x.flags.c_contiguous:
        return np.maximum(x, _floors(x.shape, floor, x.dtype))
    if (flat := x.ravel("K")).base is None or size <= _FEW:  # ravel had to copy: the elements have gaps
        return np.maximum(x, floor)
    out = np.empty_like(x)
    target, floors, whole = out.ravel("K"), filled(_RUN, floor, x.dtype), size - size % _RUN
    if whole:
        np.maximum(flat[:whole].reshape(-1, _RUN), floors, out=target[:whole].reshape(-1, _RUN))
    np.maximum(flat[whole:], floors[: size - whole], out=target[whole:])
    return out


@functools.lru_cache(maxsize=64, typed=True)
def _floors(shape: tuple[int, ...], floor: float, dtype: np.dtype[Any]) -> Array:
    return filled(_RUN, floor, dtype)[: math.prod(shape)].reshape(shape)


def keep_where(mask: Array, x: Array) -> Array:
    """np.where(mask, x, 0), done on the bits. Unlike mask * x, it also turns an infinity or NaN into 0."""
    if type(x) is not np.ndarray or x.size < _FEW:
        return np.where(mask, x, 0)
    return np.multiply(x.view(_SAME_WIDTH[x.itemsize]), mask).view(x.dtype)


_SAME_WIDTH = {2: np.int16, 4: np.int32, 8: np.int64}


def laid_out_like(x: Array, model: Array) -> Array:
    """x, with its axes in the same order in memory as those of `model`. Mixing orders is ten times slower."""
    if type(x) is not np.ndarray or type(model) is not np.ndarray or x.size < _FEW:
        return x
    if [step * model.itemsize for step in x.strides] == [step * x.itemsize for step in model.strides]:
        return x
    out = np.empty_like(model, x.dtype)
    out[...] = x
    return out


@functools.lru_cache(maxsize=1024)
def _plan_sum(shape: tuple[int, ...], strides: tuple[int, ...], axes: tuple[int, ...]) -> Any:
    """How to see an array as (summed, kept, summed) in memory order, or None if that cannot be done."""
    order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    moving = [axis for axis in order if shape[axis] > 1]
    kept = [axis for axis in moving if axis not in axes]
    if not kept or 0 in strides or kept != sorted(kept):
        return None
    first, last = moving.index(kept[0]), moving.index(kept[-1]) + 1
    blocks = [math.prod(shape[axis] for axis in part) for part in (moving[:first], kept, moving[last:])]
    if last - first != len(kept) or blocks[0] > _LONG_SUM or blocks[2] > 16 * _LONG_SUM:
        return None
    return order, blocks, tuple(1 if axis in axes else size for axis, size in enumerate(shape))


def sum_along(x: Array, axes: tuple[int, ...]) -> Array:
    """x.sum(axes, keepdims=True). Over rows or columns, a product with ones is many times faster."""
    if type(x) is not np.ndarray:
        return x.sum(axis=axes, keepdims=True)
    if x.size < 256 or x.dtype not in _BLAS_TYPES or not (plan := _plan_sum(x.shape, x.strides, axes)):
        # NumPy sums a whole array in pairs, which is accurate, but rows one after another, which drifts.
        drifts = x.size > _LONG_SUM and (len(axes) < x.ndim or not x.flags.forc)
        if x.dtype.kind == "f" and (drifts or x.itemsize == 2):
            return np.add.reduce(x, axis=axes, keepdims=True, dtype=np.float64).astype(x.dtype)
        return np.add.reduce(x, axis=axes, keepdims=True)
    order, (outer, kept, inner), shape = plan
    if not x.flags.c_contiguous:
        x = x.transpose(order)
    if inner > 1 or outer == 1:
        x = x.reshape(outer * kept, inner).dot(filled(inner, 1, x.dtype))
    if outer > 1:
        x = filled(outer, 1, x.dtype).dot(x.reshape(outer, kept))
    return x.reshape(shape)


def sum_of_rows(x: Array) -> Array:
    """x.sum(axis=0), for a matrix."""
    if type(x) is np.ndarray and len(x) <= _LONG_SUM and x.itemsize > 2:
        return filled(len(x), 1, x.dtype).dot(x)
    return sum_along(x, (0,)).reshape(x.shape[1])


def add_to_rows(x: Array, row: Array) -> None:
    """x += row, for a matrix. A single row goes faster without broadcasting."""
    if len(x) == 1:
        x = x[0]
    x += row


def dot_along(a: Array, b: Array, axes: tuple[int, ...]) -> Array:
    """(a * b).sum(axes, keepdims=True), without storing the products where that can be avoided."""
    if type(a) is type(b) is np.ndarray and a.size >= _FEW and (a.shape, a.strides) == (b.shape, b.strides):
        plan = _plan_sum(a.shape, a.strides, axes)
        if plan and plan[1][2] >= 32:
            order, blocks, shape = plan
            dots = np.vecdot(a.transpose(order).reshape(blocks), b.transpose(order).reshape(blocks))
            return np.add.reduce(dots, axis=0).reshape(shape)
    return sum_along(a * b, axes)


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


def product(a: Array, b: Array) -> Array:
    """a @ b, for matrices or stacks of them. NumPy's @ is slow to start, and very slow for an inner size of 1."""
    if type(a) is type(b) is np.ndarray:
        if a.ndim == b.ndim == 2 and a.size != 1 != b.size:  # dot skips a lone 0, which would hide a NaN
            return a.dot(b)
        if a.shape[-1] == 1 == b.shape[-2]:
            return a * b
    return a @ b
