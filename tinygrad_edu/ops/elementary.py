"""The elementary functions, applied to each element."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.ops.more.eigen import Complex
from tinygrad_edu.ops.operands import floating, no_bools, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["abs", "cos", "exp", "expm1", "log", "log1p", "log2", "log10", "rsqrt", "sin", "sqrt", "tanh"]


class Exp(Pointwise):
    """out = exp(x)

    grad_x = grad * out
    """

    def forward(self, x: Array) -> Array:
        return np.exp(x)

    def backward(self, grad: Array, out: Array) -> Array:
        return grad * out


class Expm1(Pointwise):
    """out = exp(x) - 1

    grad_x = grad * (out + 1)
    """

    def forward(self, x: Array) -> Array:
        return np.expm1(x)

    def backward(self, grad: Array, out: Array) -> Array:
        return grad * (out + 1)


class Log(Pointwise):
    """out = log(x)

    grad_x = grad / x
    """

    def forward(self, x: Array) -> Array:
        return np.log(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad / x


class Log1p(Pointwise):
    """out = log(1 + x)

    grad_x = grad / (1 + x)
    """

    def forward(self, x: Array) -> Array:
        return np.log1p(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad / (1 + x)


class Log2(Pointwise):
    """out = log2(x)

    grad_x = grad / (x * log(2))
    """

    def forward(self, x: Array) -> Array:
        return np.log2(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad / (x * math.log(2))


class Log10(Pointwise):
    """out = log10(x)

    grad_x = grad / (x * log(10))
    """

    def forward(self, x: Array) -> Array:
        return np.log10(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad / (x * math.log(10))


class Sqrt(Pointwise):
    """out = sqrt(x)

    grad_x = grad / (2 * out)
    """

    def forward(self, x: Array) -> Array:
        return np.sqrt(x)

    def backward(self, grad: Array, out: Array) -> Array:
        return grad / (2 * out)


class Rsqrt(Pointwise):
    """out = 1 / sqrt(x)

    grad_x = -grad * out**3 / 2
    """

    def forward(self, x: Array) -> Array:
        return 1 / np.sqrt(x)

    def backward(self, grad: Array, out: Array) -> Array:
        return -0.5 * grad * (out * out * out)


class Abs(Pointwise):
    """out = |x|

    grad_x = grad * sign(x)
    """

    def forward(self, x: Array) -> Array:
        return np.abs(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * np.sign(x)


class Sin(Pointwise):
    """out = sin(x)

    grad_x = grad * cos(x)
    """

    def forward(self, x: Array) -> Array:
        return np.sin(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * np.cos(x)


class Cos(Pointwise):
    """out = cos(x)

    grad_x = -grad * sin(x)
    """

    def forward(self, x: Array) -> Array:
        return np.cos(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return -grad * np.sin(x)


class Tanh(Pointwise):
    """out = tanh(x)

    grad_x = grad * (1 - out**2)
    """

    def forward(self, x: Array) -> Array:
        return np.tanh(x)

    def backward(self, grad: Array, out: Array) -> Array:
        return grad * (1 - out * out)


@torch_keywords
def exp(input: Tensor) -> Tensor:
    """e ** input"""
    return Exp().apply(floating(input))


@torch_keywords
def expm1(input: Tensor) -> Tensor:
    """exp(input) - 1, accurate near zero."""
    return Expm1().apply(floating(input))


@torch_keywords
def log(input: Tensor) -> Tensor:
    """The natural logarithm."""
    return Log().apply(floating(input))


@torch_keywords
def log1p(input: Tensor) -> Tensor:
    """log(1 + input), accurate near zero."""
    return Log1p().apply(floating(input))


@torch_keywords
def log2(input: Tensor) -> Tensor:
    """The logarithm to base 2."""
    return Log2().apply(floating(input))


@torch_keywords
def log10(input: Tensor) -> Tensor:
    """The logarithm to base 10."""
    return Log10().apply(floating(input))


@torch_keywords
def sqrt(input: Tensor) -> Tensor:
    """The square root."""
    return Sqrt().apply(floating(input))


@torch_keywords
def rsqrt(input: Tensor) -> Tensor:
    """1 / sqrt(input)"""
    return Rsqrt().apply(floating(input))


@torch_keywords
def abs(input: Tensor | Complex) -> Tensor:
    """The absolute value."""
    return input.abs() if isinstance(input, Complex) else Abs().apply(no_bools(input, "abs"))


@torch_keywords
def sin(input: Tensor) -> Tensor:
    """The sine."""
    return Sin().apply(floating(input))


@torch_keywords
def cos(input: Tensor) -> Tensor:
    """The cosine."""
    return Cos().apply(floating(input))


@torch_keywords
def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return Tanh().apply(floating(input))
