"""Where gradients end up: in a leaf's `.grad`."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.op import Array, Op, tick
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.source import user_source
from tinygrad_edu.autograd.support.storage import mark_written
from tinygrad_edu.autograd.support.traced import Traced, as_gradient

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

before_adding: list[
    Callable[[Tensor], None]
] = []  # each is shown a leaf whose `.grad` is about to be added to


class AccumulateGrad(Op):
    """The node of a leaf: a tensor that the user made with requires_grad=True.

    leaf.grad = leaf.grad + grad
    """

    reached = 0  # by how many backward passes so far
    look: Any = None  # for the mistake checks

    def __init__(self, leaf: Tensor) -> None:
        self.leaf = weakref.ref(leaf)  # the leaf holds this node, and a cycle would keep both alive
        self.number = tick()
        self.parents = self.needs_grad = ()
        self.saved, self.storages = [], [leaf._storage]
        self.shape, self.dtype = leaf._array.shape, leaf._array.dtype
        self.source = user_source()

    def backward(self, grad: Array) -> None:
        if (leaf := self.leaf()) is None or leaf._node is None:  # it has been dropped or frozen since
            return
        if (total := leaf._grad) is None and type(grad) is not Traced:
            # A copy, since grad may be shared.
            leaf._grad = wrap(np.array(grad, leaf._array.dtype, order="C"))
        elif total is None or type(grad) is Traced:  # under create_graph=True the sum is recorded too
            new = as_gradient(grad, leaf._array.dtype)
            leaf._grad = new.clone() if total is None else total + new
        else:
            for look in before_adding:
                look(leaf)
            total._array += grad
            mark_written((total._storage,))

    @property
    def variable(self) -> Tensor | None:
        """The leaf, if the program still has it."""
        return self.leaf()


def reset_gradients(tensors: Iterable[Tensor], set_to_none: bool) -> None:
    """What `zero_grad` does: drop each `.grad`, or fill it with zeros."""
    for tensor in tensors:
        if set_to_none:
            tensor._grad = None
        elif tensor._grad is not None:
            tensor._grad.detach_().zero_()
