"""Linear algebra, under the names of `torch.linalg`."""

from tinygrad_edu.ops.matmul import matmul
from tinygrad_edu.ops.more.decompositions import cholesky, eigh, eigvalsh, qr, svd, svdvals
from tinygrad_edu.ops.more.eigen import eig, eigvals
from tinygrad_edu.ops.more.matrices import (
    det,
    inv,
    lstsq,
    matrix_exp,
    matrix_power,
    matrix_rank,
    norm,
    pinv,
    slogdet,
    solve,
)
from tinygrad_edu.ops.more.products import linalg_cross as cross
from tinygrad_edu.ops.more.statistics import vector_norm

LinAlgError = RuntimeError  # what a singular matrix raises

__all__ = [
    "LinAlgError", "cholesky", "cross", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq", "matmul",
    "matrix_exp", "matrix_power", "matrix_rank", "norm", "pinv", "qr", "slogdet", "solve", "svd", "svdvals",
    "vector_norm",
]  # fmt: skip
