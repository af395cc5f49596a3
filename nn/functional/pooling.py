"""Pooling: one value for each window of an image. `kernels/pooling.py` has the loops."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.traced import values_of
from tinygrad_edu.kernels.pooling import Window
from tinygrad_edu.nn.functional.support.conv import Sizes
from tinygrad_edu.nn.functional.support.pooling import bordered, cells_counted, plan
from tinygrad_edu.ops.creation import arange
from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.indexing import along
from tinygrad_edu.ops.operands import floats_only
from tinygrad_edu.tensor import Tensor

__all__ = ["avg_pool1d", "avg_pool2d", "max_pool1d", "max_pool2d"]


class PoolingOp(Op):
    """An op with a window that moves over images."""

    def __init__(self, window: Window, scratch: Any = None) -> None:
        self.window, self.scratch = window, scratch


class MaxPool(PoolingOp):
    """out = the largest element of each window

    grad_x = grad at the first largest element of each window, and 0 elsewhere
    """

    keeps = ("scratch",)

    def forward(self, x: Array) -> Array:
        return kernels.max_pool(x, self.window, self.scratch)

    def backward(self, grad: Array, x: Array) -> Array:
        return MaxUnpool(self.window, self.scratch)(grad, values_of(x))


class MaxUnpool(PoolingOp):
    """out = zeros, with each element of y added where its window of x has its first largest element

    grad_y = grad at those places
    """

    def forward(self, y: Array, x: Array) -> Array:
        return kernels.max_unpool(y, x, self.window, self.scratch)

    def backward(self, grad: Array, x: Array) -> Array:
        winners = kernels.winning_positions(values_of(x), self.window)
        images = x.shape[: -len(self.window.size)]
        flat = grad.reshape(*images, math.prod(self.window.image))
        places = winners.reshape(*images, math.prod(self.window.output))
        return flat[along(len(images), places)].reshape(winners.shape), None


class AvgPool(Op):
    """out = the sum of each window / n

    grad_x = grad / n, copied to every element of its window
    """

    def __init__(self, window: Window, n: Array) -> None:
        self.window, self.n = window, n

    def forward(self, x: Array) -> Array:
        return kernels.sum_pool(x, self.window) / self.n

    def backward(self, grad: Array) -> Array:
        return SumUnpool(self.window)(grad / self.n)


class SumUnpool(PoolingOp):
    """out = zeros, with each element of y added to every element of its window

    grad_y = the sum of each window of grad
    """

    def forward(self, y: Array) -> Array:
        return kernels.sum_unpool(y, self.window)

    def backward(self, grad: Array) -> Array:
        return AvgPool(self.window, 1)(grad)


def _max_pool(rank: int, x: Tensor, return_indices: bool, *settings: Any) -> Any:
    window, borders = plan(rank, x, *settings)
    if x._array.shape[-rank:] == window.image == window.size and not return_indices:  # a loop would be slow
        return x.flatten(-rank).max(-1).values[(..., *[None] * rank)].clone()
    padded = bordered(x, borders, -math.inf if x.is_floating_point() else np.iinfo(x._array.dtype).min)
    out = MaxPool(window, {} if mode.grad_enabled and x.requires_grad else None).apply(padded)
    if not return_indices:
        return out
    positions = bordered(arange(math.prod(x.shape[-rank:])).reshape(x.shape[-rank:]), borders[-rank:], 0)
    return out, positions.flatten()[door.compute(kernels.winning_positions, padded, window)]


def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest value in each window of a sequence."""
    return _max_pool(1, input, return_indices, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest value in each window of an image."""
    return _max_pool(2, input, return_indices, kernel_size, stride, padding, dilation, ceil_mode)


def _avg_pool(
    rank: int,
    x: Tensor,
    kernel: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: Any = None,
) -> Tensor:
    floats_only(x, "avg_pool", NotImplementedError)
    window, borders = plan(rank, x, kernel, stride, padding, 1, ceil_mode)
    if divisor == 0:
        raise RuntimeError("divisor must be not zero")
    if divisor is None and any(map(any, borders)):
        sides = tuple(before for before, _ in borders[-rank:])
        divisor = cells_counted(window, x._array.shape[-rank:], sides, count_include_pad).astype(
            x._array.dtype
        )
    return AvgPool(window, math.prod(window.size) if divisor is None else divisor).apply(
        bordered(x, borders, 0)
    )


@widening_halves
def avg_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window of a sequence."""
    return _avg_pool(1, input, kernel_size, stride, padding, ceil_mode, count_include_pad)


@widening_halves
def avg_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window of an image."""
    return _avg_pool(2, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
