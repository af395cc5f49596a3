"""Powers, of a constant exponent or of a tensor of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.operands import Operand, floating, promote, tensor_only, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["pow", "reciprocal", "square"]

_NUMBERS = (int, float, np.number)


class Pow(Pointwise):
    """out = x ** n, for a constant n

    grad_x = grad * n * x ** (n - 1)
    """

    def forward(self, x: Array, n: float) -> Array:
        return kernels.power(x, n)

    def backward(self, grad: Array, x: Array, n: float) -> Array:
        if n == 0:  # the formula would give 0 * inf at x = 0
            return np.zeros_like(grad)
        return grad * (n * kernels.power(x, n - 1))


class TensorPow(Pointwise):
    """out = a ** b

    grad_a = grad * b * a ** (b - 1)
    grad_b = grad * out * log(a)
    """

    def forward(self, a: Array, b: Array) -> Array:
        return np.power(a, b)

    def backward(self, grad: Array, a: Array, b: Array, out: Array) -> Array:
        # a ** 0 is flat in a, and 0 ** b is flat in b, where the formulas would give 0 * inf.
        grad_a = np.where(b == 0, 0, grad * (b * a ** (b - 1))) if self.needs_grad[0] else None
        grad_b = grad * np.where((a == 0) & (b >= 0), 0, out * np.log(a)) if self.needs_grad[1] else None
        return grad_a, grad_b


class Reciprocal(Pointwise):
    """out = 1 / x

    grad_x = -grad * out**2
    """

    def forward(self, x: Array) -> Array:
        return 1 / x

    def backward(self, grad: Array, out: Array) -> Array:
        return -grad * (out * out)


def _integer_power(a: Array, b: Array) -> Array:
    """A negative power is a fraction, which rounds towards zero."""
    return np.where((b < 0) & (np.abs(a) != 1), 0, np.power(a, np.abs(b))).astype(a.dtype)


@torch_keywords
def pow(input: Operand, exponent: Operand) -> Tensor:
    """input ** exponent"""
    base, power = promote(input, exponent)
    if isinstance(exponent, _NUMBERS):
        if tensor_only(input)._array.dtype.kind == "f" or base.is_floating_point():
            return Pow().apply(base, power if type(power) in (int, float) else power.item())
        if exponent < 0:
            raise RuntimeError("Integers to negative integer powers are not allowed. Convert with .float().")
    if not is_tensor(input):
        base, power = power.new_tensor(base), power.contiguous()
    if not base.is_floating_point():
        return door.compute(_integer_power, base, power)
    return named("PowBackward1" if is_tensor(input) else "PowBackward2", TensorPow().apply(base, power))


@torch_keywords
def square(input: Tensor) -> Tensor:
    """input ** 2"""
    return pow(input, 2)


@torch_keywords
def reciprocal(input: Tensor) -> Tensor:
    """1 / input"""
    return Reciprocal().apply(floating(input))
