"""Arithmetic. Each class is a formula and its derivative; `grad` is d loss / d out.

A derivative is skipped where its operand needs no gradient, as a constant or a batch of data does not.
"""

from __future__ import annotations

from tinygrad_edu.autograd.op import Array, Pointwise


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
        return a - b

    def backward(self, grad: Array) -> Array:
        grad_b = -grad if self.needs_grad[1] else None
        return grad, grad_b


class Mul(Pointwise):
    """out = a * b

    grad_a = grad * b
    grad_b = grad * a
    """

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
