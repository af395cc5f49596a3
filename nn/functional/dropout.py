"""Dropout: in training, zero some values at random, and scale up the rest so that the mean is unchanged."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import channels_last, door
from tinygrad_edu.autograd.support.layout import in_memory_order_of
from tinygrad_edu.generator import default_generator
from tinygrad_edu.ops.operands import floats_only, tensor_only
from tinygrad_edu.tensor import Tensor

__all__ = ["dropout", "dropout1d", "dropout2d"]


def check_probability(p: float) -> float:
    """Refuse a dropout probability outside [0, 1]."""
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")
    return p


def _drop(x: Tensor, mask_shape: Sequence[int], p: float, training: bool, inplace: bool) -> Tensor:
    if check_probability(p) == 0 or not training or not x._array.size:
        return x
    floats_only(x, "dropout")
    order = "channels last" if channels_last.is_noted(x) else "C" if x.is_contiguous() else "K"
    mask = 0.0 if p == 1 else door.compute(_dropout_mask, x._array, mask_shape, p, order)
    return x.mul_(mask) if inplace else x * mask


def _dropout_mask(x: Array, shape: Sequence[int], p: float, order: str) -> Array:
    """0 with probability p, and otherwise 1 / (1 - p)."""
    kept = default_generator.hits(math.prod(shape), 1 - p)
    # PyTorch fills the mask in the order that x lies in memory, which after a transpose is not index order.
    if order == "C" or shape != x.shape:
        kept = kept.reshape(shape)
    elif order == "K":
        kept = in_memory_order_of(x, kept)
    else:
        kept = kept.reshape(shape[0], *shape[2:], shape[1]).transpose(0, 3, 1, 2)
    mask = np.empty_like(x, shape=shape)  # laid out like x, which makes the products fast
    mask[...] = kernels.laid_out_like(kept, mask)  # bytes are quicker to rearrange than floats
    mask *= 1 / (1 - p)
    return mask


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability `p`."""
    return _drop(input, tensor_only(input)._array.shape, p, training, inplace)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each channel of a (batch, channels, length) tensor with probability `p`."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: Expected 2D or 3D input, but received a {input.ndim}D input.")
    return _drop(input, (*input.shape[:-1], 1), p, training, inplace)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each channel of a (batch, channels, height, width) tensor with probability `p`."""
    if input.ndim < 2 and training and p:
        raise RuntimeError("Feature dropout requires at least 2 dimensions in the input")
    return _drop(input, (*input.shape[:2], *[1] * (input.ndim - 2)), p, training, inplace)
