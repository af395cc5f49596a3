"""`x[index]` and `x[index] = value`."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor, wrap
from tinygrad_edu.autograd.support.failures import fits_into
from tinygrad_edu.autograd.support.patchwork import Index
from tinygrad_edu.ops import writes
from tinygrad_edu.ops.indexing import GetItem
from tinygrad_edu.ops.operands import Operand, same_dtype, storable
from tinygrad_edu.ops.views import Slice

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


def numpy_index(index: Any) -> tuple[Index, bool]:
    """An index as NumPy takes it, and whether it holds arrays. Without any it gives a view."""
    if type(index) is int:
        return (index,), False
    if not isinstance(index, tuple):
        # PyTorch reads a short list that holds sequences, x[[[0, 1], [2, 3]]], as a tuple.
        nested = type(index) is list and len(index) < 32 and any(map(_is_index_sequence, index))
        index = index if nested else (index,)
    parts, has_arrays = [], False
    for part in index:
        if type(part) is slice:
            if part.step is not None and operator.index(part.step) <= 0:
                raise ValueError("step must be greater than zero. To reverse a tensor, use .flip(dim).")
            if is_tensor(part.start) or is_tensor(part.stop):  # they may be changed in place later
                start, stop = (end if end is None else operator.index(end) for end in (part.start, part.stop))
                part = slice(start, stop, part.step)
        elif type(part) is not int and part is not None and part is not ...:
            part = _index_array(part)
            has_arrays = has_arrays or type(part) is not int
        parts.append(part)
    return tuple(parts), has_arrays


def _is_index_sequence(item: Any) -> bool:
    return item is None or item is ... or is_tensor(item) or isinstance(item, Sequence | slice | np.ndarray)


def positions_of(index: Tensor) -> Array:
    """The array that an op holds for a tensor of positions: a copy, which later writes cannot reach."""
    return door.compute(np.array, index)._array


def _index_array(part: Any) -> Array:
    if isinstance(part, str):
        raise TypeError(f"a tensor cannot be indexed with the text {part!r}")
    array = positions_of(part) if is_tensor(part) else np.array(part)
    if array.dtype.char == "B" and is_tensor(part):
        return positions_of(part.bool())
    if (array.size == 0 or array.dtype.kind == "f") and isinstance(part, Sequence):
        return array.astype(np.intp)
    if array.dtype.kind not in "biu":
        raise IndexError(
            f"tensors used as indices must be long, int, byte or bool tensors, not {array.dtype}. Use .long()."
        )
    return door.read(int, array) if array.ndim == 0 and array.dtype.kind != "b" else array


def _integers_first(x: Tensor, parts: Index) -> tuple[Tensor, Index]:
    """Apply the integers of an index before its arrays, as PyTorch does. NumPy counts them as arrays."""
    if int not in map(type, parts):
        return x, parts
    basic: list[Any] = []
    for part in parts:
        if type(part) is np.ndarray:
            basic += [slice(None)] * (part.ndim if part.dtype.kind == "b" else 1)
        elif part is not None:
            basic.append(slice(None) if type(part) is slice else part)
    return Slice(tuple(basic)).apply(x), tuple(part for part in parts if type(part) is not int)


def getitem(x: Tensor, index: Any) -> Tensor:
    """x[index]. Integers and slices give a view; lists, masks and tensors give a copy."""
    if type(index) is int:
        return Slice((index, ...)).apply(x)
    parts, has_arrays = numpy_index(index)
    if not has_arrays:
        return Slice(parts).apply(x)
    x, parts = _integers_first(x, parts)
    return saving_index(GetItem(parts)).apply(x)


def saving_index(op: GetItem) -> GetItem:
    """An index array counts as a saved value, so a second backward pass is refused as it is in PyTorch."""
    op.keeps = ("scratch",)
    return op


def setitem(x: Tensor, index: Any, value: Operand) -> None:
    """x[index] = value"""
    parts, has_arrays = numpy_index(index)
    label = "IndexPutBackward0" if has_arrays else "CopySlices"
    if has_arrays:
        x, parts = _integers_first(x, parts)
    else:
        parts = parts if ... in parts else (*parts, ...)
        shares_memory = is_tensor(value) and value._storage is x._storage and value.ndim > 0
        if shares_memory or 0 in x._array.strides:
            writes.check_no_overlap(wrap(x._array[parts], x._storage), value if shares_memory else None)
    if not is_tensor(value):
        if not isinstance(value, int | float | np.number | np.bool_):
            raise TypeError(
                f"can't assign a {type(value).__name__} to a tensor. Convert it with torch.tensor()."
            )
        writes.write(x, parts, storable(value, x.dtype), label)
        return
    if has_arrays and value._array.dtype != x._array.dtype:
        arrays = [part for part in parts if type(part) is np.ndarray]
        if value.numel() != 1 or len(arrays) > 1 or arrays[0].dtype != bool:  # else it is a masked_fill_
            same_dtype("Index put", x, value)
    value = value.to(x.dtype)
    if value.ndim:
        shape = x._array[parts].shape
        while value.ndim > len(shape) and value.shape[0] == 1:
            value = value[0]
        if not fits_into(value.shape, shape):
            raise RuntimeError(
                f"shape mismatch: a value of shape {list(value.shape)} cannot be broadcast to the "
                f"indexed part, which has shape {list(shape)}"
            )
    writes.write(x, parts, value, label)
