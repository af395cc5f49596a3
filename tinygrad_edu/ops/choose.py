"""Ops that choose each element from one operand or another. The gradient goes to the one that was chosen."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes, kernels
from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor, wrap
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.operands import (
    Operand,
    as_operand,
    promote,
    result_type,
    storable,
    tensor_only,
    torch_keywords,
)

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = [
    "clamp", "clamp_max", "clamp_min", "masked_fill", "maximum", "minimum", "nan_to_num", "tril", "triu",
    "where",
]  # fmt: skip


class Where(Pointwise):
    """out = a where condition holds, and b elsewhere

    grad_a = grad where condition holds, and 0 elsewhere
    grad_b = 0 where condition holds, and grad elsewhere
    """

    def forward(self, condition: Array, a: Array, b: Array) -> Array:
        return np.where(condition, a, b)

    def backward(self, grad: Array, condition: Array) -> Array:
        grad_a = kernels.keep_where(condition, grad) if self.needs_grad[1] else None
        grad_b = kernels.keep_where(~condition, grad) if self.needs_grad[2] else None
        return None, grad_a, grad_b


class Maximum(Pointwise):
    """out = max(a, b)

    grad_a = grad where a > b, half of it where they tie, and 0 elsewhere
    grad_b = grad where b > a, half of it where they tie, and 0 elsewhere
    """

    def forward(self, a: Array, b: Array) -> Array:
        return np.maximum(a, b)

    def backward(self, grad: Array, a: Array, b: Array) -> Array:
        share = np.where(a == b, grad / 2, grad)
        return kernels.keep_where(~(a < b), share), kernels.keep_where(~(b < a), share)


class Minimum(Pointwise):
    """out = min(a, b)

    grad_a = grad where a < b, half of it where they tie, and 0 elsewhere
    grad_b = grad where b < a, half of it where they tie, and 0 elsewhere
    """

    def forward(self, a: Array, b: Array) -> Array:
        return np.minimum(a, b)

    def backward(self, grad: Array, a: Array, b: Array) -> Array:
        share = np.where(a == b, grad / 2, grad)
        return kernels.keep_where(~(a > b), share), kernels.keep_where(~(b > a), share)


class Clamp(Pointwise):
    """out = min(max(x, low), high)

    grad_x = grad where low <= x <= high, and 0 elsewhere
    grad_low = grad where x < low < high
    grad_high = grad where x > high or low > high
    """

    def forward(self, x: Array, low: Array, high: Array) -> Array:
        raised = (
            x
            if low is None
            else np.maximum(x, low)
            if isinstance(low, np.ndarray)
            else kernels.at_least(x, low)
        )
        return raised if high is None else np.minimum(raised, high)

    def backward(self, grad: Array, x: Array, low: Array, high: Array) -> Array:
        in_order = low is None or high is None or low < high
        low, high = -np.inf if low is None else low, np.inf if high is None else high
        grad_x = kernels.keep_where((low <= x) & (x <= high), grad)
        grad_low = kernels.keep_where((x < low) & in_order, grad) if self.needs_grad[1] else None
        grad_high = kernels.keep_where((x > high) | (low > high), grad) if self.needs_grad[2] else None
        return grad_x, grad_low, grad_high


def _mask(mask: Tensor, name: str) -> Tensor:
    if tensor_only(mask)._array.dtype.kind != "b":
        raise RuntimeError(f"{name} needs a bool mask, but got {mask.dtype}. Compare it first: mask != 0.")
    return mask


@torch_keywords
def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Any:
    """`input` where `condition` holds and `other` elsewhere. With one argument, the indices where it holds."""
    if input is None and other is None:
        return tensor_only(condition).nonzero(as_tuple=True)
    if tensor_only(condition).dtype is dtypes.uint8:
        condition = condition.bool()
    return Where().apply(_mask(condition, "where"), *promote(input, other))


def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """A copy of `input` with `value` where `mask` holds."""
    if is_tensor(value) and value.ndim:
        raise RuntimeError(f"masked_fill only supports a 0-dimensional value tensor, but got {value.ndim}-d")
    fill = value.to(input.dtype) if is_tensor(value) else storable(value, tensor_only(input).dtype)
    result = Where().apply(_mask(mask, "masked_fill"), fill, input)
    return named("MaskedFillBackward0", result if result.is_contiguous() else result.contiguous())


def larger(a: Operand, b: Operand) -> Tensor:
    """`maximum`, where either operand may be a number."""
    return Maximum().apply(*promote(a, b))


def smaller(a: Operand, b: Operand) -> Tensor:
    """`minimum`, where either operand may be a number."""
    return Minimum().apply(*promote(a, b))


@torch_keywords
def maximum(input: Tensor, other: Tensor) -> Tensor:
    """The larger of each pair of elements."""
    return larger(tensor_only(input), tensor_only(other))


@torch_keywords
def minimum(input: Tensor, other: Tensor) -> Tensor:
    """The smaller of each pair of elements."""
    return smaller(tensor_only(input), tensor_only(other))


def _bound(bound: Operand | None, dtype: dtypes.dtype) -> Any:
    return None if bound is None else as_operand(bound, dtype) if is_tensor(bound) else storable(bound, dtype)


@torch_keywords
def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Limit each element to the range from `min` to `max`. Either may be left out."""
    if min is None and max is None:
        raise RuntimeError("clamp: At least one of 'min' or 'max' must not be None")
    dtype = tensor_only(input).dtype
    if not dtype.is_floating_point or is_tensor(min) or is_tensor(max):
        dtype = result_type(input, *(bound for bound in (min, max) if bound is not None))
    low, high = _bound(min, dtype), _bound(max, dtype)
    result = Clamp().apply(as_operand(input, dtype), low, high)
    return named("ClampBackward0", result) if is_tensor(low) or is_tensor(high) else result


@torch_keywords
def clamp_min(input: Tensor, min: Operand) -> Tensor:
    """Raise each element to at least `min`."""
    return named("ClampMinBackward0", clamp(input, min=min))


@torch_keywords
def clamp_max(input: Tensor, max: Operand) -> Tensor:
    """Lower each element to at most `max`."""
    return named("ClampMaxBackward0", clamp(input, max=max))


@torch_keywords
def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN and the infinities with numbers."""
    replaced = door.compute(np.nan_to_num, tensor_only(input).detach(), True, nan or 0.0, posinf, neginf)
    return named("NanToNumBackward0", Where().apply(input.isfinite(), input, replaced))


def _triangle(input: Tensor, diagonal: int, lower: bool) -> Tensor:
    if tensor_only(input).ndim < 2:
        raise RuntimeError("tril and triu: input tensor must have at least 2 dimensions")
    rows, columns = input.shape[-2:]
    keep = np.tri(rows, columns, diagonal, bool) if lower else ~np.tri(rows, columns, diagonal - 1, bool)
    return Where().apply(wrap(keep), input.contiguous(), False)


@torch_keywords
def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """Keep the lower triangle, and zero the rest."""
    return named("TrilBackward0", _triangle(input, diagonal, lower=True))


@torch_keywords
def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """Keep the upper triangle, and zero the rest."""
    return named("TriuBackward0", _triangle(input, diagonal, lower=False))
