"""What PyTorch's nodes have and ours need not: `_saved_self` and its kin, and hooks on a node.

They are put on an op's class when a program first reaches one of its nodes, by `grad_fn` or `next_functions`.
"""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.engine import unbroadcast
from tinygrad_edu.autograd.mode import set_grad_enabled
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.around_backward import for_every_node
from tinygrad_edu.autograd.support.failures import quietly
from tinygrad_edu.autograd.support.hooks import Hooks, RemovableHandle
from tinygrad_edu.autograd.support.node_names import library_kind, operand_order, saved_names
from tinygrad_edu.autograd.support.patchwork import Patchwork
from tinygrad_edu.autograd.support.saved import _is_read, check_unchanged, freed_error
from tinygrad_edu.autograd.support.traced import Traced, as_gradient, is_traced

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

disguises: list[Callable[[Op], Any]] = []  # under the aliases, what makes a node look like PyTorch's


def reached(node: Op | None) -> Any:
    """The node, as a program is given it."""
    if node is None:
        return None
    extras: dict[str, Any] = {"register_hook": register_hook, "register_prehook": register_prehook}
    extras |= {f"_saved_{name}": property(functools.partial(_saved, name)) for name in saved_names(node)}
    for name, extra in extras.items():
        if not hasattr(type(node), name):
            setattr(type(node), name, extra)
    return disguises[-1](node) if disguises else node


def whole(node: Any) -> Any:
    """The node of a Function, for that of one of its several outputs."""
    return node.parents[0] if library_kind(node) == "FunctionOutput" else node


def next_functions(node: Any) -> tuple[tuple[Any, int], ...]:
    """A node's parents, in the form and the order that PyTorch gives them."""
    parents = [whole(node).parents[position] for position in operand_order(whole(node))]
    return tuple(
        (reached(whole(parent)), 0 if whole(parent) is parent else parent.position) for parent in parents
    )


def _saved(name: str, node: Any) -> Any:
    if (index := saved_names(node).get(name)) is None:
        raise AttributeError(f"this {node.name()} has no _saved_{name}")
    if node.saved is None:
        raise freed_error(node)
    position = node.saves[index]
    if not _is_read(node, position):
        return None
    if (storage := node.storages[position]) is None:  # a number
        value = node.saved[index]
        return door.wrap(np.asarray(value)) if name == "other" else value
    tensor = saved_tensor(node, index)
    since = getattr(node, "written_at", node.number) if position == -1 else node.number
    check_unchanged(node, storage, since, tensor.shape)
    return tensor.t() if _is_transposed(node, position) else tensor


def saved_tensor(node: Any, index: int) -> Tensor:
    """One of the arrays that a node saved, as a tensor with its history: the very leaf, if it is one."""
    position, array = node.saves[index], node.saved[index]
    origin = node if position == -1 else node.parents[position]
    leaf: Tensor | None = getattr(origin, "variable", None)
    if leaf is not None and leaf._array is array:
        return leaf
    tensor = door.wrap(array, node.storages[position])
    if tensor._storage.own_layout:  # a view of it would rearrange the memory behind the user's tensor
        tensor = door.compute(np.ndarray.copy, array)
    tensor._node = origin
    return tensor


def _is_transposed(node: Op, position: int) -> bool:
    return position == 1 and library_kind(node) == "Linear"  # PyTorch multiplies by weight.t()


def register_prehook(node: Op, hook: Callable[..., Any]) -> RemovableHandle:
    """Call `hook(grad_outputs)` before the node's derivative. What it returns replaces them."""
    return RemovableHandle(Hooks.of(node).functions, lambda grad: (hook((grad,)) or [None])[0])


def register_hook(node: Op, hook: Callable[..., Any]) -> RemovableHandle:
    """Call `hook(grad_inputs, grad_outputs)` after the node's derivative. What it returns replaces the first."""
    hooks = Hooks.of(whole(node))
    hooks.after = hooks.after or _HooksAfter()
    return RemovableHandle(hooks.after, hook)


class _HooksAfter(dict[int, Any]):
    def __call__(
        self, caller: contextvars.Context, node: Any, derivative: Any, grad: Array, *saved: Array
    ) -> Array:
        returned = derivative(grad, *saved)
        shares = list(returned) if type(returned) is tuple else [returned]
        shares += [None] * (len(node.parents) - len(shares))
        if isinstance(grad, dict):  # of a Function with several outputs
            arrived = [form and i in grad and (grad[i], form[1]) for i, form in enumerate(node.output_forms)]
        else:
            arrived = [(grad, node.dtype)]
        grad_outputs = tuple(as_gradient(*each) if each else None for each in arrived)
        recording, order = any(is_traced(each[0]) for each in arrived if each), operand_order(node)
        with set_grad_enabled(recording):
            for hook in list(self.values()):
                shown = tuple(_as_shown(node, position, shares[position]) for position in order)
                if (replaced := caller.run(hook, shown, grad_outputs)) is None:
                    continue
                if door.is_tensor(replaced) or len(replaced) != len(shown):
                    raise RuntimeError(f"A hook on {node.name()} must return None or {len(shown)} gradients")
                for position, old, new in zip(order, shown, replaced, strict=True):
                    if old is not None:
                        shares[position] = _as_share(node, position, old, new, recording)
        return tuple(shares)


def call_node(node: Op, grad_output: Tensor) -> Any:
    """The gradients that a node would send to its parents, if it were given this one."""
    grad = door.compute(np.ndarray.copy, grad_output.expand(node.shape))._array
    derivative, grad, saved = for_every_node(run_hooks=False)(node, grad)
    returned = quietly().run(derivative, grad, *saved)
    shares = [*(returned if type(returned) is tuple else [returned]), *[None] * len(node.parents)]
    shown = tuple(_as_shown(node, position, shares[position]) for position in operand_order(node))
    return shown[0] if len(shown) == 1 else shown


def _as_shown(node: Op, position: int, share: Array) -> Tensor | None:
    parent = node.needs_grad[position]
    if parent is None or share is None:
        return None
    share = share.assemble() if type(share) is Patchwork else share
    shown = as_gradient(
        share if share.shape == parent.shape else unbroadcast(share, parent.shape), parent.dtype
    )
    return shown.t() if _is_transposed(node, position) else shown


def _as_share(node: Op, position: int, old: Tensor, new: Tensor | None, recording: bool) -> Array:
    if new is None:
        return None
    if (new.shape, new.dtype) != (old.shape, old.dtype):
        raise RuntimeError(f"A hook on {node.name()} has changed the size or type of a gradient")
    new = new.t() if _is_transposed(node, position) else new
    return Traced(new) if recording else door.compute(np.ndarray.copy, new._array)._array
