"""Dropout: in training, zero some values at random, and scale up the rest so that the mean is unchanged."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tinygrad_edu.autograd.op import wrap
from tinygrad_edu.generator import default_generator
from tinygrad_edu.ops.arrays import laid_out_like
from tinygrad_edu.ops.layout import in_memory_order_of
from tinygrad_edu.ops.operands import floats_only, tensor_only
from tinygrad_edu.tensor import Tensor


def check_probability(p: float) -> float:
    """Refuse a dropout probability outside [0, 1]."""
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")
    return p


def _drop(x: Tensor, mask_shape: Sequence[int], p: float, training: bool, inplace: bool) -> Tensor:
    if check_probability(p) == 0 or not training or not x._array.size:
        return x
    values = floats_only(x, "dropout")._array
    if p == 1:
        return x.mul_(0.0) if inplace else x * 0.0
    # PyTorch fills the mask in the order that x lies in memory, which after a transpose is not index order.
    kept = default_generator.hits(math.prod(mask_shape), 1 - p)
    transposed = mask_shape == values.shape and not x.is_contiguous()
    kept = in_memory_order_of(values, kept) if transposed else kept.reshape(mask_shape)
    scales = np.empty_like(values, shape=mask_shape)  # laid out like x, which makes the products fast
    scales[...] = laid_out_like(kept, scales)  # bytes are quicker to rearrange than floats
    scales *= 1 / (1 - p)
    return x.mul_(wrap(scales)) if inplace else x * wrap(scales)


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
