"""Rarer products, composed from those of `matmul.py`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.matmul import check_ranks, matmul, mm, mv
from tinygrad_edu.ops.operands import same_dtype, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["addmm", "addmv", "baddbmm", "bmm", "cross", "kron"]


def _add_product(input: Tensor, matrices: Tensor, beta: float, alpha: float) -> Tensor:
    same_dtype("addmm", input, matrices)
    if not input.is_floating_point():
        beta, alpha = int(beta), int(alpha)
    offset = input.expand(matrices.shape)
    return matrices * alpha + (offset if beta else offset.nan_to_num(0, 0, 0)) * beta  # beta=0 ignores NaN


@torch_keywords
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """beta * input + alpha * (mat1 @ mat2)"""
    return named("AddmmBackward0", _add_product(input, mm(mat1, mat2), beta, alpha))


@torch_keywords
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """beta * input + alpha * (mat @ vec)"""
    return named("AddmvBackward0", _add_product(input, mv(mat, vec), beta, alpha))


@torch_keywords
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`addmm` for stacks of matrices."""
    return named("BaddbmmBackward0", _add_product(input, bmm(batch1, batch2), beta, alpha))


@torch_keywords
def kron(input: Tensor, other: Tensor) -> Tensor:
    """The Kronecker product: a copy of `other` for each element of `input`, scaled by it."""
    rank = max(input.ndim, other.ndim)
    left, right = ((1,) * (rank - x.ndim) + x.shape for x in (input, other))
    blocks = input.reshape([n for size in left for n in (size, 1)])
    blocks = blocks * other.reshape([n for size in right for n in (1, size)])
    return blocks.contiguous().view([a * b for a, b in zip(left, right, strict=True)])


@torch_keywords
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """The cross product along `dim`, which is by default the first dimension of size 3."""
    dim = (*input.shape, 3).index(3) % max(input.ndim, 1) if dim is None else dim
    if input.ndim != other.ndim or not input.ndim or (input.size(dim), other.size(dim)) != (3, 3):
        raise RuntimeError(
            f"cross needs vectors of size 3, but got {list(input.shape)} and {list(other.shape)}"
        )
    same_dtype("cross", input, other)
    result = input.roll(-1, dim) * other.roll(1, dim) - input.roll(1, dim) * other.roll(-1, dim)
    return named("LinalgCrossBackward0", result)


@torch_keywords
def linalg_cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    """The cross product along `dim`, which is by default the last."""
    return cross(input, other, dim)


@torch_keywords
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """The products of two equally long stacks of matrices."""
    check_ranks("bmm", input, mat2, (3, 3))
    if len(input) != len(mat2):
        raise RuntimeError(f"bmm needs equal batch sizes, but got {len(input)} and {len(mat2)}")
    return named("BmmBackward0", matmul(input, mat2))
