"""For `diagnose`: leaves of a loss that the model does not list, or that no optimizer moves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.autograd.support.views import behind_views
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.formatting import listing
from tinygrad_edu.debug.naming import Names, visible_variables
from tinygrad_edu.debug.suspicions import Finding, is_from_a_dropped_layer
from tinygrad_edu.mistakes.activity import is_parameter, latest
from tinygrad_edu.nn import Module
from tinygrad_edu.optim import Optimizer

_OFTEN = 3  # backward passes


def unlisted(model: Module, nodes: Sequence[Op]) -> Iterator[Finding]:
    """Weights that the model computes with, and that `parameters()` does not give."""
    own = {parameter._current_node() for parameter in model.parameters()}
    places: dict[str, None] = {}
    for node in reversed(nodes):
        is_inside = any(module is model for module in graph.modules_of(node))
        for position, leaf in enumerate(map(behind_views, node.parents)):
            if leaf is None or leaf.parents or leaf in own:
                continue
            if (position and is_from_a_dropped_layer(leaf, node)) or (
                is_inside and _belongs_to(model, leaf, node)
            ):
                places[graph.quote(leaf.source)] = None
    for place in places:
        yield Finding(
            "not a parameter",
            f"The model computes with trainable values from {place} that parameters() does not list, so they are "
            "not trained or saved. Make layers in __init__, keep lists of them in nn.ModuleList, and wrap a tensor "
            "in nn.Parameter.",
        )


def _belongs_to(model: Module, leaf: Op, user: Op) -> bool:
    """Whether a leaf that the model uses is its own, and not an input or part of a judge in eval()."""
    if leaf.storages[0].optimized or (model.training and not next(graph.modules_of(user)).training):
        return False
    is_layer = leaf.storages[0].written_by == leaf.source or is_parameter(graph.leaf_of(leaf))
    return is_layer or leaf.source[0].co_name == "__init__"


def not_optimized(model: Module, nodes: Sequence[Op], names: Names) -> Iterator[Finding]:
    """What no optimizer holds although the program has one, and what its optimizer has never moved."""
    listed = {parameter._current_node() for parameter in model.parameters()}
    own: list[Any] = [node for node in reversed(nodes) if node in listed]
    loose = [node for node in own if not node.storages[0].optimized]
    if (
        loose
        and len(loose) == len(own)
        and latest.step_at < loose[-1].number
        and not _has_an_orphaned_optimizer()
    ):
        return  # its optimizer is yet to be made
    if len(loose) < len(own):  # a first operand is taken to be data
        beside = (leaf for node in reversed(nodes) if not node.scope for leaf in node.parents[1:] if leaf)
        loose += [leaf for leaf in beside if _is_a_plain_tensor(leaf) and not leaf.storages[0].optimized]
    if never_changed := [names[node] for node in dict.fromkeys(loose) if _is_as_made(node)]:
        yield Finding(
            "not optimized",
            f"No optimizer holds {listing(never_changed)}, so step() leaves that as it is. If the model or a "
            "layer was made after the optimizer, make the optimizer again.",
        )
    elif own and all(map(_waits_for_a_step, own)):
        yield Finding(
            "never stepped",
            f"There have been {own[0].reached:,} backward passes, but the model's optimizer has not taken a "
            "step. Call optimizer.step() after backward().",
        )


def _waits_for_a_step(leaf: Any) -> bool:
    storage = leaf.storages[0]
    return (
        leaf.reached >= _OFTEN
        and latest.step_at < storage.optimized > storage.touched_at
        and not storage.grad_reads
    )


def _is_a_plain_tensor(node: Op) -> bool:
    return (leaf := graph.leaf_of(node)) is not None and not is_parameter(leaf)


def _is_as_made(leaf: Op) -> bool:
    storage = leaf.storages[0]
    return storage.written_by in (None, leaf.source) and not storage.bypasses + storage.replacements


def _has_an_orphaned_optimizer() -> bool:
    """Whether the user's code has an optimizer of parameters that none of its models has any more."""
    values = [value for _, value in visible_variables({})]
    held = {id(p) for value in values for p in (value.parameters() if isinstance(value, Module) else [value])}
    optimizers = (value for value in values if isinstance(value, Optimizer))
    return any(
        held.isdisjoint(id(p) for group in each.param_groups for p in group["params"]) for each in optimizers
    )
