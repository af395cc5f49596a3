"""Spellings from before PyTorch 0.4, which much course material still uses."""

from __future__ import annotations

import math
import warnings
from typing import Any

from tinygrad_edu import dtypes
from tinygrad_edu.devices import require_cpu
from tinygrad_edu.ops.conversion import TYPE_NAMES
from tinygrad_edu.ops.creation import arange, from_sizes_or_data
from tinygrad_edu.tensor import Tensor

__all__ = [
    "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "HalfTensor", "IntTensor",
    "LongTensor", "ShortTensor", "range", "set_default_tensor_type", "trapezoid", "trapz", "typename",
]  # fmt: skip


class TensorType(type):
    """A class such as `FloatTensor`: calling it makes a plain Tensor, and `isinstance` looks at the dtype."""

    _dtype: dtypes.dtype
    _device: str

    @property
    def dtype(cls) -> dtypes.dtype:
        """The type of the elements."""
        require_cpu(cls._device)
        return cls._dtype

    def __call__(cls, *sizes_or_data: Any, device: Any = None) -> Tensor:
        require_cpu(device)
        if len(sizes_or_data) != 1 or not isinstance(source := sizes_or_data[0], Tensor):
            return from_sizes_or_data(sizes_or_data, cls.dtype)
        if source.dtype is not cls.dtype:
            raise TypeError(f"{cls.__name__} expected {cls.dtype}, not {source.dtype}. Use .to({cls.dtype}).")
        return Tensor(source)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and instance.dtype is cls._dtype and cls._device == "cpu"

    def __repr__(cls) -> str:
        return f"<class 'torch.{'cuda.' * (cls._device == 'cuda')}{cls.__name__}'>"


def tensor_type(dtype: dtypes.dtype, device: str = "cpu") -> TensorType:
    """The class for tensors of this dtype."""
    doc = f"Makes a {dtype.name} tensor from sizes or data. Today one writes tensor(data, dtype=...)."
    return TensorType(TYPE_NAMES[dtype], (), {"_dtype": dtype, "_device": device, "__doc__": doc})


BoolTensor = tensor_type(dtypes.bool_)
ByteTensor = tensor_type(dtypes.uint8)
CharTensor = tensor_type(dtypes.int8)
ShortTensor = tensor_type(dtypes.int16)
IntTensor = tensor_type(dtypes.int32)
LongTensor = tensor_type(dtypes.int64)
HalfTensor = tensor_type(dtypes.float16)
FloatTensor = tensor_type(dtypes.float32)
DoubleTensor = tensor_type(dtypes.float64)


class _VariableType(type):
    def __call__(
        cls, data: Tensor | None = None, requires_grad: bool = False, volatile: bool = False
    ) -> Tensor:
        if volatile:
            warnings.warn("volatile has no effect. Use `with torch.no_grad():` instead.", stacklevel=2)
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"Variable data has to be a tensor, but got {type(data).__name__}")
        return (Tensor() if data is None else data.detach()).requires_grad_(bool(requires_grad))

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_VariableType):
    """`Variable(x, requires_grad=True)` is the old way to write `x.detach().requires_grad_()`."""


def set_default_tensor_type(t: Any) -> None:
    """`set_default_dtype`, given a class such as `DoubleTensor` or its name."""
    dtypes.set_default_dtype(Tensor().type(t).dtype)


def typename(obj: object) -> str:
    """The name of an object's type, such as 'torch.FloatTensor'."""
    if isinstance(obj, Tensor):
        return str(obj.type())
    named: Any = obj if hasattr(obj, "__qualname__") else type(obj)
    return f"{named.__module__}.{named.__qualname__}".removeprefix("builtins.")


def trapz(y: Tensor, x: Tensor | None = None, *, dx: float = 1, dim: int = -1) -> Tensor:
    """The area under `y` by the trapezoid rule, as for a ROC curve. The points are at `x`, or `dx` apart."""
    heights = (y.narrow(dim, 1, y.size(dim) - 1) + y.narrow(dim, 0, y.size(dim) - 1)) / 2
    if x is not None and x.ndim == 1:
        return (heights.movedim(dim, -1) * x.diff()).sum(-1)
    return (heights * (dx if x is None else x.diff(dim=dim))).sum(dim)


trapezoid = trapz


def range(start: float, end: float, step: float = 1, *, dtype: Any = None, **options: Any) -> Tensor:
    """Like `arange`, but `end` is included, and the numbers are floats unless `dtype` says otherwise."""
    last = start + math.floor((end - start) / step) * step
    return arange(start, last + step / 2, step, dtype=dtypes.as_dtype(dtype), **options)
