"""Pickling tensors under PyTorch's names, with their numbers kept outside the pickle."""

from __future__ import annotations

import pickle
import struct
from types import SimpleNamespace
from typing import Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.devices import device
from tinygrad_edu.nn.parameter import Buffer, Parameter
from tinygrad_edu.serialization.memory import Place, pack
from tinygrad_edu.serialization.tensors import KINDS
from tinygrad_edu.size import Size
from tinygrad_edu.tensor import Tensor

# Bytes of a NumPy array. Protocol 2 would spell them as text, which is slow and half as long again.
_LARGE = 2**20


def pickled(root: Any, pickle_module: Any, protocol: int) -> tuple[bytes, list[Array]]:
    """The pickle, and the blocks of memory that it refers to by number."""
    # Python's pickler in C writes only names that it can import, so this builds on the one in Python.
    base = pickle._Pickler if pickle_module is pickle else pickle_module.Pickler
    if not issubclass(base, pickle._Pickler):
        return pickle_module.dumps(root, protocol), []
    pickler = type("Pickler", (_PyTorchNames, base), {})(protocol)
    pickler.dump(root)
    places, blocks = pack([array for _, array in pickler.gaps])
    for (position, _), place in zip(pickler.gaps, places, strict=True):
        pickler.pieces[position] = _storage_and_layout(place, blocks[place.block])
    return b"".join(pickler.pieces), blocks


class _PyTorchNames:
    """What a pickler does differently. A tensor's place is known only once all are seen, so it leaves a gap."""

    def __init__(self: Any, protocol: int) -> None:
        self.pieces: list[Any] = []
        self.gaps: list[tuple[int, Array]] = []
        super().__init__(SimpleNamespace(write=self.pieces.append), 2 if protocol in (0, 1) else protocol)  # type: ignore[call-arg]
        self.framer.start_framing = lambda: None  # a frame states its length, which the gaps would change
        self.write = self.pieces.append

    def save(self: Any, obj: Any, save_persistent_id: bool = True) -> None:
        kind = type(obj)
        if kind is float:  # numbers are the commonest things in a long list, so worth a short cut
            self.write(struct.pack(">cd", pickle.BINFLOAT, obj))
        elif kind is int:
            self.save_long(obj)
        elif kind not in _OURS or id(obj) in self.memo or (kind is np.ndarray and not _is_written_raw(obj)):
            super().save(obj, save_persistent_id)  # type: ignore[misc]
        else:
            _OURS[kind](self, obj)
            self.memoize(obj)

    def _call(self: Any, function: str, *arguments: Any) -> None:
        self.write(_name(function))
        self.save(arguments)
        self.write(pickle.REDUCE)

    def _tensor(self: Any, tensor: Tensor) -> None:
        if tensor.dtype is dtypes.uint16:  # it has no type of storage, so it travels as int32
            convert = "torch._utils._rebuild_device_tensor_from_cpu_tensor"
            self._call(convert, tensor.int(), dtypes.uint16, "cpu", False)
            return
        state = tensor.__getstate__()
        attributes, is_parameter = state["attributes"], type(tensor) is Parameter
        flag = pickle.NEWTRUE if state["requires_grad"] else pickle.NEWFALSE
        if is_parameter:
            rebuild = _name("torch._utils._rebuild_parameter" + "_with_state" * bool(attributes))
            before = rebuild + pickle.MARK + _REBUILD_TENSOR
            after = pickle.NEWFALSE + _NO_HOOKS + _CALL + flag + _NO_HOOKS
        elif attributes:
            rebuild = _name("torch._tensor._rebuild_from_type_v2")
            before = rebuild + pickle.MARK + _REBUILD_TENSOR + _name("torch.Tensor")
            after = flag + _NO_HOOKS + pickle.TUPLE
        else:
            before, after = _REBUILD_TENSOR, flag + _NO_HOOKS
        self.gaps.append((len(self.pieces) + 1, state["array"]))
        self.pieces += [before + pickle.MARK, None, after]
        if attributes:
            self.save(attributes)
        self.write(_CALL)

    def _raw_array(self: Any, array: Array) -> None:
        order = "F" if array.flags.f_contiguous else "C"
        self.write(_name("numpy._core.numeric._frombuffer") + pickle.MARK)
        self.write(struct.pack("<cQ", pickle.BYTEARRAY8, array.nbytes))
        self.write(array.ravel(order).view(np.uint8).data)
        for argument in (array.dtype, array.shape, order):
            self.save(argument)
        self.write(_CALL)


def _is_written_raw(array: Array) -> bool:
    """Whether to write the array's bytes as they are. NumPy's own pickle would also change their order."""
    return bool((array.nbytes >= _LARGE or not array.dtype.isnative) and array.dtype.kind in "biufcSUMm")


def _name(dotted: str) -> bytes:
    module, _, name = dotted.rpartition(".")
    return pickle.GLOBAL + f"{module}\n{name}\n".encode()


def _text(text: str) -> bytes:
    return struct.pack("<cI", pickle.BINUNICODE, len(text)) + text.encode()


def _integers(*numbers: int) -> bytes:
    return b"".join(
        struct.pack("<ci", pickle.BININT, number)
        if number < 2**31
        else struct.pack("<cBq", pickle.LONG1, 8, number)
        for number in numbers
    )


def _storage_and_layout(place: Place, block: Array) -> bytes:
    """The first four arguments of `_rebuild_tensor_v2`: the storage, and the offset, shape and strides in it."""
    kind = _name(f"torch.{KINDS[block.dtype.name]}Storage")
    storage = _text("storage") + kind + _text(str(place.block)) + _text("cpu") + _integers(len(block))
    storage, shape, strides = (
        pickle.MARK + items + pickle.TUPLE
        for items in (storage, _integers(*place.shape), _integers(*place.strides))
    )
    return storage + pickle.BINPERSID + _integers(place.offset) + shape + strides


_CALL = pickle.TUPLE + pickle.REDUCE
_REBUILD_TENSOR = _name("torch._utils._rebuild_tensor_v2")
_NO_HOOKS = _name("collections.OrderedDict") + pickle.EMPTY_TUPLE + pickle.REDUCE
_OURS: dict[type, Any] = {
    Tensor: _PyTorchNames._tensor,
    Buffer: _PyTorchNames._tensor,
    Parameter: _PyTorchNames._tensor,
    np.ndarray: _PyTorchNames._raw_array,
    Size: lambda pickler, size: pickler._call("torch.Size", tuple(size)),
    device: lambda pickler, place: pickler._call("torch.device", str(place)),
    dtypes.dtype: lambda pickler, dtype: pickler.write(_name(f"torch.{dtype.name}")),
}
