"""What is known about the memory that a tensor and its views share: who wrote to it, and its layout."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tinygrad_edu.autograd.op import Value, seams, tick
from tinygrad_edu.autograd.support.source import Source, user_source

if TYPE_CHECKING:
    from tinygrad_edu.autograd.support.failures import Blowup

# What cut the history, such as "detach()", the user's line, and a weak reference to the node left behind.
Cut = tuple[str, Source, "weakref.ref[Any]"]
SMALL = 64  # elements in an operand that may be kept alive, only to be shown


class Clock:
    """When memory was last written to. One count numbers both nodes and writes, so they can be compared."""

    def __init__(self) -> None:
        self.last_write = 0  # to any tensor at all: nodes made since then need no checking


clock = Clock()


def note_event() -> None:
    """Have every node made so far taken through the seam around `backward`."""
    seams.last_event = tick()


class Storage:
    """The history of one block of memory. The defaults stand on the class so that making one costs little."""

    # Writes, for the overwrite checks. One through `.data` bypasses autograd, which only warns.
    version = bypasses = 0  # how many there have been
    written_at = bypassed_at = touched_at = 0  # when; touched_at is the later of the two
    written_by: Source | None = None
    bypassed_by: Source | None = None
    data_of: Storage | None = None  # set on the storage of `x.data`, to that of `x`

    whole: Any = None  # the base's array, once a view has been detached from it
    own_layout = False  # an op chose an unusual order in memory for speed, which users must never see
    # The image's shape, if PyTorch would hold it with its channels last. See channels_last.py.
    channels_last: tuple[int, ...] | None = None

    # Evidence, for the mistake checks and the debugging tools.
    blowup: Blowup | None = None  # how an op came to put an infinity or NaN here
    cut: Cut | None = None  # where these values, or those they were computed from, lost their history
    constants: Sequence[Any] = ()  # the operands without a node of the op that made it
    misuse = ""  # what a loss that was given these values has warned of
    optimized = 0  # if it is a parameter of some optimizer, when that was made
    grad_reads = replacements = 0  # how often the program has asked for its gradient, and set its `.data`
    used_in_step: tuple[int, int, bool] | None = None  # it is a gradient; see mistakes/stale_gradients.py
    added_to: tuple[int, int, int, int] | None = None


def written_since(number: int, storages: Iterable[Storage | None]) -> bool:
    """Whether any of this memory has been written to since the node with this number was made."""
    return bool(max(map(_touched_at, filter(None, storages))) > number)


_touched_at = operator.attrgetter("touched_at")


def mark_written(storages: Iterable[Storage]) -> None:
    """Note that the user's current line has changed this memory in place."""
    clock.last_write = seams.last_event = now = tick()
    source = user_source()
    for storage in storages:
        storage.version += 1
        storage.written_at = storage.touched_at = now
        storage.written_by = source
        if (original := storage.data_of) is not None:
            original.bypassed_at = original.touched_at = now
            original.bypassed_by = source
            original.bypasses += 1


def has_own_layout(operands: Sequence[Any]) -> bool:
    """Whether a pointwise result owes its unusual layout to us, and not to a user's transpose."""
    for x in operands:
        if hasattr(x, "_storage") and x._storage.own_layout and not x._array.flags.c_contiguous:
            return True
    return False


def constants_among(arrays: list[Any], parents: Sequence[Any]) -> list[Any]:
    """The operands that have no node, by position. A large one is held weakly, so that it can be freed."""
    kept = []
    for array, parent in zip(arrays, parents, strict=True):
        kept.append(None if parent else array if getattr(array, "size", 1) <= SMALL else weakref.ref(array))
    return kept


def note_cut(storage: Storage, reason: str, node: Any) -> None:
    """Remember, for `debug.why_no_grad`, that the user's current line has left `node` behind."""
    if node is not None:
        storage.cut = reason, user_source(), weakref.ref(node)


def pass_on_cut(result: Storage, operands: Sequence[Any]) -> None:
    """An op has recorded nothing. Its result inherits the reason from an operand, or else no_grad is why."""
    left_behind = None
    for x in operands:
        if isinstance(x, Value):
            if x._node is not None:
                left_behind = left_behind or x._node
            elif (cut := x._storage.cut) is not None:  # type: ignore[attr-defined]
                result.cut = cut
                return
    if left_behind is not None:
        note_cut(result, "no_grad()", left_behind)
