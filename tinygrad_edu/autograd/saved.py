"""Handing a node the values that it saved, after checking that they can still be trusted."""

from __future__ import annotations

from tinygrad_edu.autograd.op import Array, Op, wrap
from tinygrad_edu.autograd.source import describe
from tinygrad_edu.autograd.storage import Storage
from tinygrad_edu.autograd.traced import Traced
from tinygrad_edu.mistakes.warning import warn_once


def saved_values(node: Op, create_graph: bool) -> list[Array]:
    """The arguments for `node.backward`. With `create_graph` they are joined to the graph again."""
    if node.saved is None:
        raise freed_error(node)
    values = []
    for position, value in zip(node.saves, node.saved, strict=True):
        storage = node.storages[position]
        if storage is not None:
            reader = node.read_only_for.get(position)
            if reader is None or node.parents[reader] is not None:
                # An in-place op's own write to its result comes just after its number.
                since = getattr(node, "written_at", node.number) if position == -1 else node.number
                check_unchanged(node, storage, since, value.shape)
            if create_graph and value.dtype.kind == "f":
                tensor = wrap(value, storage)
                if storage.own_layout:  # a view of it would rearrange the memory behind the user's tensor
                    tensor = wrap(value.copy("K"))
                    tensor._storage.own_layout = True
                tensor._node = node if position == -1 else node.parents[position]
                value = Traced(tensor)
        values.append(value)
    return values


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
        warn_once(
            f"This write through .data changed a value that {type(node).__name__} saved at "
            f"{describe(node.source)}, so backward() uses the new value and the gradient is wrong. "
            "Call backward() before the write, or write to a clone().",
            storage.bypassed_by,
        )
