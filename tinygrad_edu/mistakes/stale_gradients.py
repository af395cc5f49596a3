"""Gradients that are used for an update and then added to, since nothing reset them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.mistakes.activity import changes, latest
from tinygrad_edu.mistakes.doubts import doubt
from tinygrad_edu.mistakes.warning import warn_once

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

_MOST_UPDATES = 2  # by hand, with no reset. A GAN's critic has one, from the generator's pass

# A step marks each gradient's storage with (which optimizer, its count of changes, False). Any reset makes
# the mark void. A backward pass that adds to a gradient with a valid one turns the False into True.
#
# An update by hand leaves no mark, so each addition notes (the gradient's changes, the leaf's changes, the
# reads of .grad, the updates since a reset) for the next one to compare.


def before_adding(leaf: Tensor) -> None:
    """Note that a gradient is about to hold both what an update has used and something new."""
    grad: Any = leaf._grad
    storage, values, own = grad._storage, grad._array, leaf._storage
    if not (values.size and (values.flat[0] or values.any())):
        storage.used_in_step = storage.added_to = None
        return
    version, updates = changes(storage), 0
    if mark := storage.used_in_step:
        storage.used_in_step = (mark[0], version + 1, True) if mark[1] == version else None
        return
    if (last := storage.added_to) and last[0] == version:
        updates = last[3] + (changes(own) != last[1] and own.grad_reads != last[2])
        if updates == _MOST_UPDATES > last[3] and leaf._node is not None:
            doubt(leaf._node, _warn)
    storage.added_to = version + 1, changes(own), own.grad_reads, updates


def _warn(node: Op, visited: list[Op]) -> None:
    others = (
        other.storages[0]
        for other in latest.leaves
        if (leaf := other.leaf()) is not None and leaf._grad is not None
    )
    if node.storages[0].optimized and any(each.optimized and not each.grad_reads for each in others):
        return  # only some of an optimizer's weights are moved by hand, to attack them
    warn_once(
        "This backward() adds to gradients that your update has already used, because nothing reset them, so "
        "each update repeats all the earlier ones. After the update, set each .grad to None or call .grad.zero_().",
        kind="zero_grad",
    )
