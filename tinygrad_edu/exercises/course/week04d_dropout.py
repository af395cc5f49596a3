"""Dropout.

A network that overfits leans on delicate combinations of particular units. Dropout breaks those up. During
training it sets each element to zero with probability p, afresh on every call, so no unit can be relied on.

At test time we want the whole network, and no chance. But then the next layer would get larger sums than it was
trained on. So during training the survivors are scaled up, by just enough to keep the average of each element what
it was. In evaluation mode dropout then does nothing at all.

It needs no rule of its own: multiply by a mask, and the engine does the rest.
"""

import mytorch as torch
from mytorch import Tensor, nn


class Dropout(nn.Module):
    """`p` is the probability of dropping an element, from 0 to 1."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p

    def forward(self, x: Tensor) -> Tensor:
        # BEGIN SOLUTION
        if not self.training:
            return x
        kept = torch.rand(x.shape) >= self.p
        return x * kept / (1 - self.p if self.p < 1 else 1)
        # END SOLUTION


if __name__ == "__main__":
    layer = Dropout(0.75)
    print(layer(torch.ones(12)))  # about a quarter are 4, and the others 0
    print(layer.eval()(torch.ones(12)))  # all 1


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
import numpy as np

from tinygrad_edu.exercises import expect_close, expect_like_library

OFF_LIMITS = ["tinygrad_edu"]


def _dropped(student, p):
    return student.Dropout(p)(student.torch.ones(100, 100)).data


def check_the_share_dropped(student):
    """torch.rand is below p with probability p. Those are the elements to drop."""
    share = np.mean(_dropped(student, 0.2) == 0)
    assert abs(share - 0.2) < 0.03, f"with p = 0.2, about {share:.1f} of the elements are dropped"


def check_scaling(student):
    """A share 1 - p survives. Multiply them by what brings the average back to 1."""
    expect_close("with p = 0.2, a 1 that survives", _dropped(student, 0.2).max(), 1.25)


def check_fresh_masks(student):
    """Draw a number for every element of x, in every call of forward."""
    layer, x = student.Dropout(0.5), student.torch.ones(20, 50)
    first, second = layer(x).data, layer(x).data
    assert (first != first[0]).any(), "every example in the batch has the same mask"
    assert (first != second).any(), "two calls used the same mask"


def check_the_gradient(student):
    """Multiply the Tensor x by the mask. A dropped element then gets no gradient, and a kept one a scaled gradient."""
    x = student.torch.tensor(np.ones(30), requires_grad=True)
    out = student.Dropout(0.5)(x)
    assert out.requires_grad, "the result is cut off from the graph"
    out.backward()
    expect_close("x.grad", x.grad, out.data)


def check_evaluation_mode(student):
    """If self.training is False, return x as it is."""
    expect_like_library(student, "layer(x)", "x", layer=student.Dropout(0.5).eval(), x=np.ones(8))


def check_all_and_nothing(student):
    """With p = 1 nothing survives, and there is nothing to scale. Do not divide by zero."""
    expect_close("with p = 0, the result", _dropped(student, 0), np.ones((100, 100)))
    expect_close("with p = 1, the result", _dropped(student, 1), np.zeros((100, 100)))


# MISTAKES
# >= self.p => < self.p
# You keep a share p. As in PyTorch, p is the share that is dropped.

# / (1 - self.p if self.p < 1 else 1) =>
# The survivors are not scaled up, so the next layer would get larger sums at test time than in training.

# (1 - self.p if self.p < 1 else 1) => self.p
# The survivors are divided by p. The share that survives is 1 - p.

# torch.rand(x.shape) => torch.rand(x.shape[-1])
# One row of the mask is broadcast to all the examples. Draw it in the full shape of x.

# return x * kept => return x.detach() * kept
# The result is made from x.data, so no gradient gets back through this layer.

# (1 - self.p if self.p < 1 else 1) => (1 - self.p)
# With p = 1 this is 0 / 0.
