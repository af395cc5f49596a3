"""`x[index]`, `x[index] = value`, and the functions that read or write at a tensor of positions."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd import inplace
from tinygrad_edu.autograd.failures import fits_into
from tinygrad_edu.autograd.names import named
from tinygrad_edu.autograd.op import Array, is_tensor, wrap
from tinygrad_edu.autograd.patchwork import Index
from tinygrad_edu.ops.arrays import first_outside
from tinygrad_edu.ops.items import AddAt, Gather, GetItem, SetItem, along
from tinygrad_edu.ops.join import atleast_1d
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
                start, stop = (end if end is None else operator.index(end) for end in (part.start, part.stop))
                part = slice(start, stop, part.step)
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
    if type(index) is int:
        return Slice((index, ...)).apply(x)
    parts, has_arrays = _numpy_index(index)
    if not has_arrays:
        return Slice(parts).apply(x)
    x, parts = _integers_first(x, parts)
    return _saving_index(GetItem(parts)).apply(x)


def _saving_index(op: GetItem) -> GetItem:
    """An index array counts as a saved value, so a second backward pass is refused as it is in PyTorch."""
    op.kept = op.index
    return op


def setitem(x: Tensor, index: Any, value: Operand) -> None:
    """x[index] = value"""
    parts, has_arrays = _numpy_index(index)
    label = "IndexPutBackward0" if has_arrays else "CopySlices"
    if has_arrays:
        x, parts = _integers_first(x, parts)
    elif ... not in parts:
        parts = (*parts, ...)
    if not is_tensor(value):
        if not isinstance(value, int | float | np.number | np.bool_):
            raise TypeError(
                f"can't assign a {type(value).__name__} to a tensor. Convert it with torch.tensor()."
            )
        inplace.write(x, parts, storable(value, x.dtype), label)
        return
    if not has_arrays and (value._storage is x._storage or 0 in x._array.strides):
        inplace.check_no_overlap(wrap(x._array[parts], x._storage), value if value.ndim else None)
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
    inplace.write(x, parts, value, label)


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


@torch_keywords
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """Pick along `dim`. For dim=1, out[i, j] = input[i, index[i, j]]."""
    axis = _axis_for_positions("gather", input, dim, index)
    if not index._array.size:
        return input.reshape(-1)[:0].reshape(index.shape).clone()
    picked = Gather(axis).apply(atleast_1d(input), atleast_1d(index))
    return picked if index._array.ndim else picked.reshape(())


@torch_keywords
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """`gather`, with the other dimensions broadcast."""
    if dim is None:
        return gather(input.reshape(-1), 0, indices.reshape(-1))
    indices = indices + (indices < 0) * input.size(dim)
    axis, pairs = as_axis(dim, input.ndim), zip(input.shape, indices.shape, strict=False)
    sizes = [-1 if i == axis else wanted if size == 1 else size for i, (size, wanted) in enumerate(pairs)]
    return gather(input.expand(sizes), axis, indices.expand(sizes))


def _scatter(op: type[SetItem | AddAt], name: str, x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
    axis = _axis_for_positions(name, x, dim, index)
    if is_tensor(source):
        same_dtype(name, x, source)
    if not index._array.size:  # nothing is written, but the source still joins the graph
        nothing = source.reshape(-1)[:0] if is_tensor(source) else False
        return op((slice(0),)).apply(x.reshape(-1), nothing).reshape(x.shape)
    positions = np.array(index._array, ndmin=1)
    if is_tensor(source):
        source = atleast_1d(source)
        if source.ndim != positions.ndim or any(map(operator.gt, positions.shape, source.shape)):
            raise RuntimeError(
                f"{name}(): index {list(index.shape)} must fit within src {list(source.shape)}"
            )
        source = source[tuple(map(slice, positions.shape))]
    else:
        source = storable(source, x.dtype)
    result = op(along(axis, positions)).apply(atleast_1d(x), source)
    return result if x.ndim else result.reshape(())


@torch_keywords
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Any = None,
    reduce: str | None = None,
) -> Tensor:
    """A copy with `src` written along `dim`. For dim=1, out[i, index[i, j]] = src[i, j]."""
    if reduce not in (None, "add"):
        raise NotImplementedError(f"scatter(reduce={reduce!r}) is not supported: only 'add' is")
    result = _scatter(
        AddAt if reduce else SetItem, "scatter", input, dim, index, value if src is None else src
    )
    return named("ScatterBackward0" if is_tensor(src) else "ScatterBackward1", result)


@torch_keywords
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """A copy with `src` added along `dim`. For dim=1, out[i, index[i, j]] += src[i, j]."""
    return named("ScatterAddBackward0", _scatter(AddAt, "scatter_add", input, dim, index, tensor_only(src)))


def _rows(name: str, x: Tensor, dim: int, index: Tensor, error: type[Exception] = IndexError) -> Index:
    axis = as_axis(dim, tensor_only(x).ndim)
    if tensor_only(index).ndim > 1:
        raise IndexError(f"{name}(): Index is supposed to be a vector, but has shape {list(index.shape)}")
    positions = _check_positions(name, index, (x.shape or (1,))[axis], error)
    return on_axis(axis, np.array(positions, ndmin=1))


@torch_keywords
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The listed positions along `dim`."""
    picked = _saving_index(GetItem(_rows("index_select", input, dim, index))).apply(atleast_1d(input))
    return named("IndexSelectBackward0", picked if input.ndim else picked.reshape(()))


def _put_rows(
    op: type[SetItem | AddAt], name: str, x: Tensor, dim: int, index: Tensor, source: Tensor
) -> Tensor:
    rows = _rows(name, x, dim, index, RuntimeError if op is AddAt and x.ndim > 1 else IndexError)
    same_dtype(name, x, source)
    expected = list(atleast_1d(x).shape)
    expected[len(rows) - 1] = index.numel()
    if list(atleast_1d(source).shape) != expected:
        raise RuntimeError(f"{name}(): source must have shape {expected}, but has {list(source.shape)}")
    result = op(rows).apply(atleast_1d(x), atleast_1d(source))
    return result if x.ndim else result.reshape(())


@torch_keywords
def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    """A copy with `alpha * source` added at the listed positions along `dim`."""
    addend = source if alpha == 1 else (source * alpha).to(source.dtype)
    return named("IndexAddBackward0", _put_rows(AddAt, "index_add", input, dim, index, addend))


@torch_keywords
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """A copy with `source` at the listed positions along `dim`."""
    return named("IndexCopyBackward0", _put_rows(SetItem, "index_copy", input, dim, index, source))


@torch_keywords
def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """A copy with `value` at the listed positions along `dim`."""
    fill = value.to(input.dtype) if is_tensor(value) else storable(value, input.dtype)
    rows = on_axis(as_axis(dim, input.ndim), _index_array(tensor_only(index)))
    result = SetItem(rows).apply(atleast_1d(input), fill)
    return named("IndexFillBackward0", result if input.ndim else result.reshape(()))


def index_put(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    """A copy with `[indices] = values`. With `accumulate` they are added, also where an index repeats."""
    same_dtype("index_put", input, values)
    index = _numpy_index(tuple(indices))[0]
    return named("IndexPutBackward0", (AddAt if accumulate else SetItem)(index).apply(input, values))


def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """A copy with the elements of `source`, one after another, where `mask` holds."""
    if tensor_only(mask)._array.dtype.kind != "b":
        raise RuntimeError("masked_scatter: expected BoolTensor for mask")
    input, mask = broadcast_tensors(input, mask)
    count = int(mask.sum())
    if count > source.numel():
        raise RuntimeError(f"masked_scatter: the mask has {count} ones, but source has only {source.numel()}")
    return named("MaskedScatterBackward0", index_put(input, [mask], source.reshape(-1)[:count]))


@torch_keywords
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """The elements where `mask` holds, as a vector."""
    if tensor_only(mask)._array.dtype.kind != "b":
        raise RuntimeError("masked_select: expected BoolTensor for mask")
    values, chosen = broadcast_tensors(input, mask)
    return named("MaskedSelectBackward0", values[chosen])


@torch_keywords
def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements at these positions of the flattened tensor."""
    return named("TakeBackward0", _saving_index(GetItem((np.array(index._array),))).apply(input.reshape(-1)))
