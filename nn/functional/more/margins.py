"""Losses that want one score to beat another by a margin, and are zero once it does."""

from __future__ import annotations

from tinygrad_edu.nn.functional.more.distance import pairwise_distance
from tinygrad_edu.nn.functional.support.reduction import chosen_reduction, reduced
from tinygrad_edu.tensor import Tensor

__all__ = ["cosine_embedding_loss", "margin_ranking_loss", "triplet_margin_loss"]


def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin - target * (input1 - input2)), where target is 1 if input1 should be larger, or else -1."""
    if not input1.ndim == input2.ndim == target.ndim:
        raise RuntimeError(
            "margin_ranking_loss: both inputs and the target need the same number of dimensions"
        )
    losses = (margin - target * (input1 - input2)).clamp(min=0)
    return reduced(losses, chosen_reduction(size_average, reduce, reduction))


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin + distance(anchor, positive) - distance(anchor, negative))"""
    if margin <= 0:
        raise ValueError(f"margin must be greater than 0, but is {margin}")
    near, far = pairwise_distance(anchor, positive, p, eps), pairwise_distance(anchor, negative, p, eps)
    if swap:
        far = far.minimum(pairwise_distance(positive, negative, p, eps))
    return reduced((margin + near - far).clamp(min=0), chosen_reduction(size_average, reduce, reduction))


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """1 - cosine for pairs whose target is 1, and max(0, cosine - margin) for those whose target is -1."""
    if target.ndim > 1 or not input1.ndim == input2.ndim == target.ndim + 1:
        raise RuntimeError(
            "cosine_embedding_loss needs inputs of shape (N, features) and a target of shape (N,)"
        )
    squares = [(x * x).sum(-1) + 1e-12 for x in (input1, input2)]
    cosine = (input1 * input2).sum(-1) / (squares[0] * squares[1]).sqrt()
    losses = (1 - cosine) * (target == 1) + (cosine - margin).clamp(min=0) * (target == -1)
    return reduced(losses, chosen_reduction(size_average, reduce, reduction))
