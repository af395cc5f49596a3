"""The functions behind + - * and /. `promote` converts two operands to one dtype, by PyTorch's rules."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.ops.arithmetic import Add, Div, Mul, Neg, Sub
from tinygrad_edu.ops.operands import Operand, no_bools, promote, scaled, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["add", "mul", "neg", "sub"]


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
