"""A scalar engine.

A Value is a number that remembers how it was made: from which other Values, and how steeply it depends on
each. For out = a - b those slopes are 1 and -1, so `out.parents` is [(a, 1.0), (b, -1.0)].

That is all that the chain rule needs. If the loss moves by `grad` for each unit of `out`, and `out` moves
by `slope` for each unit of a parent, then by this route the loss moves by `grad * slope` for each unit of
the parent. Where there are several routes to a Value, their effects add up.

Subtraction is done for you. Write the other operations, and then `backward`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence


class Value:
    """A number, and the Values that it was computed from."""

    def __init__(self, data: float, parents: Sequence[tuple[Value, float]] = ()) -> None:
        self.data = data
        self.parents = parents  # pairs of (parent, d self / d parent)
        self.grad = 0.0  # d loss / d self, once loss.backward() has run

    def __sub__(self, other: Value) -> Value:
        return Value(self.data - other.data, [(self, 1.0), (other, -1.0)])

    def __add__(self, other: Value) -> Value:
        # BEGIN SOLUTION
        return Value(self.data + other.data, [(self, 1.0), (other, 1.0)])
        # END SOLUTION

    def __mul__(self, other: Value) -> Value:
        # BEGIN SOLUTION
        return Value(self.data * other.data, [(self, other.data), (other, self.data)])
        # END SOLUTION

    def __pow__(self, n: float) -> Value:
        """self ** n, where n is a plain number."""
        # BEGIN SOLUTION
        return Value(self.data**n, [(self, n * self.data ** (n - 1))])
        # END SOLUTION

    def tanh(self) -> Value:
        """The hyperbolic tangent. `math.tanh` computes it."""
        # BEGIN SOLUTION
        out = math.tanh(self.data)
        return Value(out, [(self, 1 - out**2)])
        # END SOLUTION

    def relu(self) -> Value:
        """max(self, 0). At exactly 0 there is no true slope, and the custom is to use 0."""
        # BEGIN SOLUTION
        return Value(max(self.data, 0.0), [(self, 1.0 if self.data > 0 else 0.0)])
        # END SOLUTION

    def backward(self, grad: float = 1.0) -> None:
        """Take in the `grad` that arrives by one route, and pass it on to each parent. Recursion is fine."""
        # BEGIN SOLUTION
        self.grad += grad
        for parent, slope in self.parents:
            parent.backward(grad * slope)
        # END SOLUTION


if __name__ == "__main__":
    a, b = Value(2.0), Value(-3.0)
    loss = a * b + a**2
    loss.backward()
    print(loss.data, a.grad, b.grad)  # -2.0 1.0 2.0


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors

from tinygrad_edu import float64, tensor
from tinygrad_edu.exercises import expect_close

OFF_LIMITS = ["tinygrad_edu"]


def expect_like_tensors(student, text, formula, *numbers: float):
    """The student's scalars must give the library's value and gradients."""
    values = [student.Value(number) for number in numbers]
    tensors = [tensor(number, dtype=float64, requires_grad=True) for number in numbers]
    got, wanted = formula(*values), formula(*tensors)
    where = ", ".join(f"{name} = {number:g}" for name, number in zip("abc", numbers, strict=False))
    assert isinstance(got, student.Value), f"{text} should be a Value, but is {got!r}"
    expect_close(f"at {where}, {text}", got.data, wanted)
    got.backward()
    wanted.backward()
    for name, value, twin in zip("abc", values, tensors, strict=False):
        expect_close(f"for {text} at {where}, {name}.grad", value.grad, twin.grad)


def check_one_step_back(student):
    """backward() adds `grad` to self.grad, then calls each parent's backward() with that parent's share."""
    expect_like_tensors(student, "a - b", lambda a, b: a - b, 2.0, 5.0)


def check_the_chain_rule(student):
    """A parent's share is its slope multiplied by the grad that has just arrived."""
    expect_like_tensors(student, "a - (b - c)", lambda a, b, c: a - (b - c), 2.0, 5.0, 1.0)


def check_add(student):
    """Follow __sub__. If a grows by 1, how much does a + b grow? And if b does?"""
    expect_like_tensors(student, "a + b", lambda a, b: a + b, 2.0, 5.0)


def check_multiply(student):
    """If a grows by 1, a * b grows by b. So each operand's slope is the other operand's data."""
    expect_like_tensors(student, "a * b", lambda a, b: a * b, 2.0, -5.0)


def check_power(student):
    """The slope of x ** n is n * x ** (n - 1). The exponent is no Value, so it is not a parent."""
    for a, n in ((1.5, 3), (-2.0, 2), (4.0, 0.5), (2.0, -1), (0.0, 2)):
        expect_like_tensors(student, f"a ** {n}", lambda a, n=n: a**n, a)


def check_tanh(student):
    """The slope of out = tanh(x) is 1 - out ** 2. It is written in terms of the result, not of x."""
    for a in (0.7, -2.0):
        expect_like_tensors(student, "a.tanh()", lambda a: a.tanh(), a)


def check_relu(student):
    """The slope is 1 where the input is above 0, and 0 everywhere else."""
    for a in (2.5, -1.5, 0.0):
        expect_like_tensors(student, "a.relu()", lambda a: a.relu(), a)


def check_a_value_used_twice(student):
    """Each use is a route of its own, and the routes add up: use += on self.grad, not =."""
    expect_like_tensors(student, "a * a", lambda a: a * a, 3.0)


def check_a_result_used_twice(student):
    """Pass on only the grad that has just arrived. self.grad also holds what was passed on before."""
    expect_like_tensors(student, "c * c + c, where c = a * b,", lambda a, b: (c := a * b) * c + c, 2.0, -0.7)


# MISTAKES
# grad * slope) => slope)
# Each parent is sent its slope alone. The chain rule multiplies it by the grad that arrived.

# (self, other.data), (other, self.data) => (self, self.data), (other, other.data)
# The two slopes of a * b are the wrong way round: that of a is b, and that of b is a.

# n * self.data ** (n - 1) => self.data ** (n - 1)
# The slope of x ** n has lost its factor n.

# n * self.data ** (n - 1) => n * self.data**n
# In the slope of x ** n, the exponent drops to n - 1.

# 1 - out**2 => 1 - self.data**2
# In the slope 1 - out ** 2, `out` is tanh(x). You have used x itself.

# self.data > 0 => self.data >= 0
# At exactly 0 the slope should be 0, so test with > and not >=.

# self.grad += grad => self.grad = grad
# The second route has overwritten the first. Add to self.grad.

# backward(grad * slope) => backward(self.grad * slope)
# You pass on self.grad, which includes what was passed on before, so that counts twice. Pass on `grad`.
