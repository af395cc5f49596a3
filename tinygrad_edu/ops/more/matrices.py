"""Inverses, determinants and linear systems."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.autograd.support.traced import is_traced
from tinygrad_edu.ops.indexing import SetItem
from tinygrad_edu.ops.join import atleast_2d, cat
from tinygrad_edu.ops.more.decompositions import Solve, eigvalsh, singular_value_norm, svdvals
from tinygrad_edu.ops.more.statistics import vector_norm
from tinygrad_edu.ops.operands import (
    Dims,
    as_axes,
    floats_only,
    matrices_only,
    same_dtype,
    tensor_only,
    torch_keywords,
    with_dtype,
)
from tinygrad_edu.printing import printed_as

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = [
    "block_diag",
    "det",
    "diag",
    "diag_embed",
    "logdet",
    "matrix_exp",
    "matrix_power",
    "slogdet",
    "trace",
]


class Pinv(Op):
    """out = the pseudo-inverse of a

    grad_a = -out.T @ grad @ out.T + (I - a @ out) @ grad.T @ out @ out.T + out.T @ out @ grad.T @ (I - out @ a)
    """

    def __init__(self, rtol: float) -> None:
        self.rtol = rtol

    def forward(self, a: Array) -> Array:
        return np.linalg.pinv(a, self.rtol)

    def backward(self, grad: Array, a: Array, out: Array) -> Array:
        if a.shape[-2] < a.shape[-1]:  # the brackets below keep the products small for a tall matrix
            return self.backward(grad.mT, a.mT, out.mT).mT
        left, right = grad.mT @ (out @ out.mT), out.mT @ (out @ grad.mT)
        return -out.mT @ (grad @ out.mT) + (left - a @ (out @ left)) + (right - right @ (out @ a))


class Det(Op):
    """out = det(a)

    grad_a[i, j] = grad * (-1)**(i + j) * det(a without row i and column j)
    """

    def forward(self, a: Array) -> Array:
        return np.linalg.det(a)

    def backward(self, grad: Array, a: Array, out: Array) -> Array:
        n = a.shape[-1]
        if np.all(out != 0):  # then those cofactors are det(a) * inv(a).T
            return (grad * out)[..., None, None] * Solve()(a.mT, np.eye(n, dtype=a.dtype))
        if not is_traced(a):  # the same from singular values, without the n**4 elements of all the minors
            u, s, vh = np.linalg.svd(a)
            others = np.where(np.eye(n, dtype=bool), 1, s[..., None, :]).prod(-1)
            return (grad * np.linalg.det(u @ vh))[..., None, None] * (u * others[..., None, :]) @ vh
        others = np.array([np.delete(np.arange(n), i) for i in range(n)])
        minors = Det()(a[..., others[:, None, :, None], others[None, :, None, :]])
        signs = (1 - 2 * (np.indices((n, n)).sum(0) % 2)).astype(a.dtype)
        return grad[..., None, None] * signs * minors


class LogAbsDet(Op):
    """out = log(|det(a)|)

    grad_a = grad * inv(a).T
    """

    def forward(self, a: Array) -> Array:
        return np.linalg.slogdet(a).logabsdet

    def backward(self, grad: Array, a: Array) -> Array:
        return grad[..., None, None] * Solve()(a.mT, np.eye(a.shape[-1], dtype=a.dtype))


@torch_keywords
def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    """The X for which A @ X = B, or without `left` the X for which X @ A = B."""
    if not left:
        return solve(A.mT, B.mT).mT.contiguous()
    same_dtype("solve", matrices_only(A, "solve"), B)
    if B.ndim == 1 or B.shape == A.shape[:-1]:
        return named("LinalgSolveExBackward0", Solve().apply(A, B.unsqueeze(-1)).squeeze(-1))
    return Solve().apply(A, B)


@torch_keywords
def inv(A: Tensor) -> Tensor:
    """The inverse of a square matrix."""
    identity = np.eye(matrices_only(A, "inv").shape[-1], dtype=A._array.dtype)
    return named("LinalgInvExBackward0", Solve().apply(A.clone(), identity))  # A may then be updated in place


@torch_keywords
def pinv(
    A: Tensor,
    rcond: float | None = None,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    hermitian: bool = False,
) -> Tensor:
    """The pseudo-inverse. Singular values below `rtol` times the largest count as zero."""
    if atol or hermitian:
        raise NotImplementedError("pinv supports neither atol nor hermitian. Use rtol.")
    default = max(matrices_only(A, "pinv", square=False).shape[-2:]) * float(np.finfo(A._array.dtype).eps)
    return Pinv(next(limit for limit in (rtol, rcond, default) if limit is not None)).apply(A)


@torch_keywords
def det(A: Tensor) -> Tensor:
    """The determinant of a square matrix."""
    return Det().apply(matrices_only(A, "det"))


def logdet(input: Tensor) -> Tensor:
    """log(det(input)), without the overflow of a large determinant."""
    sign, size = slogdet(input)
    return size.masked_fill(sign < 0, np.nan)


@torch_keywords
def slogdet(A: Tensor) -> SignAndLog:
    """The sign of the determinant, and the log of its size."""
    return SignAndLog(
        door.compute(lambda a: np.linalg.slogdet(a).sign, matrices_only(A, "slogdet")), LogAbsDet().apply(A)
    )


@torch_keywords
def matrix_power(input: Tensor, n: int) -> Tensor:
    """The product of `n` copies of a square matrix, or of its inverse if `n` is negative."""
    if tensor_only(input).ndim < 2 or input.shape[-1] != input.shape[-2]:
        raise RuntimeError(f"matrix_power needs square matrices, but got shape {list(input.shape)}")
    if n < 0:
        return matrix_power(inv(input), -n)
    if n == 0:
        return diag_embed(input.diagonal(0, -2, -1) ** 0)
    if n == 1:
        return input.clone()
    even_part = matrix_power(input @ input, n // 2)
    return even_part @ input if n % 2 else even_part


def matrix_exp(input: Tensor) -> Tensor:
    """I + A + A @ A / 2 + ..., summed for a small fraction of A, and then squared back up."""
    A = matrices_only(input, "matrix_exp").double()
    largest = door.read(lambda a: float(np.abs(a).sum(-1).max(initial=0)), A)
    halvings = max(math.frexp(largest)[1] + 1, 0)
    total = identity = matrix_power(A, 0)
    for n in range(16, 0, -1):
        total = identity + A @ total * (0.5**halvings / n)
    return named("LinalgMatrixExpBackward0", matrix_power(total, 2**halvings).to(input.dtype))


@torch_keywords
def matrix_rank(A: Tensor, *, atol: Any = None, rtol: Any = None, hermitian: bool = False) -> Tensor:
    """How many singular values are above both `atol` and `rtol` times the largest."""
    matrices = matrices_only(A, "matrix_rank", square=hermitian).detach()
    return door.compute(
        _rank, eigvalsh(matrices).abs() if hermitian else svdvals(matrices), max(A.shape[-2:]), atol, rtol
    )


def _rank(values: Array, size: int, atol: Array, rtol: Array) -> Array:
    atol = np.asarray(0 if atol is None else atol)
    rtol = np.where(atol > 0, 0, size * np.finfo(values.dtype).eps) if rtol is None else rtol
    floor = np.maximum(atol, rtol * values.max(-1, initial=0))
    return np.sum(values > floor[..., None], -1, np.int64)


@printed_as("linalg_slogdet")
class SignAndLog(NamedTuple):
    """What `slogdet` returns."""

    sign: Tensor
    logabsdet: Tensor


@printed_as("linalg_lstsq")
class LeastSquares(NamedTuple):
    """What `lstsq` returns. As with PyTorch's default method, only `solution` and `rank` are filled."""

    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def lstsq(A: Tensor, B: Tensor, rcond: float | None = None, *, driver: str | None = None) -> LeastSquares:
    """The shortest X that brings A @ X closest to B."""
    if driver not in (None, "gelsy"):
        raise NotImplementedError(f"lstsq(driver={driver!r}) is not supported. Leave it out.")
    same_dtype("lstsq", matrices_only(A, "lstsq", square=False), B)
    if A.ndim - B.ndim not in (0, 1):
        raise RuntimeError(f"lstsq: B must have as many dimensions as A or one fewer, but has {B.ndim}")
    inverse = pinv(A, rcond)
    solution = (inverse @ B.unsqueeze(-1)).squeeze(-1) if B.shape == A.shape[:-1] else inverse @ B
    return LeastSquares(solution, A.new_empty(0), matrix_rank(A, rtol=rcond), A.new_empty(0))


@torch_keywords
def norm(
    input: Tensor, ord: Any = None, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """A vector norm over one dimension, or a matrix norm over two."""
    x = floats_only(with_dtype(input, dtype), "norm")
    axes = as_axes(dim, x.ndim) or (0,) * (dim is not None)
    if (dim is not None or ord is not None) and len(axes) not in (1, 2):
        raise RuntimeError(f"linalg.norm with ord or dim works on 1 or 2 dimensions, but got {len(axes)}")
    if ord is None or (ord == "fro" and len(axes) == 2):
        return vector_norm(x, 2, dim, keepdim)
    if len(axes) == 1 and not isinstance(ord, str):
        return vector_norm(x, ord, axes, keepdim)
    if len(axes) == 2 and ord in (2, -2, "nuc"):
        return singular_value_norm(x, ord, axes, keepdim)
    if ord not in (1, -1, np.inf, -np.inf):
        raise RuntimeError(f"linalg.norm: order {ord!r} is not valid here")
    sums = x.abs().sum(axes[0] if abs(ord) == 1 else axes[1], keepdim=True)
    if ord > 0 and not all(sums.shape[axis] for axis in axes):
        return sums.detach().sum(axes, keepdim)
    return sums.amax(axes, keepdim) if ord > 0 else sums.amin(axes, keepdim)


@torch_keywords
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """The diagonal of a matrix, or a matrix with this vector on its diagonal."""
    if tensor_only(input).ndim == 2:
        return named("DiagonalBackward0_copy", input.diagonal(diagonal).clone())
    if input.ndim != 1:
        raise RuntimeError(f"diag(): Supports 1D or 2D tensors. Got {input.ndim}D")
    return diag_embed(input, diagonal)


def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Matrices with the last dimension of `input` on their diagonals."""
    steps, size = np.arange(tensor_only(input).size(-1)), input.size(-1) + abs(offset)
    index = (..., steps + max(-offset, 0), steps + max(offset, 0))
    matrices = SetItem(index).apply(input.new_zeros((*input.shape[:-1], size, size)), input)
    return named("DiagEmbedBackward0", matrices.movedim((-2, -1), (dim1, dim2)).contiguous())


def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's diagonal."""
    if tensor_only(input).ndim != 2:
        raise RuntimeError(f"trace: expected a matrix, but got tensor with dim {input.ndim}")
    return named("TraceBackward0", input.diagonal().sum())


def block_diag(*tensors: Tensor) -> Tensor:
    """A matrix with these matrices along its diagonal, and zeros elsewhere."""
    blocks, bands = [atleast_2d(x) for x in tensors], []
    for i, block in enumerate(blocks):
        band = [block.new_zeros(len(block), other.shape[1]) for other in blocks]
        band[i] = block
        bands.append(cat(band, 1))
    return cat(bands)
