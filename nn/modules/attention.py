"""Multi-head attention."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinygrad_edu.nn import functional as F, init
from tinygrad_edu.nn.functional.attention import additive_mask, attention_weights
from tinygrad_edu.nn.modules.linear import Linear
from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.parameter import new_parameter
from tinygrad_edu.tensor import Tensor

__all__ = ["MultiheadAttention"]


class NonDynamicallyQuantizableLinear(Linear):
    """A Linear, under the name that PyTorch prints for the output layer of attention."""


class MultiheadAttention(Module):
    """Several attentions side by side, each on its own projection of the queries, keys and values."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if add_bias_kv or add_zero_attn:
            raise NotImplementedError(
                f"{'add_bias_kv' if add_bias_kv else 'add_zero_attn'}=True is not supported"
            )
        if embed_dim <= 0 or num_heads <= 0:
            raise ValueError("embed_dim and num_heads must be greater than 0")
        if embed_dim % num_heads:
            raise AssertionError("embed_dim must be divisible by num_heads")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.batch_first = dropout, batch_first
        joined = self.kdim == self.vdim == embed_dim
        shapes = {
            "in": (3 * embed_dim, embed_dim),
            "q": (embed_dim, embed_dim),
            "k": (embed_dim, self.kdim),
            "v": (embed_dim, self.vdim),
        }
        for name, shape in shapes.items():
            weight = new_parameter(*shape, device=device, dtype=dtype) if joined == (name == "in") else None
            self.register_parameter(f"{name}_proj_weight", weight)
        self.register_parameter("in_proj_bias", new_parameter(3 * embed_dim, dtype=dtype) if bias else None)
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, dtype=dtype)
        for parameter in self.parameters(recurse=False):
            if parameter.ndim == 2:
                init.xavier_uniform_(parameter)
        if bias:
            init.zeros_(self.out_proj.bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Any]:
        """The output, and the attention weights. True in a mask means that a key may not be seen."""
        if is_causal and attn_mask is None:
            raise RuntimeError("is_causal only describes attn_mask, so that must be given too")
        if (
            query.ndim not in (2, 3)
            or not query.ndim == key.ndim == value.ndim
            or query.size(-1) != self.embed_dim
            or key.shape[:-1] != value.shape[:-1]
        ):
            shapes = ", ".join(str(list(x.shape)) for x in (query, key, value))
            raise AssertionError(
                f"attention expects 2D or 3D inputs with an embedding dimension of {self.embed_dim}, "
                f"and a value for each key, but got {shapes}"
            )
        batched = query.ndim == 3
        q, k, v = (self._split_heads(x) for x in self._project(query, key, value))
        mask = self._mask(attn_mask, key_padding_mask, q, k)
        weights = attention_weights(q, k, mask, None, blind_is_zero=not need_weights)
        weights = F.dropout(weights, self.dropout, self.training)
        out: Tensor = self.out_proj((weights @ v).permute(2, 0, 1, 3).flatten(2))  # (steps, batch, features)
        out = out.squeeze(1) if not batched else out.transpose(0, 1) if self.batch_first else out
        if not need_weights:
            return out, None
        weights = weights.mean(1) if average_attn_weights else weights
        return out, weights if batched else weights.squeeze(0)

    def _project(self, query: Tensor, key: Tensor, value: Tensor) -> Sequence[Tensor]:
        if self.in_proj_weight is None:
            weights = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        elif query is key is value:
            return F.linear(query, self.in_proj_weight, self.in_proj_bias).chunk(3, -1)
        else:
            weights = self.in_proj_weight.chunk(3)
        biases = (None,) * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        return [F.linear(*parts) for parts in zip((query, key, value), weights, biases, strict=True)]

    def _split_heads(self, x: Tensor) -> Tensor:
        """To (batch, heads, steps, features of one head)."""
        heads = x.unflatten(-1, (self.num_heads, self.head_dim))
        if x.ndim == 2:
            return heads.transpose(0, 1).unsqueeze(0)
        return heads.transpose(1, 2) if self.batch_first else heads.permute(1, 2, 0, 3)

    def _mask(
        self, attn_mask: Tensor | None, padding_mask: Tensor | None, q: Tensor, k: Tensor
    ) -> Tensor | None:
        (batch, heads, queries, _), keys, mask = q.shape, k.shape[2], None
        if attn_mask is not None:
            if attn_mask.shape not in ((queries, keys), (batch * heads, queries, keys)):
                raise RuntimeError(
                    f"attn_mask has shape {list(attn_mask.shape)}, "
                    f"but should be {[queries, keys]} or {[batch * heads, queries, keys]}"
                )
            mask = additive_mask(
                attn_mask if attn_mask.ndim == 2 else attn_mask.unflatten(0, (batch, heads)), q
            )
        if padding_mask is not None:
            if padding_mask.shape != (batch, keys) and (batch, padding_mask.shape) != (1, (keys,)):
                raise AssertionError(
                    f"key_padding_mask has shape {list(padding_mask.shape)}, but should be {[batch, keys]}"
                )
            padding = additive_mask(padding_mask.reshape(batch, 1, 1, keys), q)
            mask = padding if mask is None else mask + padding
        return mask
