"""Matrix products."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu.autograd.names import named
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.ops.arrays import product
from tinygrad_edu.ops.operands import no_bools, promote, same_dtype, tensor_only, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class MatMul(Op):
    """out = a @ b, for matrices or stacks of them

    grad_a = grad @ b.T
    grad_b = a.T @ grad
    """

    read_only_for = {0: 1, 1: 0}

    def forward(self, a: Array, b: Array) -> Array:
        return product(a, b)

    def backward(self, grad: Array, a: Array, b: Array) -> Array:
        grad_a = product(grad, b.mT) if self.needs_grad[0] else None
        grad_b = product(a.mT, grad) if self.needs_grad[1] else None
        return grad_a, grad_b


class MatVec(Op):
    """out = a @ v, for a matrix (or a vector) a and a vector v

    grad_a = outer(grad, v)
    grad_v = a.T @ grad
    """

    read_only_for = {0: 1, 1: 0}

    def forward(self, a: Array, v: Array) -> Array:
        self.label = "MvBackward0" if a.ndim == 2 else "DotBackward0"
        return a @ v

    def backward(self, grad: Array, a: Array, v: Array) -> Array:
        grad_a = grad[..., None] * v if self.needs_grad[0] else None
        grad_v = (grad @ a if a.ndim == 2 else grad * a) if self.needs_grad[1] else None
        return grad_a, grad_v


@torch_keywords
def matmul(input: Tensor, other: Tensor) -> Tensor:
    """input @ other. A vector counts as a row on the left or a column on the right; leading dims broadcast."""
    return multiply(tensor_only(input), other)


def multiply(input: Tensor, other: Tensor) -> Tensor:
    """The @ operator, which also takes a NumPy array on its right."""
    if isinstance(other, np.ndarray):
        input, other = promote(input, other)
    left, right = input._array.shape, tensor_only(other)._array.shape
    if not left or not right:
        raise RuntimeError(
            f"both arguments to matmul need to be at least 1D, not {len(left)}D and {len(right)}D"
        )
    inner = right[-2] if len(right) > 1 else right[0]
    if left[-1] != inner:
        shapes = " and ".join("x".join(map(str, shape)) for shape in (left, right))
        raise RuntimeError(
            f"mat1 and mat2 shapes cannot be multiplied ({shapes}): the first has {left[-1]} columns "
            f"and the second has {inner} rows."
        )
    same_dtype("matmul", input, other)
    no_bools(input, "matmul")
    if len(left) > 2 and len(right) <= 2:  # one tall product is faster than a stack of small ones
        tall = multiply(input.flatten(0, -2), other)
        return named("UnsafeViewBackward0", tall.reshape(left[:-1] + right[1:]))
    if len(right) == 1:
        return MatVec().apply(input, other)
    if len(left) == 1:
        return named("SqueezeBackward4", MatMul().apply(input.unsqueeze(0), other).squeeze(-2))
    result = MatMul().apply(input, other)
    return result if len(right) == 2 else named("UnsafeViewBackward0", result)


def _check_ranks(name: str, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> None:
    if (tensor_only(a).ndim, tensor_only(b).ndim) != ranks:
        raise RuntimeError(
            f"{name} needs a {ranks[0]}D and a {ranks[1]}D tensor, but got shapes {list(a.shape)} and "
            f"{list(b.shape)}. matmul (the @ operator) takes any number of dimensions."
        )


@torch_keywords
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The product of two matrices."""
    _check_ranks("mm", input, mat2, (2, 2))
    return matmul(input, mat2)


@torch_keywords
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """The products of two equally long stacks of matrices."""
    _check_ranks("bmm", input, mat2, (3, 3))
    if len(input) != len(mat2):
        raise RuntimeError(f"bmm needs equal batch sizes, but got {len(input)} and {len(mat2)}")
    return named("BmmBackward0", matmul(input, mat2))


@torch_keywords
def mv(input: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""
    _check_ranks("mv", input, vec, (2, 1))
    return matmul(input, vec)


@torch_keywords
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    """The dot product of two vectors."""
    _check_ranks("dot", input, tensor, (1, 1))
    return matmul(input, tensor)


@torch_keywords
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """out[i, j] = input[i] * vec2[j]"""
    _check_ranks("outer", input, vec2, (1, 1))
    return input.unsqueeze(1) * vec2


def _add_product(input: Tensor, matrices: Tensor, beta: float, alpha: float) -> Tensor:
    same_dtype("addmm", input, matrices)
    offset = input.expand(matrices.shape)
    return alpha * matrices + beta * (offset if beta else offset.nan_to_num(0, 0, 0))  # beta=0 ignores NaN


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


def linalg_cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    """The cross product along `dim`, which is by default the last."""
    return cross(input, other, dim)
