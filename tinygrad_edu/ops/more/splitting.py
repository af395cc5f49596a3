"""Views of parts of a tensor: stretches, pieces, sliding windows and diagonals."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.layout import axes_in_memory
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.autograd.support.patchwork import zeros_except
from tinygrad_edu.autograd.support.views import ONE_OF_SEVERAL, View, ViewOp, exposed
from tinygrad_edu.ops.operands import as_axis, as_sizes, torch_keywords
from tinygrad_edu.ops.views import Slice, expand, movedim, on_axis, permute, reshape, sliceable_axis, view

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["as_strided", "chunk", "diagonal", "narrow", "select", "split", "tensor_split", "unbind"]


class Unfold(ViewOp):
    """out[..., w, ..., k] = x[..., w * step + k, ...]: sliding windows along one axis

    grad_x[..., i, ...] = the sum of grad over the windows that hold element i
    """

    def __init__(self, axis: int, size: int, step: int) -> None:
        self.axis, self.size, self.step = axis, size, step

    def forward(self, x: Array) -> Array:
        self.input_shape = x.shape
        windows = np.lib.stride_tricks.sliding_window_view(x, self.size, self.axis, writeable=True)
        return windows[on_axis(self.axis, slice(None, None, self.step))]

    def backward(self, grad: Array) -> Array:
        count, grad = grad.shape[self.axis], np.moveaxis(grad, -1, self.axis + 1)
        if self.size > count or not self.size:
            parts = [
                (slice(w * self.step, w * self.step + self.size), on_axis(self.axis, w)) for w in range(count)
            ]
        else:  # fewer slices: the same element of every window
            reach = count * self.step
            parts = [(slice(k, k + reach, self.step), on_axis(self.axis + 1, k)) for k in range(self.size)]
        shares = (
            zeros_except(self.input_shape, on_axis(self.axis, places), grad[part]) for places, part in parts
        )
        return functools.reduce(operator.add, shares)


class Diagonal(ViewOp):
    """out[..., i] = x[..., i, i]

    grad_x = zeros, with grad on the diagonal
    """

    def forward(self, x: Array) -> Array:
        self.input_shape = x.shape
        out = x.diagonal(0, -2, -1)
        out.flags.writeable = x.flags.writeable
        return out

    def backward(self, grad: Array) -> Array:
        steps = np.arange(grad.shape[-1])
        return zeros_except(self.input_shape, (..., steps, steps), grad)


class Surroundings(ViewOp):
    """out = all of the memory of which x is a part, as a vector

    grad_x = grad at the elements of x
    """

    def __init__(self, whole: Array, offset: int) -> None:
        self.whole, self.offset = whole, offset

    def forward(self, x: Array) -> Array:
        steps = zip(np.indices(x.shape, sparse=True), x.strides, strict=True)
        self.positions = np.asarray(sum((i * (step // x.itemsize) for i, step in steps), self.offset))
        return self.whole.ravel("K")

    def backward(self, grad: Array) -> Array:
        return grad[self.positions]


@torch_keywords
def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """`length` elements along `dim`, from `start`."""
    axis, start = sliceable_axis(input, dim), operator.index(start)
    size = input.shape[axis]
    if length >= 0 and not -size <= start <= size:
        raise IndexError(
            f"start out of range (expected to be in range of [{-size}, {size}], but got {start})"
        )
    start += size if start < 0 else 0
    if not 0 <= length <= size - start:
        raise RuntimeError(f"start ({start}) + length ({length}) does not fit the dimension size ({size}).")
    return Slice(on_axis(axis, slice(start, start + length))).apply(input)


@torch_keywords
def select(input: Tensor, dim: int, index: int) -> Tensor:
    """One position along `dim`, which goes away."""
    return Slice(on_axis(sliceable_axis(input, dim, IndexError), operator.index(index))).apply(input)


def _parts(x: Tensor, axis: int, indices: Sequence[Any], label: str) -> tuple[Tensor, ...]:
    parts = tuple([named(label, Slice(on_axis(axis, index)).apply(x)) for index in indices])
    for part in parts:
        if part._view is not None:
            part._view.restriction = part._view.restriction or ONE_OF_SEVERAL
    return parts


@torch_keywords
def split(tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Cut into parts of one size (the last may be shorter), or of the listed sizes."""
    axis = sliceable_axis(tensor, dim)
    total = tensor._array.shape[axis]
    if isinstance(split_size_or_sections, Sequence):
        sizes = as_sizes(split_size_or_sections)
        if sum(sizes) != total or min(sizes, default=0) < 0:
            raise RuntimeError(f"split sizes must sum exactly to {total}, but got {list(sizes)}")
        ends, label = list(itertools.accumulate(sizes)), "SplitWithSizesBackward0"
    else:
        size = operator.index(split_size_or_sections)
        if size < 0 or (size == 0 and total):
            raise RuntimeError(f"split size must be positive, but got {size}")
        ends, label = list(range(size, total + size, size)) if total else [0], "SplitBackward0"
    return _parts(tensor, axis, [slice(*pair) for pair in itertools.pairwise([0, *ends])], label)


@torch_keywords
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """Cut into at most `chunks` parts of equal size. The last may be shorter."""
    if chunks <= 0:
        raise RuntimeError(f"chunk expects `chunks` to be greater than 0, got: {chunks}")
    total = input.shape[sliceable_axis(input, dim)]
    return split(input, -(-total // chunks) if total else [0] * chunks, dim)


@torch_keywords
def tensor_split(input: Tensor, indices_or_sections: Any, dim: int = 0) -> tuple[Tensor, ...]:
    """Cut into this many parts, as equal as they can be, or at the listed positions."""
    axis = sliceable_axis(input, dim)
    cuts = indices_or_sections.tolist() if is_tensor(indices_or_sections) else indices_or_sections
    if not isinstance(cuts, Sequence):
        if cuts <= 0:
            raise RuntimeError(f"number of sections must be larger than 0, got {cuts}")
        size, extra = divmod(input.shape[axis], cuts)
        cuts = [part * size + min(part, extra) for part in range(1, cuts)]
    return tuple(input[on_axis(axis, slice(*pair))] for pair in itertools.pairwise([0, *cuts, None]))


@torch_keywords
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """Every position along `dim`, which goes away."""
    axis = sliceable_axis(input, dim, IndexError)
    return _parts(input, axis, range(input._array.shape[axis]), "UnbindBackward0")


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """Sliding windows of `size` elements, `step` apart, as a new last dimension."""
    axis = as_axis(dimension, input.ndim)
    if input.ndim == 0:
        return unfold(input.reshape(1), 0, size, step)[0]
    if not 0 <= size <= input.shape[axis] or step <= 0:
        raise RuntimeError(f"unfold: size {size} and step {step} do not suit a length of {input.shape[axis]}")
    return Unfold(axis, size, step).apply(input)


def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """The diagonal across two dimensions, as a new last dimension."""
    matrices = movedim(input, (dim1, dim2), (-2, -1))
    return Diagonal().apply(matrices[..., max(-offset, 0) :, max(offset, 0) :])


def whole_of(input: Tensor) -> tuple[Tensor, Array]:
    """A tensor's base, and the array that owns their memory. That is larger if the base is a detached view."""
    base = input if input._view is None else input._view.base
    whole = base._storage.whole
    return base, whole if whole is not None and np.may_share_memory(whole, base._array) else exposed(base)


def storage_offset(input: Tensor) -> int:
    """How many elements into its memory a view begins."""
    return int(input.data_ptr() - whole_of(input)[1].ctypes.data) // input.element_size()


def memory_of(input: Tensor) -> Tensor:
    """All the memory that a tensor shares with its base, as a vector."""
    base, whole = whole_of(input)
    if whole is not base._array:
        return Surroundings(whole, storage_offset(base)).apply(base)
    return reshape(permute(base, axes_in_memory(whole)), -1)


class UntypedStorage:
    """The bytes that a tensor shares with its base. Tensors that share memory agree on `data_ptr()`."""

    def __init__(self, input: Tensor) -> None:
        self._elements = input.storage()

    def data_ptr(self) -> int:
        """The address of the first byte."""
        return self._elements.data_ptr()

    def nbytes(self) -> int:
        """How many bytes there are."""
        return self._elements.nbytes

    size = __len__ = __sizeof__ = nbytes


def share_like(twin: Tensor, original: Tensor, base: Tensor) -> None:
    """Make the deep copy of a view a view of the copy of its base, so that the copies share memory too."""
    old_base, whole = whole_of(original)
    if (
        whole is old_base._array
        and whole.strides == base._array.strides
        and View(old_base).is_current(original)
    ):
        alias = as_strided(base, original.shape, original.stride(), storage_offset(original))
        twin._array, twin._storage, twin._view = alias._array, alias._storage, alias._view


def as_strided(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """A view in which a step along each dimension moves `stride` elements through the memory."""
    result = memory_of(input)[input.storage_offset() if storage_offset is None else storage_offset :]
    if len(size) != len(stride) or min((*size, *stride), default=0) < 0:
        raise RuntimeError("as_strided needs a size and a stride, neither negative, for each dimension")
    if 0 in size:
        return view(result[:0], size)
    reach = sum((length - 1) * step for length, step in zip(size, stride, strict=True)) + 1
    if reach > len(result):
        raise RuntimeError(f"as_strided: the view needs {reach} elements, but there are only {len(result)}")
    for length, step in zip(size, stride, strict=True):  # windows as long as the later dimensions reach
        span, reach = reach, reach - (length - 1) * step
        windows = unfold(result[..., :span], -1, reach, step or 1)
        result = expand(windows, (*windows.shape[:-2], length, reach))
    return named("AsStridedBackward0", result[..., 0])
