"""Multi-head attention."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinygrad_edu.nn import functional as F, init
from tinygrad_edu.nn.functional.attention import attention_weights, joined_mask, split_heads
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
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for parameter in self.parameters(recurse=False):
            if parameter.ndim == 2:
                init.xavier_uniform_(parameter)
        if self.in_proj_bias is not None:
            init.zeros_(self.in_proj_bias)
            init.zeros_(self.out_proj.bias)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # In a pickle of PyTorch's.
        if state.get("add_zero_attn") or self._parameters.get("bias_k") is not None:
            raise NotImplementedError("add_bias_kv and add_zero_attn are not supported")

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
        q, k, v = (split_heads(x, self.num_heads, self.batch_first) for x in self._project(query, key, value))
        mask = joined_mask(attn_mask, key_padding_mask, q, k)
        weights = attention_weights(q, k, mask, None, blind_is_zero=not need_weights)
        weights = F.dropout(weights, self.dropout, self.training)
        heads = (weights @ v).permute(2, 0, 1, 3).flatten(2)  # (steps, batch, features)
        out = F.linear(heads, self.out_proj.weight, self.out_proj.bias)  # as in PyTorch, its hooks do not run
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
