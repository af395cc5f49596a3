"""The elementary functions, applied to each element."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.ops.operands import floating, no_bools, promote, tensor_only, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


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


class Tanh(Pointwise):
    """out = tanh(x)

    grad_x = grad * (1 - out**2)
    """

    def forward(self, x: Array) -> Array:
        return np.tanh(x)

    def backward(self, grad: Array, out: Array) -> Array:
        return grad * (1 - out * out)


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


class Erf(Pointwise):
    """out = erf(x)

    grad_x = grad * 2 / sqrt(pi) * exp(-x**2)
    """

    def forward(self, x: Array) -> Array:
        return _erf(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * (2 / math.sqrt(math.pi)) * np.exp(-x * x)


# NumPy has no erf. This is a minimax fit of arctanh(erf(x)) / x in powers of x**2, highest first, on [0, 4].
_ERF_SERIES = (
    1.58969386e-7,
    -5.98584158e-6,
    8.97134488e-5,
    -6.25721685e-4,
    -1.84381463e-4,
    0.102765481,
    1.12837971,
)


def _erf(x: Array) -> Array:
    if x.dtype == np.float64:  # the fit is only as good as float32
        return np.array([math.erf(value) for value in x.ravel().tolist()]).reshape(x.shape)
    x = np.clip(x, -4, 4)
    squared, series = x * x, _ERF_SERIES[0]
    for coefficient in _ERF_SERIES[1:]:
        series *= squared
        series += coefficient
    return np.tanh(x * series)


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
def abs(input: Tensor) -> Tensor:
    """The absolute value."""
    return Abs().apply(no_bools(input, "abs"))


@torch_keywords
def sin(input: Tensor) -> Tensor:
    """The sine."""
    return Sin().apply(floating(input))


@torch_keywords
def cos(input: Tensor) -> Tensor:
    """The cosine."""
    return Cos().apply(floating(input))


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
def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return Tanh().apply(floating(input))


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
def erf(input: Tensor) -> Tensor:
    """The error function."""
    return Erf().apply(floating(input))


@torch_keywords
def atan2(input: Tensor, other: Tensor) -> Tensor:
    """The angle of the point (other, input)."""
    return Atan2().apply(*promote(tensor_only(input), tensor_only(other), to_float=True))
