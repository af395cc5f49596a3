"""The RNN cell.

A recurrent network reads a sequence one step at a time, and carries a hidden state `h` from each step to
the next. One cell, with one set of weights, does every step:

    new h = tanh(x @ weight_ih.T + h @ weight_hh.T + bias)

Write the cell, and then the loop that runs it along a sequence. There is no backward pass to write: the
loop leaves one long graph, and `backward()` on that graph is "backpropagation through time". It works only
as long as you do not cut the graph between steps.
"""

import mytorch as torch
from mytorch import Tensor, nn


class RNNCell(nn.Module):
    """One step of a recurrent network."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.hidden_size = hidden_size
        bound = hidden_size**-0.5
        self.weight_ih = nn.Parameter((2 * torch.rand(hidden_size, input_size) - 1) * bound)
        self.weight_hh = nn.Parameter((2 * torch.rand(hidden_size, hidden_size) - 1) * bound)
        self.bias = nn.Parameter((2 * torch.rand(hidden_size) - 1) * bound)

    def forward(self, x: Tensor, h: Tensor) -> Tensor:
        """From x of shape (batch, input_size) and h of shape (batch, hidden_size), return the new h."""
        # BEGIN SOLUTION
        return torch.tanh(x @ self.weight_ih.T + h @ self.weight_hh.T + self.bias)
        # END SOLUTION


def unroll(cell: RNNCell, xs: Tensor, h: Tensor | None = None) -> Tensor:
    """Run the cell along `xs`, of shape (steps, batch, input_size), from the state h, or else from zeros.

    Return the state after each step, as one tensor of shape (steps, batch, hidden_size).
    """
    # BEGIN SOLUTION
    state = torch.zeros(xs.shape[1], cell.hidden_size) if h is None else h
    states = []
    for step in range(len(xs)):
        state = cell(xs[step], state)
        states.append(state)
    return torch.stack(states)
    # END SOLUTION


if __name__ == "__main__":
    xs = torch.randn(20, 1, 3, requires_grad=True)
    unroll(RNNCell(3, 8), xs)[-1].sum().backward()
    print((xs.grad**2).sum(dim=(1, 2)).sqrt())  # the earlier the input, the smaller: the gradient vanishes


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
import tinygrad_edu as library
from tinygrad_edu.exercises import expect_close, expect_like_library, random_array
from tinygrad_edu.exercises.expect import numbers_of

OFF_LIMITS = ["tinygrad_edu"]


def _states(xs, h, weight_ih, weight_hh, bias):
    return [h := (x @ weight_ih.T + h @ weight_hh.T + bias).tanh() for x in xs]


def _expect_states(student, xs, h=None):
    cell, torch = student.RNNCell(3, 4), student.torch
    weights = [library.tensor(numbers_of(p).tolist()) for p in cell.parameters()]
    start = library.zeros(2, 4) if h is None else library.tensor(h.tolist())
    wanted = library.stack(_states(library.tensor(xs.tolist()), start, *weights))
    for _ in range(2):  # no state may linger from one call to the next
        got = student.unroll(
            cell, torch.tensor(xs.tolist()), *([] if h is None else [torch.tensor(h.tolist())])
        )
        expect_close("the result of unroll", got, wanted, tolerance=1e-4)


def check_one_step(student):
    """Add all three terms, and take tanh of the sum. weight_hh is square, but it too must be transposed."""
    reference = "(F.linear(x, weight_ih, bias) + F.linear(h, weight_hh)).tanh()"
    expect_like_library(student, "layer(x, h)", reference, layer=student.RNNCell(3, 4), x=(2, 3), h=(2, 4))


def check_a_sequence(student):
    """Start from zeros, and feed each step the state from the one before. torch.stack joins the new states."""
    _expect_states(student, random_array(5, 2, 3))


def check_a_starting_state(student):
    """Use zeros only if `h is None`. The starting state itself is not among the results."""
    _expect_states(student, random_array(5, 2, 3), random_array(2, 4))


def check_gradients_through_time(student):
    """.detach(), .data, NumPy and torch.tensor(...) all cut the graph. Pass the state on as it is."""
    reference = "states(xs, h, weight_ih, weight_hh, bias)[-1]"
    given = {"layer": student.RNNCell(3, 4), "xs": (4, 2, 3), "h": (2, 4), "states": _states}
    expect_like_library(student, "student.unroll(layer, xs, h)[-1]", reference, **given)


# MISTAKES
# h @ self.weight_hh.T + self.bias) => h @ self.weight_hh + self.bias)
# weight_hh is not transposed. It is square, so the shapes do not warn you.

# self.weight_hh.T + self.bias) => self.weight_hh.T) + self.bias
# The bias is added after the tanh. It belongs inside.

# cell(xs[step], state) => cell(xs[step], state * 0)
# Every step starts from zeros, so nothing is remembered. Feed each step the state that the last one gave.

# states = [] => states = [state]
# The starting state is among the results. Return only the state after each step.

# if h is None else h =>
# The given starting state is ignored.

# cell(xs[step], state) => cell(xs[step], state.detach())
# The values are right, but the graph is cut between steps, so an early input gets no gradient from a late loss.
