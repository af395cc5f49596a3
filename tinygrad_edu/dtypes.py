"""Element types, and PyTorch's rules for mixing them. NumPy's rules would let float32 drift to float64."""

from __future__ import annotations

from typing import Any

import numpy as np

__all__ = [
    "can_cast",
    "dtype",
    "finfo",
    "float16",
    "float32",
    "float64",
    "get_default_dtype",
    "iinfo",
    "int8",
    "int16",
    "int32",
    "int64",
    "promote_types",
    "set_default_dtype",
    "uint8",
    "uint16",
]  # fmt: skip

_BY_NUMPY: dict[np.dtype[Any], dtype] = {}
_BOOL, _INTEGER, _FLOAT = range(3)


class dtype:
    """The type of a tensor's elements."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.numpy: np.dtype[Any] = np.dtype(name)
        self.itemsize = self.numpy.itemsize
        self.kind = {"b": _BOOL, "u": _INTEGER, "i": _INTEGER, "f": _FLOAT}[self.numpy.kind]
        self.is_floating_point = self.kind == _FLOAT
        self.is_signed = self.numpy.kind in "if"
        self.is_complex = False
        _BY_NUMPY[self.numpy] = self

    def __repr__(self) -> str:
        return f"torch.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return from_numpy_dtype, (self.numpy,)  # there is one object for each type, also after a copy


bool_ = dtype("bool")
uint8, int8, int16, int32, int64 = map(dtype, ("uint8", "int8", "int16", "int32", "int64"))
uint16 = dtype("uint16")  # for the pixels of 16-bit images
float16, float32, float64 = map(dtype, ("float16", "float32", "float64"))
_default_float = float32
# What serves where PyTorch insists on int64. In a browser, np.array([1, 2]) has only 32 bits.
LONGS = (np.dtype(np.int64), np.dtype(int))


def from_numpy_dtype(numpy_dtype: np.dtype[Any]) -> dtype:
    """Our name for a NumPy type."""
    try:
        return _BY_NUMPY[numpy_dtype]
    except KeyError:
        supported = ", ".join(known.name for known in _BY_NUMPY.values())
        raise TypeError(
            f"can't convert np.ndarray of type {numpy_dtype}. The only supported types are: {supported}. "
            "Convert it first, for example with .astype(np.float32)."
        ) from None


def as_dtype(requested: Any, default: dtype | None = None) -> dtype:
    """A `dtype=` argument as a dtype. None means `default`, or else the default float type."""
    if isinstance(requested, dtype):
        return requested
    if requested is None:
        return default or _default_float
    for python_type, ours in ((float, float64), (int, int64), (bool, bool_)):
        if requested is python_type:
            return ours
    raise TypeError(f"argument 'dtype' must be a dtype such as torch.float32, not {requested!r}")


def get_default_dtype() -> dtype:
    """The type that Python floats become."""
    return _default_float


def set_default_dtype(d: dtype) -> None:
    """Choose the type that Python floats become, and that new layers use."""
    global _default_float
    if not as_dtype(d).is_floating_point:
        raise TypeError("only floating-point types are supported as the default type")
    _default_float = as_dtype(d)


def of_number(number: float) -> dtype:
    """The type that a Python number becomes."""
    return bool_ if isinstance(number, bool) else int64 if isinstance(number, int) else _default_float


def promote_types(type1: dtype, type2: dtype) -> dtype:
    """The type that holds both. Any float outranks any integer, whatever their widths."""
    if type1.kind != type2.kind:
        return type1 if type1.kind > type2.kind else type2
    return _BY_NUMPY[np.promote_types(type1.numpy, type2.numpy)]


def can_cast(from_: dtype, to: dtype) -> bool:
    """Whether a result may be stored in a tensor of type `to`: no float in an integer, no integer in a bool."""
    return from_.kind <= to.kind


class finfo:
    """The limits of a floating-point type."""

    def __init__(self, type: dtype | None = None) -> None:
        if not as_dtype(type).is_floating_point:
            raise TypeError("finfo() requires a floating point type. Use iinfo() for an integer type.")
        limits = np.finfo(as_dtype(type).numpy)
        self.dtype, self.bits = str(limits.dtype), limits.bits
        self.eps, self.min, self.max = float(limits.eps), float(limits.min), float(limits.max)
        self.tiny = self.smallest_normal = float(limits.tiny)
        self.resolution = 10.0**-limits.precision

    def __repr__(self) -> str:
        fields = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")
        return f"finfo({', '.join(f'{name}={getattr(self, name):g}' for name in fields)}, dtype={self.dtype})"


class iinfo:
    """The limits of an integer type."""

    def __init__(self, type: dtype) -> None:
        if as_dtype(type).kind != _INTEGER:
            raise TypeError("iinfo() requires an integer type. Use finfo() for a floating point type.")
        limits = np.iinfo(as_dtype(type).numpy)
        self.dtype, self.bits, self.min, self.max = str(limits.dtype), limits.bits, limits.min, limits.max

    def __repr__(self) -> str:
        return f"iinfo(min={self.min:g}, max={self.max:g}, dtype={self.dtype})"
