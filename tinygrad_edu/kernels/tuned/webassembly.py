"""Stand-ins for a browser, where NumPy has no BLAS and no vector instructions.

There `@` is the textbook's three loops, and walks down columns, while `einsum` has unrolled loops for runs of
memory. And `np.maximum` takes three times as long as a comparison and a choice.
"""

from __future__ import annotations

import sys

import numpy as np

from tinygrad_edu.kernels.arrays import Array

IN_USE = sys.platform == "emscripten"
SMALL = 16_384  # multiplications, below which `@` is done before einsum has started
LONG_RUN = 256  # elements, beyond which a longer loop is no faster


def matmul(a: Array, b: Array) -> Array:
    """The innermost loop is given a long run of memory: a row of a and a column of b, or a row of the result."""
    if not (
        type(a) is type(b) is np.ndarray and a.ndim and b.ndim and a.dtype == b.dtype and a.dtype.char in "fd"
    ):
        return a @ b
    inner, columns = a.shape[-1], b.shape[-1] if b.ndim > 1 else 1
    # einsum would stretch a size of 1.
    if a.size * columns < SMALL > b.size or inner != b.shape[-min(b.ndim, 2)]:
        return a @ b
    if b.ndim == 1:
        return matmul(a, b[:, None])[..., 0]
    if a.ndim == 1:
        return matmul(a[None], b)[..., 0, :]
    rows = a.shape[-2]
    if b.strides[-1] == b.itemsize and columns >= (LONG_RUN if rows >= 4 else 32):  # b need not be copied
        return _sums_of_rows(a, b)
    if a.strides[-2] == a.itemsize and columns < 4 and rows >= 32:
        return _sums_of_rows(b.mT, a.mT).mT.copy()
    if inner >= min(LONG_RUN, max(rows, columns)):
        return np.einsum("...ik,...jk->...ij", _in_rows(a), _in_rows(b.mT), order="C")
    return _sums_of_rows(a, b) if columns >= min(LONG_RUN, rows) else _sums_of_rows(b.mT, a.mT).mT.copy()


def _sums_of_rows(a: Array, b: Array) -> Array:
    return np.einsum("...ik,...kj->...ij", _in_rows(a), _in_rows(b))


def _in_rows(x: Array) -> Array:
    return x if x.strides[-1] == x.itemsize else np.ascontiguousarray(x)


def maximum(a: Array, b: Array) -> Array:
    """np.maximum, for two arrays of one dtype or an array and a number. A NaN in either is kept."""
    if type(a) is not np.ndarray or a.size < 512:
        return np.maximum(a, b)
    if type(b) is not np.ndarray and b == b:
        return np.where(a <= b, b, a)
    return np.where((a > b) | (a != a), a, b)
