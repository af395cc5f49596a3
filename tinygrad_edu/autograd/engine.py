"""The backward pass: the chain rule, applied to one node at a time from the loss back to the leaves."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Container, Iterator
from heapq import heappop, heappush
from typing import Any

from tinygrad_edu.autograd.failures import fits_into
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.patchwork import Patchwork
from tinygrad_edu.autograd.saved import saved_values
from tinygrad_edu.autograd.storage import clock, written_since
from tinygrad_edu.ops.arrays import sum_along

Step = tuple[Op, Array, tuple[Array, ...]]  # a node, the gradient it received, the gradients it returned

# Called with each node and its gradient. One that returns a function has it run in place of `backward`.
watchers: list[Callable[[Op, Array], Callable[..., Array] | None]] = []

exhaust = deque[Any](maxlen=0).extend  # runs an iterator to its end


def backward_pass(
    root: Op,
    seed: Array,
    visited: list[Op],
    create_graph: bool = False,
    wanted: Container[Op | None] | None = None,
    run_hooks: bool = True,
) -> Iterator[Step]:
    """Differentiate the graph behind `root`, pausing after each node and listing it in `visited`.

    A node's gradient is complete once every node that used its result has been visited. Those were all
    made later, so it is enough always to visit the newest node that is waiting.
    """
    pending = {root: seed}  # the gradient that has reached each waiting node so far
    waiting = [(-root.number, root)]  # a heap, newest first
    while waiting:
        node = heappop(waiting)[1]
        grad = pending.pop(node)
        node.owns_grad = type(grad) is Patchwork  # indexing sends back only the part that it read
        if node.owns_grad:
            grad = grad.assemble()
        if node.hooks and run_hooks:
            grad = node.hooks.run(grad)

        parents = node.parents
        if wanted is not None:  # autograd.grad() follows only the paths that lead to its inputs
            parents = [parent if parent in wanted else None for parent in parents]
            if not any(parents):
                yield node, grad, ()
                continue
        node.needs_grad = parents

        saved = node.saved
        suspect = saved and clock.last_write > node.number and written_since(node.number, node.storages)
        if saved is None or suspect or create_graph:
            saved = saved_values(node, create_graph)  # raises if they have been freed or overwritten
        derivative = _watched(node, grad) if watchers else node.backward
        grads = derivative(grad, *saved)  # step in here to see the op's derivative
        if type(grads) is not tuple:
            grads = (grads,)
        if len(grads) != len(parents) and any(parents[len(grads) :]):
            raise RuntimeError(f"{type(node).__name__}.backward must return a gradient for each operand")

        for parent, share in zip(parents, grads):  # noqa: B905
            if parent is None or share is None:
                continue
            if share.shape != parent.shape:
                share = unbroadcast(share, parent.shape)
            if parent in pending:  # a value used twice gets the sum of both gradients
                pending[parent] = pending[parent] + share
            else:
                pending[parent] = share
                heappush(waiting, (-parent.number, parent))
        visited.append(node)
        yield node, grad, grads


def unbroadcast(grad: Array, shape: tuple[int, ...]) -> Array:
    """Broadcasting copies a value along some axes, so its gradient is the sum along those axes."""
    if not fits_into(shape, grad.shape):
        raise RuntimeError(f"an op's backward returned shape {grad.shape} for an operand of shape {shape}")
    added = grad.ndim - len(shape)
    stretched = [added + axis for axis, size in enumerate(shape) if size == 1]
    return sum_along(grad, (*range(added), *stretched)).reshape(shape)


def _watched(node: Op, grad: Array) -> Callable[..., Array]:
    replacements = [watcher(node, grad) for watcher in list(watchers)]
    return next(filter(None, replacements), node.backward)
