"""The gradient of a matrix product.

For `a` of shape (n, k) and `b` of shape (k, m), out = a @ b has shape (n, m), and

    out[i, j] = sum over p of a[i, p] * b[p, j]

You are given `grad`, which is d loss / d out. On paper, find which elements of `out` depend on a[i, p], and
add up what comes back from each. You will find that the sum is itself a matrix product. So is that for b.

Then extend your answer to a stack of matrices, as in a batch of sequences. There `a` has shape
(batch, n, k), and `b` is either a stack too, (batch, k, m), or one matrix (k, m) that the whole batch shares.
"""

import numpy as np


def matmul_backward(grad: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (grad_a, grad_b) for out = a @ b. Each has the shape of its operand."""
    # BEGIN SOLUTION
    grad_a = grad @ b.swapaxes(-1, -2)
    grad_b = a.swapaxes(-1, -2) @ grad
    if grad_b.ndim > b.ndim:  # b was used once for each matrix in the stack
        grad_b = grad_b.sum(axis=0)
    return grad_a, grad_b
    # END SOLUTION


if __name__ == "__main__":
    a, b = np.array([[1.0, 2.0]]), np.array([[3.0], [4.0]])
    print(matmul_backward(np.array([[10.0]]), a, b))  # [[30. 40.]] and [[10.] [20.]]


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors

from tinygrad_edu.exercises import expect_gradients, random_array

OFF_LIMITS = ["tinygrad_edu"]


def check_matrices(student):
    """Let the shapes guide you. From grad (n, m) and b (k, m), only one product has the shape (n, k) of a."""
    expect_gradients(np.matmul, student.matmul_backward, a=random_array(2, 3), b=random_array(3, 4))


def check_square_matrices(student):
    """Use one formula for all sizes. With square matrices a wrong order or transpose has the right shape."""
    expect_gradients(np.matmul, student.matmul_backward, a=random_array(3, 3), b=random_array(3, 3))


def check_stacks(student):
    """.T reverses all the axes, the batch axis too. Swap only the last two, with .swapaxes(-1, -2)."""
    for a, b in (((5, 2, 3), (5, 3, 4)), ((2, 2, 2), (2, 2, 2))):
        expect_gradients(np.matmul, student.matmul_backward, a=random_array(*a), b=random_array(*b))


def check_a_shared_matrix(student):
    """One b is used by every matrix in the stack, so its gradient is the sum over the batch axis."""
    for a, b in (((5, 2, 3), (3, 4)), ((3, 3, 3), (3, 3))):
        expect_gradients(np.matmul, student.matmul_backward, a=random_array(*a), b=random_array(*b))


# MISTAKES
# grad @ b.swapaxes(-1, -2) => np.ones_like(grad) @ b.T
# grad_a does not use `grad`, so it is right only if the loss is the plain sum of the result.

# a.swapaxes(-1, -2) @ grad => grad.T @ a
# grad_b has come out transposed. Swap the two factors: the transpose of a goes on the left.

# .swapaxes(-1, -2) => .T
# On a stack, .T moves the batch axis too. Use .swapaxes(-1, -2).

# grad_b.sum( => grad_b.mean(
# The shared matrix's gradients are averaged over the batch. Each use counts in full, so sum them.

# if grad_b.ndim > b.ndim: => if False:
# There is one grad_b for each matrix in the stack, but only one b. Sum over the batch axis.
