"""Views: tensors that share memory with a base, and must follow it when it is changed in place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.mode import enable_grad, mode
from tinygrad_edu.autograd.names import named
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.patchwork import Index
from tinygrad_edu.ops.items import GetItem

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


def exposed(tensor: Tensor) -> Array:
    """The tensor's array, for something that is going to share it or look at its strides.

    Some ops store their result in an order of their own, for speed. That must stay invisible, so such a
    result is laid out in the usual order the first time that anyone could tell.
    """
    if tensor._storage.own_layout:
        tensor._array = np.asarray(tensor._array, order="C")
        tensor._storage.own_layout = False
    return tensor._array


class ViewOp(Op):
    """An op whose result is another way of looking at its operand's memory."""

    def apply(self, *operands: Any) -> Tensor:
        (source,) = operands
        if source._storage.own_layout:
            exposed(source)
        result = Op.apply(self, source)
        result._storage = source._storage
        outer = source._view
        result._view = view = View(source if outer is None else outer.base)
        if not mode.grad_enabled:
            view.restriction = MADE_UNDER_NO_GRAD
        elif outer is not None:
            view.restriction = outer.restriction
        return result


MADE_UNDER_NO_GRAD = "was made under no_grad()"
ONE_OF_SEVERAL = "is one of several that one function returned"


class View:
    """A view's link to its base."""

    __slots__ = ("base", "base_node", "restriction")

    def __init__(self, base: Tensor) -> None:
        self.base = base
        self.base_node = base._node  # the base's history when the view's own was worked out
        self.restriction: str | None = None  # why autograd cannot follow a write to this view

    def catch_up(self, tensor: Tensor) -> None:
        """If the base has been written to, the view's history is now "these elements of the new base"."""
        node = self.base._node
        if node is self.base_node:
            return
        self.base_node = node
        if node is None or not node.parents or self.restriction is MADE_UNDER_NO_GRAD:
            return
        if self.is_current(tensor):
            with enable_grad():
                replace_node(
                    tensor,
                    named("AsStridedBackward0", GetItem(self.index_in_base(tensor)).apply(self.base))._node,
                )

    def is_current(self, tensor: Tensor) -> bool:
        """False once `base.data = ...` has moved the base to other memory."""
        return bool(np.may_share_memory(tensor._array, self.base._array))

    def index_in_base(self, tensor: Tensor) -> Index:
        """An index for which `base[index]` is the view, worked out from where its elements lie in memory."""
        view, base = tensor._array, self.base._array
        start = view.__array_interface__["data"][0] - base.__array_interface__["data"][0]
        offsets = np.full(view.shape, start)
        for steps, stride in zip(np.indices(view.shape, sparse=True), view.strides, strict=True):
            offsets += steps * stride
        index = [np.zeros(view.shape, np.intp)] * base.ndim
        for axis in sorted(range(base.ndim), key=lambda axis: -base.strides[axis]):
            if base.shape[axis] > 1 and base.strides[axis]:
                index[axis], offsets = map(np.asarray, np.divmod(offsets, base.strides[axis]))
        return tuple(index) or (None,) * view.ndim


def replace_node(tensor: Tensor, node: Op | None) -> None:
    """Give a tensor a new history. `retain_grad()` follows the tensor; hooks stay with its old value."""
    retains = tensor._retains_grad
    if retains and tensor._node is not None:
        tensor._node.hooks.retainer = None
    tensor._node = node
    if retains and node is not None:
        tensor.retain_grad()
