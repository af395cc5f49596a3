"""How a loss turns one value per example into its result: 'mean', 'sum' or 'none'."""

from __future__ import annotations

import warnings

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.mistakes.broadcasting import check_loss_shapes
from tinygrad_edu.mistakes.shape_advice import for_regression
from tinygrad_edu.ops.operands import floats_only, promote, tensor_only
from tinygrad_edu.ops.views import broadcast_tensors
from tinygrad_edu.tensor import Tensor


def chosen_reduction(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """The reduction that was asked for, by name or by PyTorch's two older flags."""
    if size_average is None and reduce is None:
        return reduction
    reduction = (
        "none" if reduce is not None and not reduce else "mean" if size_average in (None, True) else "sum"
    )
    warnings.warn(f"size_average and reduce are deprecated, please use reduction={reduction!r}", stacklevel=3)
    return reduction


def _check(reduction: str) -> str:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"{reduction} is not a valid value for reduction. Use 'mean', 'sum' or 'none'.")
    return reduction


def reduced(losses: Tensor, reduction: str) -> Tensor:
    """The reduction for a loss that is composed of other ops."""
    return losses if _check(reduction) == "none" else losses.mean() if reduction == "mean" else losses.sum()


class Loss(Op):
    """A loss that is one node, reduction included."""

    def __init__(self, reduction: str) -> None:
        self.reduction = _check(reduction)

    def reduce(self, losses: Array, count: float | None = None) -> Array:
        """Finish the forward pass. A mean divides by `count`, by default the number of losses."""
        self.count = losses.size if count is None else count
        if self.reduction == "none":
            return losses
        if losses.dtype.char == "e" and self.reduction == "mean":  # the total might not fit in float16
            return (losses.astype(np.float32).sum() / self.count).astype(np.float16)
        total = kernels.total(losses)
        return total / self.count if self.reduction == "mean" else total

    def each(self, grad: Array) -> Array:
        """The gradient of each of the losses, from that of the result."""
        return grad * (1 / self.count) if self.reduction == "mean" and self.count else grad


def paired(name: str, input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """A prediction and its target, of one shape and dtype."""
    shapes = tensor_only(input)._array.shape, tensor_only(target)._array.shape
    if shapes[0] != shapes[1]:
        if any(1 != a != b != 1 for a, b in zip(shapes[0][::-1], shapes[1][::-1], strict=False)):
            raise RuntimeError(
                f"The size of tensor a {list(shapes[0])} must match the size of tensor b {list(shapes[1])}: "
                f"{name} compares each value with its target.{for_regression(input, target)}"
            )
        input, target = broadcast_tensors(input, target)
        check_loss_shapes(*shapes, input._node or target._node)
    input, target = promote(input, target)
    return floats_only(input, name, NotImplementedError), target


def weighted(losses: Tensor, weight: Tensor, reduction: str) -> Tensor:
    """The reduction, with a weight for each loss."""
    if weight.shape != losses.shape:
        raise ValueError("Weights and input must have the same size.")
    return (
        (losses * weight).sum() / weight.sum() if reduction == "mean" else reduced(losses * weight, reduction)
    )
