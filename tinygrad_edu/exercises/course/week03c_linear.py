"""The Linear layer.

Layers need no backward pass: they are made of your ops, and your engine does the differentiating.
Whatever a layer is to learn must be an `nn.Parameter` kept as an attribute: that is how `parameters()`, and so
the optimizer, finds it.

A Linear layer computes each output as a weighted sum of the inputs, plus a bias:

    out[..., j] = sum over i of x[..., i] * weight[j, i] + bias[j]

As in PyTorch, `weight` has shape (out_features, in_features) and `bias` has shape (out_features,).

Start both at random, uniform between -bound and bound, where bound = 1 / sqrt(in_features). If the weights
were all equal, all units would learn the same thing. And if they did not shrink as the inputs grow in
number, the outputs would grow from layer to layer. `torch.rand(rows, columns)` is uniform between 0 and 1.
"""

import mytorch as torch
from mytorch import Tensor, nn


class Linear(nn.Module):
    """A fully connected layer. With bias=False, `self.bias` is None."""

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        # BEGIN SOLUTION
        bound = in_features**-0.5
        self.weight = nn.Parameter((2 * torch.rand(out_features, in_features) - 1) * bound)
        self.bias = nn.Parameter((2 * torch.rand(out_features) - 1) * bound) if bias else None
        # END SOLUTION

    def forward(self, x: Tensor) -> Tensor:
        """From shape (..., in_features) to shape (..., out_features)."""
        # BEGIN SOLUTION
        out = x @ self.weight.T
        return out if self.bias is None else out + self.bias
        # END SOLUTION


if __name__ == "__main__":
    layer = Linear(3, 2)
    layer(torch.ones(4, 3)).sum().backward()
    print(layer.weight.grad)  # 2 rows and 3 columns, all 4


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_like_library
from tinygrad_edu.exercises.expect import numbers_of

OFF_LIMITS = ["tinygrad_edu"]


def _expect_linear(student, layer, *batch):
    reference = "F.linear(x, weight)" if layer.bias is None else "F.linear(x, weight, bias)"
    expect_like_library(student, "layer(x)", reference, layer=layer, x=(*batch, layer.weight.shape[1]))


def check_parameters(student):
    """Wrap each tensor in nn.Parameter, after any arithmetic on it, and keep them as self.weight and self.bias."""
    shapes = {name: tuple(param.shape) for name, param in student.Linear(3, 2).named_parameters()}
    wanted = {"weight": (2, 3), "bias": (2,)}
    assert shapes == wanted, f"the parameters of Linear(3, 2) are {shapes}, but should be {wanted}"


def check_starting_values(student):
    """Stretch and shift torch.rand from (0, 1) to (-bound, bound). The bound depends on in_features."""
    for inputs, bound in ((25, 0.2), (4, 0.5)):
        for name, param in student.Linear(inputs, 400).named_parameters():
            low, high = numbers_of(param).min(), numbers_of(param).max()
            assert max(abs(low + bound), abs(high - bound)) < bound / 10, (
                f"the {name} of Linear({inputs}, 400) runs from {low:.3f} to {high:.3f}, "
                f"but should fill the range from {-bound} to {bound}"
            )


def check_forward(student):
    """It is one matrix product with the weight transposed, plus the bias. Stay with Tensors: no .data or NumPy."""
    _expect_linear(student, student.Linear(3, 2), 5)
    _expect_linear(student, student.Linear(3, 3), 3)


def check_any_leading_axes(student):
    """Put x on the left of @ and transpose the weight, not x. Then any leading axes come along by themselves."""
    _expect_linear(student, student.Linear(3, 2), 4, 5)
    _expect_linear(student, student.Linear(3, 2))


def check_no_bias(student):
    """With bias=False, set self.bias to None, and test `self.bias is None` in forward."""
    layer = student.Linear(3, 2, bias=False)
    assert layer.bias is None, "with bias=False, self.bias should be None"
    _expect_linear(student, layer, 5)


# MISTAKES
# self.weight = nn.Parameter( => self.weight = (
# The weight is a plain Tensor, so parameters() misses it and it would never be trained.

# rand(out_features, in_features) => rand(in_features, out_features)
# The weight is the wrong way round. It has one row for each output.

# in_features** => out_features**
# The bound uses out_features. It is the number of inputs being added up that makes a sum large.

# (2 * torch.rand(out_features, in_features) - 1) => torch.rand(out_features, in_features)
# The weights are all positive. Stretch torch.rand from (0, 1) to (-1, 1) before you scale it.

# self.weight.T => self.weight.data.T
# `.data` is a bare array, so the graph does not lead back to the weight.

# x @ self.weight.T => (self.weight @ x.T).T
# Transposing x works only if it is a matrix. Keep x on the left, and transpose the weight.

# if bias else None =>
# bias=False is ignored.
