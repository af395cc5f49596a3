"""What kind of number a node holds: scores, probabilities or log-probabilities, and along which axis."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from tinygrad_edu.autograd.op import Op

SCORES, PROBABILITIES, LOG_PROBABILITIES = "raw scores", "probabilities", "log-probabilities"

# By name, since some of these ops lie in `nn`, above this package.
_MAKES = {
    **dict.fromkeys(("Linear", "MatMul", "MatVec", "Convolution", "TransposedConvolution"), SCORES),
    **dict.fromkeys(("Softmax", "Sigmoid"), PROBABILITIES),
    **dict.fromkeys(("LogSoftmax", "LogSigmoid"), LOG_PROBABILITIES),
}
_TURNS = {"Log": (PROBABILITIES, LOG_PROBABILITIES), "Exp": (LOG_PROBABILITIES, PROBABILITIES)}
_KEEP_ANY_KIND = ("Reshape", "Permute", "Slice", "Expand", "GetItem", "Cast", "Clone", "Cat", "Stack")
_KEEP_SCORES = ("Relu", "LeakyRelu", "Tanh", "BatchNorm", "LayerNorm")
_FURTHEST = 12  # nodes back


class Kind(NamedTuple):
    """A kind of number, and the node that made it so."""

    name: str
    maker: Op
    axis: int | None  # the axis that was asked about, as the maker's result numbers it, if that can be told

    @property
    def function(self) -> str:
        """The maker, as a user spells it."""
        return type(self.maker).__name__.lower().replace("logsoft", "log_soft")

    @property
    def sums_along(self) -> int | None:
        """The maker's axis along which the probabilities add up to 1, if they do."""
        return next(iter(getattr(self.maker, "axes", ())), None)


def kind_of(node: Op | None, axis: int | None = None, reach: int = _FURTHEST) -> Kind | None:
    """The kind of number that `node` holds, or None unless that is certain."""
    if node is None or not reach or not node.parents:
        return None
    name, parent = type(node).__name__, node.parents[0]
    if (
        name == "MatMul" or name == "MatVec"
    ):  # a product with weights; others may be mixtures of probabilities
        weights = node.parents[1]
        mixes = (inner := kind_of(parent, None, reach - 1)) is not None and inner.function == "softmax"
        return Kind(SCORES, node, axis) if weights is not None and not weights.parents and not mixes else None
    if name in _MAKES:
        return Kind(_MAKES[name], node, axis)
    if name in _KEEP_ANY_KIND:
        if any(type(other) is not type(parent) for other in node.parents):
            return None
        return kind_of(parent, _axis_before(node, axis), reach - 1)
    if name not in (*_TURNS, *_KEEP_SCORES, "Add", "Clamp"):
        return None
    if (inner := kind_of(parent, axis if parent and parent.shape == node.shape else None, reach - 1)) is None:
        return None
    if name in _TURNS:
        return inner._replace(name=_TURNS[name][1]) if inner.name == _TURNS[name][0] else None
    if name == "Add":
        other = node.parents[1]
        if inner.name == SCORES:  # a bias
            return inner if other is not None and not other.parents else None
        return inner if inner.name == PROBABILITIES and other is node.storages[1] is None else None  # + 1e-8
    return inner if name == "Clamp" or inner.name == SCORES else None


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
