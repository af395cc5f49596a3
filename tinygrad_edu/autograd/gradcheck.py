"""Checking derivatives against central differences: (f(x + eps) - f(x - eps)) / (2 eps)."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.mode import enable_grad
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.passes import grad
from tinygrad_edu.autograd.support.door import is_tensor, wrap

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

# PyTorch's options that make no difference here: every element is checked, and every op is deterministic.
_ALWAYS_SATISFIED = (
    "fast_mode",
    "nondet_tol",
    "check_undefined_grad",
    "check_grad_dtypes",
)


class GradcheckError(RuntimeError):
    """A derivative disagrees with its numerical estimate."""


@enable_grad()
def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    check_backward_ad: bool = True,
    check_forward_ad: bool = False,
    **other_checks: Any,
) -> bool:
    """Check the derivatives of `func(*inputs)` for every input that requires grad. Use float64.

    If `func` is a Module, its parameters are checked too. A failure names the input, the element and both values.
    """
    evaluate, variables = _prepare(func, inputs, other_checks)
    modes = ["backward"] * (check_backward_ad or not check_forward_ad) + ["forward mode"] * check_forward_ad
    mismatches = (_first_mismatch(evaluate, variables, eps, atol, rtol, mode) for mode in modes)
    return _verdict(next(filter(None, mismatches), None), raise_exception)


@enable_grad()
def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    **other_checks: Any,
) -> bool:
    """Check second derivatives, by running `gradcheck` on the backward pass of `func`."""
    evaluate, variables = _prepare(func, inputs, other_checks)
    if grad_outputs is None:
        rng = np.random.default_rng(0)  # not the global generator: checking must not change a seeded program
        grad_outputs = [wrap(np.asarray(rng.uniform(-1, 1, y.shape))) for y in evaluate()]
    weights = [_own_copy(weight).requires_grad_() for weight in _as_list(grad_outputs)]
    sources = list(variables.values())

    def gradients() -> list[Tensor]:
        used = [(y, weight) for y, weight in zip(evaluate(), weights, strict=True) if y.requires_grad]
        if not used:
            return []
        outputs, seeds = zip(*used, strict=True)
        return list(grad(outputs, sources, seeds, create_graph=True, materialize_grads=True))

    variables = variables | {f"grad_output {i}": weight for i, weight in enumerate(weights)}
    return _verdict(_first_mismatch(gradients, variables, eps, atol, rtol), raise_exception)


def _as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, tuple | list) else [values]


def _own_copy(tensor: Tensor) -> Tensor:
    return wrap(np.array(tensor._array)).requires_grad_(tensor.requires_grad)


def _flatten(values: Any) -> list[Tensor]:
    if isinstance(values, tuple | list):
        return [tensor for value in values for tensor in _flatten(value)]
    return [values] if is_tensor(values) and values.is_floating_point() else []


def _prepare(
    func: Any, inputs: Any, other_checks: dict[str, Any]
) -> tuple[Callable[[], list[Tensor]], dict[str, Tensor]]:
    """A function that computes the outputs, and the tensors to nudge, by name."""
    for name, value in other_checks.items():
        if name not in _ALWAYS_SATISFIED and (value or not name.startswith(("check_", "masked", "gen_"))):
            raise TypeError(f"gradcheck does not support {name}={value!r}")
    arguments = _as_list(inputs)
    variables: dict[str, Tensor] = {}
    for position, x in enumerate(arguments):
        if is_tensor(x) and x.requires_grad:
            # A leaf is nudged where it is, since `func` may reach it some other way than as an argument.
            if not (x.is_leaf and x.is_contiguous()):
                arguments[position] = _own_copy(x)
            variables[f"input {position}"] = arguments[position]
    if hasattr(func, "named_parameters"):
        variables |= {f"parameter {name}": p for name, p in func.named_parameters() if p.requires_grad}
    if not variables:
        raise ValueError("gradcheck expects at least one input tensor to require gradient, but none does.")
    for name, x in variables.items():
        if x._array.dtype != np.float64:
            message = f"{name} is {x.dtype}, too coarse for finite differences. Convert it with .double()."
            warnings.warn(message, UserWarning, stacklevel=4)
    buffers = list(func.buffers()) if hasattr(func, "buffers") else []
    original = [copy.copy(buffer._array) for buffer in buffers]

    def evaluate() -> list[Tensor]:
        outputs = _flatten(func(*arguments))
        for buffer, values in zip(buffers, original, strict=True):  # such as BatchNorm's running statistics
            buffer._array[...] = values
        return outputs

    return evaluate, variables


def _first_mismatch(
    evaluate: Callable[[], list[Tensor]],
    variables: dict[str, Tensor],
    eps: float,
    atol: float,
    rtol: float,
    mode: str = "backward",
) -> str | None:
    sources = list(variables.values())
    analytical = [_analytical_jacobians(y, sources) for y in evaluate()] if mode == "backward" else []
    for i, (name, x) in enumerate(variables.items()):
        for element in np.ndindex(x.shape):
            columns = [each[i][(..., *element)] for each in analytical] or _tangents(evaluate(), x, element)
            for k, numerical in enumerate(_central_difference(evaluate, x._array, element, eps)):
                computed = columns[k]
                wrong = ~np.isclose(computed, numerical, rtol=rtol, atol=atol)
                if wrong.any():
                    at = tuple(map(int, np.argwhere(wrong)[0]))
                    return (
                        f"Jacobian mismatch for output {k} with respect to {name}: for output element "
                        f"{list(at)} and input element {list(element)}, {mode} gives {computed[at]:.8g} "
                        f"but the numerical derivative is {numerical[at]:.8g}."
                    )
    return None


def _analytical_jacobians(y: Tensor, sources: list[Tensor]) -> list[Array]:
    jacobians = [np.zeros((*y.shape, *x.shape)) for x in sources]
    for element in np.ndindex(y.shape) if y.requires_grad else ():
        one_hot = np.zeros(y.shape, y._array.dtype)
        one_hot[element] = 1
        rows = grad(y, sources, wrap(one_hot), retain_graph=True, materialize_grads=True)
        for jacobian, row in zip(jacobians, rows, strict=True):
            jacobian[element] = row._array
    return jacobians


def _tangents(outputs: list[Tensor], x: Tensor, element: tuple[int, ...]) -> list[Array]:
    from tinygrad_edu.autograd.more.forward_ad import pushforward  # most programs never need it

    one_hot = np.zeros_like(x._array)
    one_hot[element] = 1
    found = pushforward(outputs, [x])([wrap(one_hot)], False)
    return [
        np.zeros(y.shape) if each is None else each._array for y, each in zip(outputs, found, strict=True)
    ]


def _central_difference(
    evaluate: Callable[[], list[Tensor]], x: Array, element: tuple[int, ...], eps: float
) -> list[Array]:
    original, sides = x[element], []
    try:
        for nudge in (eps, -eps):
            x[element] = original + nudge
            sides.append([y._array.astype(np.float64) for y in evaluate()])
    finally:
        x[element] = original
    return [np.asarray((above - below) / (2 * eps)) for above, below in zip(*sides, strict=True)]


def _verdict(mismatch: str | None, raise_exception: bool) -> bool:
    if mismatch and raise_exception:
        raise GradcheckError(mismatch)
    return mismatch is None
