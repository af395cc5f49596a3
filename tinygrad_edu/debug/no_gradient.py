"""Why a tensor has no gradient: it asks for none, its name has moved on, or no path joins it to the loss."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.autograd.support.source import line_text
from tinygrad_edu.debug import cuts, graph
from tinygrad_edu.debug.formatting import Report
from tinygrad_edu.debug.naming import GivenNames, Names, assigned_name
from tinygrad_edu.debug.zero_gradient import follow_gradient
from tinygrad_edu.tensor import Tensor

_UPDATE_IN_PLACE = "To update a parameter, change it in place: `with no_grad(): w -= rate * w.grad`."


def why_no_grad(loss: Tensor, tensor: Tensor, *, names: GivenNames = None) -> Report:
    """Say why `loss.backward()` leaves `tensor.grad` None or zero, and how to mend it. It changes nothing."""
    nodes, node = graph.graph_of(loss), graph.node_of(tensor)
    known = Names(nodes, names, also=tensor)
    name = known.of_tensor(tensor, "the tensor")
    if node is None:
        return Report(_asks_for_none(tensor, name))
    if node.parents and not tensor.retains_grad:
        return Report(_not_a_leaf(node, name, nodes))
    if node not in nodes:
        return Report(_not_joined(loss, tensor, name, nodes))
    return Report(follow_gradient(loss, tensor, nodes, known))


def _asks_for_none(tensor: Tensor, name: str) -> str:
    if not tensor.is_floating_point():
        return (
            f"{name} holds {tensor.dtype} values, and only floating-point tensors can have gradients. "
            "Make it from floats (1.0, not 1), with requires_grad=True."
        )
    if tensor._leaf_node is not None:
        return (
            f"{name} is frozen: its requires_grad was set to False. "
            "To train it, call .requires_grad_() on it before the forward pass."
        )
    if (cut := cuts.cut_of(tensor._storage)) is not None:
        return (
            f"{name} has requires_grad=False, because it came through {cut}, which keeps no history. "
            f"If that line rebinds a parameter's name, the name now holds a plain tensor. {_UPDATE_IN_PLACE}"
        )
    return (
        f"{name} has requires_grad=False, so nothing that is done to it is recorded. Make it with "
        "requires_grad=True, or call .requires_grad_() on it, before the forward pass."
    )


def _not_a_leaf(node: Op, name: str, nodes: Sequence[Op]) -> str:
    text = (
        f"{name} is not a leaf: it was computed by {graph.op_name(node)} at {graph.quote(node.source)}, "
        "and backward() fills .grad only for leaves."
    )
    if node not in nodes:
        text += " Nor was this loss computed from it."
    else:
        text += f" To keep its gradient, call {name}.retain_grad() before backward()."
    # As in `w = w - rate * w.grad`, and in `w = randn(3, requires_grad=True) * 0.1`.
    variable = assigned_name(node.source) or ""
    for leaf in (each for each in graph.reachable(node) if not each.parents):
        if graph.place(leaf.source) == graph.place(node.source) and leaf.scope is node.scope:
            return (
                f"{text}\nThat line makes a leaf, but binds the name to a result computed from it, so the "
                "leaf gets the gradient. To make a parameter, ask last: "
                "`(randn(3) * 0.1).requires_grad_()`."
            )
        reads_itself = leaf in node.parents and re.findall(r"\w+", line_text(node.source)).count(variable) > 1
        if reads_itself or assigned_name(leaf.source) == variable:
            return (
                f"{text}\nThis is a rebinding: the name first held the leaf made at "
                f"{graph.quote(leaf.source)}, and that leaf gets the gradient. {_UPDATE_IN_PLACE}"
            )
    return text


def _not_joined(loss: Tensor, tensor: Tensor, name: str, nodes: Sequence[Op]) -> str:
    node: Op = tensor._current_node()
    suspects, certain = cuts.blame(cuts.cuts_before(loss, nodes), {node})
    remedy = cuts.remedy(suspects)
    if certain:
        return f"The path from {name} to the loss is cut by {cuts.describe(suspects)}. {remedy}"
    if nodes and node.number > nodes[0].number:
        return (
            f"{name} was made, or began to require grad, at {graph.quote(node.source)}, after the loss was "
            "computed. If that is a rebinding, the gradient goes to the tensor that the name held before. "
            "Compute the loss again."
        )
    if twin := next((each for each in nodes if _stands_in_for(each, node)), None):
        return (
            f"The loss was computed not from {name} but from another leaf like it, made at "
            f"{graph.quote(twin.source)}. After such a rebinding or copy, an optimizer that holds the old "
            f"tensor trains nothing. {_UPDATE_IN_PLACE}"
        )
    if suspects:
        return (
            f"The history of the loss is cut by {cuts.describe(suspects)}. If {name} was used up to there, "
            f"that is why it gets no gradient. {remedy}\n"
            "Otherwise it was not used, and has no path to the loss."
        )
    text = f"There is no path from {name} to the loss in the graph."
    if nodes and not nodes[0].parents:
        text += f" The loss is itself a new leaf, made at {graph.quote(nodes[0].source)}, with no history."
    return (
        f"{text} Either it was not used in computing this loss, or its values came by a route that is not "
        "recorded: .item(), float(), .numpy(), .tolist(), argmax, a comparison or a cast to integers."
    )


def _stands_in_for(other: Op, node: Op) -> bool:
    """Whether `other` is a second leaf with the same variable name as `node`, or the same telling values."""
    if other.parents or other.shape != node.shape:
        return False
    if assigned_name(other.source) == (assigned_name(node.source) or "") and other.source != node.source:
        return True
    first, second = graph.leaf_of(node), graph.leaf_of(other)
    if first is None or second is None:
        return False
    return len(np.unique(first._array)) > 1 and np.array_equal(first._array, second._array)
