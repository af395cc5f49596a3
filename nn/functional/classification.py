"""Losses for predicting classes and probabilities."""

from __future__ import annotations

import warnings

import numpy as np

from tinygrad_edu.autograd.op import Array, is_traced, wrap
from tinygrad_edu.mistakes.activations import check_loss_input
from tinygrad_edu.nn.functional.activations import logsigmoid
from tinygrad_edu.nn.functional.reduction import Loss, chosen_reduction, reduced
from tinygrad_edu.ops.activations import Sigmoid, Softmax
from tinygrad_edu.ops.arrays import at_least, first_outside, keep_where, max_along, sum_along
from tinygrad_edu.ops.items import zeros_except
from tinygrad_edu.ops.operands import floats_only, same_dtype, tensor_only
from tinygrad_edu.tensor import Tensor


class LabelLoss(Loss):
    """A loss on rows of scores with one label each. A row may have a weight, which is 0 if it is ignored."""

    def __init__(self, reduction: str, weights: Array | None) -> None:
        super().__init__(reduction)
        self.weights = weights

    def weigh(self, losses: Array) -> Array:
        """Finish the forward pass. A mean divides by the total weight."""
        if self.weights is None:
            return self.reduce(losses)
        return self.reduce(keep_where(self.weights != 0, losses) * self.weights, float(self.weights.sum()))

    def each_row(self, grad: Array) -> Array:
        """The gradient of each row's loss."""
        if self.weights is None:
            return self.each(grad)
        return keep_where(self.weights != 0, self.each(grad) * self.weights)


class NllLoss(LabelLoss):
    """out = mean(-log_probs[row, label])

    grad_log_probs = -grad / n at each row's label, and 0 elsewhere
    """

    def forward(self, log_probs: Array, labels: Array) -> Array:
        self.input_shape = log_probs.shape
        return self.weigh(-log_probs[np.arange(len(labels)), labels])

    def backward(self, grad: Array, labels: Array) -> Array:
        return zeros_except(self.input_shape, (np.arange(len(labels)), labels), -self.each_row(grad)), None


class CrossEntropy(LabelLoss):
    """out = mean(log(sum(exp(logits[row]))) - logits[row, label])

    grad_logits = grad * (softmax(logits) - one_hot(labels)) / n
    """

    def forward(self, logits: Array, labels: Array) -> Array:
        shifted = logits - max_along(logits, (1,))  # the shift cancels out, and keeps exp from overflowing
        exps = np.exp(shifted)
        totals = sum_along(exps, (1,))
        self.kept = exps, totals
        return self.weigh(np.log(totals[:, 0]) - shifted[np.arange(len(labels)), labels])

    def backward(self, grad: Array, logits: Array, labels: Array) -> Array:
        # A second derivative must see how the softmax depends on the logits, so then it is computed afresh.
        probabilities = Softmax((1,))(logits) if is_traced(logits) else self.kept[0] / self.kept[1]
        return minus_one_hot(probabilities, labels) * self.each_row(grad)[..., None], None


def minus_one_hot(rows: Array, labels: Array) -> Array:
    """rows - one_hot(labels), in the memory of `rows` unless it is being recorded."""
    change = np.zeros_like(rows) if is_traced(rows) else rows
    change[np.arange(len(labels)), labels] -= 1
    return rows if change is rows else rows + change


class BinaryCrossEntropy(Loss):
    """out = mean(-target * log(p) - (1 - target) * log(1 - p)), where no log goes below -100

    grad_p = grad * (p - target) / (p * (1 - p)) / n
    grad_target = grad * log((1 - p) / p) / n
    """

    def forward(self, p: Array, target: Array) -> Array:
        return self.reduce(
            (target - 1) * np.maximum(np.log1p(-p), -100) - target * np.maximum(np.log(p), -100)
        )

    def backward(self, grad: Array, p: Array, target: Array) -> Array:
        grad_p = self.each(grad) * (p - target) / np.maximum(p * (1 - p), 1e-12)
        grad_target = self.each(grad) * np.log((1 - p) / p) if self.needs_grad[1] else None
        return grad_p, grad_target


class BinaryCrossEntropyWithLogits(Loss):
    """out = mean(log(1 + exp(logits)) - target * logits)

    grad_logits = grad * (sigmoid(logits) - target) / n
    grad_target = -grad * logits / n
    """

    def forward(self, logits: Array, target: Array) -> Array:
        # log(1 + exp(logits)) is split so that exp cannot overflow, and the large terms cancel first.
        return self.reduce((at_least(logits, 0) - target * logits) + np.log1p(np.exp(-np.abs(logits))))

    def backward(self, grad: Array, logits: Array, target: Array) -> Array:
        grad_logits = (Sigmoid()(logits) - target) * self.each(grad)
        return grad_logits, -logits * self.each(grad) if self.needs_grad[1] else None


def _as_rows(input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Scores of shape (C,), (N, C) or (N, C, ...) as a matrix, and their labels as a vector."""
    shape, labels = input._array.shape, target._array.shape
    if len(shape) == 2 and labels == shape[:1]:
        return input, target
    if len(shape) == 1 and labels in ((), (1,)):
        return input.unsqueeze(0), target.reshape(1)
    if len(shape) < 2 or labels[:1] != shape[:1]:
        raise ValueError(
            f"Expected input batch_size to match target batch_size, but the scores have shape {list(shape)} "
            f"and the labels {list(labels)}. Scores of shape [N, classes] need labels of shape [N]."
        )
    if labels != shape[:1] + shape[2:]:
        raise RuntimeError(
            f"Expected target size {[shape[0], *shape[2:]]}, got {list(labels)}. The classes must be on "
            "dimension 1 of the scores, and the target holds one label each: squeeze a column of labels."
        )
    return input.movedim(1, -1).flatten(0, -2), target.reshape(-1)


def _labelled(
    op: type[LabelLoss],
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
) -> Tensor:
    scores, labels = _as_rows(floats_only(input, "the loss", NotImplementedError), tensor_only(target))
    if labels._array.dtype != np.int64:
        if labels._array.dtype != np.uint8:
            raise RuntimeError(
                f"expected scalar type Long but found {target.dtype}. Convert the labels with .long()."
            )
        labels = labels.long()
    classes, values, weights = scores._array.shape[1], labels._array, None
    if values.size and (0 <= ignore_index < classes or first_outside(values, classes) is not None):
        counted = values != ignore_index
        labels, weights = wrap(values * counted), counted.astype(scores._array.dtype)
        if (wrong := first_outside(labels._array, classes)) is not None:
            raise IndexError(
                f"Target {wrong} is out of bounds. With {classes} classes, labels go from 0 to {classes - 1}."
            )
    if weight is not None:
        weights = _class_weights(weight, scores, classes)._array[labels._array] * (
            1 if weights is None else weights
        )
    out = op(reduction, weights).apply(scores, labels)
    return (
        out if reduction != "none" or scores is input else out.reshape(target.shape if input.ndim > 1 else ())
    )


def _class_weights(weight: Tensor, scores: Tensor, classes: int) -> Tensor:
    same_dtype("the class weights", scores, weight)
    if weight.shape != (classes,):
        raise RuntimeError(
            f"weight must have one value for each of the {classes} classes, but has shape {list(weight.shape)}"
        )
    return weight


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
    check_loss_input("nll_loss", tensor_only(input))
    return _labelled(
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
    check_loss_input("cross_entropy", tensor_only(input))
    reduction, smoothing = chosen_reduction(size_average, reduce, reduction), label_smoothing
    has_labels = tensor_only(target)._array.shape != input._array.shape
    if has_labels and smoothing <= 0:
        return _labelled(CrossEntropy, input, target, weight, ignore_index, reduction)
    if smoothing > 1:
        raise RuntimeError(f"label_smoothing must be between 0.0 and 1.0. Got: {smoothing}")

    dim = int(input.ndim > 1)
    classes, surprise = input.size(dim), -input.log_softmax(dim)
    if weight is not None:
        surprise = surprise * _class_weights(weight, input, classes).reshape(-1, *[1] * (input.ndim - 2))
    if not has_labels:
        if not target.is_floating_point() or ignore_index >= 0:
            raise RuntimeError(
                "A target of the scores' shape must hold float probabilities, with no ignore_index"
            )
        smoothed = target * (1 - smoothing) + smoothing / classes if smoothing > 0 else target
        return reduced((surprise * smoothed).sum(dim), reduction)

    # Smoothing mixes in the loss for a target that is spread evenly over all classes.
    sharp, counted = (
        _labelled(CrossEntropy, input, target, weight, ignore_index, reduction),
        target != ignore_index,
    )
    even = reduced(surprise.mean(dim).masked_fill(~counted, 0), "sum" if reduction == "mean" else reduction)
    if reduction == "mean":
        even = even / (counted if weight is None else weight[target[counted].long()]).sum()
    return (1 - smoothing) * sharp + smoothing * even


def _check_same_shape(input: Tensor, target: Tensor) -> None:
    if tensor_only(input)._array.shape != tensor_only(target)._array.shape:
        raise ValueError(
            f"Target size ({target.shape}) must be the same as input size ({input.shape}). "
            "Use .squeeze(-1) on a column, or .unsqueeze(-1) on the other."
        )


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
    same_dtype(
        "binary_cross_entropy", floats_only(input, "binary_cross_entropy", NotImplementedError), target
    )
    for name, values in (("input", input._array), ("target", target._array)):
        if values.size and not (values.min() >= 0 and values.max() <= 1):
            advice = " Apply sigmoid first, or use BCEWithLogitsLoss." if name == "input" else ""
            raise RuntimeError(f"all elements of {name} should be between 0 and 1.{advice}")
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
    check_loss_input("binary_cross_entropy_with_logits", input)
    floats_only(target, "binary_cross_entropy_with_logits")
    logits, reduction = (
        input if input._array.dtype is target._array.dtype else input.to(target),
        chosen_reduction(size_average, reduce, reduction),
    )
    if weight is None and pos_weight is None:
        return BinaryCrossEntropyWithLogits(reduction).apply(logits, target)
    losses = BinaryCrossEntropyWithLogits("none").apply(logits, target)
    if pos_weight is not None:
        losses = losses - (pos_weight.to(target).expand_as(target) - 1) * target * logsigmoid(logits)
    return reduced(losses if weight is None else losses * weight.to(target).expand_as(target), reduction)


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
    floats_only(input, "kl_div"), floats_only(target, "kl_div")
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
