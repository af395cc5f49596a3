"""Every Op class in the package has its first and second derivatives checked against finite differences."""

import importlib
import math
from pathlib import Path

import numpy as np
import pytest
from ops.op_cases import CASES

import tinygrad_edu as t
from tinygrad_edu import nn, optim, zoo
from tinygrad_edu.autograd import Op, gradcheck, gradgradcheck
from tinygrad_edu.autograd.support.around_backward import watchers


def import_modules_with_a_backward():
    for package in (t, nn, optim, zoo):
        folder = Path(package.__file__).parent
        for path in folder.rglob("*.py"):
            parts = path.relative_to(folder).with_suffix("").parts
            if parts[0] != "exercises" and "def backward(" in path.read_text(encoding="utf-8"):
                importlib.import_module(".".join((package.__name__, *parts)))


def descendants(cls):
    return {found for child in cls.__subclasses__() for found in (child, *descendants(child))}


def op_classes():
    """All but the base classes, which have subclasses and no formula of their own."""
    import_modules_with_a_backward()
    ours = [cls for cls in descendants(Op) if cls.__module__.startswith("tinygrad_edu.")]
    bases = [cls for cls in ours if cls.__subclasses__() and not (cls.__doc__ or "").startswith("out")]
    return sorted(set(ours) - set(bases), key=lambda cls: cls.__name__)


def inputs_for(shapes, dtype):
    counts = [math.prod(shape) for shape in shapes]
    rng = np.random.default_rng(0)
    values = 0.2 + 0.7 * (rng.permutation(sum(counts)) + rng.uniform(0.2, 0.8, sum(counts))) / max(
        sum(counts), 1
    )
    parts = np.split(values, np.cumsum(counts)[:-1])
    return [
        t.tensor(part.reshape(shape), dtype=dtype, requires_grad=True)
        for part, shape in zip(parts, shapes, strict=True)
    ]


@pytest.fixture
def steps():
    """Each node that a backward pass visits, with the gradients that it returns."""
    seen = []

    def watcher(node, grad, derivative):
        def backward(*arguments):
            seen.append((node, grads := derivative(*arguments)))
            return grads

        return backward

    watchers.append(watcher)
    yield seen
    watchers.remove(watcher)


def outputs_of(result):
    return [y for part in result for y in outputs_of(part)] if isinstance(result, tuple | list) else [result]


def differentiate(function, inputs):
    outputs = outputs_of(function(*inputs))
    t.autograd.backward(outputs, [t.ones_like(y) for y in outputs])


CLASSES = op_classes()
# Finite differences drown in Cast's rounding. Unfollowable exists to refuse, as test_own_ops.py shows.
# Eig has only a first derivative, which test_eig.py checks.
WITH_CASES = [cls for cls in CLASSES if cls.__name__ not in ("Cast", "Unfollowable", "Eig")]


def name_of(cls):
    return cls.__name__


def test_the_walk_finds_the_ops_of_the_engine_and_of_nn():
    assert {"Mul", "Cast", "Amax", "Convolution", "Lstm"} <= set(map(name_of, CLASSES))
    assert set(CASES) <= set(map(name_of, CLASSES)), "these cases are for ops that no longer exist"


@pytest.mark.parametrize("cls", WITH_CASES, ids=name_of)
def test_first_and_second_derivatives(cls):
    assert CASES.get(cls.__name__), f"add a case for {cls.__name__} to op_cases.py"
    for function, *shapes in CASES[cls.__name__]:
        assert gradcheck(function, inputs_for(shapes, t.float64), atol=1e-7, rtol=1e-5)
        assert gradgradcheck(function, inputs_for(shapes, t.float64), atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("cls", WITH_CASES, ids=name_of)
def test_each_case_reaches_its_op_and_float32_stays_float32(cls, steps):
    for function, *shapes in CASES[cls.__name__]:
        steps.clear()
        differentiate(function, inputs_for(shapes, t.float32))
        assert cls in {type(node) for node, _ in steps}
        for node, grads in steps:
            shares = grads if isinstance(grads, tuple) else (grads,)
            found = {str(share.dtype) for share in shares if hasattr(share, "dtype")}
            assert found <= {"float32"}, f"{type(node).__name__}.backward returns {found}"


@pytest.mark.parametrize("cls", WITH_CASES, ids=name_of)
def test_forward_mode_matches_finite_differences(cls):
    for function, *shapes in CASES[cls.__name__]:
        inputs = tuple(inputs_for(shapes, t.float64))
        tangents = tuple(map(t.randn_like, inputs))
        ahead, behind = (
            outputs_of(function(*(x + step * v for x, v in zip(inputs, tangents, strict=True))))
            for step in (1e-6, -1e-6)
        )
        for found, a, b in zip(
            outputs_of(t.func.jvp(function, inputs, tangents)[1]), ahead, behind, strict=True
        ):
            assert t.allclose(found, (a - b) / 2e-6, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("cls", WITH_CASES, ids=name_of)
def test_the_docstring_gives_the_formula_and_its_derivative(cls):
    assert "grad" in cls.__doc__


def test_cast_has_exact_first_and_second_derivatives():
    x = t.tensor([0.5, 2.0], dtype=t.float64, requires_grad=True)
    (first,) = t.autograd.grad((x.float() ** 3).sum(), x, create_graph=True)
    (second,) = t.autograd.grad(first.sum(), x)
    assert (first.tolist(), second.tolist()) == ([0.75, 12], [3, 12])
    assert first.dtype == second.dtype == t.float64


def test_a_backward_that_cannot_be_recorded_is_refused_by_name():
    class Sinc(Op):
        def forward(self, x):
            return x * 2

        def backward(self, grad, x):
            return grad * np.sinc(x)

    x = t.ones(2, requires_grad=True)
    with pytest.raises(NotImplementedError, match=r"np\.sinc"):
        t.autograd.grad(Sinc().apply(x).sum(), x, create_graph=True)


def test_a_backward_may_fill_an_array_and_still_be_differentiated():
    class CubeOfFirst(Op):
        def forward(self, x):
            return x[0] ** 3

        def backward(self, grad, x):
            grad_x = np.zeros_like(x)
            grad_x[0] = grad * 3 * x[0] ** 2
            return grad_x

    assert gradgradcheck(lambda x: CubeOfFirst().apply(x), inputs_for([(2,)], t.float64))
