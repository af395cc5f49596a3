"""Factorisations of a matrix. An op has one result, so several factors travel as the rows of one array."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.ops.join import cat
from tinygrad_edu.ops.operands import matrices_only, torch_keywords
from tinygrad_edu.printing import printed_as

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class Solve(Op):
    """out = the x for which a @ x = b

    grad_b = solve(a.T, grad)
    grad_a = -grad_b @ out.T
    """

    def forward(self, a: Array, b: Array) -> Array:
        return np.linalg.solve(a, b)

    def backward(self, grad: Array, a: Array, out: Array) -> Array:
        grad_b = Solve()(a.mT, grad)
        return kernels.summed_matmul(-grad_b, out.mT, a.shape), grad_b


class Cholesky(Op):
    """out = the lower triangular matrix for which out @ out.T = a

    grad_a = inv(out.T) @ S @ inv(out) / 2, where S is the lower triangle of out.T @ grad, mirrored
    """

    def forward(self, a: Array) -> Array:
        return np.linalg.cholesky(a)

    def backward(self, grad: Array, out: Array) -> Array:
        return Solve()(out.mT, Solve()(out.mT, _mirrored(out.mT @ grad)).mT) / 2


class Eigh(Op):
    """out = w and V, for which a = V @ diag(w) @ V.T

    grad_a = V @ (diag(grad_w) + antisymmetric(V.T @ grad_V)[i, j] / (w[j] - w[i])) @ V.T
    """

    def forward(self, a: Array) -> Array:
        w, v = np.linalg.eigh(a)
        return np.concatenate([w[..., None, :], v], -2)

    def backward(self, grad: Array, out: Array) -> Array:
        grad_w, grad_v, w, v = grad[..., :1, :], grad[..., 1:, :], out[..., :1, :], out[..., 1:, :]
        turn = _over_gaps(v.mT @ grad_v, w) / 2
        return (v * grad_w + v @ turn) @ v.mT


class Svd(Op):
    """out = s, U and V, for which a = U @ diag(s) @ V.T

    grad_a = U @ diag(grad_s) @ V.T, plus the parts that turn U and V within their spans and out of them
    """

    def forward(self, a: Array) -> Array:
        u, s, vh = np.linalg.svd(a, full_matrices=False)
        self.rows = a.shape[-2]
        return np.concatenate([s[..., None, :], u, vh.mT], -2)

    def backward(self, grad: Array, out: Array) -> Array:
        (grad_s, grad_u, grad_v), (s, u, v) = _svd_parts(grad, self.rows), _svd_parts(out, self.rows)
        within = _over_gaps(u.mT @ grad_u, s * s) * s + s.mT * _over_gaps(v.mT @ grad_v, s * s)
        s_or_1 = np.where(s == 0, 1, s)
        out_of_u, out_of_v = (grad_u - u @ (u.mT @ grad_u)) / s_or_1, (grad_v - v @ (v.mT @ grad_v)) / s_or_1
        return (u * grad_s + u @ within + out_of_u) @ v.mT + u @ out_of_v.mT


class Qr(Op):
    """out = Q above R, for which a = Q @ R, where a has at least as many rows as columns

    grad_a = (grad_Q + Q @ S) @ inv(R).T, where S is the lower triangle of R @ grad_R.T - grad_Q.T @ Q, mirrored
    """

    def forward(self, a: Array) -> Array:
        return np.concatenate(np.linalg.qr(a), -2)

    def backward(self, grad: Array, out: Array) -> Array:
        rows = out.shape[-2] - out.shape[-1]
        grad_q = grad[..., :rows, :]
        grad_r = grad[..., rows:, :]
        q = out[..., :rows, :]
        r = out[..., rows:, :]
        return Solve()(r, (grad_q + q @ _mirrored(r @ grad_r.mT - grad_q.mT @ q)).mT).mT


def _mirrored(m: Array) -> Array:
    return np.tril(m) + np.tril(m, -1).mT


def _over_gaps(m: Array, values: Array) -> Array:
    """(m - m.T)[i, j] / (values[j] - values[i]). Between equal values it is 0 if the loss does not care."""
    twist, gaps = m - m.mT, values - values.mT
    return twist / np.where((gaps == 0) & (twist == 0), 1, gaps)


def _svd_parts(packed: Any, rows: int) -> tuple[Any, Any, Any]:
    return packed[..., :1, :], packed[..., 1 : 1 + rows, :], packed[..., 1 + rows :, :]


@printed_as("linalg_eigh")
class Eigen(NamedTuple):
    """What `eigh` returns."""

    eigenvalues: Tensor
    eigenvectors: Tensor


@printed_as("linalg_svd")
class SingularValues(NamedTuple):
    """What `linalg.svd` returns."""

    U: Tensor
    S: Tensor
    Vh: Tensor


@printed_as("svd")
class SingularValuesWithV(NamedTuple):
    """What the older `torch.svd` returns."""

    U: Tensor
    S: Tensor
    V: Tensor


@printed_as("linalg_qr")
class QAndR(NamedTuple):
    """What `qr` returns."""

    Q: Tensor
    R: Tensor


@torch_keywords
def cholesky(A: Tensor, *, upper: bool = False) -> Tensor:
    """The lower triangular L for which L @ L.T is this positive-definite matrix, or with `upper` L.T."""
    matrices_only(A, "cholesky")
    return Cholesky().apply(A.mT).mT if upper else Cholesky().apply(A)


@torch_keywords
def eigh(A: Tensor, UPLO: str = "L") -> Eigen:
    """The eigenvalues of a symmetric matrix, rising, and its eigenvectors as columns."""
    matrices_only(A, "eigh")
    packed = Eigh().apply(A.mT if UPLO.upper() == "U" else A)
    return Eigen(packed[..., 0, :].clone(), packed[..., 1:, :].clone())


@torch_keywords
def eigvalsh(A: Tensor, UPLO: str = "L") -> Tensor:
    """The eigenvalues of a symmetric matrix, rising."""
    return eigh(A, UPLO).eigenvalues


@torch_keywords
def svd(A: Tensor, full_matrices: bool = True, *, driver: None = None) -> SingularValues:
    """U, S and Vh, for which A = U @ diag(S) @ Vh. With `full_matrices`, U and Vh are made square."""
    rows, columns = matrices_only(A, "svd", square=False).shape[-2:]
    s, u, v = _svd_parts(Svd().apply(A), rows)
    if full_matrices and rows != columns:
        full_u, _, full_vh = door.compute_several(np.linalg.svd, A)
        u, v = _completed(u, full_u), _completed(v, full_vh.mT)
    return SingularValues(u.clone(), s[..., 0, :].clone(), v.mT.clone())


def _completed(basis: Tensor, square: Tensor) -> Tensor:
    """Add the columns that make a basis square. They are arbitrary, so they have no gradient."""
    return cat([basis, square[..., basis.shape[-1] :]], -1)


@torch_keywords
def svd_with_v(input: Tensor, some: bool = True, compute_uv: bool = True) -> SingularValuesWithV:
    """U, S and V, for which input = U @ diag(S) @ V.T."""
    u, s, vh = svd(input, full_matrices=not (some and compute_uv))
    if not compute_uv:
        u, vh = u.new_zeros(u.shape), vh.new_zeros(vh.shape)
    return SingularValuesWithV(u, s, vh.mT)


@torch_keywords
def svdvals(A: Tensor, *, driver: None = None) -> Tensor:
    """The singular values, falling."""
    return svd(A, full_matrices=False).S


@torch_keywords
def qr(A: Tensor, mode: str = "reduced") -> QAndR:
    """Q with orthonormal columns and upper triangular R, for which A = Q @ R."""
    if mode != "reduced":
        raise NotImplementedError(f"qr(mode={mode!r}) is not supported: only 'reduced' is")
    rows = matrices_only(A, "qr", square=False).shape[-2]
    packed = Qr().apply(A[..., :rows])  # the columns beyond a square have no say in Q
    q, r = packed[..., :rows, :].clone(), packed[..., rows:, :]
    return QAndR(q, cat([r, q.mT @ A[..., rows:]], -1))


def singular_value_norm(x: Tensor, ord: float | str, axes: tuple[int, ...], keepdim: bool) -> Tensor:
    """The sum of the singular values for 'nuc', the largest for 2 and the smallest for -2."""
    if len(axes) != 2:
        raise RuntimeError(f"the norm {ord!r} of a matrix needs two dimensions, but got {len(axes)}")
    values = svdvals(x.movedim(axes, (-2, -1)))
    size = values.sum(-1) if ord == "nuc" else values.amax(-1) if ord == 2 else values.amin(-1)
    return size.reshape([1 if axis in axes else n for axis, n in enumerate(x.shape)]) if keepdim else size
