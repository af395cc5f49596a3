"""Which images PyTorch would hold with their channels last in memory.

After `x.permute(0, 3, 1, 2)`, its image layers pass that order on, and its dropout draws a mask in that order. Our
layers choose their own order, so we only note PyTorch's, in order to draw the same mask.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinygrad_edu.autograd.op import Op, Pointwise, Value

# By name, since most of these ops lie in `nn`, above this package.
_PASS_IT_ON = {
    "AvgPool", "BatchNorm", "Cat", "ConstantPadNd", "Convolution", "FixedBatchNorm", "MaxPool",
    "TransposedConvolution",
}  # fmt: skip


def is_noted(x: Any) -> bool:
    """Whether PyTorch would hold x so, though it counts as contiguous here."""
    array, storage = x._array, x._storage
    return bool(storage.channels_last == array.shape and (storage.own_layout or array.flags.c_contiguous))


def pass_on(images: Any, result: Any) -> Any:
    """Note on a layer's result the order of the images that it was given."""
    array, storage = images._array, images._storage
    if storage.channels_last or not (storage.own_layout or array.flags.c_contiguous):
        _, channel, row, column = array.strides if array.ndim == 4 else (0,) * 4
        if is_noted(images) or (not storage.own_layout and 0 < channel < column <= row):
            result._storage.channels_last = result._array.shape
    return result


def follow(op: Op, operands: Sequence[Any], result: Any) -> None:
    """For an op with a 4-D result. Its first 4-D operand decides."""
    if type(op).__name__ in _PASS_IT_ON or (isinstance(op, Pointwise) and getattr(op, "order", None) != "C"):
        for x in operands:
            if isinstance(x, Value) and x._array.ndim == 4:
                pass_on(x, result)
                return
