"""Graded exercises: `python -m tinygrad_edu exercises new DIR`. The names here are for writing checks."""

from tinygrad_edu.exercises.expect import (
    expect_close,
    expect_gradients,
    numerical_gradient,
    random_array,
    run_on_copies,
)
from tinygrad_edu.exercises.optimizers import expect_same_steps

__all__ = [
    "expect_close",
    "expect_gradients",
    "expect_same_steps",
    "numerical_gradient",
    "random_array",
    "run_on_copies",
]
