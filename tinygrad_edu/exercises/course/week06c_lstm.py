"""The LSTM cell, and gradient clipping.

Going back through a plain RNN multiplies the gradient by much the same matrix at every step, so it either vanishes
or explodes. Here is a cure for each.

The LSTM has a second state, the cell c, which is only ever scaled and added to. Gates between 0 and 1 decide what
to forget (f), what to let in (i) and what to show (o). One sum gives all four parts, side by side in this order:

    i, f, g, o = the four quarters of from_input(x) + from_hidden(h)
    new c = sigmoid(f) * c + sigmoid(i) * tanh(g)
    new h = sigmoid(o) * tanh(new c)

While f is near 1, the gradient flows back along c almost unchanged.

Clipping deals with explosions. Think of all the parameters' gradients as one long vector. If it is longer than
`max_norm`, scale it down to that length, so that the step is shorter but its direction is the same.
"""

from collections.abc import Iterable

import mytorch as torch
from mytorch import Tensor, nn


class LSTMCell(nn.Module):
    """One step of an LSTM."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.hidden_size = hidden_size
        self.from_input = nn.Linear(input_size, 4 * hidden_size)
        self.from_hidden = nn.Linear(hidden_size, 4 * hidden_size)

    def forward(self, x: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        """From x of shape (batch, input_size) and (h, c), each (batch, hidden_size), return the new (h, c)."""
        # BEGIN SOLUTION
        h, c = state
        both, size = self.from_input(x) + self.from_hidden(h), self.hidden_size
        i, f, g, o = (both[:, part * size : (part + 1) * size] for part in range(4))
        new_c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        return o.sigmoid() * new_c.tanh(), new_c
        # END SOLUTION


def clip_grad_norm_(parameters: Iterable[Tensor], max_norm: float) -> float:
    """Clip the `.grad`s together, skipping any that is None. Return the length that they had before."""
    # BEGIN SOLUTION
    with_grad = [p for p in parameters if p.grad is not None]
    norm = sum((p.grad.data**2).sum() for p in with_grad) ** 0.5
    if norm > max_norm:
        for p in with_grad:
            p.grad = p.grad * (max_norm / norm)
    return norm
    # END SOLUTION


if __name__ == "__main__":
    for forget_bias in (0, 4):
        cell, first = LSTMCell(1, 8), torch.zeros(1, 8, requires_grad=True)
        cell.from_input.bias.data[8:16] = forget_bias
        state = torch.zeros(1, 8), first
        for _ in range(30):
            state = cell(torch.randn(1, 1), state)
        state[1].sum().backward()
        print(f"forget bias {forget_bias}: the gradient 30 steps back is {abs(first.grad.data).mean():.1e}")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
import numpy as np

from tinygrad_edu.exercises import expect_close, expect_like_library

OFF_LIMITS = ["tinygrad_edu"]
SUMS = "(F.linear(x, from_input_weight, from_input_bias) + F.linear(h, from_hidden_weight, from_hidden_bias))"


def _step(sums, c):
    i, f, g, o = sums.chunk(4, dim=1)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c


def _expect_state(student, part):
    given = {"layer": student.LSTMCell(3, 4), "x": (2, 3), "h": (2, 4), "c": (2, 4), "step": _step}
    expect_like_library(student, f"layer(x, (h, c))[{part}]", f"step({SUMS}, c)[{part}]", **given)


def _clipped(student, max_norm, unused=False):
    params = [student.torch.zeros(size, requires_grad=True) for size in (2, 1, 1)]
    params[0].grad, params[2].grad = student.torch.tensor([3.0, -4.0]), student.torch.tensor([12.0])
    norm = student.clip_grad_norm_(iter(params if unused else params[::2]), max_norm)
    return norm, np.r_[params[0].grad.data, params[2].grad.data]


def check_the_new_c(student):
    """Slice the columns into four blocks of hidden_size: i, f, g, o. Only g gets tanh. Return (h, c), in that order."""
    _expect_state(student, 1)


def check_the_new_h(student):
    """It is the output gate times the tanh of the new c."""
    _expect_state(student, 0)


def check_clipping(student):
    """The length is the square root of the sum of all the squares. `parameters` can be gone through only once."""
    norm, grads = _clipped(student, 6.5)
    expect_close("for gradients [3, -4] and [12], the length", norm, 13)
    expect_close("clipped to 6.5, the gradients", grads, [1.5, -2, 6])


def check_a_short_gradient(student):
    """Leave a gradient that is short enough as it is, and skip a parameter that has none."""
    expect_close("with max_norm 26, the gradients", _clipped(student, 26, unused=True)[1], [3, -4, 12])


# MISTAKES
# i, f, g, o = ( => f, i, g, o = (
# The first two gates are swapped. The order is i, f, g, o.

# g.tanh() => g.sigmoid()
# g is the new content, and may be negative, so it gets tanh. The three gates get sigmoid.

# o.sigmoid() * new_c.tanh(), new_c => new_c, o.sigmoid() * new_c.tanh()
# The pair is the wrong way round. Return (h, c).

# new_c.tanh() => c.tanh()
# h is made from the old c. Use the new one.

# sum((p.grad.data**2).sum() for p in with_grad) ** 0.5 => sum((p.grad.data**2).sum() ** 0.5 for p in with_grad)
# The parameters' lengths are added up. Add all the squares, and take one root at the end.

# for p in with_grad: => for p in parameters:
# Nothing was scaled. model.parameters() is a generator, which is empty the second time: make a list of it first.

# if norm > max_norm: => if True:
# A short gradient was stretched to max_norm. Clipping only ever shortens.
