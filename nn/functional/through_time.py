"""Running a recurrent cell over a sequence, and backpropagation through time. The cells are in `rnn.py`."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Op

State = tuple[Array, ...]  # (h,), or for an LSTM (h, c); each of shape (batch, hidden)


class Recurrence(Op):
    """A cell, run over a whole sequence as one node. The result holds each step's h, and then any last c.

    The cell is given two linear maps, x @ W.T + b_x and h @ U.T + b_h, each of shape (gates, batch, hidden),
    or (batch, hidden) if it has no gates.
    An input of shape (batch, features) is a single step, which needs no loop.
    """

    gates = 1
    only_adds = True  # the cell uses its two maps only as their sum
    keeps = ("hs", "memos")

    def step(self, from_x: Array, from_h: Array, state: State) -> tuple[State, Any]:
        """The next state, and what `step_back` will need."""
        raise NotImplementedError

    def step_back(self, grad_state: State, memo: Any) -> tuple[Array, Array, State]:
        """The gradients of `from_x` and of `from_h`, and what goes straight to the state before."""
        raise NotImplementedError

    def forward(self, x: Array, W: Array, U: Array, b_x: Array, b_h: Array, h: Array, c: Array) -> Array:
        state = (h,) if c is None else (h, c)
        if x.ndim == 2:
            state, memo = self.step(self.linear(x, W, b_x), self.linear(h, U, b_h), state)
            self.hs, self.memos = [h], [memo]
            return state[0].copy() if c is None else kernels.stack(*state)

        steps, batch = len(x), len(h)
        # The input's part does not wait for the step before, so one product covers all the steps.
        from_x = kernels.matmul(kernels.as_rows(x), self.by_gate(W).mT)
        if b_x is not None:
            from_x += self.by_gate(b_x + b_h if self.only_adds else b_x)
        U_T = self.by_gate(U).mT.copy() if steps > 4 else self.by_gate(U).mT  # a copy multiplies faster

        self.hs, self.memos = [h], []
        for t in range(steps):
            from_h = kernels.matmul(state[0], U_T)
            if b_h is not None and not self.only_adds:
                from_h += self.by_gate(b_h)
            state, memo = self.step(from_x[..., t * batch : (t + 1) * batch, :], from_h, state)
            self.hs.append(state[0])
            self.memos.append(memo)
        return kernels.stack(*self.hs[1:], *state[1:])

    def backward(
        self, grad: Array, x: Array, W: Array, U: Array, b_x: Array, b_h: Array, h: Array, c: Array
    ) -> Array:
        if x.ndim == 2:
            return self.backward_one_step((grad,) if c is None else (grad[0], grad[1]), x, W, U, h)
        steps, U_by_gate = len(self.memos), self.by_gate(U)
        grad_h, grad_c = None, [] if c is None else [grad[steps]]
        grads_from_x, grads_from_h = [], []
        for t in reversed(range(steps)):
            grad_h = grad[t] if grad_h is None else grad_h + grad[t]  # h went to the next step, and out
            grad_from_x, grad_from_h, (direct, *grad_c) = self.step_back((grad_h, *grad_c), self.memos[t])
            grad_h = kernels.from_gates(grad_from_h, U_by_gate)
            if direct is not None:
                grad_h += direct
            grads_from_x.append(grad_from_x)
            grads_from_h.append(grad_from_h)

        # The weights were the same at every step, so their gradients are sums over the steps.
        grad_from_x = _joined(grads_from_x[::-1])
        grad_from_h = grad_from_x if self.only_adds else _joined(grads_from_h[::-1])
        grad_x = (
            kernels.from_gates(grad_from_x, self.by_gate(W)).reshape(x.shape) if self.needs_grad[0] else None
        )
        grad_W = kernels.matmul(grad_from_x.mT, kernels.as_rows(x)).reshape(W.shape)
        grad_U = kernels.matmul(grad_from_h.mT, _joined(self.hs[:-1])).reshape(U.shape)
        grad_b_x = kernels.sum_of_rows(grad_from_x).reshape(-1)
        grad_b_h = grad_b_x if self.only_adds else kernels.sum_of_rows(grad_from_h).reshape(-1)
        return grad_x, grad_W, grad_U, grad_b_x, grad_b_h, grad_h, grad_c[0] if grad_c else None

    def linear(self, x: Array, W: Array, b: Array) -> Array:
        """x @ W.T + b, with one block for each gate."""
        z = kernels.matmul(x, W.T) if b is None else kernels.matmul(x, W.T) + b
        return (
            z
            if self.gates == 1
            else z.reshape(len(z), self.gates, len(W) // self.gates).swapaxes(0, 1).copy()
        )

    def backward_one_step(self, grad_state: State, x: Array, W: Array, U: Array, h: Array) -> Array:
        """The cell's derivative, and then Linear's for each of the two maps."""
        grad_from_x, grad_from_h, (direct, *grad_c) = self.step_back(grad_state, self.memos[0])
        grad_from_x = _side_by_side(grad_from_x)
        grad_from_h = grad_from_x if self.only_adds else _side_by_side(grad_from_h)
        grad_x = kernels.matmul(grad_from_x, W) if self.needs_grad[0] else None
        grad_h = kernels.matmul(grad_from_h, U) if direct is None else kernels.matmul(grad_from_h, U) + direct
        grad_W, grad_U = kernels.matmul(grad_from_x.T, x), kernels.matmul(grad_from_h.T, h)
        grad_b_x = kernels.sum_of_rows(grad_from_x)
        grad_b_h = grad_b_x if self.only_adds else kernels.sum_of_rows(grad_from_h)
        return grad_x, grad_W, grad_U, grad_b_x, grad_b_h, grad_h, grad_c[0] if grad_c else None

    def by_gate(self, weight: Array) -> Array:
        """A weight as one matrix for each gate, or a bias as one row for each."""
        if self.gates == 1:
            return weight
        hidden = len(weight) // self.gates
        return weight.reshape(self.gates, *((1, hidden) if weight.ndim == 1 else (hidden, weight.shape[1])))


def _side_by_side(z: Array) -> Array:
    """The gates' blocks as one matrix."""
    return z if z.ndim == 2 else z.swapaxes(0, 1).reshape(z.shape[1], len(z) * z.shape[2])


def _joined(steps: list[Array]) -> Array:
    """The steps as one long batch."""
    return steps[0] if len(steps) == 1 else np.concatenate(steps, -2)
