"""The functions that read or write at a tensor of positions: gather, scatter and their kin."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes, kernels
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.autograd.support.patchwork import Index
from tinygrad_edu.ops.indexing import AddAt, Gather, GetItem, SetItem, along
from tinygrad_edu.ops.join import atleast_1d
from tinygrad_edu.ops.operands import Operand, as_axis, same_dtype, storable, tensor_only, torch_keywords
from tinygrad_edu.ops.subscripts import numpy_index, positions_of, saving_index
from tinygrad_edu.ops.views import broadcast_tensors, on_axis

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = [
    "gather", "index_add", "index_copy", "index_fill", "index_put", "index_select", "masked_scatter",
    "masked_select", "scatter", "scatter_add", "take", "take_along_dim",
]  # fmt: skip


def _check_positions(name: str, positions: Tensor, size: int, error: type[Exception]) -> None:
    array = tensor_only(positions)._array
    if array.size:
        if array.dtype.kind != "i" or array.itemsize < 4:
            raise RuntimeError(
                f"{name}(): Expected dtype int64 for index, but got {positions.dtype}. Use .long()."
            )
        door.read(_check_bounds, positions, size, name, error)


def _check_bounds(positions: Array, size: int, name: str, error: type[Exception]) -> None:
    if (wrong := kernels.first_outside(positions, size)) is not None:
        raise error(f"{name}(): index {wrong} is out of bounds for a dimension with size {size}")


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
    positions = positions_of(atleast_1d(index))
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
    _check_positions(name, index, (x.shape or (1,))[axis], error)
    return on_axis(axis, positions_of(atleast_1d(index.long())))


@torch_keywords
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The listed positions along `dim`."""
    picked = saving_index(GetItem(_rows("index_select", input, dim, index))).apply(atleast_1d(input))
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


def _listed(positions: Array, size: int) -> Array:
    mask = np.zeros(size, bool)
    mask[positions] = True
    return mask


@torch_keywords
def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """A copy with `value` at the listed positions along `dim`."""
    fill = value.to(input.dtype) if is_tensor(value) else storable(value, input.dtype)
    if tensor_only(index).ndim > 1 or index._array.dtype not in dtypes.LONGS:
        raise (RuntimeError if index.ndim > 1 else IndexError)(
            "index_fill(): index must be a vector of int64"
        )
    axis = as_axis(dim, input.ndim)
    # A position counts once, however often.
    listed = door.compute(_listed, index, (input.shape or (1,))[axis])
    result = SetItem(on_axis(axis, listed._array)).apply(atleast_1d(input), fill)
    return named("IndexFillBackward0", result if input.ndim else result.reshape(()))


def index_put(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    """A copy with `[indices] = values`. With `accumulate` they are added, also where an index repeats."""
    same_dtype("index_put", input, values)
    index = numpy_index(tuple(indices))[0]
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
    return named("TakeBackward0", saving_index(GetItem((positions_of(index),))).apply(input.reshape(-1)))
