"""What may be meant, and can be seen in one graph. `diagnose` and `run --check` both look for these."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support.source import is_library_file
from tinygrad_edu.autograd.support.views import behind_views
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.formatting import listing
from tinygrad_edu.debug.naming import Names
from tinygrad_edu.mistakes.number_kinds import kind_of
from tinygrad_edu.nn import Module

_WEIGHTED = ("Linear", "MatMul", "MatVec", "Convolution", "TransposedConvolution")
EFFECTS = {
    "Dropout": "it zeroes values at random",
    "BatchNorm": "it uses each batch's own statistics and updates its running ones",
}


class Finding(NamedTuple):
    """One thing that `diagnose` noticed."""

    kind: str  # such as "dead" or "cut off"
    message: str


def has_modes(module: Any, family: str) -> bool:
    """Whether this is a layer of that family, and so behaves differently after `eval()`."""
    if family == "Dropout" and isinstance(rate := getattr(module, "dropout", None), float):
        return rate > 0  # built into a recurrent or attention layer
    if not any(family in kind.__name__ for kind in type(module).__mro__):
        return False
    return getattr(module, "p", 1) != 0 and getattr(module, "track_running_stats", True)


def evaluation_mode(model: Module) -> Iterator[Finding]:
    """For a model that is being trained. Single layers that were put in eval() are taken to be meant."""
    layers = [
        name
        for name, each in model.named_modules()
        if any(has_modes(each, kind) for kind in EFFECTS) or _calls_dropout(each)
    ]
    if layers and not any(each.training for each in model.modules()):
        yield Finding(
            "evaluation mode",
            f"{type(model).__name__} is being trained in evaluation mode, so its Dropout drops nothing and its "
            f"BatchNorm keeps old statistics ({listing([name or 'the model' for name in layers])}). "
            "Call model.train() at the start of each epoch.",
        )


def _calls_dropout(module: Any) -> bool:
    """Whether a forward of the user's has `F.dropout(x, training=self.training)`."""
    code = getattr(type(module).forward, "__code__", None)
    return (
        code is not None
        and {"dropout", "training"} <= {*code.co_names}
        and not is_library_file[code.co_filename]
    )


def equal_weights(nodes: Sequence[Op], names: Names) -> Iterator[Finding]:
    """Hidden layers whose weights are all one number. In a last layer that does no harm."""
    layers = [node for node in nodes if graph.op_name(node) in _WEIGHTED]
    inputs = [parent for node in layers for parent in node.parents[:2] if parent and parent.parents]
    hidden, found = set(graph.reachable(*inputs)) - _ends_of_branches(nodes), {}
    for node in reversed(layers):
        if node in hidden and (value := _only_weight(node)) is not None:
            found[names[_weights_of(node) or node]] = f"{value:g}"
    if found:
        yield Finding(
            "equal weights",
            f"Every value of {listing(list(found))} is {listing(list(dict.fromkeys(found.values())))}. Units that "
            "start alike can get the same gradients, or none, and then stay alike. Start from random weights.",
        )


def _weights_of(node: Op) -> Op | None:
    """The leaf in `x @ W`, or else in `W @ x`."""
    return next((each for each in map(behind_views, node.parents[1::-1]) if each and not each.parents), None)


def _only_weight(node: Op | None) -> float | None:
    """The number that all of a layer's weights are, if they are and it has several units."""
    if node is None or graph.op_name(node) not in _WEIGHTED:
        return None
    if (weight := graph.leaf_of(_weights_of(node))) is None or (values := weight._array).ndim < 2:
        return None
    is_equal = min(values.shape[:2]) > (values.ndim == 2) and values.min() == values.max()
    return float(values.flat[0]) if is_equal else None


def _ends_of_branches(nodes: Sequence[Op]) -> set[Op | None]:
    """Layers whose result is added to a sound path. Residual blocks and LoRA start those at zero on purpose."""
    ends: set[Op | None] = set()
    for node in nodes:
        if graph.op_name(node) == "Add" and all(parent is None or parent.parents for parent in node.parents):
            terms: list[Any] = list(node.parents)
            terms = [term.parents[0] if term and graph.op_name(term) == "Mul" else term for term in terms]
            if any(_only_weight(term) is None for term in terms):
                ends.update(terms)
    return ends


def softmax_down_the_batch(nodes: Sequence[Op]) -> Iterator[Finding]:
    """A softmax along the rows of a layer's scores, which no built-in loss has judged."""
    turned = {node.parents[0] for node in nodes if graph.op_name(node) == "Permute"}
    for node in nodes:
        if graph.op_name(node) in ("Softmax", "LogSoftmax") and not (
            node.storages[-1].misuse or node in turned
        ):
            scores = kind_of(node.parents[0], 1) if len(node.shape) == 2 and min(node.shape) > 1 else None
            if scores and (scores.function, scores.axis) == ("linear", 1) and vars(node)["axes"] == (0,):
                yield Finding(
                    "softmax axis",
                    f"The softmax at {graph.quote(node.source)} runs along dimension 0, so it shares out each "
                    "column among the rows. If each row is one example's scores, give it dim=1.",
                )


def is_from_a_dropped_layer(leaf: Op | None, user: Op) -> bool:
    """Whether this is a weight of a layer that was made, called by `user` and let go."""
    is_gone = leaf is not None and not leaf.parents and graph.leaf_of(leaf) is None
    return is_gone and user.scope is not None and user.scope[0]() is None


def is_yes_or_no(values: Array) -> bool:
    """Whether these are floats, some 0 and the others 1."""
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f" or values.size < 2:
        return False
    return bool(values.min() == 0 and values.max() == 1 and ((values == 0) | (values == 1)).all())


def float_mask(op: str, place: str) -> Finding:
    """For zeros and ones that an Add or a Mul has put into the scores of a softmax."""
    effect = "added to the scores, which raises some by 1" if op == "Add" else "multiplied into the scores"
    return Finding(
        "float mask",
        f"A float mask of zeros and ones is {effect} at {place}, so the softmax after it still gives weight to "
        "every position. Use a bool mask, or put -inf at the hidden positions, as masked_fill does.",
    )


def float_masks(nodes: Sequence[Op], names: Names) -> Iterator[Finding]:
    """Such masks in a graph, as far as their values can still be had."""
    places = {}
    for node in reversed(nodes):
        masked = behind_views(node.parents[0]) if graph.op_name(node) == "Softmax" else None
        if masked is not None and graph.op_name(masked) in ("Add", "Mul"):
            for position, parent in enumerate(masked.parents):
                holder = names.holder(masked, position)
                values = graph.constants(masked).get(position, None if holder is None else holder._array)
                if parent is None and is_yes_or_no(values):
                    places[graph.quote(masked.source)] = graph.op_name(masked)
    return (float_mask(op, place) for place, op in places.items())
