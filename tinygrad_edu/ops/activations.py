"""The nonlinearities that are also methods of Tensor. `nn.functional` has the others."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Op, Pointwise
from tinygrad_edu.ops.operands import as_axes, floating, floats_only, no_bools, torch_keywords, with_dtype

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["log_softmax", "relu", "sigmoid", "softmax"]


class Relu(Pointwise):
    """out = max(x, 0)

    grad_x = grad where out > 0, and 0 elsewhere
    """

    def forward(self, x: Array) -> Array:
        return kernels.at_least(x, 0)

    def backward(self, grad: Array, out: Array) -> Array:
        return kernels.keep_where(out != 0, grad)


class Sigmoid(Pointwise):
    """out = 1 / (1 + exp(-x))

    grad_x = grad * out * (1 - out)
    """

    def forward(self, x: Array) -> Array:
        return 1 / (1 + np.exp(-x))

    def backward(self, grad: Array, out: Array) -> Array:
        return grad * out * (1 - out)


class Softmax(Op):
    """out = exp(x) / sum(exp(x))

    grad_x = out * (grad - sum(grad * out))
    """

    def __init__(self, axes: tuple[int, ...]) -> None:
        self.axes = axes

    def forward(self, x: Array) -> Array:
        # The shift cancels out, and keeps exp from overflowing.
        out = np.exp(x - kernels.max_along(x, self.axes))
        out /= kernels.sum_along(out, self.axes)
        return out

    def backward(self, grad: Array, out: Array) -> Array:
        return out * (grad - kernels.sum_along(grad * out, self.axes))


class LogSoftmax(Op):
    """out = x - log(sum(exp(x)))

    grad_x = grad - exp(out) * sum(grad)
    """

    def __init__(self, axes: tuple[int, ...]) -> None:
        self.axes = axes

    def forward(self, x: Array) -> Array:
        out = x - kernels.max_along(x, self.axes)
        out -= np.log(kernels.sum_along(np.exp(out), self.axes))
        return out

    def backward(self, grad: Array, out: Array) -> Array:
        return grad - np.exp(out) * kernels.sum_along(grad, self.axes)


def relu(input: Tensor) -> Tensor:
    """max(input, 0)"""
    return Relu().apply(no_bools(input, "relu", RuntimeError))


@torch_keywords
def sigmoid(input: Tensor) -> Tensor:
    """1 / (1 + exp(-input))"""
    return Sigmoid().apply(floating(input))


@torch_keywords
def softmax(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    """Turn scores into probabilities that sum to 1 along `dim`."""
    x = floats_only(with_dtype(input, dtype), "softmax", NotImplementedError)
    return Softmax(as_axes((dim,), x.ndim)).apply(x)


@torch_keywords
def log_softmax(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    """log(softmax(input)), without the rounding that would turn small probabilities into -inf."""
    x = floats_only(with_dtype(input, dtype), "log_softmax", NotImplementedError)
    return LogSoftmax(as_axes((dim,), x.ndim)).apply(x)
