"""Mistakes that show at `optimizer.step()`: gradients that were never reset, none at all, or a schedule too early."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tinygrad_edu.autograd.op import Op, seams, tick
from tinygrad_edu.autograd.support.source import Source, describe, user_source
from tinygrad_edu.mistakes.activity import is_parameter, latest, step_watchers
from tinygrad_edu.mistakes.doubts import doubt
from tinygrad_edu.mistakes.unregistered import check_unregistered, suspects
from tinygrad_edu.mistakes.untrained import check_replaced, strays
from tinygrad_edu.mistakes.warning import warn_once

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

Place = tuple[str, str, int]  # a file, a function in it and an offset in that

_FEW = 5  # idle steps allowed while nothing at all is being trained
_PATIENCE = 20  # and to an optimizer whose part of the model may simply not have had its turn


class StepChecks:
    """The checks for one optimizer. They are saved and copied with it, so they hold only plain values."""

    ever_had_gradient = worked_here = False
    idle_steps = idle_since = steps_without_backward = grad_reads = 0
    replacement_judged = 0  # the newest leaf that check_replaced has looked at
    scheduled_after = 0  # our latest step when a scheduler was made
    early_schedule: Place | None = None  # a scheduler's step that came before ours

    def __init__(self) -> None:
        self.identity = self.last_step = tick()

    def before_step(self, optimizer: Any) -> None:
        """Look at the gradients that a step is about to use. `stale_gradients.py` explains their marks."""
        parameters = [param for group in optimizer.param_groups for param in group["params"]]
        now, identity, stale, fresh = tick(), self.identity, False, False
        for parameter in parameters:
            if (grad := parameter._grad) is not None:
                storage = grad._storage
                old = storage.used_in_step
                storage.used_in_step = new = (
                    identity,
                    storage.version + storage.bypasses + storage.replacements,
                    False,
                )
                if old != new:
                    fresh = True
                    if old is not None and old[2] and old[0] == identity and not stale:
                        stale = bool(grad._array.any())
        previous, self.last_step, leaves = self.last_step, now, latest.leaves
        recorded = now - 1 > latest.step_at and now - 1 > seams.last_event  # the last tick went to a node
        latest.step_at = now
        if self.early_schedule and not _is_running_past(self.early_schedule):
            self.early_schedule = None
        if stale:
            warn_once(
                "This step uses gradients that still hold those of the previous step, because backward() "
                "adds to .grad and nothing reset it. Call optimizer.zero_grad() before each backward().",
                kind="zero_grad",
            )
        usual = latest.pass_at > previous and leaves and leaves[0].storages[0].optimized
        if fresh and (usual or self._has_gradient(parameters, previous)):
            self.ever_had_gradient, self.idle_steps, latest.update_at = True, 0, now
            if strays.found_at > previous:
                check_replaced(self, parameters)
        else:
            self._check_idle(parameters, previous, recorded)
        for watcher in step_watchers:
            watcher(optimizer, parameters)

    def after_step(self) -> None:
        """Look for layers that the step should have changed and did not."""
        if suspects:
            check_unregistered()

    def after_reset(self) -> None:
        """Note a call of zero_grad()."""
        latest.resets, latest.reset_by = latest.resets + 1, self.identity

    def before_schedule(self, epoch: int) -> None:
        """Look at a scheduler's step. One that came first counts only when its loop comes round again."""
        if epoch == 0:  # it is being made
            self.scheduled_after, self.early_schedule = self.last_step, None
        elif self.scheduled_after == self.last_step:
            # Several steps before any of ours plot a schedule, or skip ahead in one.
            self.early_schedule = (self.early_schedule or _place(user_source())) if epoch == 1 else None
        elif self.early_schedule and self.ever_had_gradient:
            early, self.early_schedule = self.early_schedule, None
            if early == _place(user_source()):
                warn_once(
                    "This scheduler.step() comes before optimizer.step(), so the schedule's first learning rate "
                    "is never used, and each later one comes early. Call it after optimizer.step().",
                    kind="scheduler",
                )

    @staticmethod
    def _has_gradient(parameters: Sequence[Tensor], previous: int) -> bool:
        # Zeros count if they are the loss's own answer, and not what a reset left.
        reached = set(latest.leaves if latest.pass_at > previous else ())
        return any(p._grad is not None and (p._node in reached or p._grad._array.any()) for p in parameters)

    def _check_idle(self, parameters: Sequence[Tensor], previous: int, recorded: bool) -> None:
        reads = sum(p._storage.grad_reads for p in parameters if p._grad is not None)
        if not self.idle_steps or reads != self.grad_reads:  # the program may fill .grad by way of NumPy
            self.idle_steps, self.steps_without_backward, self.idle_since = 0, 0, self.last_step
            self.worked_here = any(p._storage.written_by == user_source() for p in parameters)
        self.idle_steps, self.grad_reads = self.idle_steps + 1, reads
        frozen = not any(parameter.requires_grad for parameter in parameters)
        loose = [node for node in latest.leaves if not node.storages[0].optimized]
        if frozen and not any(node.number > self.identity or not self.ever_had_gradient for node in loose):
            return
        if latest.pass_at > previous:
            if self._has_waited_enough(parameters, recorded):
                warn_once(self._why_idle(parameters), kind="no gradient")
            elif self.idle_steps == _PATIENCE and not self.ever_had_gradient and latest.leaves:
                doubt(
                    latest.leaves[0],
                    functools.partial(_warn_if_cut, self._why_idle(parameters), user_source()),
                )
        elif (
            recorded and latest.pass_at < self.idle_since and not self.worked_here
        ):  # or else it is validation
            self.steps_without_backward += 1
            if self.steps_without_backward == _FEW:
                warn_once(
                    "No backward pass has run before this step or the last few, so there are no new gradients and "
                    "nothing is learned. Call loss.backward(), with its brackets, before optimizer.step().",
                    kind="no backward",
                )

    def _has_waited_enough(self, parameters: Sequence[Tensor], recorded: bool) -> bool:
        storages = [node.storages[0] for node in latest.leaves if node.reached]
        if self.ever_had_gradient:
            trained = max(latest.update_at, *(storage.touched_at for storage in storages), 0)
            return self.idle_steps == _FEW and trained < self.idle_since
        own_leaf_was_reached = any(p._leaf_node and p._leaf_node.reached for p in parameters)
        all_cared_for = all(storage.optimized for storage in storages)
        had_its_turn = self.idle_steps >= _PATIENCE and (recorded or latest.update_at < self.idle_since)
        return own_leaf_was_reached or not all_cared_for or had_its_turn

    def _why_idle(self, parameters: Sequence[Tensor]) -> str:
        problem = (
            "None of this optimizer's parameters has a new gradient, so step() teaches the model nothing."
        )
        if not {parameter._node for parameter in parameters}.isdisjoint(latest.leaves):
            return (
                f"{problem} backward() gave them gradients, which were then reset. "
                "Keep the order zero_grad(), backward(), step()."
            )
        others = [node for node in latest.leaves if not node.storages[0].optimized]
        others = [node for node in others if is_parameter(node.leaf())] or others
        if others and all(node.number > self.identity for node in others):
            return (
                f"{problem} The loss comes from parameters that were made after the optimizer, at "
                f"{describe(others[0].source)}, and it still holds the old ones. Make the optimizer again."
            )
        return (
            f"{problem} Make the optimizer from the parameters of the very model that computes the loss, and "
            "look for a detach() or no_grad() between the model and the loss. "
            "debug.why_no_grad(loss, parameter) can find the cause."
        )


def _warn_if_cut(message: str, source: Source, leaf: Op, visited: list[Op]) -> None:
    """With no cut in the graph, the idle part of the model has not been run, like the head for a later task."""
    if any(storage is not None and storage.cut for node in visited for storage in node.storages):
        warn_once(message, source, kind="no gradient")


def _place(source: Source) -> Place:
    return source[0].co_filename, source[0].co_qualname, source[1]


def _is_running_past(place: Place) -> bool:
    """Whether the function of this place is running, and further down. If not, a first update was only skipped."""
    running = (_place((frame.f_code, frame.f_lasti)) for frame, _ in traceback.walk_stack(None))
    return any(other[:2] == place[:2] and other[2] > place[2] for other in running)


def checked(step: Callable[..., Any]) -> Callable[..., Any]:
    """The `step` of a user's own optimizer, with the checks that the built-in ones make."""

    @functools.wraps(step)
    def checked_step(optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        checks = vars(optimizer).get("_checks")
        if checks is None or args or kwargs:
            # A closure computes the gradients later, within the step.
            return step(optimizer, *args, **kwargs)
        checks.before_step(optimizer)
        result = step(optimizer)
        checks.after_step()
        return result

    return checked_step
