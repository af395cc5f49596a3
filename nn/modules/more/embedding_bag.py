"""A bag of words: one vector for a whole text."""

from __future__ import annotations

from typing import Any

from tinygrad_edu.nn.modules.linear import Embedding
from tinygrad_edu.nn.modules.support.printing import changed
from tinygrad_edu.ops.creation import arange
from tinygrad_edu.ops.join import cat, stack
from tinygrad_edu.tensor import Tensor

__all__ = ["EmbeddingBag"]


class EmbeddingBag(Embedding):
    """The mean, sum or max of the embeddings in each bag. A bag is a row, or a run that starts at an offset."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        **options: Any,
    ) -> None:
        if mode not in ("mean", "sum", "max"):
            raise ValueError(f"mode must be 'mean', 'sum' or 'max', not {mode!r}")
        settings = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse, _weight
        super().__init__(num_embeddings, embedding_dim, *settings, **options)
        self.mode, self.include_last_offset = mode, include_last_offset

    @classmethod
    def from_pretrained(cls, embeddings: Tensor, freeze: bool = True, **options: Any) -> EmbeddingBag:  # type: ignore[override]
        """Bags of given vectors, which by default are not trained further."""
        rows, columns = embeddings.shape
        return cls(rows, columns, _weight=embeddings, _freeze=freeze, **options)

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        if input.ndim != (2 if offsets is None else 1):
            raise ValueError("EmbeddingBag takes a 2-D input, or a 1-D input with offsets")
        if per_sample_weights is not None and self.mode != "sum":
            raise NotImplementedError("per_sample_weights needs mode='sum'")
        if offsets is None:
            edges = arange(len(input) + 1) * input.shape[1]
        else:
            edges = offsets if self.include_last_offset else cat([offsets, offsets.new_tensor([len(input)])])
        count, words = len(edges) - 1, input.flatten()
        bags, vectors = arange(count).repeat_interleave(edges.diff().long()), super().forward(words)
        if len(bags) != len(words):
            raise RuntimeError("offsets must start at 0, and the last bag must end with the input")
        if per_sample_weights is not None:
            vectors = vectors * per_sample_weights.reshape(-1, 1)
        if self.padding_idx is not None:
            bags, vectors = bags[words != self.padding_idx], vectors[words != self.padding_idx]

        sizes = bags.bincount(minlength=count)
        if self.mode == "max":  # an empty bag gives zeros, as its sum does
            return stack(
                [bag.max(0).values if len(bag) else bag.sum(0) for bag in vectors.split(sizes.tolist())]
            )
        totals = vectors.new_zeros(count, self.embedding_dim).index_add(0, bags, vectors)
        return totals if self.mode == "sum" else totals / sizes.clamp(min=1).unsqueeze(1)

    def extra_repr(self) -> str:
        sizes = f"{self.num_embeddings}, {self.embedding_dim}{changed(self, max_norm=None, norm_type=2)}"
        return f"{sizes}, mode={self.mode!r}{changed(self, padding_idx=None)}"
