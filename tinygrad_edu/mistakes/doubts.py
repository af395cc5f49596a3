"""Nodes that look wrong as they are made, and that a backward pass will show to be so or not."""

from __future__ import annotations

import weakref
from collections.abc import Callable

from tinygrad_edu.autograd.op import Op

Judge = Callable[[Op, list[Op]], None]  # given the node, and all the nodes of a pass that went through it

doubts: dict[weakref.ref[Op], Judge] = {}


def doubt(node: Op, judge: Judge) -> None:
    """Have `judge` called after each pass through this node, or for a leaf after the next one."""
    doubts[weakref.ref(node, lambda reference: doubts.pop(reference, None))] = judge


def settle_doubts(visited: list[Op]) -> None:
    """Judge those of these nodes that are in doubt."""
    for node in visited:
        if doubts and (judge := doubts.get(reference := weakref.ref(node))) is not None:
            if not node.parents:  # a leaf outlives the pass
                del doubts[reference]
            judge(node, visited)
