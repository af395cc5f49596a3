"""The RNN cell.

A recurrent network reads a sequence one step at a time, and carries a hidden state `h` from each step to
the next. One cell, with one set of weights, does every step:

    new h = tanh(x @ weight_ih.T + h @ weight_hh.T + bias)

Write the cell, and then the loop that runs it along a sequence. There is no backward pass to write: the
loop leaves one long graph, and `backward()` on that graph is "backpropagation through time". It works only
as long as you do not cut the graph between steps.
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn


class RNNCell(nn.Module):
    """One step of a recurrent network."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.hidden_size = hidden_size
        bound = hidden_size**-0.5
        self.weight_ih = nn.Parameter(torch.empty(hidden_size, input_size).uniform_(-bound, bound))
        self.weight_hh = nn.Parameter(torch.empty(hidden_size, hidden_size).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(hidden_size).uniform_(-bound, bound))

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
    for x in xs:
        state = cell(x, state)
        states.append(state)
    return torch.stack(states)
    # END SOLUTION


if __name__ == "__main__":
    xs = torch.randn(20, 1, 3, requires_grad=True)
    unroll(RNNCell(3, 8), xs)[-1].sum().backward()
    print(xs.grad.abs().sum(dim=(1, 2)))  # the earlier the input, the smaller: the gradient vanishes


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors

from tinygrad_edu.exercises import expect_close

OFF_LIMITS = [nn.RNNCell, nn.RNN]


def cell_and_library(student):
    """The student's cell, and the library's with the same weights."""
    cell, library = student.RNNCell(3, 4), nn.RNN(3, 4)
    weights = {"weight_ih_l0": cell.weight_ih, "weight_hh_l0": cell.weight_hh, "bias_ih_l0": cell.bias}
    library.load_state_dict({**weights, "bias_hh_l0": torch.zeros(4)})
    return cell, library


def check_one_step(student):
    """Add all three terms, and take tanh of the sum. weight_hh is square, but it too must be transposed."""
    (cell, library), x, h = cell_and_library(student), torch.randn(2, 3), torch.randn(2, 4)
    expect_close("the new h", cell(x, h), library(x[None], h[None])[0][0], tolerance=1e-4)


def check_a_sequence(student):
    """Start from zeros, and feed each step the state from the one before. torch.stack joins the new states."""
    (cell, library), xs = cell_and_library(student), torch.randn(5, 2, 3)
    for _ in range(2):  # no state may linger from one call to the next
        expect_close("the result of unroll", student.unroll(cell, xs), library(xs)[0], tolerance=1e-4)


def check_a_starting_state(student):
    """Use zeros only if `h is None`. The starting state itself is not among the results."""
    (cell, library), xs, h = cell_and_library(student), torch.randn(5, 2, 3), torch.randn(2, 4)
    expect_close("the result of unroll", student.unroll(cell, xs, h), library(xs, h[None])[0], tolerance=1e-4)


def check_gradients_through_time(student):
    """.detach(), .data, NumPy and torch.tensor(...) all cut the graph. Pass the state on as it is."""
    cell, library = cell_and_library(student)
    xs, h = torch.randn(4, 2, 3, requires_grad=True), torch.randn(2, 4, requires_grad=True)
    last = student.unroll(cell, xs, h)[-1]
    assert torch.is_tensor(last) and last.requires_grad, "the states are cut off from the graph"
    got = torch.autograd.grad(last.sum(), [xs, h, *cell.parameters()], materialize_grads=True)
    wanted = torch.autograd.grad(library(xs, h[None])[0][-1].sum(), [xs, h, *library.parameters()])
    for name, *pair in zip(("xs", "h", "weight_ih", "weight_hh", "bias"), got, wanted, strict=False):
        expect_close(f"the last state's gradient for {name}", pair[0], pair[1], tolerance=1e-4)
