"""Rebuilding tensors from the names and arguments that PyTorch pickles them with."""

from __future__ import annotations

import copy
import os
import sys
from typing import IO, Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import share, wrap
from tinygrad_edu.autograd.support.storage import Storage
from tinygrad_edu.devices import device
from tinygrad_edu.nn.parameter import Parameter, share_values
from tinygrad_edu.serialization.damage import Damage, Refusal
from tinygrad_edu.size import Size
from tinygrad_edu.tensor import Tensor

# The word in `torch.FloatStorage` for each dtype.
KINDS = {
    "bool": "Bool", "uint8": "Byte", "int8": "Char", "int16": "Short", "int32": "Int", "int64": "Long",
    "float16": "Half", "float32": "Float", "float64": "Double", "bfloat16": "BFloat16",
}  # fmt: skip
_CHUNK = 2**18  # bytes read at a time, which are still in the cache when their checksum is taken


def bytes_left(file: IO[bytes]) -> int:
    """How far it is to the end of the file."""
    start = file.tell()
    end = file.seek(0, os.SEEK_END)
    file.seek(start)
    return end - start


class Block:
    """The memory behind one or more tensors. NumPy has no bfloat16, so that becomes float32, which is exact."""

    def __init__(self, kind: str, count: int, room: int) -> None:
        if kind not in KINDS and kind != "uint16":
            raise Damage("a storage is of no known type")
        self.stored = np.dtype("uint16" if kind == "bfloat16" else kind)
        self.stored_bytes = count * self.stored.itemsize
        if not 0 <= self.stored_bytes <= room:
            raise Damage(f"a storage needs {self.stored_bytes} bytes, and there are {room}")
        self.values: Array = np.zeros(count, "float32" if kind == "bfloat16" else kind)
        self.storage = Storage()  # shared, so that the tensors see each other's writes

    def fill(self, file: IO[bytes], byteorder: str = "little") -> None:
        """Read the values."""
        stored = self.stored if byteorder == sys.byteorder else self.stored.newbyteorder()
        step = _CHUNK // stored.itemsize
        for start in range(0, len(self.values), step):
            target = self.values[start : start + step]
            if len(data := file.read(size := len(target) * stored.itemsize)) < size:
                raise EOFError
            if self.stored == self.values.dtype:
                target[...] = np.frombuffer(data, stored)
            else:  # a bfloat16 is the upper half of a float32
                np.left_shift(np.frombuffer(data, stored), 16, out=target.view(np.uint32), dtype=np.uint32)

    def part(self, offset: int, count: int) -> Block:
        """A stretch of this block."""
        part = copy.copy(self)
        part.values = self.values[offset : offset + count]
        return part


def rebuild_tensor(
    block: Block, offset: int, shape: Any, strides: Any, requires_grad: bool = False, *hooks_and_flags: Any
) -> Tensor:
    """A tensor on a block. The offset and strides count elements."""
    values = block.values
    if 0 in shape:
        return wrap(np.empty(shape, values.dtype)).requires_grad_(requires_grad)
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if min((offset, *shape, *strides)) < 0 or last >= len(values):
        raise Damage(f"a tensor of shape {list(shape)} claims more data than the file holds")
    step = values.itemsize
    array = np.ndarray(shape, values.dtype, values, offset * step, [stride * step for stride in strides])
    if len(hooks_and_flags) > 1 and any((hooks_and_flags[1] or {}).values()):
        raise Refusal("holds a lazily negated tensor. Call .resolve_neg() on it in PyTorch before saving.")
    return wrap(array, block.storage).requires_grad_(requires_grad)


def _rebuild_from_bytes(block: Block, *layout: Any) -> Tensor:
    """PyTorch has no type of storage for uint16. It stores bytes, and gives the dtype after the usual arguments."""
    typed = copy.copy(block)
    typed.values = block.values.view(layout[5].numpy)
    return rebuild_tensor(typed, *layout[:4])


def _rebuild_parameter(data: Tensor, requires_grad: bool, hooks: Any, attributes: Any = None) -> Tensor:
    return _with_attributes(Parameter(data, requires_grad), attributes)


def _rebuild_from_type(rebuild: Any, kind: Any, arguments: tuple[Any, ...], attributes: Any) -> Tensor:
    if rebuild not in (rebuild_tensor, _rebuild_from_device):
        raise Damage("a tensor is rebuilt in no known way")
    tensor: Tensor = rebuild(*arguments)
    if kind is not EarlyTensor:
        tensor.__class__ = kind
    return _with_attributes(tensor, attributes)


def _rebuild_from_device(data: Any, dtype: Any, place: Any, requires_grad: bool) -> Tensor:
    return (data if isinstance(data, Tensor) else share(data)).to(dtype).requires_grad_(requires_grad)


def _with_attributes(tensor: Tensor, attributes: Any) -> Tensor:
    vars(tensor).update((attributes[0] if isinstance(attributes, tuple) else attributes) or {})
    return tensor


class EarlyTensor(Tensor):
    """What PyTorch before 0.4 pickled: a blank tensor or variable, and then its state. It becomes an ordinary one."""

    becomes: Any = Tensor

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        if data is not None:
            self.__setstate__((data, None, None, requires_grad, False))

    def __setstate__(self, state: Any) -> None:
        source, requires_grad = (rebuild_tensor(*state), False) if len(state) == 4 else (state[0], state[3])
        self.__class__ = self.becomes
        share_values(self, source, bool(requires_grad))


class EarlyParameter(EarlyTensor):
    """The same, for a parameter."""

    becomes = Parameter


# What stands for each of PyTorch's names. A type of storage is just the name of its dtype.
PYTORCH_NAMES: dict[str, Any] = {
    "torch._utils._rebuild_tensor": rebuild_tensor,
    "torch._utils._rebuild_tensor_v2": rebuild_tensor,
    "torch._utils._rebuild_tensor_v3": _rebuild_from_bytes,
    "torch.storage.UntypedStorage": "uint8",
    "torch.uint16": dtypes.uint16,
    "torch._utils._rebuild_parameter": _rebuild_parameter,
    "torch._utils._rebuild_parameter_with_state": _rebuild_parameter,
    "torch._utils._rebuild_device_tensor_from_numpy": _rebuild_from_device,
    "torch._utils._rebuild_device_tensor_from_cpu_tensor": _rebuild_from_device,
    "torch._tensor._rebuild_from_type_v2": _rebuild_from_type,
    "torch.Tensor": EarlyTensor,
    "torch.autograd.variable.Variable": EarlyTensor,
    "torch.nn.parameter.Parameter": EarlyParameter,
    "torch.Size": Size,
    "torch.device": device,
}
for _name, _word in KINDS.items():
    PYTORCH_NAMES[f"torch.{_name}"] = dtypes.from_numpy_dtype(np.dtype(_name.replace("bfloat16", "float32")))
    for _module in ("torch", "torch.cuda"):
        PYTORCH_NAMES |= {f"{_module}.{_word}Storage": _name, f"{_module}.{_word}Tensor": EarlyTensor}
