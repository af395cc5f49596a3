"""What the training loop has lately been seen to do. A captured step's replays are not seen, and do not count."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tinygrad_edu.autograd.support.storage import Storage

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class Activity:
    """The times are ticks, so they can be compared with the numbers of nodes."""

    pass_at = 0  # the latest backward pass
    leaves: Sequence[Any] = ()  # the AccumulateGrad nodes that it reached
    step_at = 0  # the latest step of any optimizer
    update_at = 0  # the latest that had gradients to use
    resets = 0  # how many times an optimizer's zero_grad() has been called
    reset_by = 0  # and which optimizer's was the latest


latest = Activity()

# Each is shown an optimizer that is about to step, and its parameters.
step_watchers: list[Callable[[Any, Sequence[Tensor]], None]] = []


def changes(storage: Storage) -> int:
    """How many times these values have been changed, by any route that the library knows of."""
    return storage.version + storage.bypasses + storage.replacements


def is_parameter(leaf: Any) -> bool:
    """Whether this tensor is an nn.Parameter."""
    return any(kind.__name__ == "Parameter" for kind in type(leaf).__mro__)
