"""The Linear layer.

Now use Tensors, and let the library's engine do the differentiating. A layer is an `nn.Module`. Whatever it
is to learn must be an `nn.Parameter` kept as an attribute: that is how `parameters()`, and so the
optimizer, finds it.

A Linear layer computes each output as a weighted sum of the inputs, plus a bias:

    out[..., j] = sum over i of x[..., i] * weight[j, i] + bias[j]

As in PyTorch, `weight` has shape (out_features, in_features) and `bias` has shape (out_features,).

Start both at random, uniform between -bound and bound, where bound = 1 / sqrt(in_features). If the weights
were all equal, all units would learn the same thing. And if they did not shrink as the inputs grow in
number, the outputs would grow from layer to layer. `torch.rand(rows, columns)` is uniform between 0 and 1.
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn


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
from typing import Any

from tinygrad_edu.exercises import expect_close
from tinygrad_edu.nn import functional as F

OFF_LIMITS = [nn.Linear, F.linear]


def expect_like_library(layer: Any, *batch: int) -> None:
    """The student's layer must behave as the library's does."""
    x = torch.randn(*batch, layer.weight.shape[1], requires_grad=True)
    got, wanted = layer(x), F.linear(x, layer.weight, layer.bias)
    expect_close(f"for x of shape {tuple(x.shape)}, the output", got, wanted, tolerance=1e-4)
    assert torch.is_tensor(got) and got.requires_grad, "the output is cut off from the graph"
    grad = torch.randn_like(wanted)
    for name, source in (("x", x), *layer.named_parameters()):
        grads = [torch.autograd.grad(y, source, grad, True, allow_unused=True)[0] for y in (got, wanted)]
        expect_close(f"the gradient of {name}", grads[0], grads[1], tolerance=1e-4)


def check_parameters(student: Any) -> None:
    """Wrap each tensor in nn.Parameter, after any arithmetic on it, and keep them as self.weight and self.bias."""
    shapes = {name: tuple(param.shape) for name, param in student.Linear(3, 2).named_parameters()}
    wanted = {"weight": (2, 3), "bias": (2,)}
    assert shapes == wanted, f"the parameters of Linear(3, 2) are {shapes}, but should be {wanted}"


def check_starting_values(student: Any) -> None:
    """Stretch and shift torch.rand from (0, 1) to (-bound, bound). The bound depends on in_features."""
    for inputs, bound in ((25, 0.2), (4, 0.5)):
        for name, param in student.Linear(inputs, 400).named_parameters():
            low, high = param.min().item(), param.max().item()
            assert max(abs(low + bound), abs(high - bound)) < bound / 10, (
                f"the {name} of Linear({inputs}, 400) runs from {low:.3f} to {high:.3f}, "
                f"but should fill the range from {-bound} to {bound}"
            )


def check_forward(student: Any) -> None:
    """It is one matrix product with the weight transposed, plus the bias. Stay with Tensors: no .data or NumPy."""
    expect_like_library(student.Linear(3, 2), 5)
    expect_like_library(student.Linear(3, 3), 3)


def check_any_leading_axes(student: Any) -> None:
    """Put x on the left of @ and transpose the weight, not x. Then any leading axes come along by themselves."""
    expect_like_library(student.Linear(3, 2), 4, 5)
    expect_like_library(student.Linear(3, 2))


def check_no_bias(student: Any) -> None:
    """With bias=False, set self.bias to None, and test `self.bias is None` in forward."""
    layer = student.Linear(3, 2, bias=False)
    assert layer.bias is None, "with bias=False, self.bias should be None"
    expect_like_library(layer, 5)
