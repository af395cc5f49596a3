"""Whole matrices of derivatives, built one backward pass per row."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinygrad_edu.autograd.mode import enable_grad
from tinygrad_edu.autograd.passes import grad
from tinygrad_edu.ops.join import stack
from tinygrad_edu.tensor import Tensor


@enable_grad()
def jacobian(
    func: Callable[..., Any],
    inputs: Tensor | tuple[Tensor, ...],
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
) -> Any:
    """d output / d input, of shape output.shape + input.shape. Tuples of either give nested tuples."""
    sources = [
        x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
        for x in (inputs if isinstance(inputs, tuple) else (inputs,))
    ]
    outputs = func(*sources)

    def blocks(y: Tensor) -> Any:
        if strict and not y.requires_grad:
            raise RuntimeError("an output does not depend on the inputs, which strict=True forbids")
        rows = [
            grad(element, sources, retain_graph=True, create_graph=create_graph, materialize_grads=not strict)
            for element in (y.reshape(-1) if y.requires_grad else ())
        ]
        found = tuple(
            stack([row[i] for row in rows]).reshape(y.shape + x.shape)
            if rows
            else x.new_zeros(y.shape + x.shape)
            for i, x in enumerate(sources)
        )
        return found if isinstance(inputs, tuple) else found[0]

    return tuple(map(blocks, outputs)) if isinstance(outputs, tuple) else blocks(outputs)


def hessian(
    func: Callable[..., Tensor],
    inputs: Tensor | tuple[Tensor, ...],
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
) -> Any:
    """The second derivatives of a function that returns one number: the Jacobian of its gradient."""

    def scalar(*sources: Tensor) -> Tensor:
        value = func(*sources)
        if not isinstance(value, Tensor) or value.numel() != 1:
            raise RuntimeError("The function given to hessian should return a Tensor with a single element")
        return value.reshape(())

    def gradient(*sources: Tensor) -> Any:
        return jacobian(scalar, sources if isinstance(inputs, tuple) else sources[0], True, strict)

    return jacobian(gradient, inputs, create_graph, strict)
