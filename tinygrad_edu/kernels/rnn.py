"""The linear maps of a recurrent cell. A weight has one block of rows for each gate."""

from __future__ import annotations

from tinygrad_edu.kernels.arrays import Array

__all__ = ["from_gates"]


def from_gates(z: Array, W: Array) -> Array:
    """The sum over gates of z[gate] @ W[gate]. A cell without gates has no axis for them."""
    return z @ W if W.ndim == 2 else (z @ W).sum(0)
