"""Building a tensor out of copies of others: joining, repeating, flipping and rolling."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.layout import contiguous_format
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.indexing import GetItem
from tinygrad_edu.ops.operands import as_axes, as_axis, as_sizes, convert, tensor_only, torch_keywords
from tinygrad_edu.ops.views import on_axis

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = [
    "atleast_1d", "atleast_2d", "cartesian_prod", "cat", "column_stack", "dstack", "flip", "fliplr",
    "flipud", "hstack", "meshgrid", "repeat_interleave", "roll", "rot90", "stack", "tile", "vstack",
]  # fmt: skip


class Cat(Op):
    """out = the parts, end to end along one axis

    grad_part = the stretch of grad where that part lies
    """

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, *parts: Array) -> Array:
        out = np.concatenate(parts, self.axis)
        self.lengths = [part.shape[self.axis] for part in parts]
        return out

    def backward(self, grad: Array) -> Array:
        bounds = itertools.pairwise(itertools.accumulate(self.lengths, initial=0))
        return tuple([grad[on_axis(self.axis, slice(start, end))] for start, end in bounds])


class Stack(Op):
    """out = the parts, side by side along a new axis

    grad_part = grad at that part's position on the new axis
    """

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, *parts: Array) -> Array:
        return np.array(parts) if self.axis == 0 else np.stack(parts, self.axis)

    def backward(self, grad: Array) -> Array:
        return tuple([grad[on_axis(self.axis, position)] for position in range(len(self.parents))])


class Flip(Op):
    """out = x, reversed along some axes

    grad_x = grad, reversed along the same axes
    """

    def __init__(self, axes: tuple[int, ...]) -> None:
        self.axes = axes

    def forward(self, x: Array) -> Array:
        return np.flip(x, self.axes).copy()

    def backward(self, grad: Array) -> Array:
        return np.flip(grad, self.axes)


def _of_one_dtype(name: str, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if not isinstance(tensors, tuple | list):
        raise TypeError(
            f"{name}() takes a list of Tensors, not {type(tensors).__name__}. Write {name}([a, b])."
        )
    found = {tensor_only(x)._array.dtype for x in tensors}
    if len(found) == 1:
        return tensors
    if not found:
        raise (ValueError if name == "cat" else RuntimeError)(f"{name}() expects a non-empty list of Tensors")
    common = functools.reduce(dtypes.promote_types, map(dtypes.from_numpy_dtype, found))
    return [convert(x, common) for x in tensors]


@torch_keywords
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors end to end along `dim`. Their other sizes must match."""
    parts = _of_one_dtype("cat", tensors)
    shapes = [x._array.shape for x in parts]
    if () in shapes:
        raise RuntimeError("zero-dimensional tensors cannot be concatenated. Use stack() instead.")
    if (0,) in shapes:  # an empty vector may be joined to anything, so that a loop can start from one
        full = next((shape for shape in shapes if shape != (0,)), None)
        if full is None:
            return Cat(0).apply(*parts)
        axis = as_axis(dim, len(full))
        parts = [x.reshape(*full[:axis], 0, *full[axis + 1 :]) if x.shape == (0,) else x for x in parts]
    return Cat(as_axis(dim, parts[0]._array.ndim)).apply(*parts)


@torch_keywords
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    parts = _of_one_dtype("stack", tensors)
    first = parts[0]._array.shape
    axis = as_axis(dim, len(first) + 1)
    for position, x in enumerate(parts):
        if x._array.shape != first:
            raise RuntimeError(
                f"stack expects each tensor to be equal size, but got {list(first)} at entry 0 "
                f"and {list(x.shape)} at entry {position}"
            )
    return Stack(axis).apply(*parts)


def _each(function: Callable[[Tensor], Tensor], given: Sequence[Any]) -> tuple[Tensor, ...]:
    listed = len(given) == 1 and isinstance(given[0], tuple | list)
    return tuple(function(tensor_only(x)) for x in (given[0] if listed else given))


def atleast_1d(*tensors: Any) -> Any:
    """A single number as a vector, and anything else as it is. Of several tensors, a tuple."""
    if len(tensors) != 1 or not is_tensor(x := tensors[0]):
        return _each(atleast_1d, tensors)
    return x if x._array.ndim else x.reshape(1)


def atleast_2d(*tensors: Any) -> Any:
    """A number or a vector as a matrix of one row, and anything else as it is. Of several tensors, a tuple."""
    if len(tensors) != 1 or not is_tensor(x := tensors[0]):
        return _each(atleast_2d, tensors)
    return x if x._array.ndim > 1 else x.reshape(1, x.numel())


@torch_keywords
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors side by side."""
    parts = [atleast_1d(x) for x in tensors]
    return cat(parts, int(bool(parts) and parts[0].ndim > 1))


@torch_keywords
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors one above another."""
    return cat([atleast_2d(x) for x in tensors])


@torch_keywords
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along the third dimension."""
    return cat([x if x.ndim > 2 else atleast_2d(x).unsqueeze(2) for x in tensors], 2)


@torch_keywords
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors side by side, with each vector as a column."""
    return cat([x if x.ndim > 1 else x.reshape(x.numel(), 1) for x in tensors], 1)


def flip(input: Tensor, *axes: Any, dims: Any = None) -> Tensor:
    """A copy, reversed along the given dimensions."""
    if not axes and dims is None:
        raise TypeError("flip() needs the dimensions to reverse, as in flip(0)")
    chosen = as_sizes(axes if dims is None else (dims,))
    return Flip(as_axes(chosen, tensor_only(input).ndim) if chosen else ()).apply(input)


def flipud(input: Tensor) -> Tensor:
    """A copy with its rows in reverse order."""
    return flip(input, 0)


def fliplr(input: Tensor) -> Tensor:
    """A copy with its columns in reverse order."""
    return flip(input, 1)


def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """A copy, turned anticlockwise by `k` right angles in the plane of two dimensions."""
    if len(dims) != 2 or tensor_only(input).ndim < 2 or len(as_axes(dims, input.ndim)) != 2:
        raise RuntimeError(f"rot90 needs two dimensions, but got {dims} of a {input.ndim}D tensor")
    flipped = flip(input, [(), dims[1:], dims, dims[:1]][k % 4])
    return named("Rot90Backward0", flipped.transpose(*dims) if k % 2 else flipped)


def roll(input: Tensor, shifts: int | Sequence[int], dims: int | Sequence[int] | None = None) -> Tensor:
    """Shift elements along `dims`, and bring those that fall off the end round to the start."""
    if dims is None:
        return named("RollBackward0", roll(input.reshape(-1), shifts, 0).reshape(input.shape))
    steps, chosen = as_sizes((shifts,)), as_sizes((dims,))
    if len(steps) != len(chosen):
        raise RuntimeError(f"shifts and dimensions must align. shifts: {len(steps)}, dims: {len(chosen)}")
    for shift, dim in zip(steps, chosen, strict=True):
        positions = np.roll(np.arange(input.size(dim)), shift)
        input = GetItem(on_axis(as_axis(dim, input.ndim), positions)).apply(input)
    return named("RollBackward0", input)


def repeat(input: Tensor, *sizes: Any, repeats: Any = None) -> Tensor:
    """Tile the whole tensor, the given number of times along each dimension."""
    counts = as_sizes(sizes if repeats is None else (repeats,))
    if len(counts) < input.ndim or min(counts, default=0) < 0:
        raise RuntimeError(
            f"repeat needs a count of 0 or more for each of the {input.ndim} dims, not {counts}"
        )
    pairs = list(zip(counts, (1,) * (len(counts) - input.ndim) + input.shape, strict=True))
    spaced = input.reshape([n for _, size in pairs for n in (1, size)])
    tiled = spaced.expand([n for pair in pairs for n in pair]).clone(memory_format=contiguous_format)
    return named("RepeatBackward0", tiled.reshape([count * size for count, size in pairs]))


def tile(input: Tensor, *sizes: Any, dims: Any = None) -> Tensor:
    """`repeat`, where missing counts are 1."""
    counts = as_sizes(sizes if dims is None else (dims,))
    return repeat(input, (1,) * (input.ndim - len(counts)) + counts)


@torch_keywords
def repeat_interleave(
    input: Tensor,
    repeats: int | Tensor | None = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeat each element in place: [1, 2] becomes [1, 1, 2, 2]."""
    if repeats is None:
        input, repeats = input.new_tensor(range(len(input))), input
    x = input.reshape(-1) if dim is None else input
    counts = (
        np.array(door.read(np.ndarray.tolist, repeats), repeats._array.dtype)
        if is_tensor(repeats)
        else np.asarray(repeats)
    )
    length = x.size(dim or 0)
    if counts.dtype.kind != "i" or counts.ndim > 1 or counts.size not in (1, length) or (counts < 0).any():
        raise RuntimeError(f"repeats must be one count, or a count for each of the {length} elements")
    positions = np.repeat(np.arange(length), counts)
    if output_size not in (None, len(positions)):
        raise RuntimeError(f"output_size is {output_size}, but the repeats add up to {len(positions)}")
    result = GetItem(on_axis(as_axis(dim or 0, x.ndim), positions)).apply(x)
    return named("IndexSelectBackward0" if is_tensor(repeats) else "ViewBackward0", result)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Coordinate grids from coordinate vectors. `indexing` is 'ij' (the default) or 'xy'."""
    vectors = list(tensors[0] if len(tensors) == 1 and not is_tensor(tensors[0]) else tensors)
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f'meshgrid: indexing must be one of "xy" or "ij", but received: {indexing}')
    if any(tensor_only(x).ndim > 1 or x.dtype is not vectors[0].dtype for x in vectors):
        raise RuntimeError("meshgrid expects vectors that all have the same dtype")
    shape = [x.numel() for x in vectors]
    grids = [x.reshape(-1, *[1] * (len(shape) - 1 - axis)).expand(shape) for axis, x in enumerate(vectors)]
    return tuple(grid.transpose(0, 1) if indexing == "xy" and len(shape) > 1 else grid for grid in grids)


def cartesian_prod(*tensors: Tensor) -> Tensor:
    """Every way of taking one element from each vector, a row each."""
    return tensors[0] if len(tensors) == 1 else stack([grid.flatten() for grid in meshgrid(*tensors)], 1)
