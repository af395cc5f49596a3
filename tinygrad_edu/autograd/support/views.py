"""Views: tensors that share memory with a base, and must follow it when it is changed in place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.mode import enable_grad, mode
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.layout import axes_in_memory
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.autograd.support.patchwork import Index, zeros_except

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


def exposed(tensor: Tensor) -> Array:
    """The tensor's array, for something that is going to share it or look at its strides.

    Some ops store their result in an order of their own, for speed. That must stay invisible, so such a
    result is laid out in the usual order the first time that anyone could tell.
    """
    if tensor._storage.own_layout:
        tensor._array = door.compute(np.asarray, tensor, None, "C")._array
        tensor._storage.own_layout = False
    return tensor._array


class ViewOp(Op):
    """An op whose result is another way of looking at its operand's memory."""

    def apply(self, *operands: Any) -> Tensor:
        (source,) = operands
        if source._storage.own_layout:
            exposed(source)
        outer, recording = source._view, mode.grad_enabled
        base = source if outer is None else outer.base
        view = View(base)
        if not recording or (source._node is None and base._node is None):  # as for a batch of data
            result = wrap(self.forward(source._array), source._storage)
            if door.onlookers:
                door.announce("forward", self, operands, [source._array], result._array)
        elif outer is not None and base._node is not outer.base_node and outer.can_be_skipped(source):
            # Catching up costs as much as the view is large, so leave that to the smaller view made here.
            result = Op.apply(self, wrap(source._array, source._storage))
            view.base_node = outer.base_node
        else:
            result = Op.apply(self, source)
        result._view, result._storage = view, source._storage
        if not recording:
            view.restriction = MADE_UNDER_NO_GRAD
        elif outer is not None:
            view.restriction = outer.restriction
        return result


class AsStrided(Op):
    """out = the elements of a base that one of its views shows

    grad_base = zeros, with grad added at those elements
    """

    def __init__(self, index: Index) -> None:
        self.index = index

    def forward(self, base: Array) -> Array:
        self.input_shape = base.shape
        return base[self.index]

    def backward(self, grad: Array) -> Array:
        return zeros_except(self.input_shape, self.index, grad)


def behind_views(node: Op | None) -> Op | None:
    """The node that computed the values which this one, and any views before it, only rearrange."""
    while isinstance(node, ViewOp):
        node = node.parents[0]
    return node


MADE_UNDER_NO_GRAD = "was made under no_grad()"
ONE_OF_SEVERAL = "is one of several that one function returned"
FROM_FUNCTION = "a custom Function returned"


class View:
    """A view's link to its base."""

    __slots__ = ("base", "base_node", "restriction")

    def __init__(self, base: Tensor) -> None:
        self.base = base
        self.base_node = base._node  # the base's history when the view's own was worked out
        self.restriction: str | None = None  # why autograd cannot follow a write to this view

    def catch_up(self, tensor: Tensor) -> None:
        """If the base has been written to, the view's history is now "these elements of the new base"."""
        if self.base._node is self.base_node:
            return
        follows = self.follows_base(tensor)
        if follows and self.restriction is FROM_FUNCTION:
            raise RuntimeError(
                "A custom Function returned a view of its input, and that input has been modified "
                "inplace since. Have forward() return a clone()."
            )
        self.base_node = self.base._node
        if follows:
            with enable_grad():
                elements = AsStrided(self.index_in_base(tensor._array)).apply(self.base)
                if not self.base.ndim:  # it has no axes to index, and every element of the view is that one
                    elements = elements.expand(tensor.shape)
            replace_node(tensor, named("AsStridedBackward0", elements)._node)

    def follows_base(self, tensor: Tensor) -> bool:
        """Whether the base has a recorded history that is also this view's."""
        node = self.base._node
        recorded = node is not None and bool(node.parents)
        return recorded and self.restriction is not MADE_UNDER_NO_GRAD and self.is_current(tensor)

    def can_be_skipped(self, tensor: Tensor) -> bool:
        """Whether a view of this view may take its gradient straight to the base."""
        return self.restriction is None and not tensor._retains_grad and self.follows_base(tensor)

    def is_current(self, tensor: Tensor) -> bool:
        """False once `base.data = ...` has moved the base to other memory."""
        return not tensor._array.size or bool(np.may_share_memory(tensor._array, self.base._array))

    def index_in_base(self, view: Array, index: Index = (...,)) -> Index:
        """An index for which `base[...]` is `view[index]`, worked out from where the elements lie in memory."""
        base = self.base._array
        if not any(type(part) is np.ndarray for part in index):
            return self._positions(base, view[index], ...)
        return tuple(part._array for part in door.compute_several(self._positions, base, view, *index))

    @staticmethod
    def _positions(base: Array, view: Array, *index: Any) -> Index:
        offsets = np.full(view[index].shape, _address(view) - _address(base))
        for steps, stride in zip(np.indices(view.shape, sparse=True), view.strides, strict=True):
            offsets += np.broadcast_to(steps, view.shape)[index] * stride
        positions = [np.zeros(offsets.shape, np.intp)] * base.ndim
        for axis in axes_in_memory(base):
            if base.shape[axis] > 1 and base.strides[axis]:
                positions[axis], offsets = map(np.asarray, np.divmod(offsets, base.strides[axis]))
        return tuple(positions)


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def replace_node(tensor: Tensor, node: Op | None) -> None:
    """Give a tensor a new history. `retain_grad()` follows the tensor; hooks stay with its old value."""
    retains = tensor._retains_grad
    if retains and tensor._node is not None:
        tensor._node.hooks.retainer = None
    tensor._node = node
    if retains and node is not None:
        tensor.retain_grad()
