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

from tinygrad_edu.autograd.op import Array


def unbroadcast(grad: Array, shape: tuple[int, ...]) -> Array:
    """An array of `shape` was broadcast to `grad.shape`. Return its gradient, which has its shape."""
    # BEGIN SOLUTION
    while grad.ndim > len(shape):
        grad = grad.sum(axis=0)
    for axis, size in enumerate(shape):
        if size == 1:
            grad = grad.sum(axis=axis, keepdims=True)
    return grad
    # END SOLUTION


def multiply_backward(grad: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """Return (grad_a, grad_b) for out = a * b, where either operand may have been broadcast."""
    # BEGIN SOLUTION
    return unbroadcast(grad * b, a.shape), unbroadcast(grad * a, b.shape)
    # END SOLUTION


if __name__ == "__main__":
    print(unbroadcast(np.ones((2, 3)), (3,)))  # [2. 2. 2.]
    print(unbroadcast(np.ones((2, 3)), (2, 1)))  # [[3.] [3.]]


# CHECKS
# ruff: noqa: E402
from typing import Any

from tinygrad_edu.exercises import expect_gradients, random_array

OFF_LIMITS = ["tinygrad_edu"]


def expect_unbroadcast(student: Any, shape: tuple[int, ...], to: tuple[int, ...]) -> None:
    """The student's gradient must equal the library's for these shapes."""
    try:
        expect_gradients(
            lambda x: np.broadcast_to(x, to),
            lambda grad, x: student.unbroadcast(grad, shape),
            x=random_array(*shape),
        )
    except AssertionError as failure:
        raise AssertionError(f"after broadcasting to {to} {failure}") from None


def check_nothing_to_undo(student: Any) -> None:
    """If the shapes are already equal, nothing was repeated, and the gradient passes through as it is."""
    expect_unbroadcast(student, (2, 3), to=(2, 3))


def check_added_axes(student: Any) -> None:
    """New axes are added on the left, so sum (not average) over the leading axes. There may be several."""
    for shape, to in (((3,), (2, 3)), ((3,), (3, 3)), ((3,), (4, 2, 3)), ((), (2, 3))):
        expect_unbroadcast(student, shape, to)


def check_stretched_axes(student: Any) -> None:
    """Sum over every axis where `shape` has a 1, with keepdims=True so that the axis stays."""
    for shape, to in (((2, 1), (2, 3)), ((1, 3), (3, 3)), ((1, 3, 1), (2, 3, 4)), ((1, 1), (1, 3))):
        expect_unbroadcast(student, shape, to)


def check_both_at_once(student: Any) -> None:
    """Remove the added axes first. Only then does axis i of `grad` line up with axis i of `shape`."""
    for shape, to in (((2, 1), (4, 2, 3)), ((1, 3), (3, 3, 3)), ((1,), (2, 3)), ((3,), (1, 3))):
        expect_unbroadcast(student, shape, to)


def check_multiply(student: Any) -> None:
    """Multiply `grad` by the other operand first, at full size. Then unbroadcast that product."""
    for a, b in (((2, 3), (2, 3)), ((2, 3), (3,)), ((3, 1), (1, 3)), ((4, 1, 3), (2, 1))):
        expect_gradients(np.multiply, student.multiply_backward, a=random_array(*a), b=random_array(*b))
