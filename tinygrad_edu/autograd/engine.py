"""The backward pass: the chain rule, applied to one node at a time from the loss back to the leaves."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf
from typing import Any

from tinygrad_edu.autograd.op import Array, Op, seams


class BackwardPass:
    """The differentiation of the graph behind `root`, whose own gradient is `seed`.

    A node's gradient is complete once every node that used its result has been visited. Those were all
    made later, so it is enough always to visit the newest node that is waiting.
    """

    pending: dict[Op, Array]  # the gradient that has reached each waiting node so far
    waiting: list[tuple[int, Op]]  # a heap of those nodes, newest first
    visited: list[Op]

    def __init__(self, root: Op, seed: Array) -> None:
        self.pending, self.waiting, self.visited = {root: seed}, [(-root.number, root)], []

    def run(self, around_backward: Any = None, limit: float = inf) -> None:
        """Visit every node, or pause once `limit` of them have been visited."""
        while self.waiting and len(self.visited) < limit:
            self.visited.append(node := heappop(self.waiting)[1])
            derivative, grad, saved = node.backward, self.pending.pop(node), node.saved
            if (node.careful or saved is None or node.number < seams.last_event) and around_backward:
                derivative, grad, saved = around_backward(node, grad)  # the seam: hooks, checks, breakpoints

            shares = derivative(grad, *saved)  # step in here to see the op's derivative

            for parent, share in zip(node.needs_grad, shares if type(shares) is tuple else [shares]):
                if parent is not None and share is not None:
                    if share.shape != parent.shape:
                        share = unbroadcast(share, parent.shape)
                    if parent in self.pending:  # a value used twice gets the sum of both gradients
                        self.pending[parent] = self.pending[parent] + share
                    else:
                        self.pending[parent] = share
                        heappush(self.waiting, (-parent.number, parent))


def unbroadcast(grad: Array, shape: tuple[int, ...]) -> Array:
    """Broadcasting copies a value along some axes, so its gradient is the sum along those axes."""
    copied = list(range(grad.ndim - len(shape)))  # the axes that were added in front
    for axis, size in enumerate(shape, len(copied)):
        if size == 1:  # and those that were stretched
            copied.append(axis)
    return seams.sum(grad, tuple(copied)).reshape(shape)
