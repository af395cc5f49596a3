"""Everyday steps whose plainest NumPy spelling is slow."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu.kernels import arrays as plain
from tinygrad_edu.kernels.arrays import Array, Axes, as_rows
from tinygrad_edu.kernels.tuned import webassembly

__all__ = [
    "add_at", "add_to_rows",
    "at_least", "dot_along", "erf", "first_outside", "keep_where", "laid_out_like", "log_one_plus", "matmul",
    "max_along", "minus_one_hot", "one_or", "pick", "power", "spread", "stack", "sum_along",
    "sum_of_rows", "summed_matmul", "total",
]  # fmt: skip

FEW = 512  # below this many elements, the cost of a NumPy call matters more than its loop
RUN = 32768  # elements in a shared constant array
LONG_SUM = 4096  # adding more float32 rows than this one after another loses digits that matter
_BLAS_TYPES = (np.dtype(np.float32), np.dtype(np.float64))

# Freeing one large block makes glibc's malloc keep memory up to twice its size instead of returning it to the
# system. Otherwise every training step pays page faults for its temporaries. The block is never touched.
np.empty(31 << 20, np.uint8)


@functools.lru_cache(maxsize=64)
def _filled(length: int, value: float, dtype: np.dtype[Any]) -> Array:
    """np.full(length, value, dtype), shared and read-only. For short lengths."""
    array = np.full(length, value, dtype)
    array.flags.writeable = False
    return array


def at_least(x: Array, floor: float) -> Array:
    """NumPy vectorises a maximum only against an array."""
    size = x.size
    if type(x) is not np.ndarray:
        return plain.at_least(x, floor)
    if size <= RUN and x.flags.c_contiguous:
        return np.maximum(x, _floors(x.shape, floor, x.dtype))
    if (flat := x.ravel("K")).base is None or size <= FEW:  # ravel had to copy: the elements have gaps
        return np.maximum(x, floor)
    out = np.empty_like(x)
    target, floors, whole = out.ravel("K"), _filled(RUN, floor, x.dtype), size - size % RUN
    if whole:
        np.maximum(flat[:whole].reshape(-1, RUN), floors, out=target[:whole].reshape(-1, RUN))
    np.maximum(flat[whole:], floors[: size - whole], out=target[whole:])
    return out


@functools.lru_cache(maxsize=64, typed=True)
def _floors(shape: tuple[int, ...], floor: float, dtype: np.dtype[Any]) -> Array:
    return _filled(RUN, floor, dtype)[: math.prod(shape)].reshape(shape)


def keep_where(mask: Array, x: Array) -> Array:
    """A product of the bits, as integers."""
    if type(x) is not np.ndarray or x.size < FEW:
        return np.where(mask, x, 0)
    return np.multiply(as_bits(x), mask).view(x.dtype)


def as_bits(x: Array) -> Array:
    """A view as integers, which a mask can be multiplied with exactly, even where x is infinite or NaN."""
    return x.view(_SAME_WIDTH[x.itemsize])


_SAME_WIDTH = {2: np.int16, 4: np.int32, 8: np.int64}


def laid_out_like(x: Array, model: Array) -> Array:
    """x, with its axes in the same order in memory as those of `model`. Mixing orders is ten times slower."""
    if type(x) is not np.ndarray or type(model) is not np.ndarray or x.size < FEW:
        return x
    if [step * model.itemsize for step in x.strides] == [step * x.itemsize for step in model.strides]:
        return x
    out = np.empty_like(model, x.dtype)
    out[...] = x
    return out


@functools.lru_cache(maxsize=1024)
def _plan_sum(shape: tuple[int, ...], strides: tuple[int, ...], axes: Axes) -> Any:
    """How to see an array as (summed, kept, summed) in memory order, or None if that cannot be done."""
    order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    moving = [axis for axis in order if shape[axis] > 1]
    kept = [axis for axis in moving if axis not in axes]
    steps = [abs(strides[axis]) for axis in moving]
    span = sum((shape[axis] - 1) * step for axis, step in zip(moving, steps, strict=True))
    # As sliding windows do: reshape would copy them.
    overlaps = math.prod(shape) * min(steps, default=0) > 2 * span
    if not kept or 0 in strides or overlaps or kept != sorted(kept):
        return None
    first, last = moving.index(kept[0]), moving.index(kept[-1]) + 1
    blocks = [math.prod(shape[axis] for axis in part) for part in (moving[:first], kept, moving[last:])]
    if last - first != len(kept) or blocks[0] > LONG_SUM or blocks[2] > 16 * LONG_SUM:
        return None
    return order, blocks, tuple(1 if axis in axes else size for axis, size in enumerate(shape))


def sum_along(x: Array, axes: Axes) -> Array:
    """Over rows or columns, a product with ones is many times faster."""
    if x.size < 256 and x.dtype in _BLAS_TYPES and type(x) is np.ndarray:
        return np.add.reduce(x, axis=axes, keepdims=True)
    if type(x) is not np.ndarray:
        return x.sum(axis=axes, keepdims=True)
    if x.dtype not in _BLAS_TYPES or not (plan := _plan_sum(x.shape, x.strides, axes)):
        # NumPy sums a whole array in pairs, which is accurate, but rows one after another, which drifts.
        drifts = x.size > LONG_SUM and (len(axes) < x.ndim or not x.flags.forc)
        if x.dtype.kind == "f" and (drifts or x.itemsize == 2):
            return np.add.reduce(x, axis=axes, keepdims=True, dtype=np.float64).astype(x.dtype)
        return np.add.reduce(x, axis=axes, keepdims=True)
    order, (outer, kept, inner), shape = plan
    if not x.flags.c_contiguous:
        x = x.transpose(order)
    if inner > 1 or outer == 1:
        x = x.reshape(outer * kept, inner).dot(_filled(inner, 1, x.dtype))
    if outer > 1:
        x = _filled(outer, 1, x.dtype).dot(x.reshape(outer, kept))
    return x.reshape(shape)


def sum_of_rows(x: Array) -> Array:
    """A product with ones, without the planning of `sum_along`."""
    if type(x) is not np.ndarray or (rows := x.shape[-2]) > LONG_SUM or x.itemsize == 2:
        return sum_along(x, (x.ndim - 2,))[..., 0, :]
    return _filled(rows, 1, x.dtype).dot(x) if x.ndim == 2 else _filled(rows, 1, x.dtype) @ x


def add_to_rows(x: Array, row: Array) -> None:
    """A single row goes faster without broadcasting."""
    x = x[0] if len(x) == 1 and x.ndim == 2 else x
    x += row


def dot_along(a: Array, b: Array, axes: Axes) -> Array:
    """It does not store the products, where that can be avoided."""
    if type(a) is type(b) is np.ndarray and a.size >= FEW and (a.shape, a.strides) == (b.shape, b.strides):
        plan = _plan_sum(a.shape, a.strides, axes)
        if plan and plan[1][2] >= 32:
            order, blocks, shape = plan
            dots = np.vecdot(a.transpose(order).reshape(blocks), b.transpose(order).reshape(blocks))
            return np.add.reduce(dots, axis=0).reshape(shape)
    return sum_along(a * b, axes)


def max_along(x: Array, axes: Axes) -> Array:
    """Many short rows go faster as columns. For other rows, it is quicker to find where the largest is."""
    if type(x) is not np.ndarray:
        return x.max(axis=axes, keepdims=True)
    if axes != (x.ndim - 1,) or not x.size or not x.flags.c_contiguous:
        return np.maximum.reduce(x, axis=axes, keepdims=True, initial=-np.inf)
    rows = as_rows(x)
    if rows.shape[1] < 32 and len(rows) > 200:
        largest = np.maximum.reduce(np.ascontiguousarray(rows.T), axis=0)
    else:
        largest = rows.take(rows.argmax(1) + _row_starts(*rows.shape))
    return largest.reshape(x.shape[:-1] + (1,))


def _row_starts(rows: int, width: int) -> Array:
    """Where each row of a matrix begins, once that is flattened."""
    return np.arange(0, rows * width, width)


def total(x: Array) -> Array:
    """A product with ones starts more quickly than a reduction."""
    if type(x) is not np.ndarray or x.size > LONG_SUM or x.itemsize == 2:
        return x.sum()
    return x.ravel().dot(_filled(x.size, 1, x.dtype))


def spread(x: Array, shape: Sequence[int]) -> Array:
    """For a small result, it is quicker to fill a new array than to set up a view."""
    # fmt: off
    return np.zeros(shape, x.dtype) + x if type(x) is np.ndarray and math.prod(shape) < 4096 else _stretched(x, shape)
    # fmt: on


def _stretched(x: Array, shape: Sequence[int]) -> Array:
    """The view that np.broadcast_to gives, which is slow to start."""
    if not isinstance(x, np.ndarray | np.generic) or x.ndim != len(shape) or not x.flags.c_contiguous:
        return plain.spread(x, shape)
    strides = [0 if size == 1 else step for size, step in zip(x.shape, x.strides, strict=True)]
    view = np.ndarray(shape, x.dtype, x, 0, strides)
    view.flags.writeable = False
    return view


def first_outside(positions: Array, size: int) -> int | None:
    """One search, in place of two."""
    unsigned = positions.view(np.uint64 if positions.itemsize == 8 else np.uint32)  # negatives become huge
    worst = unsigned.argmax()
    return int(positions.flat[worst]) if unsigned.flat[worst] >= size else None


def matmul(a: Array, b: Array) -> Array:
    """NumPy's @ is slow to start, slow for a stack times one matrix, and very slow for an inner size of 1."""
    if type(a) is type(b) is np.ndarray and b.ndim == 2 == a.ndim and a.size != 1 != b.size:
        return a.dot(b)  # it would skip a lone 0, and so hide a NaN
    is_transposed = (
        a.ndim > 2 and type(a) is np.ndarray and a.strides[-2] < a.strides[-1] and a.shape[-2] >= 16
    )
    if a.ndim > 2 and b.ndim <= 2 and not is_transposed:  # a transposed stack would have to be copied
        return matmul(as_rows(a), b).reshape(a.shape[:-1] + b.shape[1:])
    if a.ndim > 1 and b.ndim > 1 and a.shape[-1] == 1 == b.shape[-2]:
        return a * b
    return a @ b


if webassembly.IN_USE:
    matmul, at_least = webassembly.matmul, webassembly.maximum  # type: ignore[assignment]


def summed_matmul(a: Array, b: Array, shape: tuple[int, ...]) -> Array:
    """The batch joins the inner axis, so that the product does the sum and its terms are never stored."""
    if a.shape[:-2] == shape[:-2] and b.shape[:-2] in (shape[:-2], ()):
        return matmul(a, b)
    rank = max(a.ndim, b.ndim)
    a, b = (x.reshape((1,) * (rank - x.ndim) + x.shape) for x in (a, b))
    sizes = (1,) * (rank - len(shape)) + shape
    shared = [axis for axis in range(rank - 2) if sizes[axis] == 1 and a.shape[axis] == b.shape[axis]]
    kept = [axis for axis in range(rank - 2) if axis not in shared]

    def folded(x: Array) -> Array:
        inner = math.prod(x.shape[axis] for axis in (*shared, -2))
        return x.transpose(*kept, *shared, -2, -1).reshape(
            *(x.shape[axis] for axis in kept), inner, x.shape[-1]
        )

    return matmul(folded(a.mT).mT, folded(b)).reshape(shape)


def stack(*arrays: Array) -> Array:
    """np.array does the same, without the checks."""
    return np.array(arrays) if set(map(type, arrays)) == {np.ndarray} else plain.stack(*arrays)


def one_or(mask: Array, other: float, dtype: np.dtype[Any]) -> Array:
    """Arithmetic is several times faster than choosing."""
    out = mask.astype(dtype)
    out *= 1 - other
    out += other
    return out


def power(x: Array, n: float) -> Array:
    """Multiplying is many times faster than NumPy's general power."""
    if n in (3, 4, -2, -3):
        return 1 / power(x, -n) if n < 0 else x * power(x, n - 1)
    return plain.power(x, n)


def log_one_plus(x: Array) -> Array:
    """NumPy vectorises log1p only with AVX-512. What rounding takes from 1 + x is added back to its log."""
    if type(x) is not np.ndarray or x.size < FEW:
        return np.log1p(x)
    rounded = 1 + x
    out = np.log(rounded)
    rounded -= 1
    rounded -= x
    out -= rounded
    return out


# A minimax fit of arctanh(erf(x)) / x in powers of x**2, highest first, on [0, 4]. Beyond, it only grows.
_ERF_SERIES = (
    1.58969386e-7, -5.98584158e-6, 8.97134488e-5, -6.25721685e-4, -1.84381463e-4, 0.102765481, 1.12837971,
)  # fmt: skip


def erf(x: Array) -> Array:
    """A series, which is as accurate as float32."""
    if x.dtype == np.float64:
        return plain.erf(x)
    if x.dtype == np.float16:
        return erf(x.astype(np.float32)).astype(np.float16)
    squared, series = x * x, _ERF_SERIES[0]
    for coefficient in _ERF_SERIES[1:]:
        series *= squared
        series += coefficient
    return np.tanh(x * series)


def minus_one_hot(rows: Array, labels: Array) -> Array:
    """It touches only the labelled elements."""
    if type(rows) is not np.ndarray or not rows.size:
        return plain.minus_one_hot(rows, labels)
    out = rows.copy()
    out.ravel()[_row_starts(*rows.shape) + labels] -= 1
    return out


def pick(x: Array, index: tuple[Any, ...]) -> Array:
    """For whole rows, `take` is the faster."""
    if len(index) == 1 and type(rows := index[0]) is np.ndarray and rows.dtype.kind == "i":
        return x.take(rows, axis=0) if x.ndim and x.flags.c_contiguous else x[rows]
    return x[index]


def add_at(total: Array, index: tuple[Any, ...], values: Array) -> None:
    """Slices and masks name no position twice. np.add.at is many times faster on a flat array."""
    for part in index:
        if type(part) is np.ndarray and part.dtype.kind != "b":
            break
    else:
        total[index] += values
        return
    suits = total.ndim > 1 and total.flags.c_contiguous and getattr(values, "size", 0) >= FEW
    if suits and len(index) == 1 and values.shape == part.shape + total.shape[1:]:
        _add_to_rows_at(total, part, values)
    elif suits and len(index) == total.ndim and all(map(_counts_from_zero, index, total.shape)):
        cells = np.ravel_multi_index(index, total.shape)
        np.add.at(total.reshape(-1), cells.reshape(-1), np.broadcast_to(values, cells.shape).reshape(-1))
    else:
        np.add.at(total, index, values)


def _counts_from_zero(part: Any, size: int) -> bool:
    return (
        type(part) is np.ndarray
        and part.dtype == np.int64
        and not (part.size and first_outside(part, size) is not None)
    )


def _add_to_rows_at(total: Array, rows: Array, values: Array) -> None:
    total = total.reshape(len(total), -1)
    values, width = values.reshape(-1, total.shape[1]), total.shape[1]
    if width >= FEW // 2:
        for row, value in zip(map(total.__getitem__, rows.ravel().tolist()), values, strict=True):
            row += value
        return
    if width % 2 == 0 and total.dtype == values.dtype == np.float32:  # two at a time
        total, values = total.view(np.complex64), np.ascontiguousarray(values).view(np.complex64)
        width //= 2
    cells = rows.reshape(-1, 1).astype(np.intp) * width + np.arange(width)
    np.add.at(total.reshape(-1), cells.reshape(-1), values.reshape(-1))
