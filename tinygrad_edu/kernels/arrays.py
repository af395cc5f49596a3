"""Everyday steps on arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

__all__ = [
    "add_at", "add_to_rows",
    "as_rows", "at_least", "dot_along", "erf", "first_outside", "keep_where", "laid_out_like", "log_one_plus",
    "matmul", "max_along", "minus_one_hot", "one_or", "pick", "power", "spread", "stack",
    "sum_along", "sum_of_rows", "summed_matmul", "total",
]  # fmt: skip

Array: TypeAlias = Any  # an ndarray or, under create_graph=True, a stand-in for one
Axes = tuple[int, ...]


def matmul(a: Array, b: Array) -> Array:
    """The matrix product."""
    return a @ b


def summed_matmul(a: Array, b: Array, shape: tuple[int, ...]) -> Array:
    """a @ b as the gradient of an operand of this shape: one that served a whole batch gets the batch's sum."""
    product = a @ b
    sizes = (1,) * (product.ndim - len(shape)) + shape
    shared = tuple(axis for axis in range(product.ndim - 2) if sizes[axis] == 1)
    return product.sum(shared).reshape(shape) if shared else product


def as_rows(x: Array) -> Array:
    """An array as a matrix, with all its leading axes merged."""
    return x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def sum_along(x: Array, axes: Axes) -> Array:
    """The sum along some axes, which stay with size 1."""
    if x.dtype.kind != "f":
        return x.sum(axes, keepdims=True)
    return x.astype(np.float64).sum(axes, keepdims=True).astype(x.dtype)  # a long sum of float32 would drift


def total(x: Array) -> Array:
    """The sum of all the floats."""
    return x.sum()


def sum_of_rows(x: Array) -> Array:
    """The sum of a matrix's rows, or of those of each matrix in a stack."""
    return sum_along(x, (x.ndim - 2,))[..., 0, :]


def add_to_rows(x: Array, row: Array) -> None:
    """Add a vector to each row, in place."""
    x += row


def dot_along(a: Array, b: Array, axes: Axes) -> Array:
    """The sum of products along some axes."""
    return sum_along(a * b, axes)


def max_along(x: Array, axes: Axes) -> Array:
    """The largest float along some axes, which stay with size 1. Of no floats it is -inf."""
    return x.max(axes, keepdims=True) if x.size else sum_along(x, axes) - np.inf


def spread(x: Array, shape: Sequence[int]) -> Array:
    """x, copied along its axes of size 1."""
    return np.broadcast_to(x, shape)


def stack(*arrays: Array) -> Array:
    """The arrays side by side, along a new first axis."""
    return np.stack(arrays)


def at_least(x: Array, floor: float) -> Array:
    """max(x, floor)"""
    return np.maximum(x, floor)


def keep_where(mask: Array, x: Array) -> Array:
    """x where the mask holds, and 0 elsewhere. Unlike mask * x, it also turns an infinity or NaN into 0."""
    return np.where(mask, x, 0)


def one_or(mask: Array, other: float, dtype: np.dtype[Any]) -> Array:
    """1 where the mask holds, and `other` elsewhere."""
    return np.where(mask, 1, other).astype(dtype)


def power(x: Array, n: float) -> Array:
    """x to the power of a number."""
    return x**n


def log_one_plus(x: Array) -> Array:
    """log(1 + x) for x from -1 to 1, accurate near 0."""
    return np.log1p(x)


def erf(x: Array) -> Array:
    """The error function, which NumPy lacks."""
    return np.fromiter(map(math.erf, x.flat), x.dtype, x.size).reshape(x.shape)


def minus_one_hot(rows: Array, labels: Array) -> Array:
    """Each row, less 1 at its label."""
    return rows - (labels[:, None] == np.arange(rows.shape[1])).astype(rows.dtype)


def pick(x: Array, index: tuple[Any, ...]) -> Array:
    """The elements at an index."""
    return x[index]


def add_at(total: Array, index: tuple[Any, ...], values: Array) -> None:
    """`total[index] += values`, except that a position named twice is added to twice."""
    np.add.at(total, index, values)


def first_outside(positions: Array, size: int) -> int | None:
    """A value of a non-empty int32 or int64 array that is not in range(size), if there is one."""
    return (
        int(positions.min())
        if positions.min() < 0
        else int(positions.max())
        if positions.max() >= size
        else None
    )


def laid_out_like(x: Array, model: Array) -> Array:
    """x itself. It is about to be combined with `model`, so a tuned version may reorder its memory to match."""
    return x
