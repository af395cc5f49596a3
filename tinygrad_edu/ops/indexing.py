"""`x[index]`, `x[index] = value`, and the functions that read or write at a tensor of positions."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd import inplace
from tinygrad_edu.autograd.failures import fits_into
from tinygrad_edu.autograd.names import named
from tinygrad_edu.autograd.op import Array, is_tensor
from tinygrad_edu.autograd.patchwork import Index
from tinygrad_edu.ops.arrays import first_outside
from tinygrad_edu.ops.items import AddAt, Gather, GetItem, SetItem, along
from tinygrad_edu.ops.operands import Operand, as_axis, same_dtype, storable, tensor_only, torch_keywords
from tinygrad_edu.ops.views import Slice, broadcast_tensors, on_axis

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


def _numpy_index(index: Any) -> tuple[Index, bool]:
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
                part = slice(
                    *(end if end is None else operator.index(end) for end in (part.start, part.stop)),
                    part.step,
                )
        elif type(part) is not int and part is not None and part is not ...:
            part = _index_array(part)
            has_arrays = has_arrays or type(part) is not int
        parts.append(part)
    return tuple(parts), has_arrays


def _is_index_sequence(item: Any) -> bool:
    return item is None or item is ... or is_tensor(item) or isinstance(item, Sequence | slice | np.ndarray)


def _index_array(part: Any) -> Array:
    if isinstance(part, str):
        raise TypeError(f"a tensor cannot be indexed with the text {part!r}")
    array = np.array(part._array if is_tensor(part) else part)  # a copy, which later writes cannot reach
    if array.dtype == np.uint8 and is_tensor(part):
        return array.astype(bool)
    if isinstance(part, Sequence) and (array.size == 0 or array.dtype.kind == "f"):
        return array.astype(np.intp)
    if array.dtype.kind not in "biu":
        raise IndexError(
            f"tensors used as indices must be long, int, byte or bool tensors, not {array.dtype}. Use .long()."
        )
    return int(array) if array.ndim == 0 and array.dtype.kind != "b" else array


def _integers_first(x: Tensor, parts: Index) -> tuple[Tensor, Index]:
    """Apply the integers of an index before its arrays, as PyTorch does. NumPy counts them as arrays."""
    if not any(type(part) is int for part in parts):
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
    parts, has_arrays = _numpy_index(index)
    if not has_arrays:
        return Slice(parts).apply(x)
    x, parts = _integers_first(x, parts)
    return GetItem(parts).apply(x)


def setitem(x: Tensor, index: Any, value: Operand) -> None:
    """x[index] = value"""
    parts, has_arrays = _numpy_index(index)
    if has_arrays:
        x, parts = _integers_first(x, parts)
    elif ... not in parts:
        parts = (*parts, ...)
    if not is_tensor(value):
        if not isinstance(value, int | float | np.number | np.bool_):
            raise TypeError(
                f"can't assign a {type(value).__name__} to a tensor. Convert it with torch.tensor()."
            )
        inplace.write(x, parts, storable(value, x.dtype))
        return
    if has_arrays and value.ndim:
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
    inplace.write(x, parts, value)


def _check_positions(name: str, positions: Tensor, size: int, error: type[Exception]) -> Array:
    array = tensor_only(positions)._array
    if array.size:
        if array.dtype.kind != "i" or array.itemsize < 4:
            raise RuntimeError(
                f"{name}(): Expected dtype int64 for index, but got {positions.dtype}. Use .long()."
            )
        if (wrong := first_outside(array, size)) is not None:
            raise error(f"{name}(): index {wrong} is out of bounds for a dimension with size {size}")
    return array if array.size else array.astype(np.intp)


def _axis_for_positions(name: str, x: Tensor, dim: int, index: Tensor) -> int:
    shape, wanted = tensor_only(x)._array.shape or (1,), tensor_only(index)._array.shape or (1,)
    axis = as_axis(dim, len(shape))
    if index._array.size:
        if len(wanted) != len(shape):
            raise RuntimeError(
                f"{name}(): Index tensor must have the same number of dimensions as input tensor, but their "
                f"shapes are {list(index.shape)} and {list(x.shape)}. Add one with .unsqueeze({dim})."
            )
        for other, size in enumerate(wanted):
            if other != axis and size > shape[other]:
                raise RuntimeError(
                    f"{name}(): index {list(wanted)} is larger than {list(shape)} at dim {other}"
                )
    _check_positions(name, index, shape[axis], RuntimeError)
    return axis


def _at_least_1d(x: Tensor) -> Tensor:
    return x if x._array.ndim else x.reshape(1)


@torch_keywords
def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """Pick along `dim`. For dim=1, out[i, j] = input[i, index[i, j]]."""
    axis = _axis_for_positions("gather", input, dim, index)
    if not index._array.size:
        return input.reshape(-1)[:0].reshape(index.shape).clone()
    picked = Gather(axis).apply(_at_least_1d(input), _at_least_1d(index))
    return picked if index._array.ndim else picked.reshape(())


def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """`gather`, with the other dimensions broadcast."""
    if dim is None:
        return gather(input.reshape(-1), 0, indices.reshape(-1))
    axis = as_axis(dim, input.ndim)
    sizes = [
        -1 if i == axis else max(pair) for i, pair in enumerate(zip(input.shape, indices.shape, strict=False))
    ]
    return gather(input.expand(sizes), axis, indices.expand(sizes))


def _scatter(op: type[SetItem | AddAt], name: str, x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
    axis = _axis_for_positions(name, x, dim, index)
    if is_tensor(source):
        same_dtype(name, x, source)
    if not index._array.size:
        return x.clone()
    positions = np.array(index._array, ndmin=1)
    if is_tensor(source):
        source = _at_least_1d(source)
        if source.ndim != positions.ndim or any(map(operator.gt, positions.shape, source.shape)):
            raise RuntimeError(
                f"{name}(): index {list(index.shape)} must fit within src {list(source.shape)}"
            )
        source = source[tuple(map(slice, positions.shape))]
    else:
        source = storable(source, x.dtype)
    result = op(along(axis, positions)).apply(_at_least_1d(x), source)
    return result if x.ndim else result.reshape(())


@torch_keywords
def scatter(
    input: Tensor, dim: int, index: Tensor, src: Operand | None = None, *, value: Any = None
) -> Tensor:
    """A copy with `src` written along `dim`. For dim=1, out[i, index[i, j]] = src[i, j]."""
    return named(
        "ScatterBackward0", _scatter(SetItem, "scatter", input, dim, index, value if src is None else src)
    )


@torch_keywords
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """A copy with `src` added along `dim`. For dim=1, out[i, index[i, j]] += src[i, j]."""
    return named("ScatterAddBackward0", _scatter(AddAt, "scatter_add", input, dim, index, tensor_only(src)))


def _rows(name: str, x: Tensor, dim: int, index: Tensor) -> Index:
    axis = as_axis(dim, tensor_only(x).ndim)
    if tensor_only(index).ndim > 1:
        raise IndexError(f"{name}(): Index is supposed to be a vector, but has shape {list(index.shape)}")
    return on_axis(
        axis, np.array(_check_positions(name, index, (x.shape or (1,))[axis], IndexError), ndmin=1)
    )


@torch_keywords
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The listed positions along `dim`."""
    picked = GetItem(_rows("index_select", input, dim, index)).apply(_at_least_1d(input))
    return named("IndexSelectBackward0", picked if input.ndim else picked.reshape(()))


def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    """A copy with `alpha * source` added at the listed positions along `dim`."""
    rows = _rows("index_add", input, dim, index)
    same_dtype("index_add", input, source)
    expected = list(_at_least_1d(input).shape)
    expected[len(rows) - 1] = index.numel()
    if list(_at_least_1d(source).shape) != expected:
        raise RuntimeError(f"index_add(): source must have shape {expected}, but has {list(source.shape)}")
    result = AddAt(rows).apply(_at_least_1d(input), _at_least_1d(source if alpha == 1 else source * alpha))
    return named("IndexAddBackward0", result if input.ndim else result.reshape(()))


def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """A copy with `value` at the listed positions along `dim`."""
    result = input.clone()
    result[on_axis(as_axis(dim, input.ndim), index)] = value
    return named("IndexFillBackward0", result)


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """The elements where `mask` holds, as a vector."""
    if tensor_only(mask)._array.dtype.kind != "b":
        raise RuntimeError("masked_select: expected BoolTensor for mask")
    values, chosen = broadcast_tensors(input, mask)
    return named("MaskedSelectBackward0", values[chosen])


def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements at these positions of the flattened tensor."""
    return named("TakeBackward0", GetItem((np.array(index._array),)).apply(input.reshape(-1)))
