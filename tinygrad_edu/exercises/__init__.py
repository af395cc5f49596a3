"""The twelve-week course: `hand_out` writes it and `check` grades it. The other names are for writing checks."""

from tinygrad_edu.exercises.checking import check
from tinygrad_edu.exercises.expect import (
    expect_close,
    expect_gradients,
    numerical_gradient,
    random_array,
    run_on_copies,
)
from tinygrad_edu.exercises.handout import hand_out
from tinygrad_edu.exercises.optimizers import expect_same_steps
from tinygrad_edu.exercises.twins import expect_like_library

__all__ = [
    "check",
    "expect_close",
    "expect_gradients",
    "expect_like_library",
    "expect_same_steps",
    "hand_out",
    "numerical_gradient",
    "random_array",
    "run_on_copies",
]
