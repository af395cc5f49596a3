"""The checks that run once after each backward pass. They search the graph only if a quick look fails."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from tinygrad_edu.autograd.failures import quietly
from tinygrad_edu.autograd.leaf import AccumulateGrad
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.storage import tick
from tinygrad_edu.mistakes.broadcasting import check_column_against_row
from tinygrad_edu.mistakes.nonfinite import report_nonfinite
from tinygrad_edu.mistakes.stepping import last_pass
from tinygrad_edu.mistakes.unregistered import check_unregistered, suspects
from tinygrad_edu.ops.arithmetic import Mul, Sub

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


def check_backward_pass(loss: Tensor, seed: Array, visited: list[Op]) -> None:
    """Look over a pass that has just finished, while its nodes still have their saved values."""
    gradients, all_optimized = [], True
    for node in visited:
        if type(node) is AccumulateGrad:
            node.reached = True
            if (leaf := node.leaf()) is not None and leaf._grad is not None:
                gradients.append(leaf._grad._array)
                all_optimized = all_optimized and leaf._storage.optimized
        elif len(shape := node.shape) == 2 and shape[0] == shape[1] > 1 and type(node) in (Sub, Mul):
            check_column_against_row(node, visited)
    last_pass.at, last_pass.reached_only_optimized_leaves = tick(), all_optimized

    values = loss._array
    loss_is_finite = math.isfinite(values.item()) if values.size == 1 else bool(np.isfinite(values).all())
    if not (loss_is_finite and quietly().run(_all_finite, gradients)):
        report_nonfinite(visited, seed, loss_is_finite)
    if suspects:
        check_unregistered()


def _all_finite(arrays: list[Array]) -> bool:
    for array in arrays:
        flat = array.ravel()
        # A sum of squares is the quickest look at every element. It can overflow, so a failure is confirmed.
        if not math.isfinite(flat.dot(flat)) and not np.isfinite(flat).all():
            return False
    return True
