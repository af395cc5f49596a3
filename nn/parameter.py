"""Tensors that a Module counts as its own."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.ops.creation import zeros
from tinygrad_edu.ops.operands import tensor_only
from tinygrad_edu.tensor import Tensor


class Parameter(Tensor):
    """A tensor to be learned. Set as an attribute of a Module, it appears in the module's `parameters()`."""

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        source = wrap(np.zeros(0, np.float32)) if data is None else tensor_only(data)
        self._array, self._storage = exposed(source), source._storage
        self._node = self._view = self._grad = None
        self.requires_grad = requires_grad

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


def new_parameter(*shape: int, device: Any = None, dtype: Any = None) -> Parameter:
    """A parameter of zeros, for a layer to initialise."""
    return Parameter(zeros(shape, device=device, dtype=dtype))
