"""Attention: each query takes a mean of the values, weighted by how well it matches their keys."""

from __future__ import annotations

import functools
import math

import numpy as np

from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.failures import fits_into
from tinygrad_edu.nn.functional.dropout import dropout
from tinygrad_edu.ops.join import cat
from tinygrad_edu.tensor import Tensor

__all__ = ["scaled_dot_product_attention"]

MOST_WEIGHTS = 2**21  # of queries on keys, to compute at once


def additive_mask(blocked: Tensor, like: Tensor) -> Tensor:
    """A bool mask as numbers to add to the scores: -inf where it holds, and 0 elsewhere. Floats pass through."""
    if blocked.is_floating_point():
        return blocked
    return like.new_zeros(blocked.shape).masked_fill(blocked, -math.inf)


def attention_weights(
    Q: Tensor, K: Tensor, mask: Tensor | None, scale: float | None, blind_is_zero: bool
) -> Tensor:
    """softmax(Q @ K.T / sqrt(d) + mask). A query that may see no key gets NaN, or else zeros."""
    d = Q.size(-1)
    scores = (Q * (1 / math.sqrt(d) if scale is None else scale)) @ K.mT
    if mask is None:
        return scores.softmax(-1)
    _check_mask(mask, scores)
    if blind_is_zero:
        blind = (mask == -math.inf).all(-1, keepdim=True)
        if blind.any():
            return (scores + mask.masked_fill(blind, 0)).softmax(-1).masked_fill(blind, 0)
    return (scores + mask).softmax(-1)


def _check_mask(mask: Tensor, scores: Tensor) -> None:
    if not fits_into(mask.shape, scores.shape) or mask.dtype.itemsize > scores.dtype.itemsize:
        raise RuntimeError(
            f"a {mask.dtype} mask of shape {list(mask.shape)} "
            f"does not fit {scores.dtype} scores of shape {list(scores.shape)}"
        )


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """softmax(query @ key.T / sqrt(width)) @ value. True in `attn_mask` means that a query may see that key."""
    if is_causal and attn_mask is not None:
        raise RuntimeError("Explicit attn_mask should not be set when is_causal=True")
    if is_causal:
        attn_mask = wrap(np.tri(query.size(-2), key.size(-2), dtype=bool))
    rows = max(MOST_WEIGHTS // max(math.prod(query.shape[:-2]) * key.size(-2), 1), 64)
    if rows < query.size(-2) and not dropout_p:  # a long sequence, so take a few queries at a time
        parts = query.split(rows, -2)
        shared = attn_mask is None or attn_mask.ndim < 2 or attn_mask.size(-2) == 1
        masks = [attn_mask] * len(parts) if shared or attn_mask is None else attn_mask.split(rows, -2)
        attend = functools.partial(scaled_dot_product_attention, scale=scale, enable_gqa=enable_gqa)
        return cat([attend(part, key, value, mask) for part, mask in zip(parts, masks, strict=True)], -2)
    if attn_mask is not None and not attn_mask.is_floating_point():
        attn_mask = additive_mask(~attn_mask, query)
    if enable_gqa:
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    weights = attention_weights(query, key, attn_mask, scale, blind_is_zero=True)
    return dropout(weights, dropout_p) @ value


def split_heads(x: Tensor, count: int, batch_first: bool = False) -> Tensor:
    """A sequence, or a batch of them, as (batch, heads, steps, features of one head)."""
    heads = x.unflatten(-1, (count, x.shape[-1] // count))
    if x.ndim == 2:
        return heads.transpose(0, 1).unsqueeze(0)
    return heads.transpose(1, 2) if batch_first else heads.permute(1, 2, 0, 3)


def joined_mask(attn_mask: Tensor | None, padding_mask: Tensor | None, Q: Tensor, K: Tensor) -> Tensor | None:
    """The two masks of multi-head attention, as one to add to the scores."""
    (batch, heads, queries, _), keys, mask = Q.shape, K.shape[2], None
    if attn_mask is not None:
        if attn_mask.shape not in ((queries, keys), (batch * heads, queries, keys)):
            raise RuntimeError(
                f"attn_mask has shape {list(attn_mask.shape)}, "
                f"but should be {[queries, keys]} or {[batch * heads, queries, keys]}"
            )
        mask = additive_mask(attn_mask if attn_mask.ndim == 2 else attn_mask.unflatten(0, (batch, heads)), Q)
    if padding_mask is not None:
        if padding_mask.shape != (batch, keys) and (batch, padding_mask.shape) != (1, (keys,)):
            raise AssertionError(
                f"key_padding_mask has shape {list(padding_mask.shape)}, but should be {[batch, keys]}"
            )
        padding = additive_mask(padding_mask.reshape(batch, 1, 1, keys), Q)
        mask = padding if mask is None else mask + padding
    return mask
