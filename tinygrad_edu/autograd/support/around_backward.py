"""The seam around `backward`: hooks, overwrite checks, second derivatives, pruning and breakpoints.

The loop comes here only for a node that is `careful`, freed, or older than `seams.last_event`. So
whatever could spoil a saved value or change a gradient must mark its node, or call `note_event`.
"""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

from tinygrad_edu.autograd.engine import BackwardPass
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door, own_ops
from tinygrad_edu.autograd.support.failures import quietly
from tinygrad_edu.autograd.support.patchwork import Patchwork
from tinygrad_edu.autograd.support.saved import recomputed, saved_values
from tinygrad_edu.autograd.support.storage import clock, note_event, written_since

Derivative = Callable[..., Array]
Seam = Callable[[Op, Array], tuple[Derivative, Array, Sequence[Array]]]

# Called with each node, its gradient and its derivative. One that returns a function has that run instead.
watchers: list[Callable[[Op, Array, Derivative], Derivative | None]] = []


def around_backward(
    caller: contextvars.Context,
    node: Op,
    grad: Array,
    create_graph: bool = False,
    wanted: Container[Op | None] | None = None,
    run_hooks: bool = True,
) -> tuple[Derivative, Array, Sequence[Array]]:
    """The function for the loop to call, and its arguments. Users' code runs in the `caller`'s context."""
    node.owns_grad = type(grad) is Patchwork
    node.needs_grad = node.parents
    if wanted is not None:  # autograd.grad() follows only the paths that lead to its inputs
        node.needs_grad = [parent if parent in wanted else None for parent in node.parents]
    if node.owns_grad:  # indexing sends back only the part that it read
        grad = grad.assemble()
    if door.onlookers:
        door.announce("arrive", node, (), (), grad)
    if node.hooks and run_hooks:
        grad = caller.run(node.hooks.run, grad)
    if wanted is not None and not any(node.needs_grad):
        return _nothing, grad, ()

    derivative, saved = node.backward, node.saved
    suspect = saved and clock.last_write > node.number and written_since(node.number, node.storages)
    if saved is None or suspect or create_graph:
        saved = saved_values(node, create_graph)  # raises if they have been freed or overwritten
    if node.careful or create_graph:
        derivative = _derivative(node, saved, caller, create_graph)
        if node.hooks and node.hooks.after and run_hooks:
            derivative = functools.partial(node.hooks.after, caller, node, derivative)
    return _watched(node, grad, derivative) if watchers or door.onlookers else derivative, grad, saved


def _derivative(node: Op, saved: Any, caller: contextvars.Context, create_graph: bool) -> Derivative:
    if own_ops.is_own(node):
        return own_ops.guarded(node, caller)
    if isinstance(node, own_ops.RunsUsersCode):
        return functools.partial(caller.run, node.backward)
    return recomputed(node, saved).backward if create_graph else node.backward


def _nothing(grad: Array) -> None:
    pass


def _watched(node: Op, grad: Array, derivative: Derivative) -> Derivative:
    for watcher in list(watchers):
        derivative = watcher(node, grad, derivative) or derivative
    if not door.onlookers:
        return derivative

    def announced(*arguments: Array) -> Array:
        shares = derivative(*arguments)
        door.announce("backward", node, arguments, arguments, shares)
        return shares

    return announced


Turn = tuple[Op, Array, tuple[Array, ...]]  # a node, the gradient it received, the gradients it returned


def for_every_node(**options: Any) -> Seam:
    """The seam with these options, for a pass that is to take every node through it."""
    note_event()
    return functools.partial(around_backward, contextvars.copy_context(), **options)


def turns(backward_pass: BackwardPass, seam: Seam) -> Iterator[Turn]:
    """Run a pass one node at a time, with a seam from `for_every_node`."""
    latest: list[Turn] = []

    def noting(node: Op, grad: Array) -> tuple[Derivative, Array, Sequence[Array]]:
        derivative, grad, saved = seam(node, grad)

        def noted(*arguments: Array) -> Array:
            shares = derivative(*arguments)
            latest.append(
                (node, grad, shares if type(shares) is tuple else () if shares is None else (shares,))
            )
            return shares

        return noted, grad, saved

    while backward_pass.waiting:
        quietly().run(backward_pass.run, noting, len(backward_pass.visited) + 1)
        yield latest.pop()
