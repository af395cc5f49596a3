"""Running one formula on a student's framework and on the library, and comparing values and gradients."""

from __future__ import annotations

from typing import Any

import numpy as np

import tinygrad_edu
from tinygrad_edu.exercises.expect import expect_close, numbers_of, random_array


def expect_like_library(student: Any, formula: str, reference: str = "", **names: Any) -> None:
    """Evaluate `formula` with the `torch` that the student's file imports, and `reference` with the library.

    Both are Python expressions that may use `torch`, `F`, `student` and the given names. An array becomes a
    tensor, and so does a tuple, which is the shape of a random one. The parameters of a `layer` are known to the
    reference by their own names.
    """
    arrays = {
        name: random_array(*value) if isinstance(value, tuple) else value for name, value in names.items()
    }
    arrays = {name: value for name, value in arrays.items() if isinstance(value, np.ndarray)}
    torch, library = student.torch, tinygrad_edu
    mine = {name: torch.tensor(x.tolist(), requires_grad=x.dtype.kind == "f") for name, x in arrays.items()}
    for name, parameter in names["layer"].named_parameters() if "layer" in names else ():
        mine[name.replace(".", "_")], parameter.grad = parameter, None
        arrays[name.replace(".", "_")] = numbers_of(parameter).astype(float)
    twins = {name: library.tensor(x, requires_grad=x.dtype.kind == "f") for name, x in arrays.items()}

    got = eval(formula, {"torch": torch, "F": torch.nn.functional, "student": student, **names, **mine})
    wanted = eval(reference or formula, {"torch": library, "F": library.nn.functional, **names, **twins})
    shapes = ", ".join(f"{name} of shape {x.shape}" for name, x in arrays.items() if name in names)
    case = f"for {formula}" + (f" with {shapes}," if shapes else ",")
    assert hasattr(got, "requires_grad"), f"{case} the result should be a Tensor, not {type(got).__name__}"
    expect_close(f"{case} the result", got, wanted, tolerance=1e-4)
    if wanted.requires_grad:
        assert got.requires_grad, f"{case} the result is cut off from the graph"
        grad = random_array(*wanted.shape)  # not ones, which would hide a forgotten chain rule
        got.backward(torch.tensor(grad.tolist()))
        wanted.backward(library.tensor(grad, dtype=wanted.dtype))
    for name, twin in twins.items():
        expect_close(
            f"{case} {name} must be left as it was, but it", mine[name], arrays[name], tolerance=1e-4
        )
        if twin.grad is None:
            assert mine[name].grad is None, f"{case} {name} should get no gradient"
        else:
            assert mine[name].grad is not None, f"{case} {name} got no gradient"
            expect_close(f"{case} {name}.grad", mine[name].grad, twin.grad, tolerance=1e-4)
