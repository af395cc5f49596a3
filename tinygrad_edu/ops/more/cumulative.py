"""Running sums and products."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes, kernels
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.ops.join import cat
from tinygrad_edu.ops.operands import as_axis, convert, tensor_only, torch_keywords, with_dtype

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["cumprod", "cumsum", "diff"]


class Cumsum(Op):
    """out[i] = x[0] + ... + x[i]

    grad_x[i] = grad[i] + ... + grad[-1]
    """

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, x: Array) -> Array:
        return kernels.running_sum(x, self.axis)

    def backward(self, grad: Array) -> Array:
        return np.flip(Cumsum(self.axis)(np.flip(grad, self.axis)), self.axis)


class Cumprod(Op):
    """out[i] = x[0] * ... * x[i]

    grad_x[i] = out[i - 1] * (grad[i] + x[i + 1] * (grad[i + 1] + x[i + 2] * (...)))
    """

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, x: Array) -> Array:
        return np.cumprod(x, self.axis, _wide(x)).astype(x.dtype, copy=False)

    def backward(self, grad: Array, x: Array, out: Array) -> Array:
        if np.all(out != 0):  # then the brackets multiply out to this
            return np.flip(np.cumsum(np.flip(grad * out, self.axis), self.axis), self.axis) / x
        grad, x = grad.swapaxes(self.axis, -1), x.swapaxes(self.axis, -1)
        brackets = [grad[..., -1]]
        for i in reversed(range(x.shape[-1] - 1)):
            brackets.append(grad[..., i] + x[..., i + 1] * brackets[-1])
        return (product_before(x) * np.stack(brackets[::-1], -1)).swapaxes(self.axis, -1)


def _wide(x: Array) -> Any:
    """The type for a running total. In float32 it would drift over a long run."""
    return np.float64 if x.dtype.kind == "f" else x.dtype


def product_before(x: Array) -> Array:
    """Along the last axis, the product of all the elements before each one."""
    return Cumprod(-1)(np.concatenate([np.ones_like(x[..., :1]), x[..., :-1]], -1))


def _scan(op: type[Cumsum | Cumprod], input: Tensor, dim: int, dtype: Any) -> Tensor:
    x = with_dtype(input, dtype)
    if dtype is None and not x.is_floating_point():
        x = convert(x, dtypes.int64)
    node = op(as_axis(dim, x.ndim))
    return node.apply(x) if x.ndim else node.apply(x.reshape(1)).reshape(())


@torch_keywords
def cumsum(input: Tensor, dim: int, *, dtype: Any = None) -> Tensor:
    """The running sum along `dim`."""
    return _scan(Cumsum, input, dim, dtype)


@torch_keywords
def cumprod(input: Tensor, dim: int, *, dtype: Any = None) -> Tensor:
    """The running product along `dim`."""
    return _scan(Cumprod, input, dim, dtype)


@torch_keywords
def diff(
    input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """The differences between neighbours along `dim`, taken `n` times."""
    if not tensor_only(input).ndim:
        raise RuntimeError("diff expects input to be at least one-dimensional")
    if n < 0:
        raise RuntimeError(f"diff: n must not be negative, but is {n}")
    if n == 0:
        return input.clone()
    x = input
    if prepend is not None or append is not None:
        x = cat([part for part in (prepend, input, append) if part is not None], dim)
    for _ in range(min(n, x.size(dim))):
        later, earlier = (x.narrow(dim, start, x.size(dim) - 1) for start in (1, 0))
        x = later ^ earlier if x.dtype is dtypes.bool_ else later - earlier
    return x
