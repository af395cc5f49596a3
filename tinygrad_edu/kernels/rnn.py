"""The gates of a recurrent cell."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.kernels.arrays import Array

__all__ = ["lstm_gates"]


def sigmoid(z: Array) -> Array:
    """A gate: 0 is shut, and 1 is open."""
    return 1 / (1 + np.exp(-z))


def lstm_gates(z: Array) -> tuple[Array, Array, Array, Array]:
    """i, f, g and o, from the four blocks of z. A tuned version may overwrite z."""
    return sigmoid(z[0]), sigmoid(z[1]), np.tanh(z[2]), sigmoid(z[3])
