"""The usual losses: for numbers, for classes and for yes or no."""

from __future__ import annotations

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.patchwork import zeros_except
from tinygrad_edu.mistakes import loss_targets, shape_advice
from tinygrad_edu.mistakes.loss_inputs import check_loss_input
from tinygrad_edu.nn.functional.more.activation import logsigmoid
from tinygrad_edu.nn.functional.support.labels import LabelLoss, class_weights, labelled
from tinygrad_edu.nn.functional.support.reduction import Loss, chosen_reduction, paired, reduced, weighted
from tinygrad_edu.ops.activations import Sigmoid
from tinygrad_edu.ops.operands import floats_only, same_dtype, tensor_only
from tinygrad_edu.tensor import Tensor

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "mse_loss", "nll_loss",
]  # fmt: skip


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


class NllLoss(LabelLoss):
    """out = mean(-log_p[row, label])

    grad_log_p = -grad / n at each row's label, and 0 elsewhere
    """

    def forward(self, log_p: Array, labels: Array) -> Array:
        self.input_shape = log_p.shape
        return self.reduce_rows(-log_p[self.at(labels)])

    def backward(self, grad: Array, labels: Array) -> Array:
        return zeros_except(self.input_shape, self.at(labels), -self.each_row(grad)), None


class CrossEntropy(LabelLoss):
    """out = mean(-log(p[row, label])), where p = softmax(logits)

    grad_logits = grad * (p - one_hot(labels)) / n
    """

    keeps = ("p",)

    def forward(self, logits: Array, labels: Array) -> Array:
        z = logits - kernels.max_along(logits, (1,))  # the shift cancels out, and keeps exp from overflowing
        self.p = np.exp(z)
        total = kernels.sum_along(self.p, (1,))
        self.p /= total
        return self.reduce_rows(np.log(total[:, 0]) - z[self.at(labels)])  # -log(p), even where p rounds to 0

    def backward(self, grad: Array, logits: Array, labels: Array) -> Array:
        grad_logits = kernels.minus_one_hot(self.p, self.usable(labels))
        grad_logits *= self.each_row(grad)[..., None]
        return grad_logits, None


class BinaryCrossEntropy(Loss):
    """out = mean(-target * log(p) - (1 - target) * log(1 - p)), where no log goes below -100

    grad_p = grad * (p - target) / (p * (1 - p)) / n
    grad_target = grad * log((1 - p) / p) / n
    """

    def forward(self, p: Array, target: Array) -> Array:
        log_yes, log_no = kernels.at_least(np.log(p), -100), kernels.at_least(kernels.log_one_plus(-p), -100)
        return self.reduce((target - 1) * log_no - target * log_yes)

    def backward(self, grad: Array, p: Array, target: Array) -> Array:
        grad_p = self.each(grad) * (p - target) / kernels.at_least(p * (1 - p), 1e-12)
        grad_target = self.each(grad) * np.log((1 - p) / p) if self.needs_grad[1] else None
        return grad_p, grad_target


class BinaryCrossEntropyWithLogits(Loss):
    """out = mean(log(1 + exp(logits)) - target * logits)

    grad_logits = grad * (sigmoid(logits) - target) / n
    grad_target = -grad * logits / n
    """

    def forward(self, logits: Array, target: Array) -> Array:
        # log(1 + exp(logits)) is split so that exp cannot overflow, and the large terms cancel first.
        large = (1 - target) * logits + kernels.at_least(-logits, 0)
        return self.reduce(large + kernels.log_one_plus(np.exp(-np.abs(logits))))

    def backward(self, grad: Array, logits: Array, target: Array) -> Array:
        grad_logits = (Sigmoid()(logits) - target) * self.each(grad)
        return grad_logits, -logits * self.each(grad) if self.needs_grad[1] else None


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The mean squared error."""
    pair, reduction = paired("mse_loss", input, target), chosen_reduction(size_average, reduce, reduction)
    return (
        MseLoss(reduction).apply(*pair)
        if weight is None
        else weighted(MseLoss("none").apply(*pair), weight, reduction)
    )


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The negative log-probability of the right class. `input` comes from `log_softmax`."""
    check_loss_input("nll_loss", input, target)
    return labelled(
        NllLoss, input, target, weight, ignore_index, chosen_reduction(size_average, reduce, reduction)
    )


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The loss for choosing among classes. `input` holds raw scores; `target` holds labels or probabilities."""
    check_loss_input("cross_entropy", input, target)
    reduction, smoothing = chosen_reduction(size_average, reduce, reduction), label_smoothing
    has_labels = tensor_only(target)._array.shape != input._array.shape
    if has_labels and smoothing <= 0:
        return labelled(CrossEntropy, input, target, weight, ignore_index, reduction)
    if smoothing > 1:
        raise RuntimeError(f"label_smoothing must be between 0.0 and 1.0. Got: {smoothing}")

    dim = int(input.ndim > 1)
    classes, surprise = input.size(dim), -input.log_softmax(dim)
    if weight is not None:
        surprise = surprise * class_weights(weight, input, classes).reshape(-1, *[1] * (input.ndim - 2))
    if not has_labels:
        if not target.is_floating_point() or ignore_index >= 0:
            raise RuntimeError(
                "A target of the scores' shape must hold float probabilities, with no ignore_index."
                + ("" if target.is_floating_point() else shape_advice.for_labels(input, target))
            )
        loss_targets.check_class_probabilities(input, target)
        smoothed = target * (1 - smoothing) + smoothing / classes if smoothing > 0 else target
        return reduced((surprise * smoothed).sum(dim), reduction)

    # Smoothing mixes in the loss for a target that is spread evenly over all classes.
    sharp = labelled(CrossEntropy, input, target, weight, ignore_index, reduction)
    counted = target != ignore_index
    even = reduced(surprise.mean(dim).masked_fill(~counted, 0), "sum" if reduction == "mean" else reduction)
    if reduction == "mean":
        even = even / (counted if weight is None else weight[target[counted].long()]).sum()
    return (1 - smoothing) * sharp + smoothing * even


def _check_same_shape(input: Tensor, target: Tensor) -> None:
    if tensor_only(input)._array.shape != tensor_only(target)._array.shape:
        raise ValueError(
            f"Target size ({target.shape}) must be the same as input size ({input.shape})."
            + shape_advice.for_same_shape(input, target)
        )


def _check_probabilities(input: Array, target: Array) -> None:
    for name, values in (("input", input), ("target", target)):
        if values.size and not (values.min() >= 0 and values.max() <= 1):
            advice = " Apply sigmoid first, or use BCEWithLogitsLoss." if name == "input" else ""
            raise RuntimeError(f"all elements of {name} should be between 0 and 1.{advice}")


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The loss for yes or no, where `input` holds probabilities."""
    _check_same_shape(input, target)
    check_loss_input("binary_cross_entropy", input, target)
    same_dtype(
        "binary_cross_entropy", floats_only(input, "binary_cross_entropy", NotImplementedError), target
    )
    door.read(_check_probabilities, input, target)
    reduction = chosen_reduction(size_average, reduce, reduction)
    if weight is None:
        return BinaryCrossEntropy(reduction).apply(input, target)
    return reduced(BinaryCrossEntropy("none").apply(input, target) * weight.expand_as(input), reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """The loss for yes or no, where `input` holds raw scores. It is exact however wrong they are."""
    _check_same_shape(input, target)
    check_loss_input("binary_cross_entropy_with_logits", input, target)
    floats_only(target, "binary_cross_entropy_with_logits")
    logits = input if input._array.dtype is target._array.dtype else input.to(target)
    reduction = chosen_reduction(size_average, reduce, reduction)
    if weight is None and reduction != "none":
        loss_targets.check_yes_or_no_target(input, target)
    if weight is None and pos_weight is None:
        return BinaryCrossEntropyWithLogits(reduction).apply(logits, target)
    losses = BinaryCrossEntropyWithLogits("none").apply(logits, target)
    if pos_weight is not None:
        losses = losses - (pos_weight.to(target).expand_as(target) - 1) * target * logsigmoid(logits)
    return reduced(losses if weight is None else losses * weight.to(target).expand_as(target), reduction)
