"""The rarer losses."""

from __future__ import annotations

import warnings

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.mistakes.loss_inputs import check_loss_input
from tinygrad_edu.mistakes.loss_targets import check_kl_target
from tinygrad_edu.nn.functional.support.reduction import Loss, chosen_reduction, paired, reduced, weighted
from tinygrad_edu.ops.operands import floats_only
from tinygrad_edu.tensor import Tensor

__all__ = ["huber_loss", "kl_div", "l1_loss", "smooth_l1_loss"]


class SmoothL1Loss(Loss):
    """out = mean(error**2 / (2 * beta) where |error| < beta, and |error| - beta / 2 elsewhere)

    grad_x = grad * clip((x - target) / beta, -1, 1) / n
    grad_target = -grad_x
    """

    def __init__(self, reduction: str, beta: float) -> None:
        super().__init__(reduction)
        self.beta = float(beta)

    def forward(self, x: Array, target: Array) -> Array:
        size = np.abs(x - target)
        within = np.minimum(size, self.beta)
        return self.reduce(within * within / (2 * self.beta) + (size - within))

    def backward(self, grad: Array, x: Array, target: Array) -> Array:
        error = x - target
        grad_x = np.where(np.abs(error) < self.beta, error / self.beta, np.sign(error)) * self.each(grad)
        return grad_x, -grad_x if self.needs_grad[1] else None


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The mean absolute error."""
    input, target = paired("l1_loss", input, target)
    errors, reduction = (input - target).abs(), chosen_reduction(size_average, reduce, reduction)
    return reduced(errors, reduction) if weight is None else weighted(errors, weight, reduction)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """Squared error within `beta` of the target, and absolute error beyond, so that outliers count for less."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    if beta < 0:
        raise RuntimeError("smooth_l1_loss does not support negative values for beta.")
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    return SmoothL1Loss(reduction, beta).apply(*paired("smooth_l1_loss", input, target))


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """delta * smooth_l1_loss(beta=delta)"""
    if delta <= 0:
        raise RuntimeError("huber_loss does not support non-positive values for delta.")
    if weight is not None:
        return reduced(weighted(huber_loss(input, target, "none", delta), weight, "none"), reduction)
    return named("HuberLossBackward0", delta * smooth_l1_loss(input, target, reduction=reduction, beta=delta))


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """How far the log-probabilities `input` are from `target`. Use reduction='batchmean' for the true value."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    check_loss_input("kl_div", input, target)
    floats_only(input, "kl_div"), floats_only(target, "kl_div")
    check_kl_target(input, target, log_target)
    if reduction == "mean":
        warnings.warn(
            "reduction='mean' also divides by the number of classes; 'batchmean' does not.", stacklevel=2
        )
    if log_target:
        losses = target.exp() * (target - input)
    else:  # 0 * log(0) counts as 0
        losses = target * target.masked_fill(target == 0, 1).log() - target * input
    return (
        losses.sum() / (len(input) if input.ndim else 1)
        if reduction == "batchmean"
        else reduced(losses, reduction)
    )
