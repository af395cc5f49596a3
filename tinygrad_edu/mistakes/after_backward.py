"""The checks that run once after each backward pass. They search the graph only if a quick look fails."""

from __future__ import annotations

import inspect
import math
import operator
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.leaf import AccumulateGrad
from tinygrad_edu.autograd.op import Array, Op, tick
from tinygrad_edu.mistakes.activity import latest
from tinygrad_edu.mistakes.doubts import doubts, settle_doubts
from tinygrad_edu.mistakes.nonfinite import report_nonfinite
from tinygrad_edu.mistakes.unregistered import check_unregistered, suspects
from tinygrad_edu.mistakes.untrained import DUE, look_at_leaves

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


_parents, _reached = operator.attrgetter("parents"), operator.attrgetter("reached")


def check_backward_pass(loss: Tensor, seed: Array, visited: list[Op]) -> None:
    """Look over a pass that has just finished, while its nodes still have their saved values."""
    latest.pass_at, latest.leaves = tick(), list(filterfalse(_parents, visited))
    # np.vdot(x, x) is the quickest look at every element. It can overflow, so a failure is confirmed later.
    finite = math.isfinite(_vdot(loss._array, loss._array))
    for node in latest.leaves:
        if (leaf := node.leaf()) is not None and (grad := leaf._grad) is not None:
            node.reached, finite = node.reached + 1, finite and math.isfinite(_vdot(grad._array, grad._array))
    if doubts or suspects or not finite or not DUE.isdisjoint(map(_reached, latest.leaves)):
        _look_closer(loss, seed, visited, finite)


_vdot = inspect.unwrap(np.vdot)  # without the dispatch, which costs as much as the product


def _look_closer(loss: Tensor, seed: Array, visited: list[Op], finite: bool) -> None:
    if doubts:
        settle_doubts(visited)
    if not DUE.isdisjoint(map(_reached, latest.leaves)):
        look_at_leaves(visited)
    if not finite:
        leaves: list[Any] = [node.variable for node in visited if type(node) is AccumulateGrad]
        gradients = [leaf._grad._array for leaf in leaves if leaf is not None and leaf._grad is not None]
        loss_is_finite = bool(np.isfinite(loss._array).all())
        if not (loss_is_finite and all(np.isfinite(gradient).all() for gradient in gradients)):
            report_nonfinite(visited, seed, loss_is_finite)
    if suspects:
        check_unregistered()
