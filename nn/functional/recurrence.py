"""Recurrent networks: the formula of each cell, and backpropagation through time.

Each cell is given two linear maps, of its input and of its last output, with one block for each gate.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array, Op, is_traced
from tinygrad_edu.ops.arrays import filled, keep_where, product, sum_of_rows

_SMALL_PRODUCT = 1_000_000  # multiplications. Up to here one product is quicker than one for each gate

State = tuple[Array, ...]  # (h,), or for an LSTM (h, c); each of shape (batch, hidden)


@functools.cache
def _half(dtype: np.dtype[Any]) -> Array:
    return np.array(0.5, dtype)  # NumPy would convert a Python number at every use


def _sigmoid(x: Array) -> Array:
    half = _half(x.dtype)
    gate = np.tanh(half * x)  # the same function, but tanh is faster than exp and cannot overflow
    gate *= half
    gate += half
    return gate


class Recurrence(Op):
    """A cell, run over a whole sequence as one node. The result holds each step's h, and then any last c.

    An input of shape (batch, features) is a single step.
    """

    gates = 1
    only_adds = True  # the cell uses its two maps only as their sum

    def by_gate(self, array: Array, *shape: int) -> Array:
        """Reshape to this shape for each gate. A cell with a single gate has no axis for it."""
        return array.reshape(shape if self.gates == 1 else (self.gates, *shape))

    def back_through(self, grad: Array, weight: Array) -> Array:
        """The gradient of a linear map's input, from that of its gates."""
        if self.gates == 1:
            return product(grad, weight)
        if grad.size * weight.shape[1] <= _SMALL_PRODUCT:
            return product(grad.swapaxes(0, 1).reshape(grad.shape[1], len(weight)), weight)
        return (grad @ weight.reshape(self.gates, -1, weight.shape[1])).sum(0)

    def step(self, from_input: Array, from_hidden: Array, state: State) -> tuple[State, Any]:
        """The next state, and what `step_back` will need."""
        raise NotImplementedError

    def step_back(self, grad_state: State, memo: Any) -> tuple[Array, Array, State]:
        """The gradients of `from_input` and of `from_hidden`, and what goes straight to the state before."""
        raise NotImplementedError

    def unroll(self, x: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, state: State) -> Any:
        """Every step's h, starting with the given one; every step's memo; and the last state."""
        steps, (batch, width), size = len(x) if x.ndim == 3 else 1, x.shape[-2:], w_hh.shape[1]
        # The input's part does not wait for the step before, so one product covers all the steps.
        from_inputs = product(x.reshape(steps * batch, width), self.by_gate(w_ih, size, width).mT)
        inner_bias = None
        if b_ih is not None:
            from_inputs += self.by_gate(b_ih + b_hh if self.only_adds else b_ih, 1, size)
            inner_bias = None if self.only_adds else self.by_gate(b_hh, 1, size)
        from_inputs = self.by_gate(from_inputs, steps, batch, size).swapaxes(0, -3)
        if steps > 4 and batch * size <= 1024:  # a small step goes faster when its gates lie side by side
            from_inputs = from_inputs.copy()
        recurrent = self.by_gate(w_hh, size, size).mT
        recurrent = recurrent.copy() if steps > 4 else recurrent  # a product is faster without the transpose
        outputs, memos = [state[0]], []
        for t in range(steps):
            from_hidden = product(state[0], recurrent)
            if inner_bias is not None:
                from_hidden += inner_bias
            state, memo = self.step(from_inputs[t], from_hidden, state)
            outputs.append(state[0])
            memos.append(memo)
        return outputs, memos, state

    def forward(
        self, x: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, h: Array, c: Array
    ) -> Array:
        outputs, _, last = self.kept = self.unroll(x, w_ih, w_hh, b_ih, b_hh, (h,) if c is None else (h, c))
        return last[0].copy() if x.ndim == 2 and c is None else np.array([*outputs[1:], *last[1:]])

    def backward(
        self, grad: Array, x: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, h: Array, c: Array
    ) -> Array:
        # A second derivative must see how each step depends on the operands, so then they are run afresh.
        start = (h,) if c is None else (h, c)
        outputs, memos, _ = self.unroll(x, w_ih, w_hh, b_ih, b_hh, start) if is_traced(grad) else self.kept
        steps, grad = len(memos), grad[None] if grad.ndim == 2 else grad
        grad_h, grad_c = None, [] if c is None else [grad[steps]]
        input_grads, hidden_grads = [], []
        for t in reversed(range(steps)):
            grad_h = grad[t] if grad_h is None else grad_h + grad[t]  # h went to the next step, and out
            grad_input, grad_hidden, (direct, *grad_c) = self.step_back((grad_h, *grad_c), memos[t])
            grad_h = self.back_through(grad_hidden, w_hh)
            if direct is not None:
                grad_h += direct
            input_grads.append(grad_input)
            hidden_grads.append(grad_hidden)

        # The weights were the same at every step, so their gradients are sums over the steps.
        grad_input = _joined(input_grads[::-1])
        grad_hidden = grad_input if self.only_adds else _joined(hidden_grads[::-1])
        grad_x = self.back_through(grad_input, w_ih).reshape(x.shape) if self.needs_grad[0] else None
        grad_w_ih = product(grad_input.mT, x.reshape(-1, x.shape[-1])).reshape(w_ih.shape)
        grad_w_hh = product(grad_hidden.mT, _joined(outputs[:-1])).reshape(w_hh.shape)
        grad_b_ih = _total(grad_input)
        grad_b_hh = grad_b_ih if self.only_adds else _total(grad_hidden)
        return grad_x, grad_w_ih, grad_w_hh, grad_b_ih, grad_b_hh, grad_h, grad_c[0] if grad_c else None


def _joined(steps: list[Array]) -> Array:
    return steps[0] if len(steps) == 1 else np.concatenate(steps, -2)


def _stacked(*gates: Array) -> Array:
    return np.stack(gates) if is_traced(gates[0]) else np.array(gates)  # the same, but quicker


def _total(grad: Array) -> Array:
    """The sum over steps and batch."""
    return sum_of_rows(grad) if grad.ndim == 2 else (filled(grad.shape[1], 1, grad.dtype) @ grad).reshape(-1)


class TanhRnn(Recurrence):
    """h = tanh(x @ w_ih.T + b_ih + h @ w_hh.T + b_hh)

    grad_sum = grad_h * (1 - h**2), and from there as for Linear, from the last step back to the first
    """

    def step(self, from_input: Array, from_hidden: Array, state: State) -> tuple[State, Any]:
        h = np.tanh(from_input + from_hidden)
        return (h,), h

    def step_back(self, grad_state: State, memo: Any) -> tuple[Array, Array, State]:
        grad_sum = grad_state[0] * (1 - memo * memo)
        return grad_sum, grad_sum, (None,)


class ReluRnn(Recurrence):
    """h = relu(x @ w_ih.T + b_ih + h @ w_hh.T + b_hh)

    grad_sum = grad_h where h > 0, and from there as for Linear, from the last step back to the first
    """

    def step(self, from_input: Array, from_hidden: Array, state: State) -> tuple[State, Any]:
        h = np.maximum(from_input + from_hidden, 0)
        return (h,), h

    def step_back(self, grad_state: State, memo: Any) -> tuple[Array, Array, State]:
        grad_sum = keep_where(memo != 0, grad_state[0])
        return grad_sum, grad_sum, (None,)


class Lstm(Recurrence):
    """c = forget * c + write * candidate
    h = read * tanh(c)

    grad_c = grad_c + grad_h * read * (1 - tanh(c)**2)
    grad_c_before = grad_c * forget
    grad_gates = the other factor of each product, times the slope of the gate's sigmoid or tanh
    """

    gates = 4

    def step(self, from_input: Array, from_hidden: Array, state: State) -> tuple[State, Any]:
        sums = from_hidden
        sums += from_input
        gates = _sigmoid(sums)  # of all four, since one call is quicker than two
        write, forget, candidate, read = gates[0], gates[1], np.tanh(sums[2]), gates[3]
        remembered, written = forget * state[1], write * candidate
        c = remembered + written
        squashed = np.tanh(c)
        h = read * squashed
        return (h, c), (write, forget, candidate, read, remembered, written, squashed, h)

    def step_back(self, grad_state: State, memo: Any) -> tuple[Array, Array, State]:
        (grad_h, grad_c), (write, forget, candidate, read, remembered, written, squashed, h) = (
            grad_state,
            memo,
        )
        grad_c = grad_c + grad_h * (read - h * squashed)
        grad_c_before = grad_c * forget
        grad_written = grad_c * write
        grad_candidate = grad_written - grad_written * candidate * candidate
        # A sigmoid's slope is gate * (1 - gate), and each product already holds the gate once.
        grad_write = (grad_c - grad_written) * written
        grad_forget = (grad_c - grad_c_before) * remembered
        grad_read = (grad_h - grad_h * read) * h
        grad_sums = _stacked(grad_write, grad_forget, grad_candidate, grad_read)
        return grad_sums, grad_sums, (None, grad_c_before)


class Gru(Recurrence):
    """candidate = tanh(from_input + reset * from_hidden)
    h = (1 - keep) * candidate + keep * h

    grad_candidate = grad_h * (1 - keep) * (1 - candidate**2)
    grad_h_before = grad_h * keep, and what comes back through the gates
    """

    gates = 3
    only_adds = False

    def step(self, from_input: Array, from_hidden: Array, state: State) -> tuple[State, Any]:
        gates = _sigmoid(from_input[:2] + from_hidden[:2])
        reset, keep = gates[0], gates[1]
        recalled = reset * from_hidden[2]
        candidate = np.tanh(from_input[2] + recalled)
        retained = keep * (state[0] - candidate)
        return (candidate + retained,), (reset, keep, recalled, candidate, retained)

    def step_back(self, grad_state: State, memo: Any) -> tuple[Array, Array, State]:
        (grad_h,), (reset, keep, recalled, candidate, retained) = grad_state, memo
        replaced = grad_h * (1 - keep)
        grad_candidate = replaced * (1 - candidate * candidate)
        grad_reset = grad_candidate * recalled * (1 - reset)
        grad_keep = replaced * retained
        grad_input = _stacked(grad_reset, grad_keep, grad_candidate)
        grad_hidden = _stacked(grad_reset, grad_keep, grad_candidate * reset)
        return grad_input, grad_hidden, (grad_h * keep,)
