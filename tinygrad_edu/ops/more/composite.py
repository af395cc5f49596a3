"""Conveniences that are a line of arithmetic each."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.activations import Sigmoid
from tinygrad_edu.ops.choose import where
from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.operands import (
    Operand,
    as_number,
    as_operand,
    floating,
    promote,
    result_type,
    same_dtype,
    storable,
    tensor_only,
    torch_keywords,
)

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = [
    "addcdiv", "addcmul", "deg2rad", "exp2", "hypot", "is_floating_point", "lerp", "logaddexp", "logit",
    "numel", "rad2deg", "xlogy",
]  # fmt: skip


class Logaddexp(Pointwise):
    """out = log(exp(a) + exp(b))

    grad_a = grad / (1 + exp(b - a))
    grad_b = grad / (1 + exp(a - b))
    """

    def forward(self, a: Array, b: Array) -> Array:
        return np.logaddexp(a, b)

    def backward(self, grad: Array, a: Array, b: Array) -> Array:
        return grad * Sigmoid()(a - b), grad * Sigmoid()(b - a)


class Hypot(Pointwise):
    """out = sqrt(a**2 + b**2)

    grad_a = grad * a / out
    grad_b = grad * b / out
    """

    def forward(self, a: Array, b: Array) -> Array:
        return np.hypot(a, b)

    def backward(self, grad: Array, a: Array, b: Array, out: Array) -> Array:
        return grad * (a / out), grad * (b / out)


def _two_floats(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    return promote(tensor_only(a), tensor_only(b), to_float=True)


@torch_keywords
def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """input + weight * (end - input)"""
    same_dtype("lerp", input, end)
    # Measuring from the nearer end makes the result exact at both.
    if is_tensor(weight):
        span = end - input
        return named(
            "LerpBackward1", where(weight.abs() < 0.5, input + weight * span, end - (1 - weight) * span)
        )
    fraction = as_number(weight)
    near, step = (input, fraction) if abs(fraction) < 0.5 else (end, fraction - 1)
    return named("LerpBackward0", near + step * (end - input))


@torch_keywords
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    """input + value * tensor1 * tensor2"""
    dtype = result_type(input, tensor1, tensor2)
    return named("AddcmulBackward0", input + storable(value, dtype) * tensor1 * tensor2)


@torch_keywords
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    """input + value * tensor1 / tensor2"""
    if not result_type(tensor1, tensor2).is_floating_point:
        raise RuntimeError("addcdiv does not divide integers. Convert them with .float().")
    return named("AddcdivBackward0", input + value * tensor1 / tensor2)


@torch_keywords
def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """log(exp(input) + exp(other)), without overflow."""
    return Logaddexp().apply(*_two_floats(input, other))


@torch_keywords
@widening_halves
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """log(p / (1 - p)), the inverse of the sigmoid. With `eps`, p is first kept that far from 0 and 1."""
    p = floating(input) if eps is None else floating(input).clamp(eps, 1 - eps)
    return named("LogitBackward0", (p / (1 - p)).log())


@torch_keywords
def xlogy(input: Operand, other: Operand) -> Tensor:
    """input * log(other), taken as 0 where `input` is 0."""
    dtype = result_type(input, other)
    x, y = (floating(as_operand(value, dtype)) for value in (input, other))
    return named("XlogyBackward0", x * where((x == 0) & ((y <= 0) | y.isinf()), 1, y).log())


@torch_keywords
def hypot(input: Tensor, other: Tensor) -> Tensor:
    """sqrt(input**2 + other**2), without overflow."""
    return Hypot().apply(*_two_floats(input, other))


@torch_keywords
def exp2(input: Tensor) -> Tensor:
    """2 ** input"""
    return named("Exp2Backward0", 2 ** floating(input).clone())


@torch_keywords
def deg2rad(input: Tensor) -> Tensor:
    """Degrees as radians."""
    return named("Deg2RadBackward0", floating(input) * (math.pi / 180))


@torch_keywords
def rad2deg(input: Tensor) -> Tensor:
    """Radians as degrees."""
    return named("Rad2DegBackward0", floating(input) * (180 / math.pi))


def numel(input: Tensor) -> int:
    """How many elements the tensor has."""
    return int(tensor_only(input)._array.size)


def is_floating_point(input: Tensor) -> bool:
    """Whether the tensor holds floats."""
    return bool(tensor_only(input)._array.dtype.kind == "f")


def never(input: Tensor, device: object = None) -> bool:
    """False: no tensor here is complex, pinned or shared between processes."""
    return False
