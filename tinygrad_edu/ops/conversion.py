"""Turning a tensor into a Python value, a NumPy array, or a tensor of another dtype."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor, wrap
from tinygrad_edu.autograd.support.layout import contiguous_format
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.devices import require_cpu
from tinygrad_edu.ops.operands import convert

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

# PyTorch's older names for the dtypes, as in `torch.FloatTensor`.
TYPE_NAMES = {
    dtypes.bool_: "BoolTensor",
    dtypes.uint8: "ByteTensor",
    dtypes.uint16: "UInt16Tensor",
    dtypes.int8: "CharTensor",
    dtypes.int16: "ShortTensor",
    dtypes.int32: "IntTensor",
    dtypes.int64: "LongTensor",
    dtypes.float16: "HalfTensor",
    dtypes.float32: "FloatTensor",
    dtypes.float64: "DoubleTensor",
}


def item(self: Tensor) -> Any:
    """The one element, as a Python number."""
    if self._array.size != 1:
        raise RuntimeError(
            f"a Tensor with {self._array.size} elements cannot be converted to Scalar. "
            "Reduce it first, with .mean() for example, or use .tolist()."
        )
    return door.read(np.ndarray.item, self)


def scalar(self: Tensor) -> Any:
    """The one element, for `float(x)` and `int(x)`."""
    if self._array.size != 1:
        raise ValueError("only one element tensors can be converted to Python scalars")
    return door.read(np.ndarray.item, self)


def truth(self: Tensor) -> bool:
    """Whether the one element is nonzero, for `if x:`."""
    if self._array.size != 1:
        amount = "more than one value" if self._array.size else "no values"
        raise RuntimeError(f"Boolean value of Tensor with {amount} is ambiguous. Use .any() or .all().")
    return bool(door.read(np.ndarray.item, self))


def index(self: Tensor) -> int:
    """The one element, for `range(x)` and `items[x]`."""
    if self._array.size != 1 or self._array.dtype.kind == "f":
        raise TypeError("only integer tensors of a single element can be converted to an index")
    return int(door.read(np.ndarray.item, self))


def tolist(self: Tensor) -> Any:
    """The elements as nested Python lists."""
    return door.read(np.ndarray.tolist, self)


def numpy(self: Tensor, *, force: bool = False) -> Array:
    """A NumPy array that shares this tensor's memory."""
    if self.requires_grad and mode.grad_enabled and not force:
        raise RuntimeError(
            "Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead."
        )
    exposed(self)
    return door.read(np.ndarray.view, self)


def as_numpy_array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Array:
    """What `np.asarray(x)` and `np.array(x)` call."""
    return np.array(numpy(self), dtype, copy=copy)


def from_numpy_result(self: Tensor, array: Array, context: Any = None, return_scalar: bool = False) -> Tensor:
    """Makes `np.exp(x)` a tensor, as it is in PyTorch."""
    array = np.asarray(array)
    dtypes.from_numpy_dtype(array.dtype)
    return wrap(array.astype(np.uint8) if array.dtype == bool else array)


def to(
    self: Tensor,
    *targets: Any,
    device: Any = None,
    dtype: Any = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Any = None,
) -> Tensor:
    """Convert to a dtype, or to that of another tensor. A device may be named too, if it is the CPU."""
    for target in targets:
        if is_tensor(target):
            dtype = target.dtype
        elif isinstance(target, dtypes.dtype | type):
            dtype = target
        elif not isinstance(target, bool):
            device = target
    require_cpu(device)
    result = self if dtype is None else convert(self, dtypes.as_dtype(dtype))
    result = _laid_out(result, memory_format)
    return result.clone() if copy and result is self else result


def _laid_out(x: Tensor, memory_format: Any) -> Tensor:
    return x.contiguous() if memory_format == contiguous_format else x


def type_(self: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    """Convert to a dtype, or with no argument give the type's name, such as 'torch.FloatTensor'."""
    if dtype is None:
        return f"torch.{TYPE_NAMES[self.dtype]}"
    if isinstance(dtype, str):
        require_cpu("cuda" if ".cuda." in dtype else None)
        by_name = {f"torch.{name}": known for known, name in TYPE_NAMES.items()}
        if dtype not in by_name:
            raise ValueError(f"invalid type: {dtype!r}")
        dtype = by_name[dtype]
    if dtype is type(wrap(self._array)):  # x.type(Tensor)
        return convert(self, dtypes.get_default_dtype())
    return convert(self, dtypes.as_dtype(getattr(dtype, "dtype", dtype)))


def type_as(self: Tensor, other: Tensor) -> Tensor:
    """Convert to the dtype of `other`."""
    return convert(self, other.dtype)


def cpu(self: Tensor, memory_format: Any = None) -> Tensor:
    """The tensor itself, since every tensor is on the CPU."""
    return _laid_out(self, memory_format)


def pin_memory(self: Tensor, device: Any = None) -> Tensor:
    """The tensor itself, since there is no GPU to copy it to."""
    return self


def cuda(self: Tensor, device: Any = None, non_blocking: bool = False, memory_format: Any = None) -> Tensor:
    """Fails, since there is only the CPU."""
    return to(self, "cuda")


def half(self: Tensor, *, memory_format: Any = None) -> Tensor:
    """Convert to float16."""
    return _laid_out(convert(self, dtypes.float16), memory_format)


def float_(self: Tensor, *, memory_format: Any = None) -> Tensor:
    """Convert to float32."""
    return _laid_out(convert(self, dtypes.float32), memory_format)


def double(self: Tensor, *, memory_format: Any = None) -> Tensor:
    """Convert to float64."""
    return _laid_out(convert(self, dtypes.float64), memory_format)


def byte(self: Tensor, *, memory_format: Any = None) -> Tensor:
    """Convert to uint8."""
    return _laid_out(convert(self, dtypes.uint8), memory_format)


def char(self: Tensor, *, memory_format: Any = None) -> Tensor:
    """Convert to int8."""
    return _laid_out(convert(self, dtypes.int8), memory_format)


def short(self: Tensor, *, memory_format: Any = None) -> Tensor:
    """Convert to int16."""
    return _laid_out(convert(self, dtypes.int16), memory_format)


def int_(self: Tensor, *, memory_format: Any = None) -> Tensor:
    """Convert to int32."""
    return _laid_out(convert(self, dtypes.int32), memory_format)


def long(self: Tensor, *, memory_format: Any = None) -> Tensor:
    """Convert to int64."""
    return _laid_out(convert(self, dtypes.int64), memory_format)


def bool_(self: Tensor, *, memory_format: Any = None) -> Tensor:
    """Convert to bool."""
    return _laid_out(convert(self, dtypes.bool_), memory_format)
