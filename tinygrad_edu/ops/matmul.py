"""Matrix products."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.kernels.arrays import as_rows
from tinygrad_edu.ops.operands import no_bools, promote, same_dtype, tensor_only, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["dot", "matmul", "mm", "mv", "outer"]


class MatMul(Op):
    """out = A @ B

    grad_A = grad @ B.T
    grad_B = A.T @ grad
    """

    def forward(self, A: Array, B: Array) -> Array:
        return kernels.matmul(A, B)

    def backward(self, grad: Array, A: Array, B: Array) -> Array:
        if A.ndim == 1:
            A, grad = A[None], grad[None]
        grad_A = kernels.summed_matmul(grad, B.mT, A.shape) if self.needs_grad[0] else None
        grad_B = kernels.summed_matmul(A.mT, grad, B.shape) if self.needs_grad[1] else None
        return grad_A, grad_B


class MatVec(Op):
    """out = A @ v, for a vector v

    grad_A = outer(grad, v)
    grad_v = A.T @ grad
    """

    def forward(self, A: Array, v: Array) -> Array:
        return kernels.matmul(A, v)

    def backward(self, grad: Array, A: Array, v: Array) -> Array:
        grad_A = grad[..., None] * v if self.needs_grad[0] else None
        grad_v = kernels.matmul(as_rows(A).T, grad.reshape(-1)) if self.needs_grad[1] else None
        return grad_A, grad_v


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
    if len(right) == 1:
        return MatVec().apply(input, other)
    if len(left) == 1 and len(right) > 2:
        return MatMul().apply(input.unsqueeze(0), other).squeeze(-2)
    return MatMul().apply(input, other)


def check_ranks(name: str, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> None:
    """Refuse operands with other numbers of dimensions."""
    if (tensor_only(a).ndim, tensor_only(b).ndim) != ranks:
        raise RuntimeError(
            f"{name} needs a {ranks[0]}D and a {ranks[1]}D tensor, but got shapes {list(a.shape)} and "
            f"{list(b.shape)}. matmul (the @ operator) takes any number of dimensions."
        )


@torch_keywords
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The product of two matrices."""
    check_ranks("mm", input, mat2, (2, 2))
    return matmul(input, mat2)


@torch_keywords
def mv(input: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""
    check_ranks("mv", input, vec, (2, 1))
    return matmul(input, vec)


@torch_keywords
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    """The dot product of two vectors."""
    check_ranks("dot", input, tensor, (1, 1))
    return matmul(input, tensor)


@torch_keywords
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """out[i, j] = input[i] * vec2[j]"""
    check_ranks("outer", input, vec2, (1, 1))
    return input.unsqueeze(1) * vec2
