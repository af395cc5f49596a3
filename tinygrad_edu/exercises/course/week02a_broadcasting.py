"""The gradient of broadcasting.

From here on the values are arrays. An op's `backward` is given `grad`, which is d loss / d out and has the
shape of the result. It returns d loss / d operand for each operand, in the shape of that operand.

NumPy lets operands differ in shape. It lines the shapes up from the right, adds any missing axes on the
left, and repeats an operand along each axis where its size is 1:

    a      (4, 1, 3)
    b         (2, 1)
    a * b  (4, 2, 3)

So one element of `b` is used here 12 times. A value that is used many times gets the sum of the gradients
of all its uses.
"""

import numpy as np


def unbroadcast(grad: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An array of `shape` was broadcast to `grad.shape`. Return its gradient, which has its shape."""
    # BEGIN SOLUTION
    while grad.ndim > len(shape):
        grad = grad.sum(axis=0)
    for axis, size in enumerate(shape):
        if size == 1:
            grad = grad.sum(axis=axis, keepdims=True)
    return grad
    # END SOLUTION


def multiply_backward(grad: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (grad_a, grad_b) for out = a * b, where either operand may have been broadcast."""
    # BEGIN SOLUTION
    return unbroadcast(grad * b, a.shape), unbroadcast(grad * a, b.shape)
    # END SOLUTION


if __name__ == "__main__":
    print(unbroadcast(np.ones((2, 3)), (3,)))  # [2. 2. 2.]
    print(unbroadcast(np.ones((2, 3)), (2, 1)))  # [[3.] [3.]]


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors

from tinygrad_edu.exercises import (
    expect_close,
    expect_gradients,
    numerical_gradient,
    random_array,
    run_on_copies,
)

OFF_LIMITS = ["tinygrad_edu"]


def expect_unbroadcast(student, shape, to):
    """The student's gradient must equal the measured one."""
    grad = random_array(*to)
    wanted = numerical_gradient(lambda x: np.sum(grad * np.broadcast_to(x, to)), np.zeros(shape))
    expect_close(
        f"for a grad of shape {to}, unbroadcast to {shape}",
        run_on_copies(student.unbroadcast, grad, shape),
        wanted,
    )


def check_nothing_to_undo(student):
    """If the shapes are already equal, nothing was repeated, and the gradient passes through as it is."""
    expect_unbroadcast(student, (2, 3), to=(2, 3))


def check_added_axes(student):
    """New axes are added on the left, so sum (not average) over the leading axes. There may be several."""
    for shape, to in (((3,), (2, 3)), ((3,), (3, 3)), ((3,), (4, 2, 3)), ((), (2, 3))):
        expect_unbroadcast(student, shape, to)


def check_stretched_axes(student):
    """Sum over every axis where `shape` has a 1, with keepdims=True so that the axis stays."""
    for shape, to in (((2, 1), (2, 3)), ((1, 3), (3, 3)), ((1, 3, 1), (2, 3, 4)), ((1, 1), (1, 3))):
        expect_unbroadcast(student, shape, to)


def check_both_at_once(student):
    """Remove the added axes first. Only then does axis i of `grad` line up with axis i of `shape`."""
    for shape, to in (((2, 1), (4, 2, 3)), ((1, 3), (3, 3, 3)), ((1,), (2, 3)), ((3,), (1, 3))):
        expect_unbroadcast(student, shape, to)


def check_multiply(student):
    """Multiply `grad` by the other operand first, at full size. Then unbroadcast that product."""
    for a, b in (((2, 3), (2, 3)), ((2, 3), (3,)), ((3, 1), (1, 3)), ((4, 1, 3), (2, 1))):
        expect_gradients(np.multiply, student.multiply_backward, a=random_array(*a), b=random_array(*b))


# MISTAKES
# grad.sum(axis=0) => grad.mean(axis=0)
# You average over the uses. Each use moves the loss, so their gradients add up.

# grad.sum(axis=0) => grad.sum(axis=-1)
# Shapes line up from the right, so the added axes are the first ones, not the last.

# while grad.ndim => if grad.ndim
# Only one added axis is removed. Keep going until grad has as many axes as `shape`.

# , keepdims=True) => )
# Summing has dropped an axis that had size 1. Keep it, with keepdims=True.

# unbroadcast(grad * b, a.shape), unbroadcast(grad * a, b.shape) => grad * b, grad * a
# Those products have the shape of the result. Unbroadcast each to the shape of its operand.

# unbroadcast(grad * b, a.shape) => unbroadcast(grad * a, a.shape)
# The gradient of a * b for a is grad * b: each operand takes the other one.
