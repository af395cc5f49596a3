"""Extremes and orderings. Each finds positions, which have no gradient, and then gathers the values there."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tinygrad_edu.autograd.names import named
from tinygrad_edu.autograd.op import Array, is_tensor, wrap
from tinygrad_edu.ops.choose import maximum, minimum
from tinygrad_edu.ops.items import Gather
from tinygrad_edu.ops.operands import as_axis, floats_only, no_bools, tensor_only, torch_keywords
from tinygrad_edu.ops.reduce import amax, amin, nonempty_axes
from tinygrad_edu.ops.views import on_axis

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class _Pair(NamedTuple):
    values: Tensor
    indices: Tensor


class ValuesAndIndices(_Pair):
    """What `max(dim)`, `sort` and their kin return. It unpacks, indexes, and has `.values` and `.indices`."""

    function = "max"

    def __repr__(self) -> str:
        return f"torch.return_types.{self.function}(\nvalues={self.values!r},\nindices={self.indices!r})"


def _pick(name: str, x: Tensor, dim: int, find: Callable[[Array, int], Array], keepdim: bool = True) -> Any:
    """The values at the positions that `find(array, axis)` gives, and those positions."""
    axis = as_axis(dim, tensor_only(x)._array.ndim)
    source = x if x._array.ndim else x.reshape(1)
    positions = np.ascontiguousarray(find(source._array, axis), np.int64)
    indices = wrap(positions)
    values = Gather(axis).apply(source, indices)
    if not keepdim or source is not x:
        values, indices = values.squeeze(axis), wrap(positions.squeeze(axis), indices._storage)
    result = ValuesAndIndices(named(f"{name.title()}Backward0", values), indices)
    result.function = name
    return result


def _extreme(name: str, x: Tensor, dim: Any, keepdim: bool, find: Any) -> Any:
    nonempty_axes(x, (dim,), name)
    return _pick(name, x, dim, lambda values, axis: find(values, axis, keepdims=True), keepdim)


@torch_keywords
def max(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """The largest element; with `dim`, the (values, indices) along it; with a tensor, the larger of each pair."""
    if is_tensor(dim) or other is not None:
        return maximum(input, dim if other is None else other)
    if dim is None:
        return named("MaxBackward1", amax(input))
    return _extreme("max", input, dim, keepdim, np.ndarray.argmax)


@torch_keywords
def min(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """The smallest element; with `dim`, the (values, indices) along it; with a tensor, the smaller of each pair."""
    if is_tensor(dim) or other is not None:
        return minimum(input, dim if other is None else other)
    if dim is None:
        return named("MinBackward1", amin(input))
    return _extreme("min", input, dim, keepdim, np.ndarray.argmin)


def _position(name: str, x: Tensor, dim: int | None, keepdim: bool, find: Any) -> Tensor:
    axes = nonempty_axes(
        no_bools(x, name, RuntimeError), tuple(range(x.ndim)) if dim is None else (dim,), name
    )
    return wrap(np.asarray(find(x._array, axes[0] if len(axes) == 1 else None, keepdims=keepdim), np.int64))


@torch_keywords
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The position of the first largest element, along `dim` or in the flattened tensor."""
    return _position("argmax", input, dim, keepdim, np.ndarray.argmax)


@torch_keywords
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The position of the first smallest element, along `dim` or in the flattened tensor."""
    return _position("argmin", input, dim, keepdim, np.ndarray.argmin)


def _ranking(values: Array, axis: int, descending: bool) -> Array:
    """A stable argsort in either direction. NaN counts as the largest value."""
    if not descending:
        return values.argsort(axis, kind="stable")
    return values.shape[axis] - 1 - np.flip(np.flip(values, axis).argsort(axis, kind="stable"), axis)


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
        return _ranking(values, axis, largest)[on_axis(axis, slice(k))]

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
        return _pick("median", input, dim, _middle, keepdim)
    if not input.numel():
        return input.sum() * float("nan")
    flat = input.reshape(-1)
    middle = flat._array[_middle(flat._array, 0)]
    tied = wrap((flat._array == middle) | np.isnan(flat._array))
    return named("MedianBackward0", amax(flat[tied]))  # tied elements share the gradient


@torch_keywords
def quantile(input: Tensor, q: float | Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The value below which a fraction `q` of the elements lie, interpolated linearly."""
    fractions = q if is_tensor(q) else floats_only(input, "quantile").new_tensor(q)
    if not input.numel() or ((fractions < 0) | (fractions > 1)).any():
        raise RuntimeError("quantile() needs a non-empty tensor, and q values in the range [0, 1]")
    ordered: Tensor = sort(input.reshape(-1) if dim is None else input.movedim(dim, 0), 0).values
    rank = fractions * (len(ordered) - 1)
    below, above = ordered[rank.floor().long()], ordered[rank.ceil().long()]
    weight = (rank - rank.floor()).reshape(rank.shape + (1,) * (ordered.ndim - 1))
    result = (below + weight * (above - below)).masked_fill(ordered[-1].isnan(), float("nan"))
    if not keepdim:
        return result
    kept = [
        1 if dim is None or axis == as_axis(dim, input.ndim) else size
        for axis, size in enumerate(input.shape)
    ]
    return result.reshape((*rank.shape, *kept))
