"""Units that pass no gradient: dead ReLUs, and saturated sigmoids and tanhs."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.debug import graph

ACTIVATIONS = ("Relu", "Sigmoid", "Tanh")
DEAD_ADVICE = "Lower the learning rate, check the initial weights and biases, or use LeakyReLU."
SATURATED_ADVICE = "Scale the inputs to about 1, start with smaller weights, or use ReLU."

_FLAT = 0.04  # of the steepest slope: where |tanh| > 0.98, or a sigmoid is within 0.01 of 0 or 1
_CHANNELS_FIRST = ("Conv", "BatchNorm", "MaxPool", "AvgPool")


def unit_axis(node: Op) -> int:
    """The axis of an activation's units: the channels after a convolution, and otherwise the last."""
    before = graph.op_name(node.parents[0]) if node.parents[0] is not None else ""
    is_image = len(node.shape) > 3 or (len(node.shape) == 3 and before.startswith(_CHANNELS_FIRST))
    return 1 if is_image else len(node.shape) - 1


def live_units(node: Op) -> Array | None:
    """For each unit of a ReLU, whether any example turned it on. None for other ops, or with no evidence."""
    if graph.op_name(node) != "Relu" or 0 in node.shape:
        return None
    out = graph.saved_operands(node).get(-1)
    if out is None:
        return _units_with_gradient(node)
    return _any_along(np.atleast_1d(out), max(unit_axis(node), 0))


def _units_with_gradient(node: Op) -> Array | None:
    """After backward() the outputs are gone, but a dead unit has left zeros in its layer's `.grad`."""
    layer = node.parents[0]
    if layer is None:
        return None
    units = node.shape[unit_axis(node)] if node.shape else 1
    rows = [
        _any_along(np.atleast_1d(leaf.grad._array), 0)
        for leaf in map(graph.leaf_of, layer.parents or [layer])
        if leaf is not None and leaf.grad is not None and (leaf.shape or (1,))[0] == units
        if leaf.ndim < 2 or graph.op_name(layer) != "MatMul"  # in x @ w the units are columns
    ]
    return np.any(rows, axis=0) if rows else None


def _any_along(array: Array, axis: int) -> Array:
    return np.any(array, axis=tuple(other for other in range(array.ndim) if other != axis))


def saturated_share(node: Op) -> float | None:
    """The share of a sigmoid's or tanh's outputs on the flat ends of its curve. None for other ops."""
    name, out = graph.op_name(node), graph.saved_operands(node).get(-1)
    if name not in ("Sigmoid", "Tanh") or out is None or not out.size:
        return None
    slope = 1 - out * out if name == "Tanh" else 4 * out * (1 - out)
    return float(np.mean(slope < _FLAT))
