"""A loss whose target holds the wrong kind of number. Each place in the program has one target read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tinygrad_edu.autograd.support.source import user_source
from tinygrad_edu.mistakes.activity import latest
from tinygrad_edu.mistakes.warning import warn_once

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

_MOST_PLACES = 1000
_EARLY = 16  # passes of a model's training. After those, even finding the place would cost too much
_IN_A_LOOP = 3  # calls. One alone may be a demonstration on random numbers
_calls: dict[tuple[int, int], list[Any]] = {}  # a count, and the code object, so that the id stays its own


def _range_at_call(due: int, input: Tensor, target: Tensor) -> tuple[float, float]:
    """The target's least and greatest values if this call is the one to look at, and otherwise zeros."""
    if input._node is None or (due > 1 and latest.leaves and latest.leaves[0].reached > _EARLY):
        return 0, 0
    code, offset = user_source()
    if (calls := _calls.get((id(code), offset))) is None:
        if len(_calls) == _MOST_PLACES:
            _calls.clear()
        calls = _calls[id(code), offset] = [0, code]
    calls[0] += 1
    if calls[0] != due or not target._array.size:
        return 0, 0
    return float(target._array.min()), float(target._array.max())


def _warn(loss: str, low: float, high: float, problem: str) -> None:
    warn_once(f"{loss} has a target with values from {low:.3g} to {high:.3g}, but {problem}.", kind="target")


def check_yes_or_no_target(input: Tensor, target: Tensor) -> None:
    """For binary_cross_entropy_with_logits, when nothing can mask its terms."""
    low, high = _range_at_call(_IN_A_LOOP, input, target)
    if low < -0.4 or high > 1.5:  # a GAN's noisy labels go a little past both ends
        problem = "it needs 0 for no and 1 for yes, or a probability. Others let the loss fall without end"
        _warn("binary_cross_entropy_with_logits", low, high, problem)


def check_class_probabilities(input: Tensor, target: Tensor) -> None:
    """For cross_entropy. One-hot rows that are scaled by a reward may be negative, and are let be."""
    low, high = _range_at_call(_IN_A_LOOP, input, target)
    if low < 0 and target._array.all():
        problem = "a target of the scores' shape must hold probabilities. If these are scores, apply softmax"
        _warn("cross_entropy", low, high, problem)


def check_kl_target(input: Tensor, target: Tensor, is_log: bool) -> None:
    """For kl_div."""
    low, high = _range_at_call(1, input, target)
    if is_log and high > 0.01:
        _warn("kl_div", low, high, "log_target=True asks for log-probabilities. Use log_softmax for it")
    elif not is_log and low < 0:
        fix = "Use softmax for it, or log_softmax with log_target=True"
        _warn("kl_div", low, high, f"it needs probabilities, and gives NaN for these. {fix}")
