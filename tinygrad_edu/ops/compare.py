"""Comparisons and logic. Their results are bools or bits, which have no gradient."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.support import door
from tinygrad_edu.ops.operands import (
    Dims,
    Operand,
    as_axes,
    promote,
    result_type,
    same_dtype,
    tensor_only,
    torch_keywords,
)

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = [
    "all", "allclose", "any", "bitwise_and", "bitwise_left_shift", "bitwise_not", "bitwise_or",
    "bitwise_right_shift", "bitwise_xor", "eq", "equal", "ge", "gt", "isclose", "isfinite", "isin", "isinf",
    "isnan", "le", "logical_and", "logical_not", "logical_or", "logical_xor", "lt", "ne",
]  # fmt: skip


def _bitwise(function: np.ufunc, a: Operand, b: Operand) -> Tensor:
    if result_type(a, b).is_floating_point:
        raise NotImplementedError(
            f"{function.__name__} needs bools or integers, not floats. Comparisons need brackets: (a > 0) & (b > 0)."
        )
    return door.compute(function, *promote(a, b))


@torch_keywords
def eq(input: Tensor, other: Operand) -> Tensor:
    """input == other"""
    return door.compute(np.equal, *promote(input, other))


@torch_keywords
def ne(input: Tensor, other: Operand) -> Tensor:
    """input != other"""
    return door.compute(np.not_equal, *promote(input, other))


@torch_keywords
def lt(input: Tensor, other: Operand) -> Tensor:
    """input < other"""
    return door.compute(np.less, *promote(input, other))


@torch_keywords
def le(input: Tensor, other: Operand) -> Tensor:
    """input <= other"""
    return door.compute(np.less_equal, *promote(input, other))


@torch_keywords
def gt(input: Tensor, other: Operand) -> Tensor:
    """input > other"""
    return door.compute(np.greater, *promote(input, other))


@torch_keywords
def ge(input: Tensor, other: Operand) -> Tensor:
    """input >= other"""
    return door.compute(np.greater_equal, *promote(input, other))


@torch_keywords
def bitwise_and(input: Operand, other: Operand) -> Tensor:
    """input & other"""
    return _bitwise(np.bitwise_and, input, other)


@torch_keywords
def bitwise_or(input: Operand, other: Operand) -> Tensor:
    """input | other"""
    return _bitwise(np.bitwise_or, input, other)


@torch_keywords
def bitwise_xor(input: Operand, other: Operand) -> Tensor:
    """input ^ other"""
    return _bitwise(np.bitwise_xor, input, other)


@torch_keywords
def bitwise_left_shift(input: Operand, other: Operand) -> Tensor:
    """input << other"""
    return _bitwise(np.left_shift, input, other)


@torch_keywords
def bitwise_right_shift(input: Operand, other: Operand) -> Tensor:
    """input >> other"""
    return _bitwise(np.right_shift, input, other)


@torch_keywords
def bitwise_not(input: Tensor) -> Tensor:
    """~input"""
    if tensor_only(input).is_floating_point():
        raise TypeError("~ is only implemented on integer and Boolean-type tensors")
    return door.compute(np.invert, input)


@torch_keywords
def logical_and(input: Tensor, other: Tensor) -> Tensor:
    """Where both are nonzero."""
    return door.compute(np.logical_and, tensor_only(input), tensor_only(other))


@torch_keywords
def logical_or(input: Tensor, other: Tensor) -> Tensor:
    """Where either is nonzero."""
    return door.compute(np.logical_or, tensor_only(input), tensor_only(other))


@torch_keywords
def logical_xor(input: Tensor, other: Tensor) -> Tensor:
    """Where exactly one is nonzero."""
    return door.compute(np.logical_xor, tensor_only(input), tensor_only(other))


@torch_keywords
def logical_not(input: Tensor) -> Tensor:
    """Where the elements are zero."""
    return door.compute(np.logical_not, tensor_only(input))


def isnan(input: Tensor) -> Tensor:
    """Where the elements are NaN."""
    return door.compute(np.isnan, tensor_only(input))


def isinf(input: Tensor) -> Tensor:
    """Where the elements are infinite."""
    return door.compute(np.isinf, tensor_only(input))


def isfinite(input: Tensor) -> Tensor:
    """Where the elements are neither infinite nor NaN."""
    return door.compute(np.isfinite, tensor_only(input))


def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Where |input - other| <= atol + rtol * |other|."""
    same_dtype("isclose", input, other)
    return door.compute(np.isclose, input, other, rtol, atol, equal_nan).contiguous()


def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(all(isclose(input, other, rtol, atol, equal_nan)))


def equal(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have the same shape and elements."""
    return tensor_only(input).shape == tensor_only(other).shape and bool(all(eq(input, other)))


@torch_keywords
def isin(
    elements: Tensor, test_elements: Operand, *, assume_unique: bool = False, invert: bool = False
) -> Tensor:
    """Where the elements are among `test_elements`."""
    return door.compute(np.isin, *promote(elements, test_elements), False, invert)


def _truth(reduce: Any, x: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    axes = () if dim in ((), []) else as_axes(dim, tensor_only(x).ndim)
    dtype = np.uint8 if x._array.dtype == np.uint8 else np.bool_
    return door.compute(lambda values: reduce(values, axis=axes, keepdims=keepdim).astype(dtype, "C"), x)


@torch_keywords
def all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Whether every element is nonzero."""
    return _truth(np.all, input, dim, keepdim)


@torch_keywords
def any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Whether some element is nonzero."""
    return _truth(np.any, input, dim, keepdim)
