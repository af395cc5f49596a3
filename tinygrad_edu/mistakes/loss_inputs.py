"""A loss that is given the wrong kind of number."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.source import Source, describe, user_source
from tinygrad_edu.autograd.support.views import behind_views
from tinygrad_edu.mistakes import shape_advice
from tinygrad_edu.mistakes.activity import is_parameter
from tinygrad_edu.mistakes.doubts import doubt
from tinygrad_edu.mistakes.number_kinds import LOG_PROBABILITIES, PROBABILITIES, SCORES, Kind, kind_of
from tinygrad_edu.mistakes.warning import warn_of_values, warn_once
from tinygrad_edu.ops.operands import tensor_only

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

_TWICE = (
    "applies {} itself, so the scores are squashed twice and learning is slow. Pass the raw scores (logits)"
)
_WANTS_LOGS = "expects log-probabilities. Use log_softmax there"
_OR_CROSS_ENTROPY = ", or give the raw scores to cross_entropy"
_PROBLEMS = {  # what each loss says to each kind that it cannot use
    "cross_entropy": {PROBABILITIES: _TWICE.format("softmax")},
    "nll_loss": dict.fromkeys((SCORES, PROBABILITIES), _WANTS_LOGS + _OR_CROSS_ENTROPY),
    "kl_div": dict.fromkeys((SCORES, PROBABILITIES), _WANTS_LOGS),
    "binary_cross_entropy": {},  # it refuses all but probabilities
    "binary_cross_entropy_with_logits": {
        PROBABILITIES: _TWICE.format("sigmoid") + ", or use BCELoss",
        LOG_PROBABILITIES: "applies sigmoid itself, and so can never say yes. Pass the raw scores (logits)",
    },
}
_AMONG_CLASSES = ("cross_entropy", "nll_loss")
_ONE_OUTPUT = "For yes or no, give one output to BCEWithLogitsLoss. Otherwise have one output for each class."


def check_loss_input(loss: str, input: Tensor, target: Tensor) -> None:
    """Look at what a built-in loss has been given."""
    node, shape = tensor_only(input)._node, input._array.shape
    if node is None:
        return _check_order(loss, input, tensor_only(target))
    if loss == "cross_entropy":
        is_plain = type(node).__name__ == "Linear" and shape[1:2] != (1,)
    else:
        is_plain = (
            loss == "binary_cross_entropy_with_logits" and type(behind_views(node)).__name__ == "Linear"
        )
    if not is_plain:
        _check_kind(loss, node, tensor_only(target)._array)


def _check_kind(loss: str, node: Op, target: Array) -> None:
    """Warn if this node's values are not what the loss of that name wants."""
    shape = node.shape
    if loss in _AMONG_CLASSES and shape[1:2] == (1,) and (shape[0] > 1 or type(node).__name__ == "Linear"):
        why = "that class is always certain, and nothing is learned"
        return warn_of_values(
            node, f"{loss} was given scores for one class, so {why}. {_ONE_OUTPUT}", "one class"
        )
    kind = kind_of(node, min(1, len(shape) - 1) if shape else None)
    if kind is None or (problem := _problem(loss, kind, shape, target)) is None:
        return None
    message = (
        f"{loss} was given {kind.name}, from {kind.function} at {describe(kind.maker.source)}, {problem}."
    )
    if kind.name == SCORES and loss != "cross_entropy":
        return doubt(node, partial(_warn_unless_picking, message, user_source(), kind.maker.parents[1:]))
    return warn_of_values(node, message, "loss input")


def _problem(loss: str, kind: Kind, shape: tuple[int, ...], target: Array) -> str | None:
    if problem := _PROBLEMS[loss].get(kind.name):
        return f"but it {problem}"
    if kind.name == SCORES:
        one_for_each_example = len(shape) == 1 < shape[0] and kind.axis == 0 and len(kind.maker.shape) == 2
        if loss == "cross_entropy" and one_for_each_example and _has_no_choice_among_rows(target, shape):
            return f"with one for each example, so it takes the examples for the classes. {_ONE_OUTPUT[:-1]}"
        return None
    before = kind_of(kind.maker.parents[0])
    if before is not None and before.name == PROBABILITIES:
        first = f"{before.function} at {describe(before.maker.source)}"
        return f"but that was given the output of {first}, so the scores are squashed twice. Remove one of the two"
    if kind.sums_along is None or kind.axis in (None, kind.sums_along) or len(shape) < 2:
        return None
    if shape[0] == shape[1] and (before is None or before.function != "linear"):
        return None  # a table of all pairs, whose columns may be meant
    down_the_batch = kind.sums_along == 0 and len(shape) == 2 and _has_no_choice_among_rows(target, shape)
    if down_the_batch and shape[1] == 1:
        return "but that shares one probability out among the examples. For yes or no, use sigmoid"
    return _wrong_axis(kind) if loss in _AMONG_CLASSES or down_the_batch else None


def _wrong_axis(kind: Kind) -> str:
    return (
        f"but that runs along dimension {kind.sums_along}, and the classes lie along dimension {kind.axis}. "
        f"Give it dim={kind.axis}"
    )


def _has_no_choice_among_rows(target: Array, shape: tuple[int, ...]) -> bool:
    """Targets that add up to 1 down the rows show that the rows are candidates, as in ranking."""
    if target.shape != shape or target.dtype.kind != "f" or not target.size:
        return False
    totals = np.exp(target).sum(0) if target.max() < 0 else target.sum(0)
    return not (np.allclose(totals, 1, atol=0.01) or not totals.any())


def _warn_unless_picking(
    message: str, source: Source, weights: Sequence[Op | None], scores: Op, visited: list[Op]
) -> None:
    """nll_loss also serves to pick out each label's score: in an attack, or beside a logsumexp of one's own."""
    leaves = [leaf for node in visited if (leaf := getattr(node, "variable", None)) is not None]
    own = [node.storages[-1].optimized for node in weights if node is not None and not node.parents]
    trains_another = bool(own) and any(leaf._storage.optimized > max(own) for leaf in leaves)
    is_training = any(weights) and not trains_another and len(set(map(is_parameter, leaves))) == 1
    if is_training and sum(scores in node.parents for node in visited) == 1 and not _is_reworked(visited):
        warn_once(message, source, kind="loss input")


def _is_reworked(visited: list[Op]) -> bool:
    """Whether what nll_loss picked goes on into a formula, as a Q-value or a margin does."""
    picked: set[Op | None] = set()
    for node in reversed(visited):
        name, follows = type(node).__name__, not picked.isdisjoint(node.parents)
        if follows and name not in ("Add", "Mul", "Div", "Sum", "Mean", "Reshape", "Stack", "GetItem"):
            return True
        if follows or name == "NllLoss":
            picked.add(node)
    return False


def _check_order(loss: str, input: Tensor, target: Tensor) -> None:
    """The first argument has no history. Has the model's output been given second?"""
    if loss in _AMONG_CLASSES and not input.is_floating_point():
        problem = f"{loss} needs floating point scores, but got {input.dtype}."
        raise NotImplementedError(problem + shape_advice.for_labels(input, target))
    if target._node is None or loss == "kl_div" or input.shape != target.shape:  # kl_div goes either way
        return
    kind = kind_of(target._node)
    if kind is None or not door.read(_are_yes_or_no, input):
        return
    message = f"{loss} was given zeros and ones, and as their target a model's output.{shape_advice.SWAPPED}"
    if loss == "binary_cross_entropy" and (kind.name != PROBABILITIES or not input.is_floating_point()):
        raise RuntimeError(message)
    warn_of_values(target._node, message, "swapped")


def _are_yes_or_no(values: Array) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def check_logits(name: str, logits: Tensor) -> None:
    """For a distribution that is given its `logits`."""
    if (kind := kind_of(logits._node)) is not None and kind.name == PROBABILITIES:
        warn_once(
            f"{name} was given probabilities as its logits, from {kind.function} at {describe(kind.maker.source)}, "
            "so the scores are squashed twice. Pass them as probs=, or pass the raw scores.",
            kind="loss input",
        )


def check_probs(name: str, probs: Tensor) -> None:
    """For a distribution that is given `probs`, with its choices along the last axis."""
    kind = kind_of(probs._node, probs._array.ndim - 1)
    if kind and kind.axis is not None and kind.sums_along not in (None, kind.axis):
        start = f"{name} was given {kind.name}, from {kind.function} at {describe(kind.maker.source)}"
        warn_once(f"{start}, {_wrong_axis(kind)}.", kind="loss input")


def note_softmax(node: Any, arrays: list[Array]) -> None:
    """Doubt a softmax over one value. Attention to one key is sound, so what it is used for decides."""
    if node.axes and arrays[0].shape[node.axes[0]] == 1:
        doubt(node, _warn_if_it_blocks_all)


def _warn_if_it_blocks_all(softmax: Any, visited: list[Op]) -> None:
    if math.prod(softmax.shape) == 1 and (
        type(softmax.parents[0]).__name__ != "Linear" or not softmax.axes[0]
    ):
        return  # there happened to be one candidate
    if any(node.storages[-1].misuse for node in (softmax, softmax.parents[0])):
        return  # a loss has named it already
    reached: set[Op | None] = {visited[0]}
    for node in visited:
        if node in reached and node is not softmax:
            if not node.parents:
                return
            reached.update(node.parents)
    fix = _ONE_OUTPUT if softmax.axes[0] == len(softmax.shape) - 1 else "Check its dim."
    warn_once(
        f"This softmax runs along a dimension of size 1 in a tensor of shape {list(softmax.shape)}, so each "
        f"probability is 1, and nothing is learned. {fix}",
        softmax.source,
        kind="one class",
    )
