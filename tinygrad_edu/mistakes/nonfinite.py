"""Tracing an infinity or NaN in the loss or a gradient back to the op, line and value that began it."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.autograd.engine import BackwardPass
from tinygrad_edu.autograd.leaf import AccumulateGrad
from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support.around_backward import for_every_node, turns
from tinygrad_edu.autograd.support.failures import Blowup, fits_into, quietly
from tinygrad_edu.autograd.support.source import Source, describe, user_source
from tinygrad_edu.mistakes.warning import already_warned, warn_once

Finding = tuple[str, Source]

_KEEP_POSITIVE = "Keep its input above zero, for example with .clamp(min=1e-8)"
_FIXES = {
    "Log": f"{_KEEP_POSITIVE}, or use log_softmax, logsigmoid or a loss that takes logits.",
    "Log2": f"{_KEEP_POSITIVE}.",
    "Log10": f"{_KEEP_POSITIVE}.",
    "Sqrt": "Add a small number under the root, as in (x + 1e-8).sqrt(), or use .abs() or .norm().",
    "Rsqrt": "Add a small number under the root, as in (x + 1e-8).rsqrt().",
    "Pow": "A fractional or negative power needs a base above zero. If the base is huge, lower the learning rate.",
    "Div": "Keep the divisor away from zero, for example by adding 1e-8.",
    "Exp": "Subtract the largest value first, or use softmax or logsumexp, which do that.",
    "Softmax": "A row in which every score is -inf has no softmax. Leave one position of each row unmasked.",
    "Std": "It needs at least two values.",
    "Var": "It needs at least two values.",
    "Mean": "It needs at least one value. Check for an empty batch or mask.",
}
_GENERAL_FIX = "If the values have grown huge, lower the learning rate or scale the inputs."


def fix_for(op: str) -> str:
    """What to do about an op that gives an infinity or NaN, or whose derivative does."""
    return _FIXES.get(op, _GENERAL_FIX)


def report_nonfinite(visited: list[Op], seed: Array, loss_is_finite: bool) -> None:
    """Warn about the first cause. Later steps of the same loop only inherit it, so they stay quiet."""
    call = user_source()
    if not mode.detect_anomaly and already_warned("nonfinite", call):
        return
    finding = None if loss_is_finite else _in_forward(visited)
    finding = finding or quietly().run(_in_backward, visited, seed)
    if finding and mode.detect_anomaly:
        raise RuntimeError(finding[0])
    if finding:
        warn_once(*finding, kind="nonfinite", once_for=call)


def _first_bad(values: Array) -> float | None:
    array = np.asarray(values)
    bad = array[~np.isfinite(array)].tolist() if array.dtype.kind == "f" else []
    return float(bad[0]) if bad else None


def _saved(node: Op) -> dict[int, Array]:
    return {at: value for at, value in zip(node.saves, node.saved or (), strict=False) if value is not None}


def explain_blowup(blowup: Blowup, reaches: str) -> Finding:
    """The message for an infinity or NaN that an op made, and the line to give it at."""
    given = " and ".join(f"{value:g}" for value in blowup.operands)
    return (
        f"{blowup.op} gave {blowup.result}{f' for {given}' if given else ''} at {describe(blowup.source)}, "
        f"and that reached {reaches}. {fix_for(blowup.op)}",
        blowup.source,
    )


def _in_forward(visited: list[Op]) -> Finding | None:
    """Walk back from the loss, never through a value known to be finite, and take the earliest cause."""
    open_nodes: set[Op | None] = {visited[0]}
    cause = None  # the nodes come newest first, so each cause found replaces a later one
    oldest_bad: tuple[Op, float] | None = None
    for node in visited:
        saved = _saved(node)
        if node not in open_nodes or (-1 in saved and _first_bad(saved[-1]) is None):
            continue
        if type(node) is AccumulateGrad:
            if (leaf := node.leaf()) is not None and (value := _first_bad(leaf._array)) is not None:
                source = leaf._storage.written_by or node.source
                message = f"A parameter of shape {list(node.shape)} holds {value}, since {describe(source)}"
                return f"{message}, and that reached the loss. {_GENERAL_FIX}", source
            continue
        if node.storages[-1].blowup:
            cause = explain_blowup(node.storages[-1].blowup, "the loss")
        for position, parent in enumerate(node.parents):
            value, storage = (
                _first_bad(saved[position]) if position in saved else None,
                node.storages[position],
            )
            if position in saved and value is None:
                continue
            open_nodes.add(parent)
            if parent is None and storage is not None and storage.blowup:
                cause = explain_blowup(storage.blowup, "the loss")
            elif parent is None and value is not None:
                cause = _bad_data(node, value)
            elif parent is not None and value is not None:
                oldest_bad = parent, value
    return cause or _bad_data(*(oldest_bad or (visited[0], float("nan"))))


def _bad_data(node: Op, value: float) -> Finding:
    return (
        f"{type(node).__name__} at {describe(node.source)} was given {value} in its data, and that reached "
        "the loss. Check the inputs and targets with .isfinite().all(), and fill or drop the missing values.",
        node.source,
    )


def _in_backward(visited: list[Op], seed: Array) -> Finding | None:
    """Run the pass again without touching .grad, and follow each bad gradient from the node that made it."""
    origins: dict[Op, tuple[Op, Array]] = {}
    for node, grad, shares in turns(
        BackwardPass(visited[0], seed), for_every_node(wanted=set(visited), run_hooks=False)
    ):
        inherited = origins.get(node) if _first_bad(grad) is not None else None
        if inherited and type(node) is AccumulateGrad:
            return _explain_derivative(*inherited)
        for parent, share in zip(node.parents, shares, strict=False):
            if parent is not None and share is not None and _first_bad(share) is not None:
                origins.setdefault(parent, inherited or (node, np.array(share)))
    return None


def _explain_derivative(node: Op, share: Array) -> Finding:
    if node.storages[-1].blowup:
        return explain_blowup(
            node.storages[-1].blowup, "a gradient (masking the result afterwards does not help)"
        )
    name, first = type(node).__name__, int((~np.isfinite(share)).argmax())
    operands = type(node).forward.__code__.co_varnames[1:]
    values = [
        f"{'out' if at == -1 else operands[at]} = {np.broadcast_to(value, share.shape).flat[first]:g}"
        for at, value in _saved(node).items()
        if fits_into(np.shape(value), share.shape)
    ]
    bad_data = [_first_bad(value) for value in _saved(node).values() if _first_bad(value) is not None]
    fix = f"It was given {bad_data[0]}: replace that before the op, not after." if bad_data else None
    return (
        f"The derivative of {name} at {describe(node.source)} is {share.flat[first]}"
        f"{' where ' + ', '.join(values) if values else ''}, and that reached a gradient. "
        f"{fix or fix_for(name)}",
        node.source,
    )
