"""Views: the same memory, seen with another shape or order of axes. Their gradients undo the rearranging."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.autograd.support import channels_last
from tinygrad_edu.autograd.support.failures import fits_into
from tinygrad_edu.autograd.support.layout import contiguous_format, order_of_copy
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.autograd.support.patchwork import Index, zeros_except
from tinygrad_edu.autograd.support.views import ViewOp, exposed
from tinygrad_edu.ops.operands import Dims, as_axes, as_axis, as_sizes, tensor_only, torch_keywords
from tinygrad_edu.size import Size

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = [
    "broadcast_shapes", "broadcast_tensors", "clone", "flatten", "movedim", "permute", "ravel", "reshape",
    "squeeze", "swapaxes", "t", "transpose", "unflatten", "unsqueeze",
]  # fmt: skip


class Reshape(ViewOp):
    """out = x, with a new shape

    grad_x = grad, with the shape of x
    """

    def __init__(self, new_shape: Sequence[int], label: str = "ViewBackward0") -> None:
        self.new_shape, self.label = new_shape, label

    def forward(self, x: Array) -> Array:
        self.input_shape = x.shape
        return x.reshape(self.new_shape)

    def backward(self, grad: Array) -> Array:
        return grad.reshape(self.input_shape)


class Permute(ViewOp):
    """out = x, with its axes in a new order

    grad_x = grad, with its axes back in the old order
    """

    def __init__(self, order: Sequence[int], label: str = "PermuteBackward0") -> None:
        self.order, self.label = order, label

    def forward(self, x: Array) -> Array:
        return x.transpose(self.order)

    def backward(self, grad: Array) -> Array:
        return grad.transpose([self.order.index(axis) for axis in range(len(self.order))])


class Expand(ViewOp):
    """out = x, broadcast to a larger shape

    grad_x = grad, summed over the copies (which the backward pass does for every op)
    """

    def __init__(self, new_shape: Sequence[int]) -> None:
        self.new_shape = new_shape

    def forward(self, x: Array) -> Array:
        out = np.broadcast_to(x, self.new_shape)
        out.flags.writeable = x.flags.writeable
        return out

    def backward(self, grad: Array) -> Array:
        return grad


class Slice(ViewOp):
    """out = x[index], for an index of integers and slices

    grad_x = zeros, with grad at index
    """

    def __init__(self, index: Index) -> None:
        self.index = index if ... in index else (*index, ...)  # then NumPy gives a view even of one element

    def forward(self, x: Array) -> Array:
        self.input_shape = x.shape
        return x[self.index]

    def backward(self, grad: Array) -> Array:
        return zeros_except(self.input_shape, self.index, grad)


class Clone(Pointwise):
    """out = a copy of x

    grad_x = grad
    """

    def __init__(self, order: str | None = None) -> None:
        self.order = order

    def forward(self, x: Array) -> Array:
        return x.copy(self.order or order_of_copy(x))

    def backward(self, grad: Array) -> Array:
        return grad


def on_axis(axis: int, part: Any) -> Index:
    """The index that applies `part` to one axis."""
    return (slice(None),) * axis + (part,)


def clone(input: Tensor, *, memory_format: Any = None) -> Tensor:
    """A copy with its own memory, through which gradients still flow."""
    return Clone("C" if memory_format == contiguous_format else None).apply(tensor_only(input))


def contiguous(input: Tensor, memory_format: Any = None) -> Tensor:
    """The tensor itself if its elements lie in order in memory, or else a copy in which they do."""
    in_order = exposed(input).flags.c_contiguous and not channels_last.is_noted(input)
    return input if in_order else Clone("C").apply(input)


def _resolve(shape: tuple[int, ...], size: int) -> tuple[int, ...]:
    known = math.prod(shape)
    if min(shape, default=0) >= 0:
        if known == size:
            return shape
    elif shape.count(-1) > 1:
        raise RuntimeError(f"only one dimension can be inferred, but the shape is {list(shape)}")
    elif min(shape) == -1 and known and size % known == 0:
        return shape
    raise RuntimeError(f"shape '{list(shape)}' is invalid for input of size {size}")


def _needs_copy(x: Tensor, shape: Sequence[int]) -> bool:
    if not x._array.flags.c_contiguous:
        try:
            exposed(x).reshape(shape, copy=False)
        except ValueError:
            return True
    return False


def view(input: Tensor, *shape: Any, size: Any = None) -> Tensor:
    """The same memory with a new shape. One size may be -1. Fails where that would need a copy."""
    if not shape and size is None:
        raise TypeError("view() needs a shape, as in view(2, 3) or view(-1)")
    if shape and isinstance(shape[0], dtypes.dtype):
        raise NotImplementedError("view(dtype) is not supported. To convert the values, use .to(dtype).")
    sizes = _resolve(as_sizes(shape if size is None else (size,)), input._array.size)
    if _needs_copy(input, sizes):
        raise RuntimeError(
            "view size is not compatible with input tensor's size and stride (at least one dimension "
            "spans across two contiguous subspaces). Use .reshape(...) instead."
        )
    return Reshape(sizes).apply(input)


def reshape(input: Tensor, *sizes: Any, shape: Any = None) -> Tensor:
    """The same elements with a new shape: a view if that is possible, or else a copy. One size may be -1."""
    sizes = _resolve(as_sizes(sizes if shape is None else (shape,)), tensor_only(input)._array.size)
    if _needs_copy(input, sizes):
        copy = Reshape(sizes, "UnsafeViewBackward0").apply(contiguous(input))
        copy._view = None  # its base is a temporary that nobody else can see
        return copy
    return Reshape(sizes).apply(input)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim` into one."""
    shape = tensor_only(input)._array.shape
    first, last = as_axis(start_dim, len(shape)), as_axis(end_dim, len(shape))
    if first > last:
        raise RuntimeError("flatten() has invalid args: start_dim cannot come after end_dim")
    if first == last and shape:
        return input
    return reshape(input, (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))


def ravel(input: Tensor) -> Tensor:
    """All the elements as a vector."""
    return view(contiguous(tensor_only(input)), -1)


@torch_keywords
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """Split one dimension into several."""
    shape, axis = input.shape, sliceable_axis(input, dim)
    parts = _resolve(as_sizes(sizes), input.size(dim))
    filled = [shape[axis] // -math.prod(parts) if size == -1 else size for size in parts]
    return view(input, (*shape[:axis], *filled, *shape[axis + 1 :]))


@torch_keywords
def squeeze(input: Tensor, dim: Dims = None, *more_dims: int) -> Tensor:
    """Remove dimensions of size 1: all of them, or those in `dim`."""
    shape = tensor_only(input)._array.shape
    axes = () if dim in ((), []) else as_axes((dim, *more_dims) if more_dims else dim, len(shape))  # type: ignore[arg-type]
    kept = [size for axis, size in enumerate(shape) if size != 1 or axis not in axes]
    variant = 0 if dim is None else 1 if isinstance(dim, int) and not more_dims else 2
    return Reshape(kept, f"SqueezeBackward{variant}").apply(input)


@torch_keywords
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """Insert a dimension of size 1."""
    shape = tensor_only(input)._array.shape
    axis = as_axis(dim, len(shape) + 1)
    return Reshape((*shape[:axis], 1, *shape[axis:]), "UnsqueezeBackward0").apply(input)


def permute(input: Tensor, *order: Any, dims: Any = None) -> Tensor:
    """Put the dimensions in a new order."""
    ndim = tensor_only(input)._array.ndim
    order = as_sizes(order if dims is None else (dims,))
    if len(order) != ndim or len(set(axes := [as_axis(dim, ndim) for dim in order])) != ndim:
        raise RuntimeError(
            f"permute needs each of the tensor's {ndim} dimensions once, but got {list(order)}"
        )
    return Permute(axes).apply(input)


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Swap two dimensions."""
    ndim = tensor_only(input)._array.ndim
    first, second, order = as_axis(dim0, ndim), as_axis(dim1, ndim), list(range(ndim))
    if ndim:
        order[first], order[second] = second, first
    return Permute(order, "TransposeBackward0").apply(input)


def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """`transpose`, under NumPy's name."""
    return transpose(input, axis0, axis1)


def t(input: Tensor) -> Tensor:
    """The transpose of a matrix."""
    if tensor_only(input).ndim > 2:
        raise RuntimeError(f"t() expects a tensor with <= 2 dimensions, but self is {input.ndim}D")
    return named("TBackward0", transpose(input, 0, -1))


def movedim(input: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """Move dimensions to new places, and keep the others in order."""
    sources, places = as_axes(source, input.ndim), as_axes(destination, input.ndim)
    if len(sources) != len(places):
        raise RuntimeError("movedim: source and destination should contain the same number of dims")
    order = [axis for axis in range(input.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return Permute(order).apply(input)


def expand(input: Tensor, *sizes: Any, size: Any = None, implicit: bool = False) -> Tensor:
    """Repeat dimensions of size 1 without copying. A size of -1 leaves that dimension as it is."""
    wanted, shape = as_sizes(sizes if size is None else (size,)), input._array.shape
    added = len(wanted) - len(shape)
    resolved = [shape[i - added] if n == -1 and i >= added >= 0 else n for i, n in enumerate(wanted)]
    if min(resolved, default=0) < 0 or not fits_into(shape, resolved):
        raise RuntimeError(
            f"Cannot expand a tensor of shape {list(shape)} to {list(wanted)}: only dimensions of size 1 "
            "can grow, and new ones go in front."
        )
    return Expand(resolved).apply(input)


def broadcast_shapes(*shapes: Any) -> Size:
    """The shape that these shapes broadcast to."""
    try:
        return Size(np.broadcast_shapes(*shapes))
    except ValueError as error:
        raise RuntimeError(str(error)) from None


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """The tensors, each expanded to their common shape."""
    shape = broadcast_shapes(*(x.shape for x in tensors))
    return tuple(x if x.shape == shape else expand(x, shape) for x in tensors)


def sliceable_axis(x: Tensor, dim: int, error: type[Exception] = RuntimeError) -> int:
    """`as_axis`, for a function that needs a real dimension."""
    if tensor_only(x)._array.ndim == 0:
        raise error("a 0-dim tensor has no dimension to take parts from")
    return as_axis(dim, x._array.ndim)
