"""Reading and writing chosen elements. Every kind of indexing comes down to these, with a NumPy index."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support.patchwork import Index, Patchwork, zeros_except
from tinygrad_edu.autograd.support.traced import is_traced


class Indexed(Op):
    """An op that works at a fixed index."""

    def __init__(self, index: Index) -> None:
        self.index = index


class GetItem(Indexed):
    """out = x[index]

    grad_x = zeros, with grad added at index
    """

    def forward(self, x: Array) -> Array:
        self.input_shape = x.shape
        return kernels.pick(x, self.index)

    def backward(self, grad: Array) -> Array:
        return zeros_except(self.input_shape, self.index, grad)


class SetItem(Indexed):
    """out = x, with out[index] = value

    grad_x = grad, with zeros at index
    grad_value = grad[index]
    """

    def forward(self, x: Array, value: Array) -> Array:
        out = x.copy()
        out[self.index] = value
        return out

    def backward(self, grad: Array) -> Array:
        grad_value = grad[self.index].copy() if self.needs_grad[1] else None
        if is_traced(grad):
            return SetItem(self.index)(grad, 0), grad_value
        return Patchwork.erasing(np.asarray(grad), self.index, self.owns_grad), grad_value


class AddAt(Indexed):
    """out = x, with values added at index, once for each time that a position is named

    grad_x = grad
    grad_values = grad[index]
    """

    def forward(self, x: Array, values: Array) -> Array:
        out = x.copy()
        kernels.add_at(out, self.index, values)
        return out

    def backward(self, grad: Array) -> Array:
        return grad, grad[self.index]


class Gather(Op):
    """out[i, j] = x[i, positions[i, j]], shown here for axis 1

    grad_x = zeros, with grad[i, j] added at [i, positions[i, j]]
    """

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, x: Array, positions: Array) -> Array:
        self.input_shape = x.shape
        return x[along(self.axis, positions)]

    def backward(self, grad: Array, positions: Array) -> Array:
        return zeros_except(self.input_shape, along(self.axis, positions), grad), None


def along(axis: int, positions: Array) -> Index:
    """The NumPy index that takes `positions` on one axis and counts 0, 1, 2, ... on each of the others."""
    grid = _grid(positions.shape) if positions.size <= 4096 else np.indices(positions.shape, sparse=True)
    return (*grid[:axis], positions, *grid[axis + 1 :])


@functools.lru_cache(maxsize=64)
def _grid(shape: tuple[int, ...]) -> tuple[Any, ...]:
    return np.indices(shape, sparse=True)
