"""Activation functions. ReLU, sigmoid, tanh and softmax are also Tensor methods, so their ops are in `ops/`."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.ops import activations
from tinygrad_edu.ops.activations import Sigmoid
from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.more.special import Erf
from tinygrad_edu.ops.operands import floats_only, tensor_only
from tinygrad_edu.ops.writes import update
from tinygrad_edu.tensor import Tensor

__all__ = ["gelu", "leaky_relu", "log_softmax", "relu", "sigmoid", "silu", "softmax", "tanh"]


class LeakyRelu(Pointwise):
    """out = x where x > 0, and slope * x elsewhere

    grad_x = grad where x > 0, and slope * grad elsewhere
    """

    def __init__(self, slope: float) -> None:
        self.slope = float(slope)

    def forward(self, x: Array) -> Array:
        return (
            np.maximum(x, self.slope * x)
            if 0 < self.slope <= 1
            else x * kernels.one_or(x > 0, self.slope, x.dtype)
        )

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * kernels.one_or(x > 0, self.slope, x.dtype)


class Gelu(Pointwise):
    """out = x * cdf(x), where cdf is that of the standard normal distribution

    grad_x = grad * (cdf(x) + x * pdf(x))
    """

    keeps = ("cdf_x",)

    def cdf(self, x: Array) -> Array:
        """The chance that a standard normal number is below x."""
        return 0.5 + 0.5 * Erf()(x * math.sqrt(0.5))

    def pdf(self, x: Array, cdf: Array) -> Array:
        """The slope of the cdf."""
        return np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)

    def forward(self, x: Array) -> Array:
        self.cdf_x = self.cdf(x)
        return x * self.cdf_x

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * (self.cdf_x + x * self.pdf(x, self.cdf_x))


class TanhGelu(Gelu):
    """out = x * cdf(x), with cdf(x) = (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2

    grad_x = grad * (cdf(x) + x * pdf(x))
    """

    def cdf(self, x: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x))

    def pdf(self, x: Array, cdf: Array) -> Array:
        return 2 * math.sqrt(2 / math.pi) * cdf * (1 - cdf) * (1 + 3 * 0.044715 * x * x)


class Silu(Pointwise):
    """out = x * sigmoid(x)

    grad_x = grad * sigmoid(x) * (1 + x * (1 - sigmoid(x)))
    """

    keeps = ("gate",)

    def forward(self, x: Array) -> Array:
        self.gate = Sigmoid()(x)
        return x * self.gate

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * self.gate * (1 + x * (1 - self.gate))


def activate(function: Callable[[Tensor], Tensor], x: Tensor, inplace: bool, name: str) -> Tensor:
    """Apply a function to floats, in place if that is asked for."""
    floats_only(x, name, NotImplementedError)
    return update(x, function) if inplace else function(x)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(input, 0)"""
    return input.relu_() if inplace else activations.relu(input)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """A ReLU that keeps a small slope below zero, so that its units cannot die."""
    return activate(LeakyRelu(negative_slope).apply, input, inplace, "leaky_relu")


@widening_halves
def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """The smooth ReLU of transformers. `approximate` is 'none' or 'tanh'."""
    if approximate not in ("none", "tanh"):
        raise RuntimeError("approximate argument must be either none or tanh.")
    return activate((Gelu if approximate == "none" else TanhGelu)().apply, input, False, "gelu")


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """input * sigmoid(input), also called swish."""
    return activate(Silu().apply, input, inplace, "silu")


def sigmoid(input: Tensor) -> Tensor:
    """1 / (1 + exp(-input))"""
    return tensor_only(input).sigmoid()


def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return tensor_only(input).tanh()


def _softmax_dim(name: str, x: Tensor, dim: int | None) -> int:
    if dim is not None:
        return dim
    warnings.warn(f"Implicit dimension choice for {name} has been deprecated. Give dim=.", stacklevel=3)
    return 0 if x.ndim in (0, 1, 3) else 1


def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None) -> Tensor:
    """Turn scores into probabilities that sum to 1 along `dim`."""
    return activations.softmax(input, _softmax_dim("softmax", input, dim), dtype)


def log_softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None) -> Tensor:
    """log(softmax(input)), computed stably."""
    return activations.log_softmax(input, _softmax_dim("log_softmax", input, dim), dtype)
