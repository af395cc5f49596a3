"""Measures of spread and size: variance, standard deviation and vector norms."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes, kernels
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.more.decompositions import singular_value_norm
from tinygrad_edu.ops.more.rounding import Step
from tinygrad_edu.ops.operands import (
    Dims,
    as_axes,
    as_axis,
    floating,
    floats_only,
    tensor_only,
    torch_keywords,
    with_dtype,
)
from tinygrad_edu.ops.reduce import Reduction, amax, amin

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["corrcoef", "cov", "dist", "norm", "renorm", "std", "std_mean", "var", "var_mean"]


class Var(Reduction):
    """out = sum((x - mean(x))**2) / (n - correction)

    grad_x = grad * 2 * (x - mean(x)) / (n - correction)
    """

    def __init__(self, axes: tuple[int, ...], keepdim: bool, correction: float) -> None:
        super().__init__(axes, keepdim)
        self.correction = correction

    def deviations(self, x: Array) -> Array:
        """x - mean(x). The second pass removes the rounding error of the first, so a constant gives zeros."""
        for _ in range(2):
            x = x - kernels.sum_along(x, self.axes) / self.count(x.shape)
        return x

    def divisor(self, x: Array) -> float:
        """n - correction"""
        return max(self.count(x.shape) - self.correction, 0)

    def variance(self, x: Array) -> Array:
        """In float64, where the squares of float32 cannot overflow."""
        return kernels.sum_along(np.square(self.deviations(x), dtype=np.float64), self.axes) / self.divisor(x)

    def forward(self, x: Array) -> Array:
        return self.shaped(self.variance(x).astype(x.dtype), x)

    def backward(self, grad: Array, x: Array) -> Array:
        return self.aligned(grad) * 2 * self.deviations(x) / self.divisor(x)


class Std(Var):
    """out = sqrt(var(x))

    grad_x = grad * (x - mean(x)) / (out * (n - correction)), and 0 where out is 0
    """

    def forward(self, x: Array) -> Array:
        return self.shaped(np.sqrt(self.variance(x)).astype(x.dtype), x)

    def backward(self, grad: Array, x: Array, out: Array) -> Array:  # type: ignore[override]
        return super().backward(_divide_or_zero(grad, 2 * out), x)


class Norm(Reduction):
    """out = sum(|x|**p) ** (1 / p)

    grad_x = grad * sign(x) * (|x| / out) ** (p - 1), and 0 where x is 0
    """

    def __init__(self, axes: tuple[int, ...], keepdim: bool, p: float) -> None:
        super().__init__(axes, keepdim)
        self.p = p

    def forward(self, x: Array) -> Array:
        powers = x * x if self.p == 2 else np.abs(x) ** self.p
        return self.shaped(kernels.sum_along(powers, self.axes) ** (1 / self.p), x)

    def backward(self, grad: Array, x: Array, out: Array) -> Array:
        grad, out = self.aligned(grad), self.aligned(out)
        if self.p == 2:
            return x * _divide_or_zero(grad, out)
        ratio = np.where(x == 0, 1, _divide_or_zero(np.abs(x), out))
        return grad * np.sign(x) * ratio ** (self.p - 1)


def _divide_or_zero(a: Array, b: Array) -> Array:
    return kernels.keep_where(b != 0, a / np.where(b == 0, 1, b))


def _spread(op: type[Var], x: Tensor, dim: Dims, unbiased: Any, keepdim: bool, correction: Any) -> Tensor:
    if isinstance(dim, bool):  # x.var(False)
        dim, unbiased = None, dim
    if correction is None:
        correction = 1 if unbiased is None else int(unbiased)
    node = op(as_axes(dim, floats_only(x, "var and std").ndim), keepdim, correction)
    if node.divisor(x._array) == 0:
        warnings.warn(
            f"{op.__name__.lower()}(): degrees of freedom is <= 0, so the result is NaN.", stacklevel=5
        )
    return node.apply(x)


@torch_keywords
@widening_halves
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Any = None,
) -> Tensor:
    """The variance. It divides by n - 1, unless `correction` or `unbiased` says otherwise."""
    return _spread(Var, input, dim, unbiased, keepdim, correction)


@torch_keywords
@widening_halves
def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Any = None,
) -> Tensor:
    """The standard deviation. It divides by n - 1, unless `correction` or `unbiased` says otherwise."""
    return _spread(Std, input, dim, unbiased, keepdim, correction)


def _mean_for(
    x: Tensor, dim: Any = None, unbiased: Any = None, keepdim: bool = False, **unused: Any
) -> Tensor:
    return x.mean(None if isinstance(dim, bool) else dim, keepdim)


@torch_keywords
def var_mean(input: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
    """The variance and the mean. It takes the arguments of `var`."""
    return var(input, *args, **kwargs), _mean_for(input, *args, **kwargs)


@torch_keywords
def std_mean(input: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
    """The standard deviation and the mean. It takes the arguments of `std`."""
    return std(input, *args, **kwargs), _mean_for(input, *args, **kwargs)


@widening_halves
def cov(
    input: Tensor, *, correction: int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None
) -> Tensor:
    """The covariance matrix. Each row is a variable, and each column an observation."""
    if fweights is not None or aweights is not None:
        raise NotImplementedError("cov() supports neither fweights nor aweights")
    if tensor_only(input).ndim > 2 or input.dtype is dtypes.bool_:
        raise RuntimeError(
            f"cov() needs a vector or matrix of numbers, not {input.dtype} {list(input.shape)}"
        )
    rows = floating(input if input.ndim == 2 else input.reshape(1, -1))
    deviations = rows - rows.mean(1, keepdim=True)
    return (deviations @ deviations.T / max(rows.shape[1] - correction, 0)).squeeze()


def corrcoef(input: Tensor) -> Tensor:
    """The correlation matrix. Each row is a variable, and each column an observation."""
    covariance = cov(input)
    if covariance.ndim == 0:
        return covariance / covariance
    deviation = covariance.diagonal().sqrt()
    return (covariance / deviation[:, None] / deviation).clamp(-1, 1)


@torch_keywords
@widening_halves
def vector_norm(
    x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """The p-norm of all elements, or along `dim`."""
    x = floats_only(with_dtype(x, dtype), "norm")
    if ord == 0:
        nonzero = Step(lambda values: (values != 0).astype(values.dtype), "SignBackward0").apply(x)
        return named("LinalgVectorNormBackward0", nonzero.sum(dim, keepdim))
    if math.isinf(ord):
        if not x.numel() and any(x.shape[axis] == 0 for axis in as_axes(dim, x.ndim)):
            raise RuntimeError(f"the {ord} norm of no elements is not defined")
        return named("LinalgVectorNormBackward0", (amax if ord > 0 else amin)(x.abs(), dim, keepdim))
    return Norm(as_axes(dim, x.ndim), keepdim, float(ord)).apply(x)


@torch_keywords
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    out: None = None,
    dtype: Any = None,
) -> Tensor:
    """The p-norm of all elements, or along `dim`. The default is the Euclidean length."""
    if out is not None:
        raise TypeError("norm() takes `out` and `dtype` only as keywords")
    if p == "nuc":
        return singular_value_norm(input, "nuc", as_axes(dim, input.ndim), keepdim)
    if isinstance(p, str) and p != "fro":
        raise RuntimeError(f"norm: p must be a number or 'fro', not {p!r}")
    return vector_norm(input, 2 if p is None or isinstance(p, str) else p, dim, keepdim, dtype=dtype)


@torch_keywords
def renorm(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    """Scale down each slice along `dim` whose p-norm is above `maxnorm`."""
    if tensor_only(input).ndim < 2:
        raise RuntimeError(f"renorm: input needs at least 2 dimensions, got {input.ndim}")
    sizes = vector_norm(
        input, p, [axis for axis in range(input.ndim) if axis != as_axis(dim, input.ndim)], True
    )
    return named("RenormBackward0", input * (maxnorm / (sizes + 1e-7)).where(sizes > maxnorm, 1))


def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The p-norm of input - other."""
    return named("DistBackward0", vector_norm(input - other, p))
