"""The order in which a tensor's elements lie in memory. It decides whether `view` works, and nothing else."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array


class memory_format(str):
    """What a `memory_format=` or `layout=` argument takes."""

    def __repr__(self) -> str:
        return str(self)


preserve_format = memory_format("torch.preserve_format")  # the order of the tensor that is being copied
contiguous_format = memory_format("torch.contiguous_format")  # the last axis varies fastest
channels_last = memory_format("torch.channels_last")  # a hint for speed: here each op chooses for itself
strided: memory_format = memory_format("torch.strided")  # the only layout here: there are no sparse tensors


def is_expanded(array: Array) -> bool:
    """Whether several elements share one place in memory, as they do after `expand`."""
    return 0 in array.strides and any(
        stride == 0 and size > 1 for stride, size in zip(array.strides, array.shape, strict=True)
    )


def order_of_copy(array: Array) -> Any:
    """NumPy's `order=` for a copy that keeps the order of the axes in memory, if they have one."""
    return "C" if array.flags.c_contiguous or is_expanded(array) else "K"


def axes_in_memory(array: Array) -> list[int]:
    """The axes, from the one that varies slowest in memory to the one that varies fastest."""
    return sorted(range(array.ndim), key=lambda axis: -array.strides[axis])


def is_dense(array: Array) -> bool:
    """Whether the elements fill one block of memory, in some order of the axes."""
    return bool(array.transpose(axes_in_memory(array)).flags.c_contiguous)


def in_memory_order_of(model: Array, values: Array) -> Array:
    """Flat values in the shape of `model`, taken in the order that its elements lie in memory."""
    if model.flags.c_contiguous or is_expanded(model):
        return values.reshape(model.shape)
    axes = axes_in_memory(model)
    return values.reshape([model.shape[axis] for axis in axes]).transpose(np.argsort(axes))
