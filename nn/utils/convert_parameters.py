"""All of a model's parameters as one vector, and back."""

from __future__ import annotations

from collections.abc import Iterable

from tinygrad_edu.ops.join import cat
from tinygrad_edu.tensor import Tensor


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """The parameters, flattened and joined."""
    return cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Give each parameter its stretch of the vector."""
    start = 0
    for parameter in parameters:
        parameter.data = vec[start : start + parameter.numel()].view_as(parameter)
        start += parameter.numel()
