"""Step functions, whose slope is zero wherever it exists, and the divisions that are built on them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.operands import Operand, floats_only, no_bools, promote, tensor_only, torch_keywords
from tinygrad_edu.ops.operators import divide

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["ceil", "div", "floor", "floor_divide", "fmod", "frac", "remainder", "round", "sign", "trunc"]


class Step(Pointwise):
    """out = a staircase function of the operands, such as floor(x) or sign(x)

    grad_x = 0
    """

    def __init__(self, function: Callable[..., Array], label: str) -> None:
        self.function, self.label = function, label

    def forward(self, *operands: Array) -> Array:
        return self.function(*operands)

    def backward(self, grad: Array) -> Array:
        return (np.zeros_like(grad),) * len(self.parents)


class Remainder(Pointwise):
    """out = a - b * quotient, where quotient is a / b rounded down (or, for fmod, towards zero)

    grad_a = grad
    grad_b = -grad * quotient
    """

    def __init__(self, towards_zero: bool) -> None:
        self.towards_zero = towards_zero

    def forward(self, a: Array, b: Array) -> Array:
        return np.fmod(a, b) if self.towards_zero else np.remainder(a, b)

    def backward(self, grad: Array, a: Array, b: Array) -> Array:
        if not self.needs_grad[1]:
            return grad, None
        quotient = np.trunc(a / b) if self.towards_zero else np.floor_divide(a, b)
        return grad, -grad * quotient


def _rounded(input: Tensor, function: Callable[..., Array], name: str) -> Tensor:
    if not no_bools(input, name).is_floating_point():
        return input.clone()
    return Step(function, f"{name.title()}Backward0").apply(input)


@torch_keywords
def floor(input: Tensor) -> Tensor:
    """Round down."""
    return _rounded(input, np.floor, "floor")


@torch_keywords
def ceil(input: Tensor) -> Tensor:
    """Round up."""
    return _rounded(input, np.ceil, "ceil")


@torch_keywords
def trunc(input: Tensor) -> Tensor:
    """Round towards zero."""
    return _rounded(input, np.trunc, "trunc")


@torch_keywords
@widening_halves
def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """Round to the nearest value, and halves to the even one."""
    if decimals and not tensor_only(input).is_floating_point():
        raise NotImplementedError("round(decimals=...) needs a floating point tensor")
    return _rounded(input, lambda x: np.round(x, decimals), "round")


@torch_keywords
def sign(input: Tensor) -> Tensor:
    """-1, 0 or 1. The sign of NaN is 0."""
    if tensor_only(input)._array.dtype.kind == "b":
        return input.clone()
    return Step(lambda x: (x > 0).astype(x.dtype) - (x < 0), "SignBackward0").apply(input)


@torch_keywords
def frac(input: Tensor) -> Tensor:
    """The part after the decimal point."""
    return named("FracBackward0", floats_only(input, "frac", NotImplementedError) - trunc(input))


def _divisible(a: Operand, b: Operand) -> tuple[Any, Any]:
    dividend, divisor = promote(a, b)
    if is_tensor(divisor) and not no_bools(divisor, "div").is_floating_point():
        divides_by_zero = not divisor.all()
        if divides_by_zero and dividend.numel():
            raise RuntimeError("ZeroDivisionError: integer division by zero")
    return dividend, divisor


def _truncated_quotient(a: Array, b: Array) -> Array:
    return np.trunc(a / b) if np.result_type(a, b).kind == "f" else (a - np.fmod(a, b)) // b


@torch_keywords
def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """input / other, optionally rounded with 'floor' or 'trunc'."""
    if rounding_mode is None:
        return divide(input, other)
    if rounding_mode not in ("floor", "trunc"):
        raise RuntimeError(f"rounding_mode must be None, 'trunc' or 'floor', but found {rounding_mode!r}")
    quotient = np.floor_divide if rounding_mode == "floor" else _truncated_quotient
    return Step(quotient, "DivBackward2").apply(*_divisible(input, other))


@torch_keywords
def floor_divide(input: Operand, other: Operand) -> Tensor:
    """input // other"""
    return div(input, other, rounding_mode="floor")


@torch_keywords
def remainder(input: Operand, other: Operand) -> Tensor:
    """input % other, with the sign of `other`."""
    result = Remainder(towards_zero=False).apply(*_divisible(input, other))
    return named(f"RemainderBackward{is_tensor(other):d}", result)


@torch_keywords
def fmod(input: Operand, other: Operand) -> Tensor:
    """The remainder with the sign of `input`."""
    result = Remainder(towards_zero=True).apply(*_divisible(input, other))
    return named(f"FmodBackward{is_tensor(other):d}", result)
