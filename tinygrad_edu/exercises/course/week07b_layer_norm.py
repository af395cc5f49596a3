"""Layer normalisation.

Batch norm mixes the examples of a batch, and in a sequence it would mix the future into the past. Layer norm
standardises each vector on its own, along the last axis:

    normal = (x - mean) / sqrt(variance + eps)        the variance divides by the width
    out = normal * weight + bias

So it needs no running averages, and is the same in training and in evaluation.

Write it from your ops first. Then write `normalise` again as a single op. That is what real frameworks do, since
one node is quicker and saves less than seven. Moving x along a constant, or along `normal` itself, leaves the result
nearly as it was, and so the rule takes those two directions out of `grad`:

    grad_x = (grad - mean(grad) - normal * mean(grad * normal)) / sqrt(variance + eps)

Derive that on paper. It is the hardest derivative in the course.
"""

import mytorch as torch
import numpy as np
from mytorch import Tensor, nn, record


def normalise(x: Tensor, eps: float) -> Tensor:
    """`normal`, composed of Tensor ops."""
    # BEGIN SOLUTION
    centred = x - x.mean(-1, keepdim=True)
    return centred / ((centred**2).mean(-1, keepdim=True) + eps).sqrt()
    # END SOLUTION


def fused_normalise(x: Tensor, eps: float) -> Tensor:
    """The same, as one call of `record`."""
    # BEGIN SOLUTION
    spread = np.sqrt(x.data.var(-1, keepdims=True) + eps)
    normal = (x.data - x.data.mean(-1, keepdims=True)) / spread

    def rule(grad):
        along_normal = normal * (grad * normal).mean(-1, keepdims=True)
        return ((grad - grad.mean(-1, keepdims=True) - along_normal) / spread,)

    return record(normal, [x], rule)
    # END SOLUTION


class LayerNorm(nn.Module):
    """`weight` and `bias` have the shape (width,), and start so that they change nothing."""

    def __init__(self, width: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.eps = eps
        # BEGIN SOLUTION
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        # END SOLUTION

    def forward(self, x: Tensor) -> Tensor:
        # BEGIN SOLUTION
        return fused_normalise(x, self.eps) * self.weight + self.bias
        # END SOLUTION


if __name__ == "__main__":
    print(LayerNorm(3)(torch.tensor([[1.0, 2, 3], [100, 200, 300]])))  # both rows are -1.22, 0, 1.22


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, expect_like_library, random_array

OFF_LIMITS = ["tinygrad_edu"]


def check_composed(student):
    """Take both means along axis -1, with keepdim=True. eps goes under the square root."""
    expect_like_library(student, "student.normalise(x, 0.1)", "F.layer_norm(x, [4], eps=0.1)", x=(2, 4, 4))


def check_fused(student):
    """All three means in the formula are along the last axis, with keepdims=True."""
    expect_like_library(
        student, "student.fused_normalise(x, 0.1)", "F.layer_norm(x, [4], eps=0.1)", x=(2, 3, 4)
    )
    out = student.fused_normalise(student.torch.randn(2, 3, requires_grad=True), 0.1)
    assert all(parent.is_leaf for parent in out.parents), "fused_normalise records more than one op"


def check_starting_values(student):
    """The weight multiplies, so it starts at ones. The bias is added, so it starts at zeros."""
    found = dict(student.LayerNorm(3).named_parameters())
    assert sorted(found) == ["bias", "weight"], f"the parameters are {sorted(found)}"
    expect_close(
        "at the start, (weight, bias)", [found["weight"].data, found["bias"].data], [[1] * 3, [0] * 3]
    )


def check_the_layer(student):
    """Normalise with self.eps, then multiply by the weight, and then add the bias."""
    layer = student.LayerNorm(4, eps=0.2)
    layer.weight.data, layer.bias.data = random_array(4), random_array(4)
    expect_like_library(
        student, "layer(x)", "F.layer_norm(x, [4], weight, bias, 0.2)", layer=layer, x=(2, 3, 4)
    )


# MISTAKES
# (-1, keepdim=True) => (1, keepdim=True)
# With three axes, axis 1 is the steps. Normalise along the last one.

# .mean(-1, keepdim=True) + eps).sqrt() => .mean(-1, keepdim=True).sqrt() + eps)
# eps is added after the square root. It goes under it.

# var(-1, keepdims=True) => var(-1, keepdims=True, ddof=1)
# The variance divides by width - 1. Layer norm divides by the width.

# (grad - grad.mean(-1, keepdims=True) - along_normal) => grad
# The rule treats the mean and the variance as constants, but both depend on x.

# - along_normal) => )
# The rule allows for the mean, but not for the variance: the term with `normal` is missing.

# nn.Parameter(torch.ones(width)) => nn.Parameter(torch.zeros(width))
# With a weight of zeros the layer passes nothing on. Start it at ones.
