"""Graph nodes as a PyTorch program sees them: of a class such as `MulBackward0`, and with fused ops taken apart."""

from __future__ import annotations

import functools
import weakref
from typing import Any

from tinygrad_edu.autograd.more.graph import SavedTensor
from tinygrad_edu.autograd.support.node_extras import call_node
from tinygrad_edu.autograd.support.node_names import library_kind, saved_names

# Where one op here is two nodes in PyTorch: our op and its name, and which of its edges has what node on it.
_TAKEN_APART = {
    ("Linear", "AddmmBackward0"): (2, "TBackward0"),
    ("Linear", "MmBackward0"): (1, "TBackward0"),
    ("CrossEntropy", "NllLossBackward0"): (0, "LogSoftmaxBackward0"),
    ("Div", "MulBackward0"): (0, "ReciprocalBackward0"),
}


class Node:
    """Stands for an op, and passes on whatever it is asked for."""

    _op: Any = None

    def name(self) -> str:
        """The name of the class."""
        name = type(self).__name__
        return f"torch::autograd::{name}" if name == "AccumulateGrad" else name

    @functools.cached_property
    def next_functions(self) -> tuple[tuple[Any, int], ...]:
        """The nodes that this one sends gradients to."""
        edges = list(self._op.next_functions)
        if library_kind(self._op) == "FunctionCall":  # only its tensors have edges
            return tuple(edge for edge, storage in zip(edges, self._op.storages, strict=False) if storage)
        position, name = _TAKEN_APART.get((library_kind(self._op), self._op.name()), (0, ""))
        if name and edges[position][0] is not None:
            between = _node_class(name)()
            between.next_functions, edges[position] = (edges[position],), (between, 0)
        return tuple(edges)

    def __call__(self, grad_output: Any) -> Any:
        return call_node(self._op, grad_output)

    def __getattr__(self, name: str) -> Any:
        if hasattr(self._op, name) and self._op is not None:
            return getattr(self._op, name)
        if name.startswith("_raw_saved_") and hasattr(self._op, name.removeprefix("_raw")):
            return SavedTensor(self._op, name.removeprefix("_raw_saved_"))
        if name == "saved_tensors" and library_kind(self._op) == "FunctionCall":
            return self._op.saved_tensors()
        if hasattr(ctx := getattr(self._op, "ctx", None), name) and ctx is not None:
            return getattr(ctx, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        saved = [] if self._op is None else [f"_saved_{name}" for name in saved_names(self._op)]
        return [*super().__dir__(), *saved]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object at {id(self):#x}>"


@functools.cache
def _node_class(name: str) -> Any:
    return type(name, (Node,), {})


_standing_for: weakref.WeakValueDictionary[int, Node] = weakref.WeakValueDictionary()


def as_pytorch_node(op: Any) -> Any:
    """The one Node for this op."""
    if (node := _standing_for.get(id(op))) is None or type(node).__name__ != op.name():
        node = _standing_for[id(op)] = _node_class(op.name())()
        node._op = op
    return node
