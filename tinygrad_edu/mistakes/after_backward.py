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
from tinygrad_edu.mistakes.broadcasting import check_column_against_row, clashes
from tinygrad_edu.mistakes.nonfinite import report_nonfinite
from tinygrad_edu.mistakes.optimizer_step import last_pass
from tinygrad_edu.mistakes.unregistered import check_unregistered, suspects

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


_parents = operator.attrgetter("parents")


def check_backward_pass(loss: Tensor, seed: Array, visited: list[Op]) -> None:
    """Look over a pass that has just finished, while its nodes still have their saved values."""
    last_pass.at, last_pass.leaves = tick(), list(filterfalse(_parents, visited))
    # np.vdot(x, x) is the quickest look at every element. It can overflow, so a failure is confirmed later.
    finite = math.isfinite(_vdot(loss._array, loss._array))
    for node in last_pass.leaves:
        if (leaf := node.leaf()) is not None and (grad := leaf._grad) is not None:
            node.reached, finite = True, finite and math.isfinite(_vdot(grad._array, grad._array))
    if clashes or suspects or not finite:
        _look_closer(loss, seed, visited, finite)


_vdot = inspect.unwrap(np.vdot)  # without the dispatch, which costs as much as the product


def _look_closer(loss: Tensor, seed: Array, visited: list[Op], finite: bool) -> None:
    for node in visited if clashes else ():
        check_column_against_row(node, visited)
    if not finite:
        leaves: list[Any] = [node.variable for node in visited if type(node) is AccumulateGrad]
        gradients = [leaf._grad._array for leaf in leaves if leaf is not None and leaf._grad is not None]
        loss_is_finite = bool(np.isfinite(loss._array).all())
        if not (loss_is_finite and all(np.isfinite(gradient).all() for gradient in gradients)):
            report_nonfinite(visited, seed, loss_is_finite)
    if suspects:
        check_unregistered()
