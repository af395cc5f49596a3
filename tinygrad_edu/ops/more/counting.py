"""Finding and counting values. The results are positions and counts, which have no gradient."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.ops.operands import Dims, as_axis, floats_only, promote, tensor_only, torch_keywords
from tinygrad_edu.printing import printed_as

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = [
    "argwhere", "bincount", "bucketize", "count_nonzero", "histc", "histogram", "nonzero", "searchsorted",
    "unique", "unique_consecutive",
]  # fmt: skip


def _long(array: Array) -> Array:
    return np.array(array, np.int64, order="C")


@torch_keywords
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The positions of the nonzero elements: one row each, or with `as_tuple` one tensor per dimension."""
    if not as_tuple:
        return argwhere(input)
    return door.compute_several(lambda x: tuple(map(_long, np.atleast_1d(x).nonzero())), tensor_only(input))


def argwhere(input: Tensor) -> Tensor:
    """The positions of the nonzero elements, one row each."""
    return door.compute(lambda x: _long(np.argwhere(x)), tensor_only(input))


@torch_keywords
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    """How many elements are not zero."""
    return tensor_only(input).bool().sum(dim)


@torch_keywords
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct values in order, and optionally where each element went and how often each occurs."""
    axis = _slices_axis(input, dim)

    def find(x: Array) -> tuple[Array, ...]:
        values, inverse, counts = np.unique(x, False, True, True, axis, equal_nan=False)
        return (
            np.ascontiguousarray(values),
            _long(inverse.reshape(x.shape if dim is None else -1)),
            _long(counts),
        )

    return _chosen(door.compute_several(find, tensor_only(input)), return_inverse, return_counts)


def _slices_axis(x: Tensor, dim: int | None) -> int | None:
    if dim is not None and (tensor_only(x).size(dim) == 0) < x.shape.count(0):
        raise RuntimeError("unique cannot compare slices that have no elements")
    return None if dim is None else as_axis(dim, x.ndim)


def _chosen(results: tuple[Tensor, ...], return_inverse: bool, return_counts: bool) -> Any:
    distinct, inverse, counts = results
    extras = [inverse] * return_inverse + [counts] * return_counts
    return (distinct, *extras) if extras else distinct


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """The values with each run of equal neighbours cut to one, and optionally what `unique` also gives."""
    return _chosen(
        door.compute_several(_runs, input, _slices_axis(input, dim)), return_inverse, return_counts
    )


def _runs(x: Array, axis: int | None) -> tuple[Array, ...]:
    slices = x.ravel() if axis is None else np.moveaxis(x, axis, 0)
    starts = np.ones(len(slices), bool)
    starts[1:] = (slices[1:] != slices[:-1]).any(tuple(range(1, slices.ndim)))
    run = starts.cumsum() - 1
    return (
        x.compress(starts, axis),
        _long(run.reshape(x.shape if axis is None else -1)),
        _long(np.bincount(run)),
    )


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2, ... occurs, or the total weight of its occurrences."""
    values = tensor_only(input)._array
    if values.dtype.kind not in "iu":
        raise NotImplementedError(f"bincount needs integers, but got {input.dtype}. Use .long().")
    if values.ndim != 1 or (input < 0).any() or minlength < 0:
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    if weights is None:
        return door.compute(lambda x: _long(np.bincount(x, minlength=minlength)), input)
    if weights.shape != input.shape:
        raise RuntimeError("weights should be 1-d and have the same length as input")
    totals = door.compute(np.bincount, input, weights, minlength)
    return totals.float() if weights._array.dtype == np.float32 else totals.double()


@printed_as("histogram")
class Histogram(NamedTuple):
    """What `histogram` returns."""

    hist: Tensor
    bin_edges: Tensor

    def __repr__(self) -> str:
        return f"torch.return_types.histogram(\nhist={self.hist!r},\nbin_edges={self.bin_edges!r})"


@torch_keywords
def histogram(
    input: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Histogram:
    """How many elements fall in each bin, and the edges of the bins."""
    floats_only(input, "histogram", NotImplementedError)
    limits = None if range is None else (range[0], range[1])
    try:
        found = door.compute_several(np.histogram, input, bins, limits, density, weight)
    except ValueError as error:
        raise RuntimeError(f"histogram: {error}") from None
    return Histogram(*(part.to(input.dtype, copy=True) for part in found))


@torch_keywords
def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """The counts of `histogram`. If `min` equals `max`, the data's own range is used."""
    return histogram(input, bins, range=None if min == max else (min, max)).hist


@torch_keywords
def searchsorted(
    sorted_sequence: Tensor,
    input: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go in a sorted vector, or in the matching row of a stack of them."""
    rows = tensor_only(sorted_sequence) if sorter is None else sorted_sequence.gather(-1, sorter)
    places = door.compute(_search, *promote(rows, input), "right" if right or side == "right" else "left")
    return places.int() if out_int32 else places


def _search(rows: Array, values: Array, end: Any) -> Array:
    if rows.ndim == 1:
        return _long(np.searchsorted(rows, np.asarray(values, rows.dtype), end))
    if not rows.ndim or rows.shape[:-1] != np.shape(values)[:-1]:
        raise RuntimeError("searchsorted needs a vector, or tensors that differ only in their last dimension")
    found = [np.searchsorted(rows[row], values[row], end) for row in np.ndindex(rows.shape[:-1])]
    return _long(np.reshape(found, values.shape))


@torch_keywords
def bucketize(input: Any, boundaries: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    """Which bucket each value falls in."""
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)
