"""Softmax and cross-entropy.

A classifier gives each class a score, called a logit. Softmax turns one example's scores into
probabilities, and cross-entropy is the surprise at the right class, averaged over the batch:

    p[i, c] = exp(logits[i, c]) / sum over k of exp(logits[i, k])
    loss = mean over i of -log(p[i, targets[i]])

`logits` has shape (batch, classes), and `targets` holds one class number for each example.

Typed in as they stand, these formulas fail: exp(1000) overflows, and exp(-1000) rounds to 0, which has no
logarithm. Yours must work for scores of any size. Notice what happens to p when the same number is added to
all of one example's scores.

For the gradient, put the first formula into the second and simplify before you differentiate.
"""

import numpy as np


def softmax(logits: np.ndarray) -> np.ndarray:
    """The probabilities p, of shape (batch, classes)."""
    # BEGIN SOLUTION
    exps = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exps / exps.sum(axis=1, keepdims=True)
    # END SOLUTION


def cross_entropy(logits: np.ndarray, targets: np.ndarray) -> float:
    """The loss, which is one number."""
    # BEGIN SOLUTION
    shifted = logits - logits.max(axis=1, keepdims=True)
    log_p = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return float(-log_p[np.arange(len(targets)), targets].mean())
    # END SOLUTION


def cross_entropy_gradient(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """d loss / d logits, of shape (batch, classes)."""
    # BEGIN SOLUTION
    grad = softmax(logits)
    grad[np.arange(len(targets)), targets] -= 1
    return grad / len(targets)
    # END SOLUTION


if __name__ == "__main__":
    logits, targets = np.array([[0.0, 0.0], [1000.0, 0.0]]), np.array([0, 1])
    print(softmax(logits))  # [[0.5 0.5] [1. 0.]]
    print(cross_entropy(logits, targets))  # 500.3465...
    print(cross_entropy_gradient(logits, targets))  # [[-0.25 0.25] [0.5 -0.5]]


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from functools import partial

from tinygrad_edu import tensor
from tinygrad_edu.exercises import expect_close, numerical_gradient, random_array, run_on_copies
from tinygrad_edu.nn import functional as F

OFF_LIMITS = ["tinygrad_edu"]
EXTREME = np.array([[1000.0, 999.0, 0.0], [-1000.0, -1001.0, -3000.0]])


def library_loss(logits, targets):
    """The library's answer, to compare with."""
    return F.cross_entropy(tensor(logits), tensor(targets)).item()


def check_softmax(student):
    """Each row must sum to 1. Sum along axis 1 with keepdims=True, so that the division lines up by row."""
    for logits in (random_array(3, 3), random_array(2, 4)):
        expect_close("softmax", run_on_copies(student.softmax, logits), tensor(logits).softmax(1))


def check_softmax_of_large_scores(student):
    """Subtract each row's own largest score before exp. That changes no probability, and nothing overflows."""
    got = run_on_copies(student.softmax, EXTREME)
    expect_close(f"softmax of {EXTREME.tolist()}", got, tensor(EXTREME).softmax(1))


def check_loss(student):
    """Pick one entry from each row, with [np.arange(batch), targets]. Take the mean of -log, not the sum."""
    logits, targets = random_array(5, 4), np.array([2, 0, 2, 1, 0])
    expect_close(
        "the loss", run_on_copies(student.cross_entropy, logits, targets), library_loss(logits, targets)
    )


def check_loss_when_confidently_wrong(student):
    """p can round to 0, so never take log(p), even of p + 1e-9. With z = logits - max, it is z - log(sum(exp(z)))."""
    targets = np.array([2, 2])
    got = run_on_copies(student.cross_entropy, EXTREME, targets)
    expect_close(f"the loss of {EXTREME.tolist()} for class 2", got, library_loss(EXTREME, targets))


def check_gradient(student):
    """For one example it is p, less 1 at the right class. The loss is a mean, so divide by the batch size."""
    for logits, targets in ((random_array(5, 4), np.array([2, 0, 2, 1, 0])), (EXTREME, np.array([2, 1]))):
        wanted = numerical_gradient(partial(library_loss, targets=targets), logits, eps=1e-4)
        expect_close("the gradient", run_on_copies(student.cross_entropy_gradient, logits, targets), wanted)


# MISTAKES
# exps.sum(axis=1, keepdims=True) => exps.sum(axis=1)
# Without keepdims the row sums line up with the columns, so each entry is divided by the wrong row's sum.

# exps.sum(axis=1, keepdims=True) => exps.sum()
# The whole batch sums to 1. Each example's probabilities should: sum along axis 1.

# np.exp(logits - logits.max(axis=1, keepdims=True)) => np.exp(logits)
# exp(1000) is infinite. Subtract each row's largest score first.

# np.exp(logits - logits.max(axis=1, keepdims=True)) => np.exp(logits - logits.max())
# With one maximum for the whole batch, a row of low scores becomes 0 / 0. Use each row's own.

# targets].mean() => targets].sum()
# The loss is summed over the batch. Take the mean.

# np.arange(len(targets)), targets].mean => :, targets].mean
# [:, targets] takes every example's class from every row. Pair them up with [np.arange(batch), targets].

# shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)) => np.log(softmax(logits))
# The probability rounds to 0, and its log is infinite. Take the log on paper: z - log(sum(exp(z))).

# shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)) => np.log(softmax(logits) + 1e-9)
# Adding a small number caps the loss, so the worst mistakes are under-reported. Use z - log(sum(exp(z))).

# grad / len(targets) => grad
# The loss is a mean, so its gradient must be divided by the batch size.
