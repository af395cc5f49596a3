"""Functions of statistics that NumPy lacks. Most are rarely on a hot path, so `math` does each element."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.ops.operands import floating, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["digamma", "erf", "erfc", "erfinv", "lgamma"]


class Erfc(Pointwise):
    """out = 1 - erf(x)

    grad_x = -grad * 2 / sqrt(pi) * exp(-x**2)
    """

    def forward(self, x: Array) -> Array:
        return _for_each(math.erfc, x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * (-2 / math.sqrt(math.pi)) * np.exp(-x * x)


class Erfinv(Pointwise):
    """out = the number whose erf is x

    grad_x = grad * sqrt(pi) / 2 * exp(out**2)
    """

    def forward(self, x: Array) -> Array:
        return _erfinv(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * (math.sqrt(math.pi) / 2) * np.exp(np.square(Erfinv()(x)))


class Lgamma(Pointwise):
    """out = log(|gamma(x)|)

    grad_x = grad * digamma(x)
    """

    def forward(self, x: Array) -> Array:
        return _for_each(
            lambda x: math.inf if x > 1e305 or (x <= 0 and x.is_integer()) else math.lgamma(x), x
        )

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * Polygamma(0)(x)


class Polygamma(Pointwise):
    """out = derivative number n + 1 of log(gamma(x))

    grad_x = grad * polygamma(n + 1, x)
    """

    def __init__(self, n: int) -> None:
        self.n, self.label = n, "PolygammaBackward0" if n else "DigammaBackward0"

    def forward(self, x: Array) -> Array:
        return _for_each(lambda x: _polygamma(self.n, x), x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * Polygamma(self.n + 1)(x)


def _for_each(function: Callable[[float], float], x: Array) -> Array:
    return np.fromiter(map(function, map(float, x.flat)), x.dtype, x.size).reshape(x.shape)


def _erfinv(x: Array) -> Array:
    from statistics import NormalDist  # slow to import

    quantile = NormalDist().inv_cdf

    def of_size(size: float) -> float:
        if not size < 1:
            return math.inf if size == 1 else math.nan
        guess = -quantile((1 - size) / 2) / math.sqrt(2)
        # 1 - size has lost the digits of a small size, and one step of Newton's method brings them back.
        return guess - (math.erf(guess) - size) * math.sqrt(math.pi) / 2 if size < 1e-3 else guess

    return np.copysign(_for_each(of_size, np.abs(x)), x)


_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730}


def _polygamma(n: int, x: float) -> float:
    """Step x up by ones until Stirling's series is accurate. Each step takes off one known term."""
    if x == 0 or (x < 0 and x.is_integer()):
        return math.inf if n % 2 else -math.copysign(math.inf, x) if x == 0 else math.nan
    if not x > -math.inf:
        return math.nan
    if x < -20:  # the reflection formula: the two sides differ by something of period 1
        near, sign = x % 1 - 1, -1 if n % 2 else 1
        return sign * _polygamma(n, 1 - x) + (_polygamma(n, near) - sign * _polygamma(n, 1 - near))
    if abs(x) < 1e-300 ** (1 / (n + 1)):  # Python's power would raise
        return math.inf if n % 2 else -math.copysign(math.inf, x)
    steps = math.ceil(max(20 - x, 0))
    total, x = sum((x + k) ** -(n + 1) for k in range(steps)) * math.factorial(n), x + steps
    total += math.factorial(n - 1) * x**-n if n else -math.log(x)
    total += math.factorial(n) * x ** -(n + 1) / 2
    total += sum(
        b * math.factorial(k + n - 1) / math.factorial(k) * x ** -(k + n) for k, b in _BERNOULLI.items()
    )
    return total if n % 2 else -total


@torch_keywords
def erfc(input: Tensor) -> Tensor:
    """1 - erf(input), accurate for large inputs."""
    return Erfc().apply(floating(input))


@torch_keywords
def erfinv(input: Tensor) -> Tensor:
    """The inverse of the error function."""
    return Erfinv().apply(floating(input))


@torch_keywords
def lgamma(input: Tensor) -> Tensor:
    """The log of the size of the gamma function."""
    return Lgamma().apply(floating(input))


@torch_keywords
def digamma(input: Tensor) -> Tensor:
    """The derivative of `lgamma`."""
    return Polygamma(0).apply(floating(input))


class Erf(Pointwise):
    """out = erf(x)

    grad_x = grad * 2 / sqrt(pi) * exp(-x**2)
    """

    def forward(self, x: Array) -> Array:
        return kernels.erf(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * (2 / math.sqrt(math.pi)) * np.exp(-x * x)


@torch_keywords
def erf(input: Tensor) -> Tensor:
    """The error function."""
    return Erf().apply(floating(input))
