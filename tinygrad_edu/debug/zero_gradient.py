"""Following a gradient from the loss to a tensor that is joined to it, to see where it is lost."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.debug import graph, units
from tinygrad_edu.debug.formatting import hanging, listing, numbers
from tinygrad_edu.debug.naming import Names
from tinygrad_edu.debug.stepping import rehearse
from tinygrad_edu.tensor import Tensor

_NEGLIGIBLE = 1e-7  # beside a weight near 1, float32 rounds this away
_SHARP_DROP = 1e-3

_SATURATED = f"it is saturated: its inputs are far from 0, where the curve is flat. {units.SATURATED_ADVICE}"
# Why an op may pass back nothing of what it receives.
_FLAT_OPS = {
    "Relu": f"its units are dead: their inputs are 0 or less, where the slope is 0. {units.DEAD_ADVICE}",
    "Sigmoid": _SATURATED,
    "Tanh": _SATURATED,
    "Softmax": "it is saturated, or the loss depends only on the sum of its outputs, which is always 1.",
    "Clamp": "its inputs lie outside its limits, where the slope is 0.",
    "Step": "it is a staircase, such as round, floor or sign, whose slope is 0 everywhere.",
    "Where": "it chose its other operand.",
    "Maximum": "it chose its other operand.",
    "Minimum": "it chose its other operand.",
}


def follow_gradient(loss: Tensor, tensor: Tensor, nodes: Sequence[Op], names: Names) -> str:
    """What becomes of the gradient on its way to `tensor`, whose node is among `nodes`."""
    target: Op = tensor._current_node()
    path = graph.newest_first(graph.computed_from([target], nodes))
    name = names[target]
    if graph.is_freed(path):
        grad, causes = None if tensor.grad is None else tensor.grad._array, _suspects(path, names)
    else:
        grad, causes = _trace(loss, path, names)
    if grad is None:
        return f"{name} is joined to the loss, but has no gradient. " + (
            "Either zero_grad() has cleared .grad since backward(), or that pass was not for this tensor."
            if graph.is_freed(path)
            else "\n".join(causes)
        )
    if not np.isfinite(grad).all():
        return f"{name} gets a gradient that is infinite or NaN. backward() warns with the op that began it."
    if (size := np.abs(grad).max(initial=0)) < _NEGLIGIBLE:
        text = f"{name} is joined to the loss, but its gradient is {f'only {size:.1g}' if size else 'zero'}."
        return "\n".join([text, *(causes[:3] or ["It vanishes little by little, through many ops."])])
    lines = [hanging(f"{name} does get a gradient: ", numbers(grad))]
    if not np.all(grad) and (dead := [node for node in path if _has_dead_units(node)]):
        lines.append(f"Its zeros may come from dead units in {listing([names.locate(x) for x in dead])}.")
    if any(node.hooks and node.hooks.functions for node in path):
        lines.append("A hook on the way may replace it.")
    if tensor.grad is None:
        lines.append("Its .grad is None because backward() has not run yet, or zero_grad() has run since.")
    return "\n".join(lines)


def _trace(loss: Tensor, path: Sequence[Op], names: Names) -> tuple[Array | None, list[str]]:
    """The gradient that arrives at the end of `path`, and each place where it is lost on the way."""
    causes: list[str] = []
    arrived: dict[Op | None, float] = {}  # the largest part that each node has been sent
    last_dead: dict[Op | None, Op | None] = {}  # the nearest ReLU with dead units between it and the loss
    for node, grad, returned, sent in rehearse(loss, path):
        size = _total(grad)
        if size < _SHARP_DROP * arrived.get(node, 0):
            causes.append(f"The gradients from the several uses of {names[node]} cancel each other out.")
        if node is path[-1]:
            return grad, causes
        dead = node if _has_dead_units(node) else last_dead.get(node)
        for parent, share in zip(node.parents, sent, strict=True):
            if share is not None:
                arrived[parent], last_dead[parent] = max(arrived.get(parent, 0), _total(share)), dead
        if all(share is None for share in sent):
            causes.append(f"The backward of {names.locate(node)} returned None for it.")
        elif max(map(_total, sent)) < _SHARP_DROP * size:
            cancels = max(map(_total, returned)) >= _SHARP_DROP * size
            reason = (
                "its parts cancel in the sum over broadcast axes." if cancels else _reason(node, dead, names)
            )
            causes.append(f"It is lost in {names.locate(node)}, because {reason}")
    return None, causes


def _reason(node: Op, dead: Op | None, names: Names) -> str:
    if graph.op_name(node) in _FLAT_OPS:
        return _FLAT_OPS[graph.op_name(node)]
    for position, value in graph.saved_operands(node).items():
        if position >= 0 and np.asarray(value).dtype.kind != "b" and not np.any(value):
            operand = names.of_operand(node, position) or graph.operand_names(node)[position]
            text = f"its derivative is a product with {operand}, which is all zeros."
            if (parent := node.parents[position]) is not None and _has_dead_units(parent):
                text += f" That comes from dead units in {names.locate(parent)}. {units.DEAD_ADVICE}"
            return text
    if dead is not None:
        return f"the elements that it feeds are dead units of {names.locate(dead)}. {units.DEAD_ADVICE}"
    return hanging("of its rule: ", graph.formula_and_rule(node)[1])


def _suspects(path: Sequence[Op], names: Names) -> list[str]:
    """With the saved values gone, the evidence is the ops on the path and the `.grad` of other leaves."""
    retry = "To be sure, ask before backward(), which frees the values that would tell."
    inputs = [parent for node in path for parent in node.parents if parent is not None]
    for node in graph.newest_first({*path, *inputs}):
        if (live := units.live_units(node)) is not None and not live.any():
            return [f"It seems to be lost in {names.locate(node)}, because {_FLAT_OPS['Relu']}", retry]
    gates = [node for node in reversed(path) if graph.op_name(node) in _FLAT_OPS]
    guesses = [f"It may be lost in {names.locate(x)}, if {_FLAT_OPS[graph.op_name(x)]}" for x in gates[:2]]
    return [*(guesses or ["It may have been multiplied by zero, or cleared since."]), retry]


def _has_dead_units(node: Op) -> bool:
    live = units.live_units(node)
    return live is not None and not live.all()


def _total(grad: Array | None) -> float:
    """A size that a mean's derivative, which spreads a gradient thinly, does not change."""
    return 0.0 if grad is None else float(np.abs(grad).sum(dtype=np.float64))
