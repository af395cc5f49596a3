"""The three recurrent cells: one step of each, and the derivative of that step.

`from_x` is x @ W.T + b_x and `from_h` is h @ U.T + b_h, with one block for each gate. `through_time.py` has the loop.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.kernels.rnn import sigmoid
from tinygrad_edu.nn.functional.through_time import Recurrence, State


def side_by_side(*gates: Array) -> Array:
    """One matrix, with a block of columns for each gate."""
    return np.concatenate(gates, 1)


class TanhRnn(Recurrence):
    """h = tanh(z), where z = x @ W.T + b_x + h @ U.T + b_h

    grad_z = grad_h * (1 - h**2), and from there as for Linear, from the last step back to the first
    """

    def step(self, from_x: Array, from_h: Array, state: State) -> tuple[State, Any]:
        h = np.tanh(from_x + from_h)
        return (h,), h

    def step_back(self, grad_h: Array, grad_c: Array, memo: Any) -> tuple[Array, Array, Array, Array]:
        h = memo
        grad_z = grad_h * (1 - h * h)
        return grad_z, grad_z, None, None


class ReluRnn(Recurrence):
    """h = relu(z), where z = x @ W.T + b_x + h @ U.T + b_h

    grad_z = grad_h where h > 0, and from there as for Linear, from the last step back to the first
    """

    def step(self, from_x: Array, from_h: Array, state: State) -> tuple[State, Any]:
        h = np.maximum(from_x + from_h, 0)
        return (h,), h

    def step_back(self, grad_h: Array, grad_c: Array, memo: Any) -> tuple[Array, Array, Array, Array]:
        h = memo
        grad_z = kernels.keep_where(h != 0, grad_h)
        return grad_z, grad_z, None, None


class Lstm(Recurrence):
    """c = f * c_before + i * g, where the gates i, f and o are sigmoids and g is a tanh
    h = o * tanh(c)

    grad_c = grad_c + grad_h * o * (1 - tanh(c)**2)
    grad_i, grad_f, grad_g, grad_o = grad_c * g, grad_c * c_before, grad_c * i, grad_h * tanh(c)
    grad_c_before = grad_c * f
    """

    gates = 4

    def step(self, from_x: Array, from_h: Array, state: State) -> tuple[State, Any]:
        z, c_before = from_x + from_h, state[1]
        i, f, g, o = kernels.lstm_gates(z)  # sigmoid(z[0]), sigmoid(z[1]), tanh(z[2]), sigmoid(z[3])
        c = f * c_before + i * g
        tanh_c = np.tanh(c)
        h = o * tanh_c
        return (h, c), (i, f, g, o, c_before, tanh_c)

    def step_back(self, grad_h: Array, grad_c: Array, memo: Any) -> tuple[Array, Array, Array, Array]:
        i, f, g, o, c_before, tanh_c = memo
        grad_c = grad_c + grad_h * o * (1 - tanh_c * tanh_c)
        grad_z = side_by_side(  # each gate's gradient, times the slope of its sigmoid or tanh
            grad_c * g * i * (1 - i),
            grad_c * c_before * f * (1 - f),
            grad_c * i * (1 - g * g),
            grad_h * tanh_c * o * (1 - o),
        )
        return grad_z, grad_z, None, grad_c * f


class Gru(Recurrence):
    """n = tanh(from_x + r * from_h), where the gates r and z are sigmoids
    h = (1 - z) * n + z * h_before

    grad_n = grad_h * (1 - z)
    grad_z = grad_h * (h_before - n)
    grad_h_before = grad_h * z, and what comes back through from_h
    """

    gates = 3
    only_adds = False

    def step(self, from_x: Array, from_h: Array, state: State) -> tuple[State, Any]:
        (h_before,), recalled = state, from_h[2]
        r, z = sigmoid(from_x[:2] + from_h[:2])
        n = np.tanh(from_x[2] + r * recalled)
        h = (1 - z) * n + z * h_before
        return (h,), (r, z, n, h_before, recalled)

    def step_back(self, grad_h: Array, grad_c: Array, memo: Any) -> tuple[Array, Array, Array, Array]:
        r, z, n, h_before, recalled = memo
        # Each is the gradient of what went into that tanh or sigmoid.
        into_n = grad_h * (1 - z) * (1 - n * n)
        into_z = grad_h * (h_before - n) * z * (1 - z)
        into_r = into_n * recalled * r * (1 - r)
        return (
            side_by_side(into_r, into_z, into_n),
            side_by_side(into_r, into_z, into_n * r),
            grad_h * z,
            None,
        )
