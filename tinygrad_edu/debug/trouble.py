"""Where an infinity or NaN that spoils the loss or a gradient begins. One that spoils neither is no trouble."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.naming import Names
from tinygrad_edu.debug.stepping import rehearse
from tinygrad_edu.debug.values import Values
from tinygrad_edu.mistakes.nonfinite import fix_for
from tinygrad_edu.tensor import Tensor


class Trouble(NamedTuple):
    """The first bad node, and all those through which its value or gradient goes on to do harm."""

    node: Op
    in_forward: bool
    message: str
    spoiled: set[Op]


def _bad(values: Array | None) -> str:
    """ "NaN", "inf" or "-inf" if there is one among these values, or else nothing."""
    if values is None or (array := np.asarray(values)).dtype.kind != "f" or np.isfinite(array).all():
        return ""
    return "NaN" if np.isnan(array).any() else "inf" if array.max() == np.inf else "-inf"


def find_trouble(
    loss: Tensor, gradient: Tensor | None, nodes: Sequence[Op], names: Names, values: Values
) -> Trouble | None:
    """Look at the forward pass, and if the loss is sound, at the backward pass."""
    if _bad(loss._array):
        return _in_forward(_bad(loss._array), nodes, names, values)
    return None if graph.is_freed(nodes) else _in_backward(loss, gradient, nodes, names)


def _in_forward(outcome: str, nodes: Sequence[Op], names: Names, values: Values) -> Trouble:
    leading, path = {nodes[0]}, []
    for node in nodes:  # back from the loss, and never through a value that is known to be finite
        if node in leading and (values[node] is None or _bad(values[node])):
            path.append(node)
            leading.update(parent for parent in node.parents if parent is not None)
    made = [node for node in path if node.parents and node.storages[-1].blowup]
    known = [node for node in path if _bad(values[node])]
    nans = [node for node in known if _bad(values[node]) == "NaN"]
    # A mask's -inf is innocent, so it is blamed only where no op made anything worse.
    first = min([*made[-1:], *nans[-1:]] or known[-1:] or nodes[:1], key=lambda node: node.number)
    start, name = f"{names[nodes[0]]} is {outcome}. It begins", graph.op_name(first)
    if not first.parents:
        message = f"{start} with {names[first]}, which already holds {_bad(values[first])}."
    elif blowup := first.storages[-1].blowup:
        given = " and ".join(f"{operand:.4g}" for operand in blowup.operands)
        result = _bad(blowup.result) + f" for {given}" * bool(given)
        message = f"{start} where {name} gives {result}, at {graph.place(first.source)}. {fix_for(name)}"
    else:
        operands = enumerate(values.operands(first))
        at, given = next(((at, _bad(each)) for at, each in operands if _bad(each)), (0, ""))
        cause = (
            f" is given {given} in {names.of_operand(first, at) or 'its data'}"
            if given
            else " runs, or earlier"
        )
        message = f"{start} where {name}{cause}, at {graph.place(first.source)}."
    return Trouble(first, True, message, graph.computed_from([first], path))


def _in_backward(loss: Tensor, gradient: Tensor | None, nodes: Sequence[Op], names: Names) -> Trouble | None:
    routes: dict[Op, list[Op]] = {}  # for each node that is sent a bad gradient, those that sent one
    spoiled_leaves = []
    for visit in rehearse(loss, nodes, gradient):
        if not visit.node.parents and _bad(visit.grad):
            spoiled_leaves.append((visit.node, _bad(visit.grad)))
        for parent, share in zip(visit.node.parents, visit.sent, strict=True):
            if parent is not None and _bad(share):
                routes.setdefault(parent, []).append(visit.node)
    if not spoiled_leaves:
        return None
    spoiled = {leaf for leaf, _ in spoiled_leaves}
    for node in reversed(nodes):
        if node in spoiled:
            spoiled.update(routes.get(node, ()))
    first, (leaf, outcome) = max(spoiled, key=lambda node: node.number), spoiled_leaves[0]
    name = graph.op_name(first)
    message = (
        f"{names[nodes[0]]} is finite, but the gradient of {names[leaf]} holds {outcome}. It begins in the "
        f"derivative of {name}, at {graph.place(first.source)}. {fix_for(name)}"
    )
    return Trouble(first, False, message, spoiled)
