"""The values of the forward pass. A node keeps only what its derivative needs, so the rest is computed again."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import own_ops
from tinygrad_edu.autograd.support.failures import quietly
from tinygrad_edu.debug import graph
from tinygrad_edu.ops.indexing import SetItem
from tinygrad_edu.tensor import Tensor


class Values:
    """The result of each of `nodes` (newest first), as it was then, wherever that can still be known."""

    def __init__(self, nodes: Sequence[Op], held: Sequence[Tensor]) -> None:
        self._results: dict[Op, Array] = {}
        first_use: dict[Op, Op] = {}
        for node in nodes:
            first_use.update((parent, node) for parent in node.parents if parent is not None)
            for position, value in graph.saved_operands(node).items():
                source = node if position == -1 else node.parents[position]
                if source is not None and np.shape(value) == source.shape:
                    self._results[source] = value
        holders = {tensor._node: tensor for tensor in held}
        may_be_updated = graph.is_freed(nodes)
        for node in reversed(nodes):
            if node in self._results:
                continue
            if (tensor := holders.get(node) if node.parents else graph.leaf_of(node)) is not None:
                storage, used = tensor._storage, first_use.get(node)
                changed = used is not None and storage.touched_at > used.number
                if (
                    not changed
                    and not (may_be_updated and storage.replacements)
                    and tensor.shape == node.shape
                ):
                    self._results[node] = tensor._array
                    continue
            if node.parents and (value := self._computed_again(node)) is not None:
                self._results[node] = value

    def __getitem__(self, node: Op) -> Array | None:
        return self._results.get(node)

    def operands(self, node: Op) -> list[Array | None]:
        """The values that a node was given."""
        constants = graph.constants(node)
        return [
            constants.get(at) if parent is None else self[parent] for at, parent in enumerate(node.parents)
        ]

    def _computed_again(self, node: Op) -> Array | None:
        """Only the library's own formulas are run, since a user's may draw random numbers or keep count."""
        if node.saved is None or own_ops.is_own(node) or isinstance(node, own_ops.RunsUsersCode):
            return None
        operands = self.operands(node)
        if any(value is None and not graph.is_absent(node, at) for at, value in enumerate(operands)):
            return None
        formula: Any = SetItem.forward if isinstance(node, SetItem) else type(node).forward  # never in place
        try:
            value = np.asarray(quietly().run(formula, copy.copy(node), *operands))
        except (TypeError, ValueError, IndexError, AttributeError, NotImplementedError):
            return None  # a node that only marks a place, and was never run forward
        return value if value.shape == node.shape else None
