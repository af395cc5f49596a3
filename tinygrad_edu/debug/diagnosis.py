"""`diagnose`: all that one model and its loss show, be it a mistake or meant."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.debug import cuts, graph, left_out, suspicions, units
from tinygrad_edu.debug.formatting import listing
from tinygrad_edu.debug.gradients import gradient_sizes
from tinygrad_edu.debug.naming import Names
from tinygrad_edu.debug.suspicions import Finding, has_modes
from tinygrad_edu.mistakes.doubts import settle_doubts
from tinygrad_edu.mistakes.warning import collected
from tinygrad_edu.nn import Module
from tinygrad_edu.tensor import Tensor

_TOO_MANY = 0.5  # of a layer's units. A healthy ReLU layer has a good few that are off for a whole batch
_FEWEST_EXAMPLES = 8  # with fewer, half of the units may be off by chance
_VANISHING = 1e-5  # of the largest weight gradient
_EXPLODING = 1e4


class Diagnosis(list[Finding]):
    """A list of findings that prints as a report."""

    caveat = ""

    def __repr__(self) -> str:
        lines = [f"[{kind}] {message}" for kind, message in self] or ["Nothing found."]
        return "\n".join([*lines, self.caveat]).strip()


def diagnose(model: Module, loss: Tensor) -> Diagnosis:
    """Look for what may be wrong with a model, given its loss on a batch. It sees most before backward()."""
    if not isinstance(model, Module):
        raise TypeError(f"diagnose takes a model and then a loss, but the first is a {type(model).__name__}")
    nodes = graph.graph_of(loss)
    names = Names(nodes, model)
    found = Diagnosis(
        [
            *_modes(model, nodes),
            *_losses(nodes),
            *suspicions.float_masks(nodes, names),
            *suspicions.softmax_down_the_batch(nodes),
            *suspicions.equal_weights(nodes, names),
            *left_out.unlisted(model, nodes),
            *left_out.not_optimized(model, nodes, names),
            *_not_trained(model, loss, nodes),
            *_stuck_units(nodes, names),
            *_gradient_sizes(model, loss),
        ]
    )
    if unseen := [node for node in reversed(nodes) if node.saved is None and _cannot_judge(node)]:
        places = list(dict.fromkeys(map(names.locate, unseen)))
        found.caveat = (
            f"Not checked for dead or saturated units: {listing(places, most=3)}. "
            "backward() has freed the outputs, so call diagnose before it."
        )
    return found


def _cannot_judge(node: Op) -> bool:
    return graph.op_name(node) in units.ACTIVATIONS and units.live_units(node) is None


def _modes(model: Module, nodes: Sequence[Op]) -> Iterator[Finding]:
    for family, effect in suspicions.EFFECTS.items():
        active = [name for name, each in model.named_modules() if each.training and has_modes(each, family)]
        if active:
            yield Finding(
                "training mode",
                f"{family} is in training mode ({listing([name or 'the model' for name in active])}), where "
                f"{effect}. That is right while training. Before you validate, test or predict, call model.eval().",
            )
    if nodes and any(parameter._storage.optimized for parameter in model.parameters()):
        yield from suspicions.evaluation_mode(model)


def _losses(nodes: list[Op]) -> Iterator[Finding]:
    """What the warnings would say of this graph's losses, whether or not they have said it already."""
    found = [("", node.storages[-1].misuse) for node in nodes if node.storages[-1].misuse]
    token = collected.set(found)
    try:
        settle_doubts(nodes)
    finally:
        collected.reset(token)
    return (Finding("loss", message) for message in dict.fromkeys(message for _, message in found))


def _not_trained(model: Module, loss: Tensor, nodes: Sequence[Op]) -> Iterator[Finding]:
    parameters, reached = dict(model.named_parameters()), set(nodes)
    if frozen := [name for name, each in parameters.items() if not each.requires_grad]:
        yield Finding(
            "frozen", f"requires_grad is False for {listing(frozen)}, so training will not change them."
        )
    trainable = {name: each._current_node() for name, each in parameters.items() if each.requires_grad}
    if lost := {name: node for name, node in trainable.items() if node not in reached}:
        suspects, certain = cuts.blame(cuts.cuts_before(loss, nodes), set(lost.values()))
        cause = "Perhaps forward() does not use them, or throws their result away."
        if certain:
            cause = f"The path is cut by {cuts.describe(suspects)}."
        elif suspects:
            cause = f"Either the path is cut by {cuts.describe(suspects)}, or forward() does not use them."
        who = "any parameter" if len(lost) == len(parameters) else listing(list(lost), most=8)
        yield Finding("cut off", f"No gradient from this loss can reach {who}. {cause}")


def _stuck_units(nodes: Sequence[Op], names: Names) -> Iterator[Finding]:
    runs: dict[tuple[Any, ...], list[Op]] = defaultdict(list)  # a cell in a loop is one layer, run many times
    for node in reversed(nodes):
        if graph.op_name(node) in units.ACTIVATIONS and (before := node.parents[0]) is not None:
            runs[node.source, names.path(node), names.path(before), node.shape].append(node)
    for run in runs.values():
        where = names.locate(run[0])
        if (before := run[0].parents[0]) is not None and names.path(before) not in ((), names.path(run[0])):
            where += f", after layer {names.dotted(names.path(before))}"
        if seen := [live for live in map(units.live_units, run) if live is not None]:
            dead, total = np.count_nonzero(~np.any(seen, axis=0)), len(seen[0])
            examples = len(seen) * math.prod(run[0].shape) // total
            if dead == total or (dead >= _TOO_MANY * total and examples >= _FEWEST_EXAMPLES):
                text = f"{dead:,} of {total:,} units are dead in {where}. They pass no gradient for any"
                yield Finding("dead", f"{text} example in this batch. {units.DEAD_ADVICE}")
        shares = [share for share in map(units.saturated_share, run) if share is not None]
        if shares and (share := statistics.fmean(shares)) >= _TOO_MANY:
            text = f"{share:.0%} of the outputs are saturated in {where}. The curve is flat there, so little"
            yield Finding("saturated", f"{text} gradient passes. {units.SATURATED_ADVICE}")


def _gradient_sizes(model: Module, loss: Tensor) -> Iterator[Finding]:
    sizes = {name: size for name, size in gradient_sizes(model, loss).items() if size is not None}
    if broken := [name for name, size in sizes.items() if not math.isfinite(size)]:
        yield Finding("not finite", f"The gradient is infinite or NaN for {listing(broken)}.")
        return
    if not np.isfinite(loss._array).all():
        yield Finding("not finite", "The loss is infinite or NaN.")
    largest = max(sizes.values(), default=0)
    if largest > _EXPLODING:
        yield Finding(
            "exploding",
            f"The gradient of {max(sizes, key=sizes.__getitem__)} has a typical size of {largest:.1g}. "
            "Scale the inputs and targets, lower the learning rate, or use clip_grad_norm_.",
        )
    # A bias just before a normalisation rightly has no gradient, so only weights are judged.
    elif faint := [
        name for name, size in sizes.items() if size <= _VANISHING * largest and "bias" not in name
    ]:
        yield Finding(
            "vanishing",
            f"The gradient of {listing(faint)} is zero, or under {_VANISHING:g} of the largest, so learning "
            "there has all but stopped. Dead or saturated units and great depth do this. "
            "debug.why_no_grad(loss, parameter) says where it is lost.",
        )
