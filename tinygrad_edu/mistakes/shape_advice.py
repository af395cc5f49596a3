"""The fix for tensors that do not fit a layer or a loss, where their shapes and dtypes show the cause."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tinygrad_edu.autograd.support import door

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

Shape = tuple[int, ...]
SWAPPED = " The arguments look swapped: the model's output comes first, and the target second."


def for_linear(shape: Shape, features: int) -> str:
    """For an input whose last size is not the layer's `in_features`."""
    if len(shape) > 2 and math.prod(shape[1:]) == features:
        return " Flatten each example first, with x.flatten(1) or nn.Flatten()."
    if len(shape) == 1 and features == 1:
        return " If these are examples of one feature, make them a column with x.unsqueeze(1)."
    if math.prod(shape) == features:
        return (
            " If this is one example, give the model a batch of one: x.unsqueeze(0), and flatten after that."
        )
    if len(shape) == 3 and shape[1] == features:
        return " The features must come last. If they are on dimension 1, move them with x.transpose(1, 2)."
    if len(shape) > 3:
        return f" Flatten each example with x.flatten(1), and set in_features={math.prod(shape[1:])}."
    return f" If the input is as you meant it, set in_features={shape[-1]}." if len(shape) > 1 else ""


def for_convolution(shape: Sequence[int], channels: int, rank: int) -> str:
    """For an input that does not have `channels` channels before `rank` sizes."""
    if len(shape) == rank + 1 and channels == 1:
        return " If this is a batch with one channel, add that dimension with x.unsqueeze(1)."
    if len(shape) in (rank + 1, rank + 2) and shape[-1] == channels != shape[-2]:
        return f" The channels seem to come last. Move them with x.movedim(-1, {len(shape) - rank - 1})."
    if len(shape) == rank + 2:
        return f" If the input is as you meant it, set in_channels={shape[1]}."
    return f" Reshape the input to [batch, {channels}, {'length' if rank == 1 else 'height, width'}]."


def for_labels(scores: Tensor, target: Tensor) -> str:
    """For scores and a target that cross_entropy or nll_loss has refused."""
    shape, labels = tuple(scores.shape), tuple(target.shape)
    fits_backwards = len(labels) > len(shape) and shape == labels[:1] + labels[2:]
    if target.is_floating_point() and (
        fits_backwards or (len(labels) > 1 and not scores.is_floating_point())
    ):
        return SWAPPED
    if not scores.is_floating_point() and labels != shape:
        return " Convert the scores with .float()."
    if labels == shape and len(shape) > 1 and not target.is_floating_point():
        return " For one-hot rows, give the labels themselves, target.argmax(1), or else target.float()."
    if labels == shape and not target.is_floating_point():
        if scores.requires_grad:
            return " It needs a score for every class. For yes or no with one output, use BCEWithLogitsLoss."
        return (
            " It needs a score for every class, [N, classes]: give it the model's output, before any argmax."
        )
    if labels == shape[:1] + shape[2:]:  # so the dtype is at fault
        if door.read(lambda values: bool((values % 1 == 0).all()), target):
            return " Convert the labels with .long()."
        return " These are not whole numbers, so they are no class labels. To predict numbers, use mse_loss."
    if labels[-1:] == (1,) and labels[:-1] == shape[:1] + shape[2:]:
        return " Remove the labels' last dimension with .squeeze(-1)."
    if labels[1:2] == (1,) and labels[:1] + labels[2:] == shape[:1] + shape[2:]:
        return " Remove the labels' channel dimension with .squeeze(1)."
    if labels == shape[:1] and set(shape[2:]) == {1}:
        return " Remove the scores' last dimensions with .flatten(1)."
    if len(shape) == 3 and labels == shape[1::-1] != shape[:2]:
        flat = f"scores.reshape(-1, {shape[-1]}) and labels.T.reshape(-1)"
        return f" Only one of the two has the batch first. With the classes last, give it {flat}."
    in_one_order = labels == shape[:-1] or len(labels) == 1 or len(shape) == 2
    if len(shape) > 1 and math.prod(labels) == math.prod(shape[:-1]) and in_one_order:
        flat = f"scores.reshape(-1, {shape[-1]}) and labels.reshape(-1)"
        return f" With the classes last and a label for each position, give it {flat}."
    if len(shape) == 3 and labels == shape[:1]:
        return (
            " There are scores for every step, but one label a sequence. Take the last step: scores[:, -1]."
        )
    return ""


def for_same_shape(prediction: Tensor, target: Tensor) -> str:
    """For a loss on yes or no, whose operands differ in shape."""
    shape, wanted = tuple(prediction.shape), tuple(target.shape)
    if (*wanted, 1) == shape or (*shape, 1) == wanted:
        return " Use .squeeze(-1) on the column, or .unsqueeze(-1) on the other."
    if shape[:-1] == wanted:
        return f" For one label among {shape[-1]} classes use cross_entropy, and for yes or no one output."
    return ""


def for_regression(prediction: Tensor, target: Tensor) -> str:
    """For a loss such as mse_loss, whose operands do not broadcast."""
    are_labels = prediction.shape[:-1] == target.shape and not target.is_floating_point()
    return " For class labels, use cross_entropy." if are_labels else ""
