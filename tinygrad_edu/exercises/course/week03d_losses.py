"""Losses on tensors.

There are two ways to add to a framework. You can compose a function from ops that exist, and the engine finds its
gradient. Or you can write a new op with `record`, when the derivative simplifies on paper to something quicker or
safer. Use each way here. These functions become `mytorch.nn.functional`, which everyone calls F.

For yes-or-no questions a model gives one score z, and p = sigmoid(z) is the probability of yes. With a target y of
1 or 0, the binary cross-entropy is

    -(y * log(p) + (1 - y) * log(1 - p))    which simplifies to    log(1 + exp(z)) - y * z

`np.logaddexp(0, z)` gives log(1 + exp(z)) without overflow. Differentiate it, and compare with exercise 3a.
"""

import mytorch as torch
import numpy as np
from mytorch import Tensor, record


def mse_loss(prediction: Tensor, target: Tensor) -> Tensor:
    """The mean squared error. Raise ValueError if the shapes differ: (N, 1) - (N,) would compare all pairs."""
    # BEGIN SOLUTION
    if prediction.shape != target.shape:
        raise ValueError(f"the prediction has shape {prediction.shape}, but the target {target.shape}")
    return ((prediction - target) ** 2).mean()
    # END SOLUTION


def log_softmax(x: Tensor, dim: int) -> Tensor:
    """The logs of the probabilities along `dim`, for scores of any size. Compose it from your ops."""
    # BEGIN SOLUTION
    shifted = x - x.detach().amax(dim, keepdim=True)
    return shifted - shifted.exp().sum(dim, keepdim=True).log()
    # END SOLUTION


def softmax(x: Tensor, dim: int) -> Tensor:
    """The probabilities along `dim`."""
    # BEGIN SOLUTION
    return log_softmax(x, dim).exp()
    # END SOLUTION


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Make one op of `torch.cross_entropy` and `torch.cross_entropy_gradient`, your NumPy functions from 3a."""

    # BEGIN SOLUTION
    def rule(grad):
        return (grad * torch.cross_entropy_gradient(logits.data, targets.data),)

    return record(torch.cross_entropy(logits.data, targets.data), [logits], rule)
    # END SOLUTION


def binary_cross_entropy_with_logits(z: Tensor, y: Tensor) -> Tensor:
    """The mean over all elements, as one op. Only z gets a gradient."""
    # BEGIN SOLUTION
    softplus = np.logaddexp(0, z.data)
    p = np.exp(z.data - softplus)
    return record(np.mean(softplus - y.data * z.data), [z], lambda grad: (grad * (p - y.data) / p.size,))
    # END SOLUTION


if __name__ == "__main__":
    logits = torch.tensor([[0.0, 0.0]], requires_grad=True)
    loss = cross_entropy(logits, torch.tensor([1]))
    loss.backward()
    print(loss, logits.grad)  # log(2) = 0.6931, and [[0.5 -0.5]]


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_like_library

OFF_LIMITS = ["tinygrad_edu"]


def check_mean_squared_error(student):
    """Subtract, square and take the mean, all on Tensors. Compare the two shapes first."""
    expect_like_library(student, "F.mse_loss(a, b)", a=(4, 2), b=(4, 2))
    try:
        student.mse_loss(student.torch.ones(4, 1), student.torch.ones(4))
    except ValueError:
        return
    raise AssertionError("a prediction of shape (4, 1) was accepted with a target of shape (4,)")


def check_log_softmax(student):
    """With z = x - its largest, it is z - log(sum(exp(z))). Reduce along `dim`, with keepdim=True."""
    for dim in (1, 0, -1):
        expect_like_library(student, f"F.log_softmax(x, {dim})", x=(3, 3, 3))


def check_softmax(student):
    """It is the exp of log_softmax."""
    expect_like_library(student, "F.softmax(x, -1)", x=(2, 3, 4))


def check_large_scores(student):
    """Subtract the largest along `dim` before exp, and never take the log of a probability."""
    expect_like_library(student, "F.log_softmax(x, 1)", x=np.array([[1000.0, 999, 0], [-1000, -1001, -3000]]))


def check_cross_entropy(student):
    """The only parent is `logits`. The loss may go on into a larger formula, so the rule must multiply by grad."""
    expect_like_library(student, "F.cross_entropy(x, y)", x=(4, 3), y=np.array([2, 0, 2, 1]))


def check_binary_cross_entropy(student):
    """The slope of each element is sigmoid(z) - y. The loss is their mean, so divide by their number."""
    for z in (np.array([[0.0, 2, -1], [-3, 0.5, 1]]), np.array([[1000.0, -1000, 1000], [-1000, 0, 0]])):
        formula = "F.binary_cross_entropy_with_logits(z, y.float())"
        expect_like_library(
            student, formula, formula.replace("float", "double"), z=z, y=np.eye(2, 3, dtype=int)
        )


# MISTAKES
# if prediction.shape != target.shape: => if False:
# Shapes (4, 1) and (4,) broadcast to (4, 4), and the model would learn the mean. Raise ValueError.

# ** 2).mean() => ** 2).sum()
# The squared errors are summed, and not averaged.

# .sum(dim, keepdim=True) => .sum(dim)
# The sum has lost its axis, so it is subtracted along the wrong one. Use keepdim=True.

# shifted.exp().sum(dim, keepdim=True).log() => shifted.detach().exp().sum(dim, keepdim=True).log()
# The sum was taken outside the graph. It depends on every score, so it must be made of Tensor ops.

# x - x.detach().amax(dim, keepdim=True) => x
# exp(1000) overflows. Subtract the largest score along `dim` first.

# (grad * torch.cross_entropy_gradient( => (torch.cross_entropy_gradient(
# The rule ignores grad. That works only while this loss is the very last op.

# (p - y.data) / p.size => (p - y.data) / len(p)
# The mean is over all the elements, but the gradient is divided by the number of rows.

# np.logaddexp(0, z.data) => np.log(1 + np.exp(z.data))
# exp(1000) overflows. Use np.logaddexp(0, z).
