"""Users' functions that want to see a gradient on its way."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.leaf import AccumulateGrad
from tinygrad_edu.autograd.mode import set_grad_enabled
from tinygrad_edu.autograd.op import Array, Op, tick
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.traced import Traced, as_gradient

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class RemovableHandle:
    """Returned when a hook is registered. `remove()` takes the hook off again."""

    _also: Any = ()  # other dicts that have an entry under the same id

    def __init__(self, hooks: dict[int, Any], hook: Any = None, *, extra_dict: Any = ()) -> None:
        self._hooks, self.id = hooks, tick()
        while self.id in hooks:  # which were unpickled
            self.id = tick()
        self._also = [extra_dict] if isinstance(extra_dict, dict) else extra_dict or ()
        if hook is not None:
            hooks[self.id] = hook

    def remove(self) -> None:
        """Stop calling the hook."""
        for table in (self._hooks, *self._also):
            table.pop(self.id, None)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


class Hooks:
    """Who wants to see a node's gradient before its `backward` does."""

    after: Any = None  # runs the derivative and then the hooks on its result; see node_extras.py

    def __init__(self, node: Op) -> None:
        self.dtype = node.dtype
        self.functions: dict[int, Callable[[Tensor], Tensor | None]] = {}
        self.retainer: weakref.ref[Tensor] | None = None  # the tensor that called retain_grad()

    @staticmethod
    def of(node: Op) -> Hooks:
        """The node's hooks, made on first use."""
        hooks: Hooks = node.hooks or Hooks(node)
        node.hooks, node.careful = hooks, True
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
            grad = Traced(shown) if recording else door.compute(np.ndarray.copy, shown._array)._array
        if self.retainer is not None and (tensor := self.retainer()) is not None:
            AccumulateGrad(tensor).backward(grad)
        return grad
