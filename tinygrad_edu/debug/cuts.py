"""Finding the places where the history of a loss was cut off."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.autograd.support.source import Source
from tinygrad_edu.autograd.support.storage import Storage
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.formatting import listing
from tinygrad_edu.tensor import Tensor


class Cut(NamedTuple):
    """A place where a value was carried on without its history."""

    reason: str  # such as "detach()"
    source: Source
    behind: Op | None  # the node that was cut off, unless nothing holds it any more

    def __str__(self) -> str:
        return f"{self.reason} at {graph.quote(self.source)}"


def remedy(cuts: Iterable[Cut]) -> str:
    """What to do about these cuts."""
    if all(re.search("arg|integers", cut.reason) for cut in cuts):
        return (
            "A hard choice has no slope. Give the loss the raw scores, or soften it with softmax or sigmoid."
        )
    return (
        "Compute the loss from the tensors themselves, outside no_grad() and with no detach(), .data or copy."
    )


def cut_of(storage: Storage | None) -> Cut | None:
    """The cut that these values came through, if any."""
    if storage is None or storage.cut is None:
        return None
    reason, source, node = storage.cut
    return Cut(reason, source, node())


def cuts_before(loss: Tensor, nodes: Sequence[Op]) -> list[Cut]:
    """The cuts behind the constants and leaves that `loss` was computed from, nearest to it first."""
    storages = [] if nodes else [loss._storage]
    for node in nodes:
        storages += [
            x for x, parent in zip(node.storages, node.parents or [None], strict=False) if parent is None
        ]
    return [cut for cut in map(cut_of, storages) if cut is not None]


def blame(cuts: Sequence[Cut], lost: set[Op]) -> tuple[list[Cut], bool]:
    """The cuts that may have come between the loss and the `lost` nodes, and whether that is certain."""
    behind = {cut.behind for cut in cuts if cut.behind is not None}
    leading_to_lost = graph.computed_from(lost, graph.reachable(*behind))
    if certain := [cut for cut in cuts if cut.behind in leading_to_lost]:
        return certain, True
    # Nothing is recorded under no_grad(), so there the lost tensor may have joined in after the cut.
    return [cut for cut in cuts if cut.behind is None or "no_grad" in cut.reason], False


def describe(cuts: Iterable[Cut]) -> str:
    """The cuts as a phrase, with each line named once."""
    return listing(list(dict.fromkeys(map(str, cuts))))
