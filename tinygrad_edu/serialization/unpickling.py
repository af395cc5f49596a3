"""Running a checkpoint's pickle: freely if the file is trusted, and otherwise with only harmless names and steps."""

from __future__ import annotations

import _compat_pickle
import pickle
import struct
from collections import OrderedDict
from collections.abc import Callable
from typing import IO, Any, NamedTuple

import numpy as np

from tinygrad_edu.serialization import trust
from tinygrad_edu.serialization.damage import Damage, Refusal, malformed_as_damage, untrusted
from tinygrad_edu.serialization.moved import find_moved, is_pytorchs
from tinygrad_edu.serialization.tensors import PYTORCH_NAMES, EarlyTensor, bytes_left
from tinygrad_edu.size import Size

_PythonUnpickler: Any = pickle._Unpickler  # unlike the one in C, its steps can be checked one by one
_LACKING = (
    "torch._utils._rebuild_",
    "torch.Complex",
    "torch.QInt",
    "torch.QUInt",
    "torch.storage.",
    "torch.uint",
    "torch.float8",
)


class Reader(NamedTuple):
    """How the caller of `load` wants pickles to be read."""

    trusted: bool
    pickle_module: Any
    options: dict[str, Any]

    def unpickle(self, file: IO[bytes], persistent_load: Callable[[Any], Any] | None = None) -> Any:
        """The next pickle in the file. `persistent_load` fetches what is kept outside it."""
        kind = _trusting(self.pickle_module.Unpickler) if self.trusted else _Wary
        unpickler = kind(file, **{"encoding": "utf-8", **self.options})
        unpickler.persistent_load = persistent_load or _nothing_outside
        # A trusted pickle runs the user's code, whose errors are its own.
        with malformed_as_damage((pickle.UnpicklingError, EOFError) if self.trusted else (Exception,)):
            return unpickler.load()


def _nothing_outside(reference: Any) -> None:
    raise Damage("it is malformed")


def _pytorchs(name: str) -> Any:
    if name not in PYTORCH_NAMES and name.startswith(_LACKING):
        raise Refusal(
            "holds a kind of tensor that tinygrad_edu lacks: a sparse, complex or quantized one, or one of a rare "
            "dtype. Convert it in PyTorch, with .to_dense(), .dequantize() or .float(), and save it again."
        )
    return PYTORCH_NAMES.get(name)


def _trusting(base: Any) -> Any:
    class Trusting(base):  # type: ignore[misc]
        def find_class(self, module: str, name: str) -> Any:
            if is_pytorchs(module):  # which is never imported, even if it is installed
                if (found := _pytorchs(f"{module}.{name}") or find_moved(module, name)) is None:
                    raise Refusal(f"holds a {module}.{name}, which tinygrad_edu lacks. Save a state_dict().")
                return found
            try:
                return super().find_class(module, name)
            except (ImportError, AttributeError):
                if (found := find_moved(module, name)) is None:
                    raise
                return found

    return Trusting


class _Wary(_PythonUnpickler):  # type: ignore[misc]
    """Finds only harmless names, calls them only on what is in memory, and sets the state only of their results."""

    def __init__(self, file: IO[bytes], **options: Any) -> None:
        super().__init__(file, **options)
        self.allowed, self.room = trust.allowed_by_name(), bytes_left(file)
        self._file_read = lambda size: file.read(min(size, self.room))

    def find_class(self, module: str, name: str) -> Any:
        module, name = _compat_pickle.NAME_MAPPING.get((module, name), (module, name))  # Python 2's names
        dotted = f"{_compat_pickle.IMPORT_MAPPING.get(module, module)}.{name}"
        if (found := _pytorchs(dotted)) is not None:
            return found
        for names in (self.allowed, trust.PLAIN_NAMES):
            if trust.plain_name(dotted) in names:
                return names[trust.plain_name(dotted)]
        raise untrusted(f"a {dotted}", ", or allow that one name with serialization.add_safe_globals")

    def _check_call(self) -> None:
        function, arguments = self.stack[-2:]
        if not isinstance(arguments, tuple):
            raise Damage("it is malformed")
        if function in _COLLECTING and not all(type(each) in _AT_HAND for each in arguments):
            raise Damage("it is malformed")

    def load_reduce(self) -> None:
        self._check_call()
        super().load_reduce()

    def load_newobj(self) -> None:
        self._check_call()
        super().load_newobj()

    def load_build(self) -> None:
        target = self.stack[-2]
        if type(target) in self.allowed.values() or isinstance(target, OrderedDict | EarlyTensor):
            super().load_build()
        elif isinstance(target, np.dtype | np.ndarray):
            trust.set_numpy_state(target, self.stack.pop())
        else:
            raise untrusted(f"the state of a {type(target).__name__}")

    def load_bytearray8(self) -> None:
        (size,) = struct.unpack("<Q", self.read(8))
        if size > self.room:
            raise EOFError
        self.append(data := bytearray(size))
        for start in range(0, size, 2**20):
            memoryview(data)[start : start + 2**20] = self.read(min(2**20, size - start))

    dispatch = _PythonUnpickler.dispatch | {
        pickle.REDUCE[0]: load_reduce,
        pickle.NEWOBJ[0]: load_newobj,
        pickle.BUILD[0]: load_build,
        pickle.BYTEARRAY8[0]: load_bytearray8,
    }
    for _unused in pickle.INST + pickle.OBJ + pickle.NEWOBJ_EX + pickle.EXT1 + pickle.EXT2 + pickle.EXT4:
        del dispatch[_unused]


_COLLECTING = (*trust.CONTAINERS, Size)
_AT_HAND = (list, tuple, dict, int, type, type(None))
