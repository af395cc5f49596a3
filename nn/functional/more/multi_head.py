"""`nn.MultiheadAttention` as one function of its weights. The layer is the easier to read."""

from __future__ import annotations

from typing import Any

from tinygrad_edu.nn.functional.attention import attention_weights, joined_mask, split_heads
from tinygrad_edu.nn.functional.dropout import dropout
from tinygrad_edu.nn.functional.linear import linear
from tinygrad_edu.tensor import Tensor

__all__ = ["multi_head_attention_forward"]


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Any,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Any = None,
    k_proj_weight: Any = None,
    v_proj_weight: Any = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """The output and the attention weights, for inputs of shape (steps, batch, features) or (steps, features)."""
    if add_zero_attn or any(extra is not None for extra in (bias_k, bias_v, static_k, static_v)):
        raise NotImplementedError("add_zero_attn, bias_k, bias_v, static_k and static_v are not supported")
    if is_causal and attn_mask is None:
        raise RuntimeError("is_causal only describes attn_mask, so that must be given too")
    if query.size(-1) != embed_dim_to_check:
        raise AssertionError(f"expected an embedding dimension of {embed_dim_to_check}, not {query.size(-1)}")
    separate = q_proj_weight, k_proj_weight, v_proj_weight
    matrices = separate if use_separate_proj_weight else in_proj_weight.chunk(3)
    biases = (None,) * 3 if in_proj_bias is None else in_proj_bias.chunk(3)
    Q, K, V = (split_heads(x, num_heads) for x in map(linear, (query, key, value), matrices, biases))
    scores = attention_weights(Q, K, joined_mask(attn_mask, key_padding_mask, Q, K), None, not need_weights)
    scores = dropout(scores, dropout_p, training)
    out = linear((scores @ V).permute(2, 0, 1, 3).flatten(2), out_proj_weight, out_proj_bias)
    shown = scores.mean(1) if average_attn_weights else scores
    if query.ndim == 2:
        out, shown = out.squeeze(1), shown.squeeze(0)
    return out, shown if need_weights else None
