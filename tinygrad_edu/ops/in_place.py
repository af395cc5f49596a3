"""The methods whose names end in an underscore, which change a tensor in place."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor, wrap
from tinygrad_edu.autograd.support.failures import fits_into
from tinygrad_edu.autograd.support.storage import mark_written
from tinygrad_edu.autograd.support.views import exposed, replace_node
from tinygrad_edu.ops import operators, writes
from tinygrad_edu.ops.creation import as_shape
from tinygrad_edu.ops.more import rounding
from tinygrad_edu.ops.operands import Operand, as_number, storable

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


def in_place_form(function: Callable[..., Any]) -> Callable[..., Tensor]:
    """The in-place form of a function: `x.exp_()` from `exp(x)`."""

    def method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return writes.update(self, function, *args, **kwargs)

    method.__name__ = method.__qualname__ = f"{function.__name__}_"
    method.__doc__ = f"`{function.__name__}`, in place."
    return method


def _update_directly(ufunc: Callable[..., Any], x: Tensor, other: Any, alpha: Any = 1) -> bool:
    """Do a plain update of floats, such as a hand-written descent step, with no temporary. Say if it was one."""
    array = x._array
    if is_tensor(other):
        operand = other._array
        if operand.dtype is not array.dtype or operand.shape != array.shape or other._storage is x._storage:
            return False
    elif type(other) is not float and type(other) is not int:
        return False
    if array.dtype.kind != "f" or 0 in array.strides or writes.is_recorded(x, other):
        return False
    door.write(ufunc, x, other if alpha == 1 else door.compute(operator.mul, other, as_number(alpha)), x)
    mark_written((x._storage,))
    return True


def _overwrite(old: Any, new: Any, out: Any) -> None:
    out[...] = new


def add_(self: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    """self += alpha * other"""
    if _update_directly(np.add, self, other, alpha):
        return self
    return writes.update(self, operators.add, other, alpha=alpha)


def sub_(self: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    """self -= alpha * other"""
    if _update_directly(np.subtract, self, other, alpha):
        return self
    return writes.update(self, operators.sub, other, alpha=alpha)


def mul_(self: Tensor, other: Operand) -> Tensor:
    """self *= other"""
    return self if _update_directly(np.multiply, self, other) else writes.update(self, operators.mul, other)


def div_(self: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """self /= other"""
    if rounding_mode is None and _update_directly(np.divide, self, other):
        return self
    return writes.update(self, rounding.div, other, rounding_mode=rounding_mode)


def _augmented(method: Callable[..., Tensor]) -> Callable[[Tensor, Any], Tensor]:
    def assign(self: Tensor, other: Any) -> Any:
        # As in PyTorch, `x += array` with a NumPy array is `x = x + array`.
        return NotImplemented if type(other) is np.ndarray else method(self, other)

    return assign


iadd, isub, imul, idiv = map(_augmented, (add_, sub_, mul_, div_))


def copy_(self: Tensor, other: Operand, non_blocking: bool = False) -> Tensor:
    """Overwrite with the values of `other`, broadcast and converted to fit."""
    if not is_tensor(other):
        other = wrap(np.array(as_number(other)))
    elif _update_directly(_overwrite, self, other):
        return self
    writes.check_no_overlap(self, other)
    if other._array.shape != self._array.shape and not fits_into(other._array.shape, self._array.shape):
        raise RuntimeError(
            f"cannot copy a tensor of shape {list(other.shape)} into one of {list(self.shape)}"
        )
    value = other if other._array.dtype is self._array.dtype else other.to(self.dtype)
    return writes.write(self, (...,), value, "CopyBackwards")


def fill_(self: Tensor, value: Operand) -> Tensor:
    """Set every element to `value`."""
    if is_tensor(value) and value.ndim:
        raise RuntimeError(
            f"fill_ only supports a 0-dimension value tensor, but got {value.ndim} dimensions."
        )
    if is_tensor(value):
        writes.check_no_overlap(self)
    fill = value.to(self.dtype) if is_tensor(value) else storable(value, self.dtype)
    return writes.write(self, (...,), fill, "FillBackward2")


def zero_(self: Tensor) -> Tensor:
    """Set every element to zero."""
    if _update_directly(_overwrite, self, 0):
        return self
    return writes.write(self, (...,), 0, "ZeroBackward0")


def fill_diagonal_(self: Tensor, fill_value: float, wrap: bool = False) -> Tensor:
    """Set the elements whose indices are all equal. With `wrap`, a tall matrix gets more diagonals below."""
    if self.ndim < 2 or (self.ndim > 2 and len(set(self.shape)) > 1):
        raise RuntimeError(f"fill_diagonal_ needs a matrix or a cube, but got shape {list(self.shape)}")
    index = (np.arange(min(self.shape)),) * self.ndim
    if wrap and self.ndim == 2 and self.numel():
        index = np.divmod(np.arange(0, self.numel(), self.shape[1] + 1), self.shape[1])
        index = index if len(self) > self.shape[1] else tuple(part[: len(self)] for part in index)
    return writes.write(self, index, storable(fill_value, self.dtype))


def apply_(self: Tensor, callable: Callable[[Any], Any]) -> Tensor:
    """Replace each element with what a Python function returns for it."""
    if self.requires_grad:
        raise RuntimeError("Can't call apply_() on a tensor that requires grad. Use .detach().apply_().")
    return copy_(self, self.new_tensor([callable(x) for x in self.flatten().tolist()]).view(self.shape))


def resize_(self: Tensor, *sizes: Any, size: Any = None, memory_format: Any = None) -> Tensor:
    """Take any new shape, keeping the first elements in memory. To rearrange, prefer `reshape`."""
    shape = as_shape(sizes, size)
    if shape == self.shape:
        return self
    if self.requires_grad:
        raise RuntimeError("cannot resize variables that require grad")
    exposed(self)
    self.data = door.compute(_resized, self, shape)
    return self


def _resized(x: Array, shape: tuple[int, ...]) -> Array:
    flat, count = x.ravel("K"), math.prod(shape)
    return (flat if count <= flat.size else np.pad(flat, (0, count - flat.size)))[:count].reshape(shape)


def resize_as_(self: Tensor, the_template: Tensor, *, memory_format: Any = None) -> Tensor:
    """`resize_`, to the shape of another tensor."""
    return resize_(self, the_template.shape)


def reshaping_in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The in-place form of a view function: `x.unsqueeze_(0)` makes x a view of its old self."""

    def method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        recorded = writes.is_recorded(self)
        if recorded:
            writes.check_writable(self)
        old = wrap(exposed(self), self._storage)
        old._node, old._view = self._current_node(), self._view
        new = function(old, *args, **kwargs)
        if self.requires_grad and not recorded:
            self.data = new
        else:
            self._array, self._view = new._array, new._view
            replace_node(self, new._node)
        mark_written((self._storage,))
        return self

    method.__name__ = method.__qualname__ = f"{function.__name__}_"
    method.__doc__ = f"`{function.__name__}`, in place."
    return method
