"""Recurrent cells, whose steps are so small that the count of NumPy calls is what matters."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.kernels import rnn as plain
from tinygrad_edu.kernels.arrays import Array

__all__ = ["lstm_gates"]

_ONE = np.ones((), np.float32)  # quicker than a number, which NumPy converts at each call


def lstm_gates(z: Array) -> tuple[Array, Array, Array, Array]:
    """One exp serves all four, in place, since tanh(z) = 2 * sigmoid(2 * z) - 1."""
    if type(z) is not np.ndarray or z.dtype != np.float32:
        return plain.lstm_gates(z)
    g = z[2]
    g += g
    np.exp(np.negative(z, z), z)
    z += _ONE
    np.divide(_ONE, z, z)
    g += g
    g -= _ONE
    return z[0], z[1], g, z[3]
