"""Whole matrices of derivatives, built one backward pass per row, and their products with a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.mode import enable_grad, set_grad_enabled
from tinygrad_edu.autograd.passes import grad
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.traced import rules

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


def _tensors(values: Any, role: str) -> tuple[Tensor, ...]:
    found = values if isinstance(values, tuple) else (values,)
    if not all(is_tensor(x) for x in found):
        raise TypeError(f"the {role} must be a Tensor or a tuple of Tensors, but got {values!r}")
    return found


def _shaped_like(model: Any, results: Sequence[Any]) -> Any:
    return tuple(results) if isinstance(model, tuple) else results[0]


def _sources(inputs: Any, create_graph: bool) -> list[Tensor]:
    """The inputs as tensors of their own, so that one given twice counts as two."""
    return [
        x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
        for x in _tensors(inputs, "inputs")
    ]


@enable_grad()
def jacobian(
    func: Callable[..., Any],
    inputs: Tensor | tuple[Tensor, ...],
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """d output / d input, of shape output.shape + input.shape. Tuples of either give nested tuples."""
    sources = _sources(inputs, create_graph)
    outputs = func(*sources)

    def blocks(y: Tensor) -> Any:
        if strict and not y.requires_grad:
            raise RuntimeError("an output does not depend on the inputs, which strict=True forbids")
        rows = [
            grad(element, sources, retain_graph=True, create_graph=create_graph, materialize_grads=not strict)
            for element in (y.reshape(-1) if y.requires_grad else ())
        ]
        if not rows:
            return _shaped_like(inputs, [x.new_zeros(y.shape + x.shape) for x in sources])
        columns = zip(zip(*rows, strict=True), sources, strict=True)
        return _shaped_like(
            inputs, [rules[np.stack](column).reshape(y.shape + x.shape) for column, x in columns]
        )

    return _shaped_like(outputs, [blocks(y) for y in _tensors(outputs, "outputs")])


def _gradient_of(func: Callable[..., Tensor], inputs: Any, strict: bool) -> Callable[..., Any]:
    def scalar(*sources: Tensor) -> Tensor:
        value = func(*sources)
        if not is_tensor(value) or value.numel() != 1:
            raise RuntimeError("A Hessian needs a function that returns a Tensor with a single element")
        return value.reshape(())

    return lambda *sources: jacobian(scalar, _shaped_like(inputs, sources), True, strict)


def hessian(
    func: Callable[..., Tensor],
    inputs: Tensor | tuple[Tensor, ...],
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The second derivatives of a function that returns one number: the Jacobian of its gradient."""
    return jacobian(_gradient_of(func, inputs, strict), inputs, create_graph, strict)


@enable_grad()
def vjp(
    func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's value, and `v` times its Jacobian: one backward pass."""
    sources = _sources(inputs, create_graph)
    value = func(*sources)
    outputs = _tensors(value, "outputs")
    seeds: Sequence[Tensor | None] = (None,) * len(outputs) if v is None else _tensors(v, "vectors")
    if len(seeds) != len(outputs):
        raise RuntimeError(f"v must have one tensor for each of the {len(outputs)} outputs")
    products: Sequence[Tensor] = [x.new_zeros(x.shape) for x in sources]
    if used := [i for i, y in enumerate(outputs) if y.requires_grad or strict]:
        roots, seeds = [outputs[i] for i in used], tuple(seeds[i] for i in used)
        products = grad(roots, sources, seeds, create_graph=create_graph, materialize_grads=not strict)
    return _shaped_like(value, [y if create_graph else y.detach() for y in outputs]), _shaped_like(
        inputs, products
    )


def jvp(
    func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's value, and its Jacobian times `v`. A `vjp` is linear in its vector, so differentiate that."""
    with set_grad_enabled(create_graph):
        value = func(*_tensors(inputs, "inputs"))
    zeros = _shaped_like(value, [y.new_zeros(y.shape) for y in _tensors(value, "outputs")])
    return value, vjp(lambda *u: vjp(func, inputs, u, True, strict)[1], zeros, v, create_graph, strict)[1]


def vhp(
    func: Callable[..., Tensor], inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's value, and `v` times its Hessian."""
    with set_grad_enabled(create_graph):
        value = func(*_tensors(inputs, "inputs"))
    return value, vjp(_gradient_of(func, inputs, strict), inputs, v, create_graph, strict)[1]


hvp = vhp  # a Hessian is symmetric
