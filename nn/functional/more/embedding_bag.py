"""A bag of words: one vector for a whole text."""

from __future__ import annotations

from tinygrad_edu.nn.functional.linear import embedding, padding_row
from tinygrad_edu.ops.creation import arange
from tinygrad_edu.ops.join import cat, stack
from tinygrad_edu.tensor import Tensor

__all__ = ["embedding_bag"]


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The mean, sum or max of the embeddings in each bag. A bag is a row, or a run that starts at an offset."""
    if mode not in ("mean", "sum", "max"):
        raise ValueError(f"mode must be 'mean', 'sum' or 'max', not {mode!r}")
    if input.ndim != (2 if offsets is None else 1):
        raise ValueError("embedding_bag takes a 2-D input, or a 1-D input with offsets")
    if per_sample_weights is not None and mode != "sum":
        raise NotImplementedError("per_sample_weights needs mode='sum'")
    if offsets is None:
        edges = arange(len(input) + 1) * input.shape[1]
    else:
        edges = offsets if include_last_offset else cat([offsets, offsets.new_tensor([len(input)])])
    count, words = len(edges) - 1, input.flatten()
    bags = arange(count).repeat_interleave(edges.diff().long())
    vectors = embedding(words, weight, padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
    if len(bags) != len(words):
        raise RuntimeError("offsets must start at 0, and the last bag must end with the input")
    if per_sample_weights is not None:
        vectors = vectors * per_sample_weights.reshape(-1, 1)
    if (padding := padding_row(padding_idx, len(weight))) is not None:
        bags, vectors = bags[words != padding], vectors[words != padding]

    sizes = bags.bincount(minlength=count)
    if mode == "max":  # an empty bag gives zeros, as its sum does
        return stack([bag.max(0).values if len(bag) else bag.sum(0) for bag in vectors.split(sizes.tolist())])
    totals = vectors.new_zeros(count, weight.shape[1]).index_add(0, bags, vectors)
    return totals if mode == "sum" else totals / sizes.clamp(min=1).unsqueeze(1)
