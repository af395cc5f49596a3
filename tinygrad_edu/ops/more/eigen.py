"""The eigenvalues of any square matrix. They may be complex, which a Tensor cannot be, so they come in two parts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.traced import is_traced
from tinygrad_edu.ops.operands import matrices_only
from tinygrad_edu.printing import format_array, printed_as

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class Eig(Op):
    """out = the real and the imaginary parts of w above V, for which a @ V = V @ diag(w)

    grad_a = the real part of inv(V.H) @ (diag(grad_w) + (V.H @ grad_V)[i, j] / conj(w[j] - w[i])) @ V.H,
    where grad_V has first lost what would only lengthen a column
    """

    def forward(self, a: Array) -> Array:
        w, v = np.linalg.eig(a)
        packed = np.concatenate([w[..., None, :], v], -2)
        return np.stack([packed.real, packed.imag])

    def backward(self, grad: Array, out: Array) -> Array:
        if is_traced(grad) or is_traced(out):
            raise NotImplementedError("eig has only a first derivative. For a symmetric matrix, use eigh.")
        grad, out = grad[0] + 1j * grad[1], out[0] + 1j * out[1]
        grad_w, grad_v, w, v = grad[..., :1, :], grad[..., 1:, :], out[..., :1, :], out[..., 1:, :]
        v_h, diagonal = v.conj().mT, np.eye(v.shape[-1], dtype=bool)
        turn = v_h @ (grad_v - v * (v.conj() * grad_v).sum(-2, keepdims=True).real)
        if np.abs(turn.diagonal(0, -2, -1).imag).max(initial=0) > 1e-2:
            raise RuntimeError("the loss depends on the phase of a complex eigenvector, which is arbitrary")
        middle = np.where(diagonal, grad_w, turn / np.where(turn == 0, 1, (w - w.mT).conj()))
        return np.linalg.solve(v_h, middle @ v_h).real


class Complex:
    """Complex numbers, to be printed, indexed and taken apart. Compute with `.real`, `.imag` or `.abs()`."""

    def __init__(self, real: Tensor, imag: Tensor) -> None:
        self.real, self.imag, self.shape, self.ndim = real, imag, real.shape, real.ndim

    def abs(self) -> Tensor:
        """The distance from zero."""
        return self.real.hypot(self.imag)

    __abs__ = abs

    def angle(self) -> Tensor:
        """The angle from the real axis."""
        return self.imag.atan2(self.real)

    @property
    def T(self) -> Complex:
        """The transpose."""
        return Complex(self.real.T, self.imag.T)

    def detach(self) -> Complex:
        """The same numbers, cut off from the graph."""
        return Complex(self.real.detach(), self.imag.detach())

    def numpy(self) -> Array:
        """The numbers as a complex NumPy array."""
        return door.read(lambda real, imag: np.asarray(real + 1j * imag), self.real, self.imag)

    def tolist(self) -> Any:
        """The numbers as nested lists."""
        return self.numpy().tolist()

    def item(self) -> Any:
        """The one element, as a Python number."""
        return self.numpy().item()

    def __getitem__(self, index: Any) -> Complex:
        return Complex(self.real[index], self.imag[index])

    def __len__(self) -> int:
        return len(self.real)

    def __iter__(self) -> Iterator[Complex]:
        return map(Complex, self.real, self.imag)

    def __repr__(self) -> str:
        return format_array(self.numpy(), ["dtype=torch.complex128"] * (self.real.itemsize == 8))

    def _refuse_complex(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            "There are no complex tensors. Go on with .real, .imag, .abs() or .numpy()."
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _refuse_complex
    __matmul__ = __pow__ = __eq__ = __array__ = to = float = sum = prod = _refuse_complex


@printed_as("linalg_eig")
class ComplexEigen(NamedTuple):
    """What `eig` returns."""

    eigenvalues: Complex
    eigenvectors: Complex


def eig(A: Tensor, *, out: None = None) -> ComplexEigen:
    """The eigenvalues of a square matrix, in no special order, and its eigenvectors as columns of length 1."""
    if out is not None:
        raise NotImplementedError("eig() cannot write to `out`, since there are no complex tensors")
    parts = Eig().apply(matrices_only(A, "eig"))
    values, vectors = ([part[..., rows, :].clone() for part in parts] for rows in (0, slice(1, None)))
    return ComplexEigen(Complex(*values), Complex(*vectors))


def eigvals(A: Tensor, *, out: None = None) -> Complex:
    """The eigenvalues of a square matrix, in no special order."""
    return eig(A, out=out).eigenvalues


def real(input: Tensor | Complex) -> Tensor:
    """The real part, which for a Tensor is all of it."""
    return input.real


def imag(input: Complex) -> Tensor:
    """The imaginary part of what `eig` returns."""
    return input.imag
