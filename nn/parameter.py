"""Tensors that a Module counts as its own."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.ops.creation import zeros
from tinygrad_edu.ops.operands import tensor_only
from tinygrad_edu.tensor import Tensor


class Parameter(Tensor):
    """A tensor to be learned. Set as an attribute of a Module, it appears in the module's `parameters()`."""

    def __new__(cls, data: Any = None, requires_grad: bool = True, *args: Any, **kwargs: Any) -> Self:
        return share_values(blank(cls), data, requires_grad)  # type: ignore[no-any-return]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Does nothing: as in PyTorch, a subclass does its work in `__new__`."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return blank, (type(self),), self.__getstate__()  # a subclass's __new__ may need arguments

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Buffer(Tensor):
    """A tensor that is state but is not learned. Setting one as an attribute of a Module is `register_buffer`."""

    def __init__(self, data: Tensor | None = None, *, persistent: bool = True) -> None:
        share_values(self, data, data is not None and data.requires_grad)
        self.persistent = persistent


def blank(kind: type[Tensor]) -> Any:
    """A tensor that has yet to be given its values."""
    return object.__new__(kind)


def share_values(tensor: Tensor, data: Tensor | None, requires_grad: bool) -> Any:
    """Make a blank tensor a leaf on the memory of `data`."""
    source = wrap(np.zeros(0, np.float32)) if data is None else tensor_only(data)
    tensor._array, tensor._storage = exposed(source), source._storage
    tensor._node = tensor._view = tensor._grad = None
    tensor.requires_grad = requires_grad
    return tensor


def new_parameter(*shape: int, device: Any = None, dtype: Any = None) -> Parameter:
    """A parameter of zeros, for a layer to initialise."""
    return Parameter(zeros(shape, device=device, dtype=dtype))


def is_lazy(param: Any) -> bool:
    """Whether this is a lazy layer's parameter that has no size yet."""
    return hasattr(param, "materialize")
