"""What the losses on class labels share: shapes, class weights and ignored labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu import dtypes, kernels
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.mistakes.shape_advice import for_labels
from tinygrad_edu.nn.functional.support.reduction import Loss
from tinygrad_edu.ops.operands import floats_only, same_dtype, tensor_only
from tinygrad_edu.tensor import Tensor


class LabelLoss(Loss):
    """A loss on rows of scores with one label each. A row may have a weight, which is 0 if it is ignored."""

    counted: Array = None  # which rows are not ignored, if any are
    weights: Array = None

    def weigh_rows(self, labels: Array, class_weights: Array, classes: int, ignored: int, dtype: Any) -> None:
        """Check the labels, and work out each row's weight."""
        self.counted = self.weights = None
        if labels.size and (0 <= ignored < classes or kernels.first_outside(labels, classes) is not None):
            self.counted = labels != ignored
            self.weights = self.counted.astype(dtype)
            if (wrong := kernels.first_outside(self.usable(labels), classes)) is not None:
                raise IndexError(
                    f"Target {wrong} is out of bounds. With {classes} classes, labels go from 0 to {classes - 1}."
                    + " For yes or no with one output, use BCEWithLogitsLoss." * (classes == 1)
                )
        if class_weights is not None:
            self.weights = class_weights[self.usable(labels)] * (1 if self.weights is None else self.weights)

    def usable(self, labels: Array) -> Array:
        """The labels, with 0 for each that is ignored."""
        return labels if self.counted is None else labels * self.counted

    def at(self, labels: Array) -> tuple[Array, Array]:
        """The index that picks from each row the element at its label."""
        return np.arange(len(labels)), self.usable(labels)

    def reduce_rows(self, losses: Array) -> Array:
        """Finish the forward pass. A mean divides by the total weight."""
        if self.weights is None:
            return self.reduce(losses)
        return self.reduce(
            kernels.keep_where(self.weights != 0, losses) * self.weights, float(self.weights.sum())
        )

    def each_row(self, grad: Array) -> Array:
        """The gradient of each row's loss."""
        if self.weights is None:
            return self.each(grad)
        return kernels.keep_where(self.weights != 0, self.each(grad) * self.weights)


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
            + for_labels(input, target)
        )
    if labels != shape[:1] + shape[2:]:
        raise RuntimeError(
            f"Expected target size {[shape[0], *shape[2:]]}, got {list(labels)}.{for_labels(input, target)}"
        )
    return input.movedim(1, -1).flatten(0, -2), target.reshape(-1)


def labelled(
    op: type[LabelLoss],
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
) -> Tensor:
    """Apply such a loss to scores and labels of any of the shapes that PyTorch takes."""
    scores, labels = _as_rows(floats_only(input, "the loss", NotImplementedError), tensor_only(target))
    if labels._array.dtype != np.int64:
        if labels._array.dtype not in (np.uint8, *dtypes.LONGS):
            raise RuntimeError(
                f"expected scalar type Long but found {target.dtype}.{for_labels(input, target)}"
            )
        labels = labels.long()
    node, classes = op(reduction), scores._array.shape[1]
    weight = None if weight is None else class_weights(weight, scores, classes)
    door.read(node.weigh_rows, labels, weight, classes, ignore_index, scores._array.dtype)
    out = node.apply(scores, labels)
    return (
        out if reduction != "none" or scores is input else out.reshape(target.shape if input.ndim > 1 else ())
    )


def class_weights(weight: Tensor, scores: Tensor, classes: int) -> Tensor:
    """Refuse weights that do not fit the scores."""
    same_dtype("the class weights", scores, weight)
    if weight.shape != (classes,):
        raise RuntimeError(
            f"weight must have one value for each of the {classes} classes, but has shape {list(weight.shape)}"
        )
    return weight
