"""Extremes and orderings. Each finds positions, which have no gradient, and then gathers the values there."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor, wrap
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.choose import maximum, minimum
from tinygrad_edu.ops.indexing import Gather
from tinygrad_edu.ops.operands import (
    as_axes,
    as_axis,
    floats_only,
    keepdim_error,
    no_bools,
    tensor_only,
    torch_keywords,
)
from tinygrad_edu.ops.reduce import Amax, Amin, amax, nonempty_axes
from tinygrad_edu.ops.views import Reshape, on_axis

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = [
    "argmax", "argmin", "argsort", "cummax", "cummin", "kthvalue", "max", "median", "min", "mode",
    "quantile", "sort", "topk",
]  # fmt: skip


class _Pair(NamedTuple):
    values: Tensor
    indices: Tensor


class ValuesAndIndices(_Pair):
    """What `max(dim)`, `sort` and their kin return. It unpacks, indexes, and has `.values` and `.indices`."""

    function = "max"

    def __repr__(self) -> str:
        return f"torch.return_types.{self.function}(\nvalues={self.values!r},\nindices={self.indices!r})"


def _as_positions(find: Callable[..., Array], *arguments: Any) -> Array:
    return np.asarray(find(*arguments), np.int64, order="C")


def _pick(name: str, x: Tensor, dim: int, find: Callable[[Array, int], Array], keepdim: bool = True) -> Any:
    """The values at the positions that `find(array, axis)` gives, and those positions."""
    if type(keepdim) is not bool:
        raise keepdim_error(keepdim)
    axis = as_axis(dim, tensor_only(x)._array.ndim)
    source = x if x._array.ndim else x.reshape(1)
    indices = door.compute(_as_positions, find, source, axis)
    values = Gather(axis).apply(source, indices)
    if not keepdim or (source is not x and indices._array.size):
        indices = wrap(door.compute(np.ndarray.squeeze, indices, axis)._array, indices._storage)
        values = Reshape(indices._array.shape).apply(values)
    result = ValuesAndIndices(named(f"{name.title()}Backward0", values), indices)
    result.function = name
    return result


def _extreme(name: str, x: Tensor, dim: Any, keepdim: bool, find: Any) -> Any:
    if not tensor_only(x)._array.size:
        nonempty_axes(x, (dim,), name)
    return _pick(name, x, dim, lambda values, axis: find(values, axis, keepdims=True), keepdim)


@torch_keywords
def max(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """The largest element; with `dim`, the (values, indices) along it; with a tensor, the larger of each pair."""
    if is_tensor(dim) or other is not None:
        return maximum(input, dim if other is None else other)
    if dim is None:
        return named("MaxBackward1", Amax(nonempty_axes(input, None, "max"), False).apply(input))
    return _extreme("max", input, dim, keepdim, np.ndarray.argmax)


@torch_keywords
def min(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """The smallest element; with `dim`, the (values, indices) along it; with a tensor, the smaller of each pair."""
    if is_tensor(dim) or other is not None:
        return minimum(input, dim if other is None else other)
    if dim is None:
        return named("MinBackward1", Amin(nonempty_axes(input, None, "min"), False).apply(input))
    return _extreme("min", input, dim, keepdim, np.ndarray.argmin)


def _position(name: str, x: Tensor, dim: int | None, keepdim: bool, find: Any) -> Tensor:
    no_bools(x, name, RuntimeError)
    axes = nonempty_axes(x, tuple(range(x.ndim)) if dim is None else (dim,), name)
    find = functools.partial(find, keepdims=keepdim)
    return door.compute(_as_positions, find, x, axes[0] if len(axes) == 1 else None, cut_by=f"{name}()")


@torch_keywords
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The position of the first largest element, along `dim` or in the flattened tensor."""
    return _position("argmax", input, dim, keepdim, np.ndarray.argmax)


@torch_keywords
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The position of the first smallest element, along `dim` or in the flattened tensor."""
    return _position("argmin", input, dim, keepdim, np.ndarray.argmin)


def _ranking(values: Array, axis: int, descending: bool) -> Array:
    return kernels.ranking(values, axis, descending, values.shape[axis])


@torch_keywords
def sort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Any:
    """The (values, indices) in order along `dim`. Equal elements always keep their order."""
    return _pick("sort", input, dim, lambda values, axis: _ranking(values, axis, descending))


@torch_keywords
def argsort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """The indices that would sort the tensor along `dim`."""
    indices: Tensor = sort(tensor_only(input).detach(), dim, descending).indices
    return indices


@torch_keywords
def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    """The (values, indices) of the `k` largest or smallest elements along `dim`, in order."""

    def find(values: Array, axis: int) -> Array:
        if not 0 <= k <= values.shape[axis]:
            raise RuntimeError(f"selected index k out of range: k is {k}, but there are {values.shape[axis]}")
        return kernels.ranking(values, axis, largest, k)

    return _pick("topk", no_bools(input, "topk", RuntimeError), dim, find)


def _middle(values: Array, axis: int) -> Array:
    middle = (values.shape[axis] - 1) // 2
    position = _ranking(values, axis, False)[on_axis(axis, slice(middle, middle + 1))]
    missing = np.isnan(values)
    return np.where(missing.any(axis, keepdims=True), missing.argmax(axis, keepdims=True), position)


@torch_keywords
def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The lower middle element; with `dim`, the (values, indices) along it."""
    no_bools(input, "median")
    if dim is not None:
        nonempty_axes(input, (dim,), "median")
        result = _pick("median", input, dim, _middle, keepdim)
        named("MedianBackward1", result.values)
        return result
    if not input.numel():
        return (input.sum() * float("nan")).to(input.dtype)
    flat = input.reshape(-1)
    tied = door.compute(lambda values: (values == values[_middle(values, 0)]) | np.isnan(values), flat)
    return named("MedianBackward0", amax(flat[tied]))  # tied elements share the gradient


@torch_keywords
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    """The (values, indices) of the k-th smallest element along `dim`, counting from 1."""

    def find(values: Array, axis: int) -> Array:
        if not 1 <= k <= values.shape[axis]:
            raise RuntimeError(f"kthvalue(): k is {k}, but must be from 1 to {values.shape[axis]}")
        return kernels.ranking(values, axis, False, k)[on_axis(axis, slice(k - 1, k))]

    nonempty_axes(no_bools(input, "kthvalue"), (dim,), "kthvalue")
    return _pick("kthvalue", input, dim, find, keepdim)


def _last_marked(marks: Array, axis: int) -> Array:
    """For each position along the axis, the last one so far that is marked."""
    positions = np.indices(marks.shape, sparse=True)[axis]
    return np.maximum.accumulate(np.where(marks, positions, 0), axis)


def _commonest(values: Array, axis: int) -> Array:
    order = _ranking(values, axis, False)
    ordered = np.take_along_axis(values, order, axis)
    run_starts = _last_marked(ordered != np.roll(ordered, 1, axis), axis)
    run_lengths = np.indices(values.shape, sparse=True)[axis] - run_starts
    return np.take_along_axis(order, run_lengths.argmax(axis, keepdims=True), axis)


@torch_keywords
def mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> Any:
    """The (values, indices) of the commonest element along `dim`. Of several, the smallest."""
    nonempty_axes(input, (dim,), "mode")
    return _pick("mode", input, dim, _commonest, keepdim)


def _running(name: str, x: Tensor, dim: int, extreme: np.ufunc) -> Any:
    def find(values: Array, axis: int) -> Array:
        return _last_marked((values == extreme.accumulate(values, axis)) | np.isnan(values), axis)

    return _pick(name, x, dim, find)


@torch_keywords
def cummax(input: Tensor, dim: int) -> Any:
    """The (values, indices) of the largest element so far along `dim`."""
    return _running("cummax", input, dim, np.maximum)


@torch_keywords
def cummin(input: Tensor, dim: int) -> Any:
    """The (values, indices) of the smallest element so far along `dim`."""
    return _running("cummin", input, dim, np.minimum)


# Where between two neighbours a quantile is read, given its exact rank.
_INTERPOLATIONS: dict[str, Callable[[Any], Tensor]] = {
    "linear": lambda rank: rank,
    "lower": lambda rank: rank.floor(),
    "higher": lambda rank: rank.ceil(),
    "nearest": lambda rank: rank.round(),
    "midpoint": lambda rank: (rank.floor() + rank.ceil()) / 2,
}


@torch_keywords
def quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """The value below which a fraction `q` of the elements lie."""
    fractions = q if is_tensor(q) else floats_only(input, "quantile").new_tensor(q)
    if not input.numel() or ((fractions < 0) | (fractions > 1)).any():
        raise RuntimeError("quantile() needs a non-empty tensor, and q values in the range [0, 1]")
    if interpolation not in _INTERPOLATIONS:
        raise RuntimeError(f"quantile(): interpolation must be one of {list(_INTERPOLATIONS)}")
    axes = as_axes(dim, input.ndim)
    ordered: Tensor = sort(input.movedim(axes[0], 0) if len(axes) == 1 else input.reshape(-1), 0).values
    rank = _INTERPOLATIONS[interpolation](fractions * (len(ordered) - 1))
    below, above = ordered[rank.floor().long()], ordered[rank.ceil().long()]
    weight = (rank - rank.floor()).reshape(rank.shape + (1,) * (ordered.ndim - 1))
    result: Tensor = ordered[-1].where(ordered[-1].isnan(), below.lerp(above, weight)).contiguous()
    kept = [1 if axis in axes else size for axis, size in enumerate(input.shape)]
    return result.reshape((*rank.shape, *kept)) if keepdim else result
