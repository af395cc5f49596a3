"""Gradients of indexing, which are zero nearly everywhere.

The gradient of `x[t]` has the shape of `x`. Writing that out in full for each `t` of a loop would cost the
square of the loop's length. So indexing returns a Patchwork, which notes only what changes, and the
backward pass assembles it once, when the gradient of `x` is complete.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array

Index = tuple[Any, ...]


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
            add_at(total, index, values)
        return total


def add_at(total: Array, index: Index, values: Array) -> None:
    """`total[index] += values`, except that a position named twice is added to twice."""
    for part in index:
        if type(part) is np.ndarray and part.dtype.kind != "b":
            break
    else:
        total[index] += values
        return
    if len(index) == 1 and total.ndim > 1 and total.size and total.flags.c_contiguous:
        # Whole rows, as in an embedding. np.add.at is many times faster on a flat array.
        width = total.size // len(total)
        cells = index[0].reshape(-1, 1).astype(np.intp) * width + np.arange(width)
        rows = np.broadcast_to(values, index[0].shape + total.shape[1:])
        np.add.at(total.reshape(-1), cells.reshape(-1), rows.reshape(-1))
    else:
        np.add.at(total, index, values)
