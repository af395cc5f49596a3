"""What kind of number a node holds: scores, probabilities or log-probabilities, and along which axis."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.autograd.op import Op

SCORES, PROBABILITIES, LOG_PROBABILITIES = "raw scores", "probabilities", "log-probabilities"

# By name, since some of these ops lie in `nn`, above this package.
_LAYERS = ("Linear", "Convolution", "TransposedConvolution", "Lstm", "Gru", "TanhRnn", "ReluRnn")
_MAKES = {
    **dict.fromkeys(_LAYERS, SCORES),
    **dict.fromkeys(("Softmax", "Sigmoid"), PROBABILITIES),
    **dict.fromkeys(("LogSoftmax", "LogSigmoid"), LOG_PROBABILITIES),
}
_TURNS = {"Log": (PROBABILITIES, LOG_PROBABILITIES), "Exp": (LOG_PROBABILITIES, PROBABILITIES)}
_KEEP_ANY_KIND = ("Reshape", "Permute", "Slice", "Expand", "GetItem", "Cast", "Clone", "Cat", "Stack", "Mean")
_KEEP_SCORES = (
    "Relu",
    "LeakyRelu",
    "Elu",
    "Gelu",
    "Silu",
    "Tanh",
    "BatchNorm",
    "LayerNorm",
    "MaxPool",
    "Gather",
    "AvgPool",
)
_FURTHEST = 12  # nodes back


class Kind(NamedTuple):
    """A kind of number, and the node that made it so."""

    name: str
    maker: Op
    axis: int | None  # the axis that was asked about, as the maker's result numbers it, if that can be told

    @property
    def function(self) -> str:
        """The maker, as a user spells it."""
        if _name(self.maker) == "Div":  # written out by hand
            return "sigmoid" if self.sums_along is None else "softmax"
        return _name(self.maker).lower().replace("logsoft", "log_soft")

    @property
    def sums_along(self) -> int | None:
        """The maker's axis along which the probabilities add up to 1, if they do."""
        summing = self.maker.parents[1] if _name(self.maker) == "Div" else self.maker
        return next(iter(getattr(summing, "axes", ())), None)


def _name(node: Op | None) -> str:
    return type(node).__name__


def kind_of(node: Op | None, axis: int | None = None, reach: int = _FURTHEST) -> Kind | None:
    """The kind of number that `node` holds, or None unless that is certain."""
    if node is None or not reach or not node.parents:
        return None
    name, parent = type(node).__name__, node.parents[0]
    if name in _MAKES:
        return Kind(_MAKES[name], node, axis)
    if name in _KEEP_ANY_KIND:
        if any(type(other) is not type(parent) for other in node.parents):
            return None
        return kind_of(parent, _axis_before(node, axis), reach - 1)
    if name in ("MatMul", "MatVec"):  # with weights. Other products may be mixtures of probabilities
        weights = node.parents[1]
        mixes = (inner := kind_of(parent, None, reach - 1)) is not None and inner.function == "softmax"
        return Kind(SCORES, node, axis) if weights is not None and not weights.parents and not mixes else None
    if name in ("Add", "Mul", "Div"):
        return _of_arithmetic(node, axis, reach - 1)
    if name not in (*_TURNS, *_KEEP_SCORES, "Clamp"):
        return None
    if (inner := kind_of(parent, axis if parent and parent.shape == node.shape else None, reach - 1)) is None:
        return None
    if name in _TURNS:
        return inner._replace(name=_TURNS[name][1]) if inner.name == _TURNS[name][0] else None
    return inner if name == "Clamp" or inner.name == SCORES else None


def _of_arithmetic(node: Op, axis: int | None, reach: int) -> Kind | None:
    name, (first, second) = _name(node), node.parents
    if name == "Div" and _is_squashing(node):
        return Kind(PROBABILITIES, node, axis)
    if name == "Div" and first is not None and _name(first) == "Add" and _has_number(node, 1, 2):  # a mean
        one, other = (kind_of(each, axis, reach // 2) for each in first.parents)
        if one and other and one.name == other.name == PROBABILITIES:
            return one
    inner = kind_of(first, axis if first and first.shape == node.shape else None, reach)
    if inner is None:
        return None
    by_a_number = second is node.storages[1] is None
    if name != "Add":  # a temperature changes the scale of scores, and spoils probabilities
        is_dropout = second is None and node.scope and "Dropout" in type(node.scope[0]()).__name__
        return inner if is_dropout or (by_a_number and inner.name == SCORES) else None
    if inner.name == SCORES and second is not None:  # a bias, or more scores
        other = kind_of(second, None, reach // 2) if second.parents else inner
        return inner if other is not None and other.name == SCORES else None
    return inner if inner.name == PROBABILITIES and by_a_number else None  # + 1e-8


def _is_squashing(quotient: Op) -> bool:
    """Whether it is exp(z) / sum(exp(z)), or 1 / (1 + exp(-z))."""
    above, below = quotient.parents
    if below is None or [_name(each) for each in below.parents if each is not None] != ["Exp"]:
        return False
    if _name(below) == "Sum":
        return above is not None and _name(above) == "Exp" and len(above.shape) == len(below.shape)
    return _name(below) == "Add" and _has_number(quotient, 0, 1)


def _has_number(node: Op, position: int, number: int) -> bool:
    """Whether this operand was that plain number."""
    known = dict(enumerate(node.storages[-1].constants)) | dict(
        zip(node.saves, node.saved or (), strict=False)
    )
    return node.storages[position] is None and known.get(position) == number


def _axis_before(node: Any, axis: int | None) -> int | None:
    """Which axis of the operand became this axis of the result."""
    name, parent = type(node).__name__, node.parents[0]
    if axis is None or parent is None:
        return None
    if name == "Permute":
        return int(node.order[axis]) % len(parent.shape)
    if name == "Reshape":
        for old, size in enumerate(parent.shape):
            if size == node.shape[axis] and math.prod(parent.shape[old:]) == math.prod(node.shape[axis:]):
                return old
        return None
    if name == "Slice":
        return _kept_axes(node.index, len(parent.shape))[axis]
    if name == "Mean" and len(node.shape) < len(parent.shape):
        return [old for old in range(len(parent.shape)) if old not in node.axes][axis]
    if name == "GetItem":  # a choice of rows
        return axis if parent.shape[1:] == node.shape[1:] and np.ndim(node.index[0]) == 1 else None
    return axis if name in ("Cast", "Clone", "Cat") else None


def _kept_axes(index: tuple[Any, ...], rank: int) -> list[int | None]:
    skipped = rank - sum(part is not None and part is not ... for part in index)
    old = iter(range(rank))
    kept: list[int | None] = []
    for part in index:
        if part is None:
            kept.append(None)
        elif part is ...:
            kept += [next(old) for _ in range(skipped)]
        elif isinstance(part, slice):
            kept.append(next(old))
        else:
            next(old)
    return kept
