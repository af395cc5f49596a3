"""Reductions: many elements in, one out. Their gradients spread back over the axes that were reduced."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tinygrad_edu import dtypes, kernels
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.more.cumulative import product_before
from tinygrad_edu.ops.operands import (
    Dims,
    as_axes,
    convert,
    floating,
    floats_only,
    keepdim_error,
    tensor_only,
    torch_keywords,
    with_dtype,
)
from tinygrad_edu.printing import printed_as

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["amax", "amin", "aminmax", "logsumexp", "mean", "nanmean", "nansum", "prod", "sum"]


class Reduction(Op):
    """The bookkeeping of shapes that all reductions share."""

    def __init__(self, axes: tuple[int, ...], keepdim: bool) -> None:
        if type(keepdim) is not bool:
            raise keepdim_error(keepdim)
        self.axes, self.keepdim = axes, keepdim

    def shaped(self, reduced: Array, x: Array) -> Array:
        """Finish a forward pass that has reduced `x` with keepdims=True."""
        self.input_shape, self.kept_shape = x.shape, reduced.shape
        return reduced if self.keepdim else reduced.squeeze(self.axes)

    def aligned(self, array: Array) -> Array:
        """Put the reduced axes back with size 1, so that `array` broadcasts against the input."""
        return array.reshape(self.kept_shape)

    def count(self, shape: tuple[int, ...]) -> int:
        """How many elements go into each result."""
        return math.prod(map(shape.__getitem__, self.axes))


class Sum(Reduction):
    """out = sum(x)

    grad_x = grad, copied to every element
    """

    def forward(self, x: Array) -> Array:
        return self.shaped(kernels.sum_along(x, self.axes), x)

    def backward(self, grad: Array) -> Array:
        return kernels.spread(grad.reshape(self.kept_shape), self.input_shape)


class Mean(Reduction):
    """out = sum(x) / n

    grad_x = grad / n, copied to every element
    """

    def forward(self, x: Array) -> Array:
        return self.shaped(kernels.sum_along(x, self.axes) / self.count(x.shape), x)

    def backward(self, grad: Array) -> Array:
        return kernels.spread(self.aligned(grad) / self.count(self.input_shape), self.input_shape)


class Prod(Reduction):
    """out = the product of x along its last axis

    grad_x = grad * (the product of the other elements)
    """

    def forward(self, x: Array) -> Array:
        return self.shaped(x.prod(axis=-1, keepdims=True), x)

    def backward(self, grad: Array, x: Array) -> Array:
        # out / x would be shorter, and wrong where x is 0.
        before, after = product_before(x), np.flip(product_before(np.flip(x, -1)), -1)
        return self.aligned(grad) * before * after


class Amax(Reduction):
    """out = max(x)

    grad_x = grad, shared equally among the elements that equal out
    """

    pick: Any = np.maximum

    def forward(self, x: Array) -> Array:
        return self.shaped(self.pick.reduce(x, axis=self.axes, keepdims=True), x)

    def backward(self, grad: Array, x: Array, out: Array) -> Array:
        winners = (x == self.aligned(out)) | np.isnan(x)
        return np.where(
            winners, self.aligned(grad) / kernels.sum_along(winners.astype(x.dtype), self.axes), 0
        )


class Amin(Amax):
    """out = min(x)

    grad_x = grad, shared equally among the elements that equal out
    """

    pick = np.minimum


class Logsumexp(Reduction):
    """out = log(sum(exp(x)))

    grad_x = grad * exp(x - out)
    """

    def forward(self, x: Array) -> Array:
        largest = kernels.max_along(x, self.axes)
        shift = np.where(np.isinf(largest), 0, largest)  # it cancels out, and keeps exp from overflowing
        return self.shaped(np.log(kernels.sum_along(np.exp(x - shift), self.axes)) + shift, x)

    def backward(self, grad: Array, x: Array, out: Array) -> Array:
        return self.aligned(grad) * np.exp(x - self.aligned(out))


def _summable(input: Tensor, dtype: Any) -> Tensor:
    x = with_dtype(input, dtype)
    return x if x._array.dtype.kind == "f" else convert(x, dtypes.int64)


@torch_keywords
def sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The sum of all elements, or along `dim`."""
    x = _summable(input, dtype)
    total = Sum(as_axes(dim, x._array.ndim), keepdim).apply(x)
    return with_dtype(total if dim is None else named("SumBackward1", total), dtype)


@torch_keywords
@widening_halves
def mean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The mean of all elements, or along `dim`."""
    x = floats_only(with_dtype(input, dtype), "mean")
    average = Mean(as_axes(dim, x._array.ndim), keepdim).apply(x)
    return average if dim is None else named("MeanBackward1", average)


@torch_keywords
def nansum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The sum of the elements that are not NaN."""
    return named("NansumBackward0", sum(input.masked_fill(input.isnan(), 0), dim, keepdim, dtype=dtype))


@torch_keywords
@widening_halves
def nanmean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The mean of the elements that are not NaN."""
    total = nansum(floats_only(input, "nanmean"), dim, keepdim, dtype=dtype)
    return total / sum(~input.isnan(), dim, keepdim)


@torch_keywords
def prod(input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The product of all elements, or along `dim`."""
    x = _summable(input, dtype)
    axes = as_axes(None if dim is None else (dim,), x.ndim)
    rows = x.movedim(axes[0], -1) if len(axes) == 1 else x.reshape(-1)
    product = Prod((-1,), keepdim and len(axes) == 1).apply(rows)
    if keepdim and len(axes) == 1:
        product = product.movedim(-1, axes[0])
    return with_dtype(named("ProdBackward0" if dim is None else "ProdBackward1", product), dtype)


def nonempty_axes(x: Tensor, dim: Dims, name: str) -> tuple[int, ...]:
    """The axes for a reduction, such as max, that has no answer for no elements."""
    axes = as_axes(dim, tensor_only(x)._array.ndim)
    if not x._array.size and any(x.shape[axis] == 0 for axis in axes):
        error = RuntimeError if dim is None or dim in ((), []) else IndexError
        raise error(f"{name}(): there are no elements to reduce in a tensor of shape {list(x.shape)}")
    return axes


@torch_keywords
def amax(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    """The largest element, overall or along `dim`. Tied elements share the gradient."""
    return Amax(nonempty_axes(input, dim, "max"), keepdim).apply(input)


@torch_keywords
def amin(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    """The smallest element, overall or along `dim`. Tied elements share the gradient."""
    return Amin(nonempty_axes(input, dim, "min"), keepdim).apply(input)


@torch_keywords
@widening_halves
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """log(sum(exp(input))), without overflow."""
    return Logsumexp(as_axes(dim, tensor_only(input).ndim), keepdim).apply(floating(input))


@printed_as("aminmax")
class MinAndMax(NamedTuple):
    """What `aminmax` returns."""

    min: Tensor
    max: Tensor


@torch_keywords
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> MinAndMax:
    """The smallest and the largest element, overall or along `dim`."""
    return MinAndMax(amin(input, dim, keepdim), amax(input, dim, keepdim))
