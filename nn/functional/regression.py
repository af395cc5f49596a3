"""Losses for predicting numbers, and measures of distance."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.autograd.names import named
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.mistakes.broadcasting import check_loss_shapes
from tinygrad_edu.nn.functional.reduction import Loss, chosen_reduction, reduced
from tinygrad_edu.ops.operands import Dims, floats_only, promote, tensor_only, torch_keywords
from tinygrad_edu.ops.views import broadcast_tensors
from tinygrad_edu.tensor import Tensor


class MseLoss(Loss):
    """out = mean((x - target)**2)

    grad_x = grad * 2 * (x - target) / n
    grad_target = -grad_x
    """

    def forward(self, x: Array, target: Array) -> Array:
        error = x - target
        error *= error
        return self.reduce(error)

    def backward(self, grad: Array, x: Array, target: Array) -> Array:
        grad_x = (x - target) * (2 * self.each(grad))
        return grad_x, -grad_x if self.needs_grad[1] else None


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


def _pair(name: str, input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    shapes = tensor_only(input)._array.shape, tensor_only(target)._array.shape
    if shapes[0] != shapes[1]:
        input, target = broadcast_tensors(input, target)
        check_loss_shapes(*shapes)
    input, target = promote(input, target)
    return floats_only(input, name, NotImplementedError), target


def _weighted(losses: Tensor, weight: Tensor, reduction: str) -> Tensor:
    if weight.shape != losses.shape:
        raise ValueError("Weights and input must have the same size.")
    return (
        (losses * weight).sum() / weight.sum() if reduction == "mean" else reduced(losses * weight, reduction)
    )


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The mean squared error."""
    pair, reduction = _pair("mse_loss", input, target), chosen_reduction(size_average, reduce, reduction)
    return (
        MseLoss(reduction).apply(*pair)
        if weight is None
        else _weighted(MseLoss("none").apply(*pair), weight, reduction)
    )


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The mean absolute error."""
    input, target = _pair("l1_loss", input, target)
    errors, reduction = (input - target).abs(), chosen_reduction(size_average, reduce, reduction)
    return reduced(errors, reduction) if weight is None else _weighted(errors, weight, reduction)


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
    return SmoothL1Loss(reduction, beta).apply(*_pair("smooth_l1_loss", input, target))


def huber_loss(input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0) -> Tensor:
    """delta * smooth_l1_loss(beta=delta)"""
    if delta <= 0:
        raise RuntimeError("huber_loss does not support non-positive values for delta.")
    return named("HuberLossBackward0", delta * smooth_l1_loss(input, target, reduction=reduction, beta=delta))


@torch_keywords
def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    """Scale to length 1 along `dim`."""
    return input / input.norm(p, dim, keepdim=True).clamp_min(eps)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors that lie along `dim`."""

    def unit(x: Tensor) -> Tensor:
        length = x.norm(2, dim, keepdim=True)
        return x / (length + (length.clamp_min(eps) - length).detach())  # the floor leaves the slope alone

    first, second = broadcast_tensors(*promote(x1, x2))
    return (unit(first) * unit(second)).sum(dim)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The distance between matching rows."""
    return (x1 - x2 + eps).norm(p, -1, keepdim)
