"""Measure a gradient.

A derivative says how much a function's result moves when its input is nudged. So it can be measured, with
no calculus, by nudging the input to each side. This is the central difference:

    f'(x) is about (f(x + eps) - f(x - eps)) / (2 * eps)

The gradient of a function of an array is an array of the same shape. Each element of it is the derivative
with respect to that one element of the input, with all the others held still.

This takes two calls of f for each element, which is far too slow to train a network with. But it is hard
to get wrong, so it is how the derivatives that you write in later exercises are graded.
"""

from collections.abc import Callable

import numpy as np


def derivative(f: Callable[[float], float], x: float, eps: float = 1e-5) -> float:
    """The slope of f at the number x, by the central difference."""
    # BEGIN SOLUTION
    return (f(x + eps) - f(x - eps)) / (2 * eps)
    # END SOLUTION


def gradient(f: Callable[[np.ndarray], float], x: np.ndarray, eps: float = 1e-5) -> np.ndarray:
    """The gradient at x of an f that takes a float array of any shape, and returns one number.

    Leave x as you found it. `np.ndindex(x.shape)` goes through every index of x.
    """
    # BEGIN SOLUTION
    grad = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        nudge = np.zeros(x.shape)
        nudge[index] = eps
        grad[index] = (f(x + nudge) - f(x - nudge)) / (2 * eps)
    return grad
    # END SOLUTION


if __name__ == "__main__":
    print(derivative(lambda x: x**2, 3.0))  # about 6
    print(gradient(lambda x: x[0] * x[1], np.array([2.0, 5.0])))  # about [5. 2.]


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors

from tinygrad_edu.exercises import expect_close, random_array

OFF_LIMITS = ["tinygrad_edu"]


def check_slope_of_a_line(student):
    """The slope is rise over run. From x - eps to x + eps, how long is the run?"""
    expect_close("the slope of 3x + 1", student.derivative(lambda x: 3 * x + 1, 2.0), 3)


def check_both_sides(student):
    """Nudge x both ways, by the eps that you are given. One side alone is much less accurate."""
    got = student.derivative(lambda x: x**3, 2.0, 0.5)
    expect_close("with eps = 0.5, the central difference of x**3 at 2", got, 12.25)


def check_gradient_of_a_vector(student):
    """Nudge one element at a time, both ways by eps, and put it back before you nudge the next."""
    got = student.gradient(lambda x: x[0] * x[1] + x[2] ** 3, np.array([2.0, 5.0, 2.0]), 0.5)
    expect_close("with eps = 0.5, the gradient of x[0] * x[1] + x[2]**3 at [2, 5, 2]", got, [5, 2, 12.25])


def check_any_shape(student):
    """x can have any number of axes. Take care with ravel() and reshape(): they may or may not copy."""
    for x in (random_array(2, 3), random_array(2, 1, 3), random_array(3, 2).T):
        got = student.gradient(lambda x: np.sin(x).sum(), x.copy("K"))
        expect_close(f"for x of shape {x.shape}, the gradient of sum(sin(x))", got, np.cos(x))


def check_x_is_left_alone(student):
    """Nudge a copy of x, or put each element back afterwards."""
    x = np.array([1.0, 2.0])
    student.gradient(np.sum, x, 0.5)
    expect_close("after the call, x", x, [1, 2])


# MISTAKES
# f(x - eps)) / (2 * eps) => f(x - eps)) / eps
# Your slope is twice the true one. From x - eps to x + eps, the run is 2 * eps.

# f(x - eps)) / (2 * eps) => f(x - eps)) / 2 * eps
# Python reads `/ 2 * eps` as "halve it, then multiply by eps". Put brackets round 2 * eps.

# f(x - eps)) / (2 * eps) => f(x)) / eps
# This nudges x one way only, so the curve's bend gets into the answer. Use f(x + eps) and f(x - eps).

# f(x - nudge)) / (2 * eps) => f(x)) / eps
# `gradient` nudges each element one way only. Use the central difference here too.

# nudge[index] = eps => nudge += eps
# All the elements are being nudged together. Move one, and hold the others still.

# np.ndindex(x.shape): => range(len(x)):
# range(len(x)) goes through the rows, so a whole row is nudged at once. Use np.ndindex(x.shape).

# return grad => x -= eps\n    return grad
# Your last nudge is still in the caller's array. Put each element back, or nudge a copy.
