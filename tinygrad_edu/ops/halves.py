"""float16 ends at 65,504. So, as in PyTorch, what passes through larger numbers is worked out in float32."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.node_names import named

F = TypeVar("F", bound=Callable[..., Any])


def widening_halves(function: F) -> F:
    """Let a function whose first operand is float16 work in float32, and round only its result."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not (args and _is_half(args[0])) or kwargs.get("dtype") is not None:
            return function(*args, **kwargs)
        result = function(*map(_widened, args), **{name: _widened(x) for name, x in kwargs.items()})
        return result.half() if result._node is None else named(result._node.name(), result.half())

    return cast(F, call)


def _is_half(x: Any) -> bool:
    return is_tensor(x) and x._array.dtype.char == "e"


def _widened(x: Any) -> Any:
    return x.float() if _is_half(x) else x


class Scale(np.ndarray[Any, Any]):
    """A number as float16, which keeps its true value for a product or a quotient such as `loss * 65536`."""

    exact: float

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if ufunc in (np.multiply, np.divide):
            wide: Any = [np.float32(self.exact) if x is self else x for x in inputs]
            return ufunc(*wide, **kwargs).astype(np.float16)
        return getattr(ufunc, method)(*(np.asarray(x) if x is self else x for x in inputs), **kwargs)


def beside_halves(number: float) -> Array:
    """A Python number as an operand for a float16 tensor."""
    if not number or 1e-4 < abs(number) < 65504:
        return number
    with np.errstate(all="ignore"):
        scale = np.array(number, np.float16).view(Scale)
    scale.exact = number
    return scale
