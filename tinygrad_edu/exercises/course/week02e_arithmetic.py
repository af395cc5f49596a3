"""Arithmetic on tensors.

Each op computes its result from the operands' `.data`, and gives `record` the rule for going back. `add` is done
for you. When this file passes, `+`, `-`, `*`, `/`, `**` and `@` all work on your tensors.

For an op that treats each element on its own, the rule is last week's: `grad` times the slope. If operands can be
broadcast, finish with your `unbroadcast`. A rule always returns a tuple, so for one parent it is `(grad_x,)`.

Rules work on plain arrays. One may use anything that the forward pass computed, and often the result itself gives
the simplest formula.
"""

import numpy as np
from mytorch import Tensor, matmul_backward, record, unbroadcast


def add(a: Tensor, b: Tensor) -> Tensor:
    """a + b"""

    def rule(grad):
        return unbroadcast(grad, a.shape), unbroadcast(grad, b.shape)

    return record(a.data + b.data, [a, b], rule)


def sub(a: Tensor, b: Tensor) -> Tensor:
    """a - b"""
    # BEGIN SOLUTION
    return record(
        a.data - b.data, [a, b], lambda grad: (unbroadcast(grad, a.shape), unbroadcast(-grad, b.shape))
    )
    # END SOLUTION


def mul(a: Tensor, b: Tensor) -> Tensor:
    """a * b"""

    # BEGIN SOLUTION
    def rule(grad):
        return unbroadcast(grad * b.data, a.shape), unbroadcast(grad * a.data, b.shape)

    return record(a.data * b.data, [a, b], rule)
    # END SOLUTION


def div(a: Tensor, b: Tensor) -> Tensor:
    """a / b"""
    # BEGIN SOLUTION
    out = a.data / b.data

    def rule(grad):
        return unbroadcast(grad / b.data, a.shape), unbroadcast(-grad * out / b.data, b.shape)

    return record(out, [a, b], rule)
    # END SOLUTION


def pow(x: Tensor, n: float) -> Tensor:
    """x ** n, where n is a plain number."""
    # BEGIN SOLUTION
    return record(x.data**n, [x], lambda grad: (grad * n * x.data ** (n - 1),))
    # END SOLUTION


def exp(x: Tensor) -> Tensor:
    """e ** x"""
    # BEGIN SOLUTION
    out = np.exp(x.data)
    return record(out, [x], lambda grad: (grad * out,))
    # END SOLUTION


def log(x: Tensor) -> Tensor:
    """The natural logarithm."""
    # BEGIN SOLUTION
    return record(np.log(x.data), [x], lambda grad: (grad / x.data,))
    # END SOLUTION


def tanh(x: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    # BEGIN SOLUTION
    out = np.tanh(x.data)
    return record(out, [x], lambda grad: (grad * (1 - out**2),))
    # END SOLUTION


def sigmoid(x: Tensor) -> Tensor:
    """1 / (1 + exp(-x)). Both it and its gradient must be finite at x = 1000 and x = -1000."""
    # BEGIN SOLUTION
    out = (1 + np.tanh(x.data / 2)) / 2  # the same function, with nothing to overflow
    return record(out, [x], lambda grad: (grad * out * (1 - out),))
    # END SOLUTION


def relu(x: Tensor) -> Tensor:
    """max(x, 0), with a slope of 0 at exactly 0."""
    # BEGIN SOLUTION
    return record(np.maximum(x.data, 0), [x], lambda grad: (grad * (x.data > 0),))
    # END SOLUTION


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """a @ b. Either b is one matrix and a is (..., k), or both are stacks with the same leading axes.

    Your `matmul_backward` knows matrices, and stacks with one leading axis. So reshape for it: in the first case
    make `a` and `grad` into matrices, and in the second merge the leading axes. Then reshape its answers back.
    """

    # BEGIN SOLUTION
    def rule(grad):
        kept = 1 if b.ndim == 2 else 2
        merged = [array.reshape(-1, *array.shape[-kept:]) for array in (grad, a.data, b.data)]
        grad_a, grad_b = matmul_backward(*merged)
        return grad_a.reshape(a.shape), grad_b.reshape(b.shape)

    return record(a.data @ b.data, [a, b], rule)
    # END SOLUTION


if __name__ == "__main__":
    w = Tensor([[1.0], [-1.0]], requires_grad=True)
    ((Tensor([[3.0, 1.0]]) @ w - 5) ** 2).backward()
    print(w.grad)  # [[-18.] [-6.]]


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_like_library, random_array

OFF_LIMITS = ["tinygrad_edu"]
PAIRS = ((2, 3), (2, 3)), ((2, 3), (3,)), ((3, 1), (2, 1, 4))


def check_subtract(student):
    """Follow `add`. If b grows by 1, what does a - b do?"""
    for a, b in PAIRS:
        expect_like_library(student, "a - b", a=a, b=b)


def check_multiply(student):
    """Multiply grad by the other operand's data, and then unbroadcast."""
    for a, b in PAIRS:
        expect_like_library(student, "a * b", a=a, b=b)


def check_divide(student):
    """a / b is a * b ** -1, so its slope for b is -a / b ** 2."""
    for a, b in PAIRS:
        expect_like_library(student, "a / b", a=a, b=2 + random_array(*b) ** 2)


def check_power(student):
    """The slope is n * x ** (n - 1). There is one parent, so return a tuple of one."""
    expect_like_library(student, "x ** 3", x=(2, 3))
    expect_like_library(student, "x ** -0.5", x=1 + random_array(4) ** 2)


def check_exp_and_log(student):
    """The slope of exp(x) is exp(x), and that of log(x) is 1 / x. Multiply each by grad."""
    expect_like_library(student, "x.exp()", x=(2, 3))
    expect_like_library(student, "x.log()", x=0.5 + random_array(2, 3) ** 2)


def check_tanh_and_sigmoid(student):
    """In terms of their results, the slopes are 1 - out ** 2 and out * (1 - out)."""
    expect_like_library(student, "x.tanh()", x=(2, 3))
    expect_like_library(student, "x.sigmoid()", x=np.array([-1000, -2, 0.5, 1000]))


def check_relu(student):
    """np.maximum works element by element. The gradient passes where x > 0."""
    expect_like_library(student, "x.relu()", x=np.array([-2, 0, 0.5, 3]))


def check_matrix_products(student):
    """x.reshape(-1, x.shape[-1]) makes a matrix of anything, and x.reshape(-1, *x.shape[-2:]) makes a stack."""
    for a, b in ((2, 3), (3, 4)), ((3,), (3, 2)), ((2, 5, 4, 3), (3, 2)), ((2, 3, 4, 5), (2, 3, 5, 2)):
        expect_like_library(student, "a @ b", a=a, b=b)


def check_a_small_network(student):
    """Each op passes alone, so look for one that changes its `grad` or an operand in place."""
    expect_like_library(
        student, "(1 - (h := x @ w + b).relu() + h.tanh() * h) / 2", x=(4, 3), w=(3, 2), b=(2,)
    )


# MISTAKES
# unbroadcast(-grad, b.shape) => unbroadcast(grad, b.shape)
# In a - b, the gradient of b has a minus sign.

# unbroadcast(-grad, b.shape) => -grad
# In a - b, b may have been broadcast too. Unbroadcast its gradient.

# unbroadcast(grad * b.data, a.shape) => unbroadcast(grad * a.data, a.shape)
# In a * b, the gradient of a uses b's data, not its own.

# -grad * out / b.data => grad * out / b.data
# A larger divisor makes a smaller result, so b's gradient has a minus sign.

# -grad * out / b.data => -grad * out
# The slope for b is -a / b ** 2. You have divided by b only once.

# (grad * n * x.data ** (n - 1),) => (n * x.data ** (n - 1),)
# The rule for ** returns the slope alone. Multiply it by grad.

# (grad * out,) => (grad * x.data,)
# The slope of exp is its result, and not its input.

# (1 - out**2) => (1 - x.data**2)
# In tanh's slope, 1 - out ** 2, `out` is the result. You have used the input.

# grad * out * (1 - out) => grad * np.exp(-x.data) / (1 + np.exp(-x.data)) ** 2
# exp(1000) is infinite, and inf / inf is NaN. Write the sigmoid's slope as out * (1 - out).

# (x.data > 0) => (x.data >= 0)
# At exactly 0, relu's slope should be 0.

# grad_a.reshape(a.shape), grad_b.reshape(b.shape) => grad_a, grad_b
# The gradients still have the merged shapes. Reshape each to the shape of its operand.
