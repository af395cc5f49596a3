"""Recurrent cells, whose steps are so small that the count of NumPy calls is what matters."""

from __future__ import annotations

from tinygrad_edu.kernels.arrays import Array
from tinygrad_edu.kernels.tuned.arrays import matmul

__all__ = ["from_gates"]

SMALL_PRODUCT = 1_000_000  # multiplications. Up to here one product is quicker than one for each gate


def from_gates(z: Array, W: Array) -> Array:
    """One product, with the gates side by side."""
    if W.ndim == 2:
        return matmul(z, W)
    gates, hidden, width = W.shape
    if z.size * width <= SMALL_PRODUCT:
        return matmul(z.swapaxes(0, 1).reshape(z.shape[1], gates * hidden), W.reshape(gates * hidden, width))
    return matmul(z, W).sum(0)
