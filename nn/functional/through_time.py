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

    def step_back(self, grad_h: Array, grad_c: Array, memo: Any) -> tuple[Array, Array, Array, Array]:
        """The gradients of `from_x` and `from_h`, with the gates side by side, and what goes straight to h and c."""
        raise NotImplementedError

    def forward(self, x: Array, W: Array, U: Array, b_x: Array, b_h: Array, h: Array, c: Array) -> Array:
        state = (h,) if c is None else (h, c)
        if b_x is not None and self.only_adds:
            b_x, b_h = b_x + b_h, None
        if x.ndim == 2:
            state, memo = self.step(self.linear(x, W, b_x), self.linear(h, U, b_h), state)
            self.hs, self.memos = [h], [memo]
            return state[0].copy() if c is None else kernels.stack(*state)

        steps, batch = len(x), len(h)
        # The input's part does not wait for the step before, so one product covers all the steps.
        from_x = kernels.matmul(kernels.as_rows(x), self.by_gate(W).mT)
        if b_x is not None:
            from_x += self.by_gate(b_x)
        U_T = self.by_gate(U).mT.copy() if steps > 4 else self.by_gate(U).mT  # a copy multiplies faster

        self.hs, self.memos = [], []  # the h that each step started from, and what it noted
        for t in range(steps):
            self.hs.append(state[0])
            from_h = kernels.matmul(state[0], U_T)
            if b_h is not None:
                from_h += self.by_gate(b_h)
            state, memo = self.step(from_x[..., t * batch : (t + 1) * batch, :], from_h, state)
            self.memos.append(memo)
        return kernels.stack(*self.hs[1:], *state)

    def backward(
        self, grad: Array, x: Array, W: Array, U: Array, b_x: Array, b_h: Array, h: Array, c: Array
    ) -> Array:
        steps, grad = len(self.memos), (grad,) if grad.ndim == 2 else grad
        grad_h, grad_c = None, None if c is None else grad[steps]
        grads_from_x, grads_from_h = [], []
        for t in reversed(range(steps)):
            grad_h = grad[t] if grad_h is None else grad_h + grad[t]  # h went to the next step, and out
            grad_from_x, grad_from_h, direct, grad_c = self.step_back(grad_h, grad_c, self.memos[t])
            grad_h = kernels.matmul(grad_from_h, U)
            if direct is not None:
                grad_h += direct
            grads_from_x.append(grad_from_x)
            grads_from_h.append(grad_from_h)

        # The weights were the same at every step, so their gradients are sums over the steps.
        grad_from_x = _joined(grads_from_x[::-1])
        grad_from_h = grad_from_x if self.only_adds else _joined(grads_from_h[::-1])
        grad_x = kernels.matmul(grad_from_x, W).reshape(x.shape) if self.needs_grad[0] else None
        grad_W = kernels.matmul(grad_from_x.T, kernels.as_rows(x))
        grad_U = kernels.matmul(grad_from_h.T, _joined(self.hs))
        grad_b_x = kernels.sum_of_rows(grad_from_x)
        grad_b_h = grad_b_x if self.only_adds else kernels.sum_of_rows(grad_from_h)
        return grad_x, grad_W, grad_U, grad_b_x, grad_b_h, grad_h, grad_c

    def linear(self, x: Array, W: Array, b: Array) -> Array:
        """x @ W.T + b, with one block for each gate."""
        z = kernels.matmul(x, W.T)
        if b is not None:
            z += b
        if self.gates == 1:
            return z
        return z.reshape(len(z), self.gates, len(W) // self.gates).swapaxes(0, 1).copy()

    def by_gate(self, weight: Array) -> Array:
        """A weight as one matrix for each gate, or a bias as one row for each."""
        if self.gates == 1:
            return weight
        hidden = len(weight) // self.gates
        return weight.reshape(self.gates, *((1, hidden) if weight.ndim == 1 else (hidden, weight.shape[1])))


def _joined(steps: list[Array]) -> Array:
    """The steps as one long batch."""
    return steps[0] if len(steps) == 1 else np.concatenate(steps)
