"""Where gradients end up: in a leaf's `.grad`, or in the hands of a hook."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.mode import set_grad_enabled
from tinygrad_edu.autograd.op import Array, Op, is_tensor, wrap
from tinygrad_edu.autograd.source import user_source
from tinygrad_edu.autograd.storage import mark_written, tick
from tinygrad_edu.autograd.traced import Traced, as_gradient
from tinygrad_edu.mistakes.stepping import after_accumulating, before_accumulating

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class AccumulateGrad(Op):
    """The node of a leaf: a tensor that the user made with requires_grad=True.

    leaf.grad = leaf.grad + grad
    """

    reached = False  # by any backward pass so far

    def __init__(self, leaf: Tensor) -> None:
        self.leaf = weakref.ref(leaf)  # the leaf holds this node, and a cycle would keep both alive
        self.number = tick()
        self.parents, self.saved, self.storages = (), [], [leaf._storage]
        self.shape, self.dtype = leaf._array.shape, leaf._array.dtype
        self.source, self.scope = user_source(), None

    def backward(self, grad: Array) -> Array:
        leaf = self.leaf()
        if leaf is not None and leaf._node is not None:
            accumulate(leaf, grad)
        return ()

    @property
    def variable(self) -> Tensor | None:
        """The leaf, if the program still has it."""
        return self.leaf()


def accumulate(tensor: Tensor, grad: Array) -> None:
    """Add to `tensor.grad`, which owns its memory."""
    total = tensor._grad
    if type(grad) is Traced:
        new = as_gradient(grad, tensor._array.dtype)
        tensor._grad = new.clone() if total is None else total + new
    elif total is None:
        tensor._grad = wrap(np.array(grad, tensor._array.dtype, order="C"))
    else:
        if total._storage.used_in_step:
            before_accumulating(total)
        total._array += grad
        mark_written((total._storage,))
        if total._storage.used_in_step:
            after_accumulating(total)


def reset_gradients(tensors: Iterable[Tensor], set_to_none: bool) -> None:
    """What `zero_grad` does: drop each `.grad`, or fill it with zeros."""
    for tensor in tensors:
        if set_to_none:
            tensor._grad = None
        elif tensor._grad is not None:
            tensor._grad.detach_().zero_()


class RemovableHandle:
    """Returned when a hook is registered. `remove()` takes the hook off again."""

    def __init__(self, hooks: dict[int, Any], hook: Any) -> None:
        self._hooks, self.id = hooks, tick()
        hooks[self.id] = hook

    def remove(self) -> None:
        """Stop calling the hook."""
        self._hooks.pop(self.id, None)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


class Hooks:
    """Who wants to see a node's gradient before its `backward` does."""

    def __init__(self, node: Op) -> None:
        self.dtype = node.dtype
        self.functions: dict[int, Callable[[Tensor], Tensor | None]] = {}
        self.retainer: weakref.ref[Tensor] | None = None  # the tensor that called retain_grad()

    @staticmethod
    def of(node: Op) -> Hooks:
        """The node's hooks, made on first use."""
        hooks: Hooks = node.hooks or Hooks(node)
        node.hooks = hooks
        return hooks

    def run(self, grad: Array) -> Array:
        """Show the gradient to each hook in turn. One that returns a tensor replaces it."""
        recording = type(grad) is Traced
        for hook in list(self.functions.values()):
            shown = as_gradient(grad, self.dtype)
            with set_grad_enabled(recording):
                returned = hook(shown)
            if returned is not None:
                if not is_tensor(returned):
                    raise TypeError(f"a hook must return a Tensor or None, not {type(returned).__name__}")
                if (returned.shape, returned.dtype) != (shown.shape, shown.dtype):
                    raise RuntimeError(
                        f"a hook has changed the size or type of a gradient, from {shown.dtype} "
                        f"{list(shown.shape)} to {returned.dtype} {list(returned.shape)}"
                    )
                shown = returned
            grad = Traced(shown) if recording else shown._array.copy()
        if self.retainer is not None and (tensor := self.retainer()) is not None:
            accumulate(tensor, grad)
        return grad
