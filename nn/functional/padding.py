"""Adding a border to a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.ops.operands import as_sizes, storable, tensor_only
from tinygrad_edu.tensor import Tensor

__all__ = ["pad"]


class ConstantPadNd(Op):
    """out = x, inside a border of one value

    grad_x = grad, without the border
    """

    def __init__(self, borders: Sequence[tuple[int, int]], value: float) -> None:
        self.borders, self.value = borders, value

    def forward(self, x: Array) -> Array:
        sides = list(zip(x.shape, self.borders, strict=True))
        self.inside = tuple(slice(before, before + size) for size, (before, _) in sides)
        out = np.full_like(x, self.value, shape=[size + sum(border) for size, border in sides])
        out[self.inside] = x
        return out

    def backward(self, grad: Array) -> Array:
        return grad[self.inside]


_NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """Pad by (left, right, top, bottom, ...), starting from the last dimension. A negative amount crops."""
    amounts, ndim = as_sizes((pad,)), tensor_only(input).ndim
    if len(amounts) % 2 or len(amounts) > 2 * ndim:
        raise RuntimeError(
            f"pad needs two amounts for each padded dimension, but got {len(amounts)} for {ndim}D"
        )
    padded = len(amounts) // 2
    borders = [(0, 0)] * (ndim - padded) + list(zip(amounts[::2], amounts[1::2], strict=True))[::-1]
    if mode != "constant" and (mode not in _NUMPY_MODES or not 1 <= ndim - padded <= 2 or not padded):
        raise NotImplementedError(f"padding mode {mode!r} is not supported for {padded} of {ndim} dimensions")
    if mode != "constant" and value:
        raise RuntimeError(f"Padding mode {mode!r} doesn't take in value argument")

    for axis, (before, after) in enumerate(borders):
        if mode == "circular" and min(before, after) < 0:  # only what is left after cropping wraps round
            input = input.narrow(axis, max(-before, 0), input.shape[axis] + min(before, 0) + min(after, 0))
            before, after = max(before, 0), max(after, 0)
        size, grow = input.shape[axis], (max(before, 0), max(after, 0))
        if mode != "constant" and max(grow) > 0:
            if not size or (mode != "replicate" and max(grow) > size - (mode == "reflect")):
                raise RuntimeError(
                    f"{mode} padding of {max(grow)} is too much for a dimension of size {size}"
                )
            input = input.index_select(axis, wrap(np.pad(np.arange(size), grow, _NUMPY_MODES[mode])))
        if min(before, after) < 0:
            input = input.narrow(axis, grow[0] - before, input.shape[axis] + min(before, 0) + min(after, 0))
        borders[axis] = grow if mode == "constant" else (0, 0)
    return ConstantPadNd(borders, storable(value or 0, input.dtype)).apply(input)
