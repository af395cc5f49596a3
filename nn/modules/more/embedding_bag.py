"""A bag of words: one vector for a whole text."""

from __future__ import annotations

from typing import Any

from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.modules.linear import Embedding
from tinygrad_edu.nn.modules.support.printing import changed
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
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if mode not in ("mean", "sum", "max"):
            raise ValueError(f"mode must be 'mean', 'sum' or 'max', not {mode!r}")
        settings = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse, _weight
        super().__init__(num_embeddings, embedding_dim, *settings, device=device, dtype=dtype)
        self.mode, self.include_last_offset = mode, include_last_offset

    @classmethod
    def from_pretrained(cls, embeddings: Tensor, freeze: bool = True, **options: Any) -> EmbeddingBag:  # type: ignore[override]
        """Bags of given vectors, which by default are not trained further."""
        rows, columns = embeddings.shape
        return cls(rows, columns, _weight=embeddings, **options).requires_grad_(not freeze)

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        table = self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse
        bags = per_sample_weights, self.include_last_offset, self.padding_idx
        return F.embedding_bag(input, self.weight, offsets, *table, *bags)

    def extra_repr(self) -> str:
        sizes = f"{self.num_embeddings}, {self.embedding_dim}{changed(self, max_norm=None, norm_type=2)}"
        return f"{sizes}, mode={self.mode!r}{changed(self, padding_idx=None)}"
