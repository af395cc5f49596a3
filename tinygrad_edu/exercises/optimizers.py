"""Checking a student's optimizer against the library's, step for step."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np

import tinygrad_edu
from tinygrad_edu.exercises.expect import expect_close, is_tensor, numbers_of, random_array

_SHAPES = [(2, 3), (2, 3), (4,), ()]  # two alike, so that state shared between parameters gives no error


def expect_same_steps(
    student_class: Callable[..., Any],
    library_class: Callable[..., Any],
    rates: Sequence[float],
    *,
    unused_at: Container[int] = (),
    gradient_size: float = 1.0,
    reuse_grad: bool = False,
    framework: Any = tinygrad_edu,
    **settings: Any,
) -> None:
    """Give two optimizers the same gradients, for one step at each learning rate in `rates`.

    The student's keeps its rate in `.lr`. In the steps `unused_at`, counted from 1, the first parameter has
    no gradient. With `reuse_grad`, each gradient is written over the last, in the same memory. The
    student's optimizer is given tensors of `framework`.
    """
    starts = [random_array(*shape) for shape in _SHAPES]
    params = [framework.tensor(start, requires_grad=True) for start in starts]
    twins = [tinygrad_edu.tensor(start, requires_grad=True) for start in starts]
    student = student_class(iter(params), lr=rates[0], **settings)
    library = library_class(twins, lr=rates[0], **settings)
    for step, rate in enumerate(rates, start=1):
        student.lr = library.param_groups[0]["lr"] = rate
        grads = [np.asarray(gradient_size * random_array(*shape)) for shape in _SHAPES]
        for param, twin, grad in zip(params, twins, grads, strict=True):
            twin.grad = tinygrad_edu.tensor(grad)
            if reuse_grad and param.grad is not None:
                numbers_of(param.grad)[...] = grad
            else:
                param.grad = framework.tensor(grad)
        if step in unused_at:
            params[0].grad = twins[0].grad = None
        student.step()
        library.step()
        for position, (param, twin) in enumerate(zip(params, twins, strict=True)):
            assert framework is tinygrad_edu or not is_tensor(param.data), (
                "`p.data` was set to a Tensor. In your framework it is an array, as `p.grad.data` is"
            )
            expect_close(f"after step {step}, parameter {position}", param, twin, tolerance=1e-7)
            assert param.is_leaf and param.requires_grad, "a parameter must still require grad after step()"
            if twin.grad is not None:
                expect_close(
                    f"step() must leave .grad alone, but .grad {position}", param.grad, grads[position]
                )
