"""Handing a node the values that it saved, after checking that they can still be trusted."""

from __future__ import annotations

import copy
import threading
from collections import deque
from collections.abc import Callable
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.autograd.mode import no_grad
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.source import describe
from tinygrad_edu.autograd.support.storage import Storage
from tinygrad_edu.autograd.support.traced import Traced

# Each is told of a node, and of memory that it saved and that was then written to through `.data`.
on_bypass: list[Callable[[Op, Storage], None]] = []

# An operand that only another operand's gradient reads. If that gradient is not wanted, it may be overwritten.
_READ_ONLY_FOR = {
    "Mul": {"a": "b", "b": "a"},
    "Div": {"a": "b"},
    "Remainder": {"a": "b", "b": "b"},
    "MatMul": {"A": "B", "B": "A"},
    "MatVec": {"A": "v", "v": "A"},
    "Linear": {"x": "W", "W": "x"},
}


class Packed(NamedTuple):
    """What `graph.saved_tensors_hooks` keeps in place of a tensor."""

    kept: Any
    unpack_hook: Callable[[Any], Any]

    def unpack(self) -> Any:
        """The tensor again."""
        if not door.is_tensor(tensor := no_grad()(self.unpack_hook)(self.kept)):
            raise TypeError(f"unpack_hook must return a Tensor, not {type(tensor).__name__}")
        return tensor


class _Packers(threading.local):
    def __init__(self) -> None:
        self.active: list[Callable[[Any], Packed]] = []


packers = _Packers()


def saved_values(node: Op, create_graph: bool) -> list[Array]:
    """The arguments for `node.backward`. With `create_graph` they are joined to the graph again."""
    if node.saved is None:
        raise freed_error(node)
    values = []
    for position, value in zip(node.saves, node.saved, strict=True):
        storage = node.storages[position]
        if storage is not None:
            if storage.touched_at > node.number and _is_read(node, position):
                # An in-place op's own write to its result comes just after its number.
                since = getattr(node, "written_at", node.number) if position == -1 else node.number
                check_unchanged(node, storage, since, value.shape)
            if create_graph and value.dtype.kind == "f":
                tensor = wrap(value, storage)
                if storage.own_layout:  # a view of it would rearrange the memory behind the user's tensor
                    tensor = door.compute(np.ndarray.copy, value, "K")
                    tensor._storage.own_layout = True
                tensor._node = node if position == -1 else node.parents[position]
                value = Traced(tensor)
        values.append(value)
    return values


def _is_read(node: Op, position: int) -> bool:
    operands = type(node).forward.__code__.co_varnames[1:]
    readers = (
        {} if hasattr(node, "own_state") or position < 0 else _READ_ONLY_FOR.get(type(node).__name__, {})
    )
    return (
        operands[position] not in readers
        or node.parents[operands.index(readers[operands[position]])] is not None
    )


def recomputed(node: Op, saved: list[Array]) -> Op:
    """The node, or a twin whose kept values are computed afresh, so that a second derivative can follow them."""
    if not set(node.keeps) - {"scratch"}:
        return node
    twin, operands = copy.copy(node), dict(zip(node.saves, saved, strict=True))
    twin.forward(*map(operands.get, range(len(node.parents))))  # None for those that backward does not name
    return twin


def free(nodes: list[Op]) -> None:
    """Let go of what these nodes saved and kept."""
    _exhaust(map(setattr, filter(_saved, nodes), repeat("saved"), repeat(None)))  # the quickest form of loop
    for node in filter(_keeps, nodes):
        for name in ("saved", *node.keeps):
            setattr(node, name, None)


_saved, _keeps = attrgetter("saved"), attrgetter("keeps")
_exhaust = deque[None](maxlen=0).extend


def freed_error(node: Op) -> RuntimeError:
    """The error for a second backward pass through a node."""
    return RuntimeError(
        "Trying to backward through the graph a second time. The first backward() freed the values that "
        f"{type(node).__name__} saved at {describe(node.source)}. Usually a tensor from an earlier step was "
        "reused: compute it again, or carry it over with .detach() (a hidden state, a generator's output). "
        "To go through one graph twice on purpose, give the first backward() retain_graph=True."
    )


def check_unchanged(node: Op, storage: Storage, since: int, shape: tuple[int, ...]) -> None:
    """Refuse a saved value that was overwritten, since it would give a wrong gradient."""
    if storage.written_at > since and storage.written_by:
        raise RuntimeError(
            "one of the variables needed for gradient computation has been modified by an inplace "
            f"operation. {type(node).__name__} saved a tensor of shape {list(shape)} at "
            f"{describe(node.source)}, and it was overwritten at {describe(storage.written_by)}. Make a new "
            "tensor there (x = x + 1, not x += 1), clone() it first, or call backward() before that line."
        )
    if storage.bypassed_at > since and storage.bypassed_by:
        for report in on_bypass:
            report(node, storage)
