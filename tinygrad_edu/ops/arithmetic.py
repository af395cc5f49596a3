"""Arithmetic. Each class is a formula and its derivative; `grad` is d loss / d out.

A derivative is skipped where its operand needs no gradient, as a constant or a batch of data does not.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu.autograd.op import Array, Pointwise, is_tensor
from tinygrad_edu.ops.operands import Operand, no_bools, promote, scaled, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class Add(Pointwise):
    """out = a + b

    grad_a = grad
    grad_b = grad
    """

    def forward(self, a: Array, b: Array) -> Array:
        return a + b

    def backward(self, grad: Array) -> Array:
        return grad, grad


class Sub(Pointwise):
    """out = a - b

    grad_a = grad
    grad_b = -grad
    """

    def forward(self, a: Array, b: Array) -> Array:
        self.shapes = getattr(a, "shape", ()), getattr(b, "shape", ())  # to spot (N, 1) - (N,) in a loss
        return a - b

    def backward(self, grad: Array) -> Array:
        grad_b = -grad if self.needs_grad[1] else None
        return grad, grad_b


class Mul(Pointwise):
    """out = a * b

    grad_a = grad * b
    grad_b = grad * a
    """

    read_only_for = {0: 1, 1: 0}

    def forward(self, a: Array, b: Array) -> Array:
        return a * b

    def backward(self, grad: Array, a: Array, b: Array) -> Array:
        grad_a = grad * b if self.needs_grad[0] else None
        grad_b = grad * a if self.needs_grad[1] else None
        return grad_a, grad_b


class Div(Pointwise):
    """out = a / b

    grad_a = grad / b
    grad_b = -grad * a / b**2
    """

    read_only_for = {0: 1}

    def forward(self, a: Array, b: Array) -> Array:
        return a / b

    def backward(self, grad: Array, a: Array, b: Array) -> Array:
        grad_a = grad / b if self.needs_grad[0] else None
        grad_b = -grad * (a / b / b) if self.needs_grad[1] else None
        return grad_a, grad_b


class Neg(Pointwise):
    """out = -x

    grad_x = -grad
    """

    def forward(self, x: Array) -> Array:
        return -x

    def backward(self, grad: Array) -> Array:
        return -grad


class Pow(Pointwise):
    """out = x ** n, for a constant n

    grad_x = grad * n * x ** (n - 1)
    """

    def forward(self, x: Array, n: float) -> Array:
        return _power(x, n)

    def backward(self, grad: Array, x: Array, n: float) -> Array:
        if n == 0:  # the formula would give 0 * inf at x = 0
            return np.zeros_like(grad)
        return grad * (n * _power(x, n - 1))


def _power(x: Array, n: float) -> Array:
    if n in (3, 4, -2, -3):  # multiplying is a hundred times faster than NumPy's general power
        return 1 / _power(x, -n) if n < 0 else x * _power(x, n - 1)
    return x**n


# The functions that users call. `promote` converts two operands to one dtype, by PyTorch's rules.


@torch_keywords
def add(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    """input + alpha * other"""
    return Add().apply(*scaled(*promote(input, other), alpha))


@torch_keywords
def sub(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    """input - alpha * other"""
    return subtract(input, other, alpha)


def subtract(a: Operand, b: Operand, alpha: float = 1) -> Tensor:
    """a - alpha * b"""
    for operand in (a, b):
        if type(operand) is bool or (is_tensor(operand) and operand._array.dtype.kind == "b"):
            raise RuntimeError("Subtraction with a bool is not supported. To invert a mask, use ~mask.")
    return Sub().apply(*(promote(a, b) if alpha == 1 else scaled(*promote(a, b), alpha)))


@torch_keywords
def mul(input: Operand, other: Operand) -> Tensor:
    """input * other"""
    return Mul().apply(*promote(input, other))


@torch_keywords
def neg(input: Tensor) -> Tensor:
    """-input"""
    return Neg().apply(no_bools(input, "neg", RuntimeError))


def divide(a: Operand, b: Operand) -> Tensor:
    """a / b, which is a float even for integers."""
    return Div().apply(*promote(a, b, to_float=True))
