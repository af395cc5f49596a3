"""Changing a tensor in place without getting a wrong gradient. Leave this file out of a first reading.

In the graph nothing is ever changed: the tensor simply gets a new node. Two things need care. A value that
an earlier node saved may now be gone, so each write is noted in the tensor's Storage. And a write to a view
is a write to its base, so the base gets the new node, and its views catch up when they are next used.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.layout import is_dense, is_expanded
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.autograd.support.patchwork import Index
from tinygrad_edu.autograd.support.storage import mark_written
from tinygrad_edu.autograd.support.views import MADE_UNDER_NO_GRAD, View, replace_node
from tinygrad_edu.ops.indexing import SetItem

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class WriteInPlace(SetItem):
    """x[index] = value, in x's own memory

    grad_x = grad, with zeros at index
    grad_value = grad[index]
    """

    def forward(self, x: Array, value: Array) -> Array:
        x[self.index] = value
        return x


def is_recorded(target: Tensor, *operands: Any) -> bool:
    """Whether autograd has to follow a write of these operands to `target`."""
    if not mode.grad_enabled:
        return False
    if target._node is not None or (target._view is not None and target._view.base._node is not None):
        return True
    for operand in operands:
        if is_tensor(operand) and operand.requires_grad:
            return True
    return False


def write(target: Tensor, index: Index, value: Any, label: str = "CopySlices") -> Tensor:
    """`target[index] = value`, for a NumPy index and a number or a Tensor of the target's dtype."""
    if not is_recorded(target, value):
        WriteInPlace(index).apply(target, value)
    elif (view := check_writable(target)) is None:
        replace_node(target, named(label, WriteInPlace(index).apply(target, value))._node)
    else:
        positions = view.index_in_base(target._array, index)
        if not view.base._array.ndim:  # it has no axes to index: its one element is written, or it is not
            written = np.ones(target._array.shape, bool)[index]
            positions = (np.asarray(written.any()),)
            if is_tensor(value):
                value = value.expand(written.shape).reshape(-1)[:1]
        replace_node(view.base, WriteInPlace(positions).apply(view.base, value)._node)
    mark_written((target._storage,))
    return target


def update(target: Tensor, function: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    """Replace the values of `target` with `function(target, ...)`. This is how `x.exp_()` and its kin work."""
    check_no_overlap(target, *args)
    if not is_recorded(target, *args, *kwargs.values()):
        result = _fitted(function(target, *args, **kwargs), target)
        door.write(np.copyto, target, result)
        mark_written((target._storage,))
        return target

    view = check_writable(target)
    # The derivative may need the values that are about to go.
    before = door.compute(np.ndarray.copy, target._array, "K")
    before._storage.own_layout = target._storage.own_layout
    before._node = target._current_node()
    result = _fitted(function(before, *args, **kwargs), target)
    if view is not None:
        write(target, (...,), result)
    else:
        door.write(np.copyto, target, result)
        target._storage.blowup = result._storage.blowup
        replace_node(target, result._node)
        mark_written((target._storage,))
    if (node := result._node) is not None and node is not before._node and -1 in node.saves:
        node.storages[-1] = target._storage  # from now on, a write to the target is a write to its result
        node.written_at = target._storage.written_at  # type: ignore[attr-defined]
    return target


def _fitted(result: Tensor, target: Tensor) -> Tensor:
    if result._array.shape != target._array.shape:
        raise RuntimeError(
            f"output with shape {list(target.shape)} doesn't match the broadcast shape {list(result.shape)}: "
            "an in-place operation cannot change a tensor's shape. Write x = x + y instead of x += y."
        )
    if result._array.dtype == target._array.dtype:
        return result
    if not dtypes.can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"result type {result.dtype} can't be cast to the desired output type {target.dtype}. "
            "Make a new tensor (x = x / 2, not x /= 2), or convert first with .float()."
        )
    return result.to(target.dtype)


def check_no_overlap(target: Tensor, *operands: Any) -> None:
    """Refuse a write whose outcome would depend on the order in which the elements are written."""
    array = target._array
    if 0 in array.strides and array.size and is_expanded(array):
        raise RuntimeError(
            "unsupported operation: more than one element of the written-to tensor refers to a single "
            "memory location. Please clone() the tensor before performing the operation."
        )
    for operand in operands:
        if getattr(operand, "_storage", None) is target._storage and _partly_overlap(array, operand._array):
            raise RuntimeError(
                "unsupported operation: some elements of the input tensor and the written-to tensor refer to "
                "a single memory location. Please clone() the input before performing the operation."
            )


def _partly_overlap(a: Array, b: Array) -> bool:
    if not np.may_share_memory(a, b) or a.squeeze().__array_interface__ == b.squeeze().__array_interface__:
        return False
    return is_dense(a) and is_dense(b)  # PyTorch looks no further than this either


def check_writable(target: Tensor) -> View | None:
    """Refuse a write that autograd cannot follow. Return the target's link to its base, if it has one."""
    view = target._view
    if view is not None and view.base._view is not None:  # the base has been reshaped in place
        view.base = view.base._view.base
    if view is not None and not view.is_current(target):
        view = None
    base = target if view is None else view.base
    if base._node is not None and not base._node.parents:
        raise RuntimeError(
            f"{'a' if view is None else 'a view of a'} leaf Variable that requires grad is being used in an "
            "in-place operation. To update a parameter, do it inside `with no_grad():`. "
            "To compute with it, make a new tensor (x = x + 1, not x += 1)."
        )
    if view is not None and view.restriction is not None:
        advice = (
            "Make the view and change it in the same mode" if view.restriction is MADE_UNDER_NO_GRAD else ""
        )
        raise RuntimeError(
            f"A view that {view.restriction} is being modified inplace, which autograd cannot follow. "
            f"{advice or 'Make a new tensor (x = x + 1, not x += 1)'}, or clone() it first."
        )
    return view
