"""What checks are written with. A failure is an AssertionError whose message is meant for the student."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.dtypes import float64
from tinygrad_edu.random import randn


def random_array(*shape: int) -> Array:
    """Normal float64 numbers. The generator is seeded before each check, so a grade never varies."""
    return randn(shape, dtype=float64).numpy()


class WrongNumbers(AssertionError):
    """Keeps all that the student's code gave, by which a known mistake is recognised."""

    def __init__(self, message: str, what: str, got: Array) -> None:
        super().__init__(message)
        self.what, self.got = what, got.astype(float)


def is_tensor(value: Any) -> bool:
    """Whether this is a Tensor, of the library's or of a student's own."""
    return hasattr(value, "detach")


def numbers_of(value: Any) -> Array:
    """Numbers, an array or a Tensor, as an array."""
    return np.asarray(value.detach().numpy() if is_tensor(value) else value)


def expect_close(what: str, got: Any, wanted: Any, tolerance: float = 1e-6) -> None:
    """Compare numbers, arrays or Tensors in shape and value, and name the first element that differs."""
    actual, expected = numbers_of(got), numbers_of(wanted)
    assert actual.dtype.kind in "biuf", f"{what} should be numbers, but is {got!r:.80}"
    assert actual.shape == expected.shape, f"{what} has shape {actual.shape}, not {expected.shape}"
    for at in map(tuple, np.argwhere(~np.isclose(actual, expected, rtol=tolerance, atol=tolerance))):
        place = f" at {list(map(int, at))}" if at else ""
        raise WrongNumbers(
            f"{what}{place} is {actual[at]:.7g}, but should be {expected[at]:.7g}", what, actual
        )


def run_on_copies(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a student's function, which must leave the arrays that it is given as they were."""
    copies = copy.deepcopy(arguments)
    result = function(*copies)
    for position, (before, after) in enumerate(zip(arguments, copies, strict=True), start=1):
        if isinstance(before, np.ndarray) or is_tensor(before):
            assert np.array_equal(numbers_of(before), numbers_of(after)), (
                f"argument {position} was changed in place, and the caller still needs it. "
                "Write x = x - y instead of x -= y, or work on a copy"
            )
    return result


def numerical_gradient(function: Callable[[Array], Any], x: Array, eps: float = 1e-6) -> Array:
    """The gradient at `x` of a function that returns one number, by central differences."""
    nudges = eps * np.eye(np.size(x)).reshape(-1, *np.shape(x))
    slopes = [(function(x + nudge) - function(x - nudge)) / (2 * eps) for nudge in nudges]
    return np.reshape(slopes, np.shape(x))


def expect_gradients(forward: Callable[..., Array], backward: Callable[..., Any], **operands: Array) -> None:
    """Check `backward(grad, *operands)`, which returns a gradient for each operand, against `forward`."""
    values = list(operands.values())
    grad = random_array(*np.shape(forward(*values)))  # not ones, which would hide a forgotten chain rule
    returned = run_on_copies(backward, grad, *values)
    grads = (returned,) if len(values) == 1 else returned
    assert isinstance(grads, tuple | list) and len(grads) == len(values), (
        f"return a tuple of {len(values)} gradients, for {' and '.join(operands)}"
    )
    shapes = ", ".join(f"{name} of shape {np.shape(value)}" for name, value in operands.items())
    for position, name in enumerate(operands):

        def loss(x: Array, position: int = position) -> Array:
            return np.sum(grad * forward(*values[:position], x, *values[position + 1 :]))

        expect_close(
            f"with {shapes}, grad_{name}", grads[position], numerical_gradient(loss, values[position])
        )
