"""Gradients of indexing, which are zero nearly everywhere.

The gradient of `x[t]` has the shape of `x`. Writing that out in full for each `t` of a loop would cost the
square of the loop's length. So indexing returns a Patchwork, which notes only what changes, and the
backward pass assembles it once, when the gradient of `x` is complete.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.storage import note_event
from tinygrad_edu.autograd.support.traced import dispatch, is_traced, zeros_as

Index = tuple[Any, ...]
SMALL = 2048  # elements. Up to here it is quicker to write the zeros out


class Patchwork:
    """A gradient kept as a background, a part to erase from it, and patches to add to it."""

    __slots__ = ("background", "dtype", "erased", "owns_background", "patches", "shape")
    __array_ufunc__ = None  # so that ndarray + Patchwork comes to __radd__

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], patches: list[tuple[Index, Array]]
    ) -> None:
        self.shape, self.dtype, self.patches = shape, dtype, patches
        self.background: Array | None = None
        self.erased: Index | None = None
        self.owns_background = False
        note_event()  # so that whichever node receives this has it assembled

    @classmethod
    def erasing(cls, grad: Array, index: Index, owned: bool) -> Patchwork:
        """`grad` with zeros at `index`. If it is `owned`, nothing else refers to it, so it need not be copied."""
        patchwork = cls(grad.shape, grad.dtype, [])
        patchwork.background, patchwork.erased, patchwork.owns_background = grad, index, owned
        return patchwork

    def __add__(self, other: Array) -> Patchwork:
        if type(other) is not Patchwork:
            self.patches.append(((...,), other))
        elif other.background is None:
            self.patches += other.patches
        elif self.background is None:
            return other + self
        else:
            self.patches.append(((...,), other.assemble()))
        return self

    __radd__ = __add__

    def assemble(self) -> Array:
        """The gradient as an array that nothing else refers to."""
        return self._paint(self.background) if self.owns_background else self.__array__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """The gradient as a new array, for an onlooker."""
        blank = np.zeros(self.shape, self.dtype) if self.background is None else np.array(self.background)
        return self._paint(blank)

    def _paint(self, total: Array) -> Array:
        if self.erased is not None:
            total[self.erased] = 0
        for index, values in self.patches:
            kernels.add_at(total, index, values)
        return total


def zeros_except(shape: tuple[int, ...], index: Index, values: Array) -> Array:
    """The gradient of reading `index`: zeros of this shape, with `values` added there."""
    if is_traced(values):
        return dispatch(np.add.at, (zeros_as(values, shape), index, values), {})
    if math.prod(shape) > SMALL:
        return Patchwork(shape, values.dtype, [(index, values)])
    total = np.zeros(shape, values.dtype)
    kernels.add_at(total, index, values)
    return total
