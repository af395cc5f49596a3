"""An (N, 1) prediction against an (N,) target, which broadcasts to N by N and compares all with all."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array, Op, Pointwise
from tinygrad_edu.autograd.support.source import line_number, user_source
from tinygrad_edu.autograd.support.views import ViewOp, behind_views
from tinygrad_edu.mistakes.doubts import doubt
from tinygrad_edu.mistakes.warning import warn_of_values, warn_once
from tinygrad_edu.ops.activations import LogSoftmax
from tinygrad_edu.ops.arithmetic import Add, Div, Mul, Neg, Sub
from tinygrad_edu.ops.elementary import Abs, Log
from tinygrad_edu.ops.indexing import Gather
from tinygrad_edu.ops.more.statistics import Norm
from tinygrad_edu.ops.operands import Cast
from tinygrad_edu.ops.powers import Pow
from tinygrad_edu.ops.reduce import Mean, Reduction, Sum

Shape = tuple[int, ...]
_LOSS_ARITHMETIC = (Add, Sub, Mul, Div, Neg, Pow, Abs, Cast, Sum, Mean, Norm)


def _message(first: Shape, second: Shape) -> str:
    return (
        f"Shapes {list(first)} and {list(second)} broadcast to {list(np.broadcast_shapes(first, second))}, so "
        "this loss compares every prediction with every target. Give them the same shape, with .squeeze(-1) "
        "on the column or .unsqueeze(-1) on the other."
    )


def check_loss_shapes(prediction: Shape, target: Shape, node: Op | None) -> None:
    """For a built-in loss whose operands differ in shape, and do broadcast. `node` is that of one of them."""
    if np.prod(np.broadcast_shapes(prediction, target)) > max(np.prod(prediction), np.prod(target)):
        return warn_of_values(node, _message(prediction, target), "broadcast")
    source = user_source()
    message = (
        f"Using a target size ({list(target)}) that is different to the input size ({list(prediction)})."
    )
    place = source[0].co_filename, line_number(source)
    warnings.warn_explicit(
        f"{message} They are broadcast.", UserWarning, *place, registry=_seen.setdefault(place, {})
    )


_seen: dict[tuple[str, int], dict[Any, Any]] = {}


def note_column_against_row(node: Op, arrays: list[Array]) -> None:
    """Remember a difference or product of (N, 1) and (N,). What it is used for shows only later."""
    a, b = arrays
    if type(a) is type(b) and a.ndim * b.ndim == 2 and 1 < a.size == b.size == len(a) == len(b):
        doubt(node, partial(_check_column_against_row, [a.shape, b.shape]))


def _check_column_against_row(shapes: list[Shape], node: Op, visited: list[Op]) -> None:
    """For a square difference or product in a hand-written loss. Pairwise work looks alike, and is let be."""
    size = node.shape[0]
    column, row = (node.parents[shapes.index(shape)] for shape in ((size, 1), (size,)))
    if type(node) is Mul:  # a log-probability times its target; any other product may be an outer product
        suspicious = row is None and column is not None and _is_log_probability(column)
    else:
        suspicious = _is_prediction(column, row)
    if not suspicious or (column and _made_a_column_on_purpose(column)):
        return
    after = _downstream(node, visited)  # last, since it walks the whole graph
    plain_loss = all(type(user) in _LOSS_ARITHMETIC and not _has_square_constant(user) for user in after)
    if plain_loss and (type(node) is Mul or any(_measures_size(user, node) for user in after)):
        # One loss may hold several such ops.
        warn_once(_message(*shapes), node.source, kind="broadcast", once_for=user_source())


def _has_square_constant(node: Op) -> bool:
    """Weights for each pair show that the pairs are wanted."""
    return any(
        node.parents[at] is None and np.ndim(value) == 2 and min(np.shape(value)) > 1
        for at, value in zip(node.saves, node.saved or (), strict=False)
    )


def _measures_size(user: Op, error: Op) -> bool:
    return (type(user) in (Pow, Abs, Norm) and error in user.parents) or list(user.parents) == [error, error]


def _is_log_probability(node: Op) -> bool:
    return type(node) is Log or (type(node) is Gather and type(node.parents[0]) in (LogSoftmax, Log))


def _is_prediction(column: Op | None, row: Op | None) -> bool:
    """Whether one of the two looks like a model's output, and the other like its target."""
    if column is None:  # how a constant became a column is not on record, so the row must come from a layer
        return type(_source(behind_views(row))).__name__ in ("Linear", "MatMul", "MatVec")
    return row is None or (bool(column.parents) and behind_views(column) is not behind_views(row))


def _source(node: Op | None) -> Op | None:
    """The node that gave this one its shape, looking back through arithmetic on each element."""
    while isinstance(node, Pointwise):
        same_shape = [parent for parent in node.parents if parent is not None and parent.shape == node.shape]
        if not same_shape:
            break
        node = same_shape[0]
    return node


def _made_a_column_on_purpose(node: Op) -> bool:
    """Whether the axis of size 1 comes from x[:, None], unsqueeze, view or keepdim, and not from a layer."""
    source = _source(node)
    if isinstance(source, ViewOp) and (viewed := source.parents[0]) is not None:
        return len(viewed.shape) < 2 or viewed.shape[-1] != 1
    return isinstance(source, Reduction)


def _downstream(node: Op, visited: list[Op]) -> list[Op]:
    """The ops between `node` and the point where it has become one number."""
    carrying: set[Op | None] = {node}
    found = []
    for user in reversed(visited):
        if not carrying.isdisjoint(user.parents):
            found.append(user)
            if np.prod(user.shape) > 1:
                carrying.add(user)
    return found
