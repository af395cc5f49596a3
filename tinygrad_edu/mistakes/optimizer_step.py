"""Mistakes around `optimizer.step()`: a gradient that was never reset, or no gradient at all."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tinygrad_edu.autograd.op import tick
from tinygrad_edu.mistakes.unregistered import check_unregistered, suspects
from tinygrad_edu.mistakes.warning import warn_once

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

_PATIENCE = 20  # idle steps allowed to an optimizer whose part of the model may simply not have had its turn


class LastPass:
    """What the latest backward pass did."""

    at = 0
    leaves: Sequence[Any] = ()  # the AccumulateGrad nodes that it reached


last_pass = LastPass()

# A step marks each gradient's storage with (which optimizer, its count of writes, False). Any reset makes
# the mark void. A backward pass that adds to a gradient with a valid one turns the False into True.


def before_adding(grad: Tensor) -> None:
    """Note that a gradient is about to hold both what a step has used and something new."""
    storage, values = grad._storage, grad._array
    if mark := storage.used_in_step:
        is_valid = (
            mark[1] == storage.version + storage.bypasses and values.size and (values.flat[0] or values.any())
        )
        storage.used_in_step = (mark[0], mark[1] + 1, True) if is_valid else None


class StepChecks:
    """The checks for one optimizer."""

    def __init__(self) -> None:
        self.identity = self.last_step = tick()
        self.ever_had_gradient = False
        self.idle_steps = 0

    def before_step(self, parameters: Sequence[Tensor]) -> None:
        """Look at the gradients that a step is about to use."""
        now, stale, found = tick(), False, False
        for parameter in parameters:
            if (grad := parameter._grad) is not None:
                found = True
                storage = grad._storage
                old = storage.used_in_step
                if old is not None and old[2] and old[0] == self.identity and not stale:
                    stale = bool(grad._array.any())
                storage.used_in_step = self.identity, storage.version + storage.bypasses, False
        previous, self.last_step = self.last_step, now
        if stale:
            warn_once(
                "This step uses gradients that still hold those of the previous step, because backward() "
                "adds to .grad and nothing reset it. Call optimizer.zero_grad() before each backward().",
                kind="zero_grad",
            )
        if found:
            self.ever_had_gradient = True
        elif last_pass.at > previous and not self.ever_had_gradient:
            self._check_idle(parameters)

    def after_step(self) -> None:
        """Look for layers that the step should have changed and did not."""
        if suspects:
            check_unregistered()

    def _check_idle(self, parameters: Sequence[Tensor]) -> None:
        self.idle_steps += 1
        if all(node.storages[0].optimized for node in last_pass.leaves if node.reached):
            own_leaf_was_reached = any(p._leaf_node and p._leaf_node.reached for p in parameters)
            trainable = any(parameter.requires_grad for parameter in parameters)
            if not own_leaf_was_reached and (self.idle_steps < _PATIENCE or not trainable):
                return
        warn_once(
            "None of this optimizer's parameters has a gradient, so step() changes nothing. Make the optimizer "
            "from the parameters of the very model that computes the loss, keep the order zero_grad(), "
            "backward(), step(), and look for a detach() or no_grad() between the model and the loss. "
            "debug.why_no_grad(loss, parameter) can find the cause.",
            kind="no gradient",
        )


def checked(step: Callable[..., Any]) -> Callable[..., Any]:
    """The `step` of a user's own optimizer, with the checks that the built-in ones make."""

    @functools.wraps(step)
    def checked_step(optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        checks = vars(optimizer).get("_checks")
        if checks is None or args or kwargs:  # a closure computes the gradients later, within the step
            return step(optimizer, *args, **kwargs)
        checks.before_step([param for group in optimizer.param_groups for param in group["params"]])
        result = step(optimizer)
        checks.after_step()
        return result

    return checked_step
