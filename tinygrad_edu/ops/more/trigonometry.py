"""The trigonometric and hyperbolic functions beyond sin, cos and tanh, and their inverses."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.ops.operands import floating, promote, tensor_only, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cosh", "sinh", "tan"]


class Tan(Pointwise):
    """out = tan(x)

    grad_x = grad * (1 + out**2)
    """

    def forward(self, x: Array) -> Array:
        return np.tan(x)

    def backward(self, grad: Array, out: Array) -> Array:
        return grad * (1 + out * out)


class Asin(Pointwise):
    """out = arcsin(x)

    grad_x = grad / sqrt(1 - x**2)
    """

    def forward(self, x: Array) -> Array:
        return np.arcsin(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad / np.sqrt(1 - x * x)


class Acos(Pointwise):
    """out = arccos(x)

    grad_x = -grad / sqrt(1 - x**2)
    """

    def forward(self, x: Array) -> Array:
        return np.arccos(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return -grad / np.sqrt(1 - x * x)


class Atan(Pointwise):
    """out = arctan(x)

    grad_x = grad / (1 + x**2)
    """

    def forward(self, x: Array) -> Array:
        return np.arctan(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad / (1 + x * x)


class Sinh(Pointwise):
    """out = sinh(x)

    grad_x = grad * cosh(x)
    """

    def forward(self, x: Array) -> Array:
        return np.sinh(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * np.cosh(x)


class Cosh(Pointwise):
    """out = cosh(x)

    grad_x = grad * sinh(x)
    """

    def forward(self, x: Array) -> Array:
        return np.cosh(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * np.sinh(x)


class Asinh(Pointwise):
    """out = arcsinh(x)

    grad_x = grad / sqrt(x**2 + 1)
    """

    def forward(self, x: Array) -> Array:
        return np.arcsinh(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad / np.sqrt(x * x + 1)


class Acosh(Pointwise):
    """out = arccosh(x)

    grad_x = grad / sqrt(x**2 - 1)
    """

    def forward(self, x: Array) -> Array:
        return np.arccosh(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad / np.sqrt(x * x - 1)


class Atanh(Pointwise):
    """out = arctanh(x)

    grad_x = grad / (1 - x**2)
    """

    def forward(self, x: Array) -> Array:
        return np.arctanh(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad / (1 - x * x)


class Atan2(Pointwise):
    """out = the angle of the point (x, y)

    grad_y = grad * x / (x**2 + y**2)
    grad_x = -grad * y / (x**2 + y**2)
    """

    def forward(self, y: Array, x: Array) -> Array:
        return np.arctan2(y, x)

    def backward(self, grad: Array, y: Array, x: Array) -> Array:
        radius_squared = x * x + y * y
        scale = grad / np.where(radius_squared == 0, 1, radius_squared)
        return scale * x, -scale * y


@torch_keywords
def tan(input: Tensor) -> Tensor:
    """The tangent."""
    return Tan().apply(floating(input))


@torch_keywords
def asin(input: Tensor) -> Tensor:
    """The inverse sine."""
    return Asin().apply(floating(input))


@torch_keywords
def acos(input: Tensor) -> Tensor:
    """The inverse cosine."""
    return Acos().apply(floating(input))


@torch_keywords
def atan(input: Tensor) -> Tensor:
    """The inverse tangent."""
    return Atan().apply(floating(input))


@torch_keywords
def sinh(input: Tensor) -> Tensor:
    """The hyperbolic sine."""
    return Sinh().apply(floating(input))


@torch_keywords
def cosh(input: Tensor) -> Tensor:
    """The hyperbolic cosine."""
    return Cosh().apply(floating(input))


@torch_keywords
def asinh(input: Tensor) -> Tensor:
    """The inverse hyperbolic sine."""
    return Asinh().apply(floating(input))


@torch_keywords
def acosh(input: Tensor) -> Tensor:
    """The inverse hyperbolic cosine."""
    return Acosh().apply(floating(input))


@torch_keywords
def atanh(input: Tensor) -> Tensor:
    """The inverse hyperbolic tangent."""
    return Atanh().apply(floating(input))


@torch_keywords
def atan2(input: Tensor, other: Tensor) -> Tensor:
    """The angle of the point (other, input)."""
    return Atan2().apply(*promote(tensor_only(input), tensor_only(other), to_float=True))
