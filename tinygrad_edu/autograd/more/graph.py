"""`autograd.graph`: seeing, and changing, what the nodes save for the backward pass."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tinygrad_edu.autograd.mode import no_grad
from tinygrad_edu.autograd.more.around_apply import around_apply
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.node_extras import saved_tensor
from tinygrad_edu.autograd.support.node_names import saved_names
from tinygrad_edu.autograd.support.saved import Packed, _is_read, packers

__all__ = ["save_on_cpu", "saved_tensors_hooks"]


class saved_tensors_hooks(contextlib.AbstractContextManager[None]):
    """Within this block a node keeps `pack_hook(tensor)`, and `unpack_hook` gives the tensor back."""

    def __init__(self, pack_hook: Callable[[Any], Any], unpack_hook: Callable[[Any], Any]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        self._stack = getattr(self, "_stack", [])
        self._stack.append(stack := contextlib.ExitStack())
        stack.enter_context(around_apply(self._apply))
        packers.active.append(self._pack)
        stack.callback(packers.active.pop)

    def __exit__(self, *exception: object) -> None:
        self._stack.pop().close()

    def _pack(self, tensor: Any) -> Packed:
        return Packed(no_grad()(self.pack_hook)(tensor), self.unpack_hook)

    def _apply(self, call: Callable[[], Any], node: Any, operands: tuple[Any, ...]) -> Any:
        result = call()
        # Only the innermost acts.
        if result._node is node and node.saved and packers.active[-1] == self._pack:
            values, order = list(node.saved), []
            for _, index in sorted(
                saved_names(node).items(), key=lambda pair: (pair[0] == "result", pair[0])
            ):
                position = node.saves[index]
                if node.storages[position] is not None and _is_read(node, position):
                    tensor = saved_tensor(node, index) if position == -1 else operands[position]
                    values[index] = self._pack(tensor.detach() if position == -1 else tensor)
                    order.append(index)
                elif node.storages[position] is not None:  # no wanted gradient reads its values
                    values[index] = np.broadcast_to(np.ones((), values[index].dtype), values[index].shape)
            node.saved = _Saved(values, order)
        return result


class SavedTensor:
    """One of a node's saved values, as `grad_fn._raw_saved_self` gives it."""

    def __init__(self, node: Any, name: str) -> None:
        self._node, self._name = node, name

    def register_hooks(self, pack_hook: Callable[[Any], Any], unpack_hook: Callable[[Any], Any]) -> None:
        """`saved_tensors_hooks`, for this value alone."""
        node, index = self._node, saved_names(self._node)[self._name]
        saved = node.saved if isinstance(node.saved, _Saved) else _Saved(list(node.saved), [])
        if index in saved.order:
            raise RuntimeError("This saved tensor has hooks already, and can have only one pair")
        saved.values[index] = Packed(no_grad()(pack_hook)(saved_tensor(node, index).detach()), unpack_hook)
        saved.order.append(index)
        node.saved = saved


class _Saved(Sequence[Array]):
    """A node's saved values, which are unpacked each time that they are read."""

    def __init__(self, values: list[Any], order: list[int]) -> None:
        self.values, self.order = values, order

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Array:
        value = self.values[index]
        return door.compute(_itself, value.unpack())._array if type(value) is Packed else value

    def __iter__(self) -> Iterator[Array]:
        unpacked = {index: self[index] for index in self.order}
        return (unpacked.get(index, value) for index, value in enumerate(self.values))


def _itself(array: Array) -> Array:
    return array


class save_on_cpu(contextlib.nullcontext[None]):
    """A block that changes nothing, since all is saved on the CPU."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        super().__init__()
