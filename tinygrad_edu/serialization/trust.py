"""What a file may name without being trusted: plain values, NumPy's numbers, and whatever the user has allowed."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.serialization.damage import Damage, untrusted

_allowed: list[Any] = []


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Let `load` rebuild these classes and call these functions. An entry may be (object, "its.name.in.files")."""
    _allowed.extend(entry for entry in list(safe_globals) if entry not in _allowed)


def get_safe_globals() -> list[Any]:
    """What has been allowed."""
    return list(_allowed)


def clear_safe_globals() -> None:
    """Allow nothing more than the defaults."""
    _allowed.clear()


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """`add_safe_globals`, within a block."""
    added = [entry for entry in safe_globals if entry not in _allowed]
    add_safe_globals(added)
    try:
        yield
    finally:
        _allowed[:] = [entry for entry in _allowed if entry not in added]


def allowed_by_name() -> dict[str, Any]:
    """What the user has allowed, under the names that `plain_name` gives."""
    pairs = [
        entry if isinstance(entry, tuple) else (entry, f"{entry.__module__}.{entry.__qualname__}")
        for entry in _allowed
    ]
    return {plain_name(name): found for found, name in pairs}


def plain_name(name: str) -> str:
    """A dotted name without what varies between versions and frameworks, such as the file that a layer is in."""
    if name.partition(".")[0] in ("torch", "torchvision", "tinygrad_edu"):
        return f"torch.{name.rpartition('.')[2]}"
    return name.replace("numpy.core.", "numpy._core.")


def _is_raw(dtype: Any) -> bool:
    """Numbers, fixed-width text and dates. An array of objects holds pointers."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biufcSUMm"


def _dtype(code: str, align: bool = False, copy: bool = True) -> Any:
    if not _is_raw(dtype := np.dtype(code, False, True)):
        raise untrusted("a NumPy array of objects or records")
    return dtype


def _scalar(dtype: Any, data: bytes) -> Any:
    return np.frombuffer(data, dtype)[0] if dtype.itemsize else dtype.type()


def _from_buffer(data: Any, dtype: Any, shape: Any, order: str, axes: Any = None) -> Array:
    array = np.frombuffer(data, dtype)
    return array.reshape(shape).transpose(axes) if axes else array.reshape(shape, order=order)  # type: ignore[call-overload]


def set_numpy_state(target: Any, state: Any) -> None:
    """Finish a dtype or an array, after checking that it stays as plain and as small as its bytes."""
    if isinstance(target, np.dtype):
        sound = _is_raw(target) and state[2:8] == target.__reduce__()[2][2:8]
    else:
        _, shape, dtype, _, data = state
        sound = _is_raw(dtype) and np.prod(shape, dtype=object) * dtype.itemsize == len(data)
    if not sound:
        raise Damage("it describes a NumPy array of an impossible type or shape")
    target.__setstate__(state)


# These take as much memory as they are given items, so they are given only what is in memory already.
CONTAINERS = (list, dict, set, frozenset, collections.OrderedDict, collections.Counter, collections.deque,
              collections.defaultdict)  # fmt: skip

PLAIN_NAMES: dict[str, Any] = {
    **{
        f"{kind.__module__}.{kind.__name__}": kind
        for kind in (*CONTAINERS, int, float, complex, range, slice)
    },
    "builtins.bytes": lambda: b"",
    "builtins.bytearray": lambda data=b"", *encoding: bytearray(
        data.encode("latin1") if encoding else data[:]
    ),
    "_codecs.encode": lambda text, encoding: str.encode(text, "latin1"),
    "numpy.dtype": _dtype,
    "numpy.ndarray": None,  # only ever an argument of the next
    "numpy._core.multiarray._reconstruct": lambda *unused: np.empty(0, np.int8),
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _from_buffer,
}
