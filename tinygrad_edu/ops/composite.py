"""Conveniences that are a line of arithmetic each."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tinygrad_edu.ops.join import stack
from tinygrad_edu.ops.operands import Operand, floating, tensor_only, torch_keywords
from tinygrad_edu.ops.views import broadcast_tensors

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


@torch_keywords
def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """input + weight * (end - input)"""
    return input + weight * (end - input)


@torch_keywords
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    """input + value * tensor1 * tensor2"""
    return input + value * tensor1 * tensor2


@torch_keywords
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    """input + value * tensor1 / tensor2"""
    return input + value * tensor1 / tensor2


@torch_keywords
def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """log(exp(input) + exp(other)), without overflow."""
    return stack(broadcast_tensors(input, other)).logsumexp(0)


@torch_keywords
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """log(p / (1 - p)), the inverse of the sigmoid. With `eps`, p is first kept that far from 0 and 1."""
    p = floating(input) if eps is None else floating(input).clamp(eps, 1 - eps)
    return (p / (1 - p)).log()


def numel(input: Tensor) -> int:
    """How many elements the tensor has."""
    return int(tensor_only(input)._array.size)


def is_floating_point(input: Tensor) -> bool:
    """Whether the tensor holds floats."""
    return bool(tensor_only(input)._array.dtype.kind == "f")
