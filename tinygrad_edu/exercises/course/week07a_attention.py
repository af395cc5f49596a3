"""Attention.

Attention is a soft lookup. Each position puts a question, its query, to every position's key. The better they
match, the more of that position's value it gets back:

    scores = q @ k^T / sqrt(d)       q (..., queries, d)    k (..., keys, d)    v (..., keys, width)
    weights = softmax(scores), along the keys
    out = weights @ v

A dot product of d random terms has a size of about sqrt(d). Without the division, the softmax would start out
nearly one-hot, where its gradient is tiny.

A model that predicts the next character must not look at it. With `is_causal`, query i may use only keys 0 to i.
Add -inf to the other scores before the softmax, so that they get a weight of exactly 0 and the rest still sum to 1.

Several heads attend side by side, each with its own slice of the features. They need no loop: make the heads one
more leading axis. All of this is made of ops that you have.
"""

import mytorch as torch
import numpy as np
from mytorch import Tensor
from mytorch.nn import functional as F


def attention_weights(q: Tensor, k: Tensor, is_causal: bool = False) -> Tensor:
    """The weights, of shape (..., queries, keys). `np.triu` helps to make the mask."""
    # BEGIN SOLUTION
    scores = q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5
    if is_causal:
        scores = scores + np.triu(np.full(scores.shape[-2:], -np.inf), 1)
    return F.softmax(scores, -1)
    # END SOLUTION


def scaled_dot_product_attention(q: Tensor, k: Tensor, v: Tensor, is_causal: bool = False) -> Tensor:
    """The result, of shape (..., queries, width)."""
    # BEGIN SOLUTION
    return attention_weights(q, k, is_causal) @ v
    # END SOLUTION


def split_heads(x: Tensor, heads: int) -> Tensor:
    """From (batch, steps, width) to (batch, heads, steps, width / heads). Head 0 gets the first features."""
    # BEGIN SOLUTION
    batch, steps, _ = x.shape
    return x.reshape(batch, steps, heads, -1).transpose(1, 2)
    # END SOLUTION


def join_heads(x: Tensor) -> Tensor:
    """Undo `split_heads`."""
    # BEGIN SOLUTION
    batch, _, steps, _ = x.shape
    return x.transpose(1, 2).reshape(batch, steps, -1)
    # END SOLUTION


if __name__ == "__main__":
    keys, values = torch.tensor([[9.0, 0.0], [0.0, 9.0]]), torch.tensor([[10.0], [20.0]])
    queries = torch.tensor([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    print(scaled_dot_product_attention(queries, keys, values))  # about 10, 20 and 15
    print(attention_weights(torch.zeros(3, 2), torch.zeros(3, 2), is_causal=True))  # 1; 1/2 1/2; 1/3 1/3 1/3


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_like_library

OFF_LIMITS = ["tinygrad_edu"]


def check_weights(student):
    """Divide by the square root of the last axis of q. Each row of weights, one query's, must sum to 1."""
    expect_like_library(
        student, "student.attention_weights(q, k)", "(q @ k.T / 2).softmax(1)", q=(3, 4), k=(5, 4)
    )


def check_the_lookup(student):
    """Multiply the weights by v."""
    expect_like_library(student, "F.scaled_dot_product_attention(q, k, v)", q=(3, 4), k=(5, 4), v=(5, 2))


def check_batches_and_heads(student):
    """Count axes from the end: transpose(-2, -1), shape[-1], and a softmax along -1."""
    expect_like_library(
        student, "F.scaled_dot_product_attention(q, k, v)", q=(3, 3, 3, 3), k=(3, 3, 3, 3), v=(3, 3, 3, 2)
    )


def check_the_causal_mask(student):
    """Add an array that is -inf above the diagonal, and 0 on it and below it. Do so before the softmax."""
    formula = "F.scaled_dot_product_attention(q, k, v, is_causal=True)"
    expect_like_library(student, formula, q=(2, 4, 3), k=(2, 4, 3), v=(2, 4, 2))


def check_splitting_heads(student):
    """Reshape so that only the last axis is split in two. Then swap the heads with the steps."""
    expect_like_library(student, "student.split_heads(x, 2)", "torch.stack(x.chunk(2, 2), 1)", x=(2, 3, 8))


def check_joining_heads(student):
    """Do the two steps of split_heads backwards: first the transpose, and then the reshape."""
    expect_like_library(student, "student.join_heads(x)", "torch.cat(x.unbind(1), 2)", x=(2, 2, 3, 4))


# MISTAKES
# / q.shape[-1] ** 0.5 =>
# The scores are not divided by sqrt(d).

# q.shape[-1] ** 0.5 => q.shape[-1]
# The scores are divided by d. It should be its square root.

# F.softmax(scores, -1) => F.softmax(scores, -2)
# The softmax runs along the queries. It should run along the keys, which are the last axis.

# k.transpose(-2, -1) => k.T
# `.T` swaps the first two axes, which in a batch are the wrong ones. Swap the last two.

# -np.inf), 1) => -np.inf), 0)
# The diagonal is masked too, so the first query has nothing to look at. A position may see itself.

# scores + np.triu(np.full(scores.shape[-2:], -np.inf), 1) => scores * np.tril(np.ones(scores.shape[-2:]))
# A score of 0 still gets weight, since exp(0) is 1, so the future leaks in. Masked scores must be -inf.

# scores = scores + np.triu(np.full(scores.shape[-2:], -np.inf), 1) => return F.softmax(scores, -1) * np.tri(4)
# The mask is applied after the softmax, so the weights no longer sum to 1, and still depend on the future.

# x.reshape(batch, steps, heads, -1).transpose(1, 2) => x.reshape(batch, heads, steps, -1)
# Reshaping straight to (batch, heads, steps, ...) mixes different steps into a head. Split, and then transpose.

# x.transpose(1, 2).reshape(batch, steps, -1) => x.reshape(batch, steps, -1)
# Joining needs the transpose too, before the reshape.
