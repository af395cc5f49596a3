"""The rarer normalisations."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.nn.functional.normalization import LayerNorm, channel_shape
from tinygrad_edu.ops.operands import as_sizes
from tinygrad_edu.tensor import Tensor

__all__ = ["group_norm", "rms_norm"]


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each example within each group of its channels."""
    shape = channel_shape("group_norm", input, weight, bias)
    if shape[0] % num_groups:
        raise RuntimeError(f"group_norm cannot divide {shape[0]} channels into {num_groups} groups")
    size = math.prod(input.shape[1:]) // num_groups
    if size * len(input) == 1:
        raise ValueError(
            f"Expected more than 1 value per channel when training, got input size {input.shape}"
        )
    grouped = input.reshape(len(input), num_groups, shape[0] // num_groups, math.prod(input.shape[2:]))
    weight, bias = (None if p is None else p.reshape(num_groups, -1, 1) for p in (weight, bias))
    out = LayerNorm((2, 3), size, eps).apply(grouped.contiguous(), weight, bias)
    return named("NativeGroupNormBackward0", out.reshape(input.shape))


def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Scale each example to a root mean square of 1 over its last dimensions."""
    last = as_sizes((normalized_shape,))
    if input.shape[-len(last) :] != last:
        raise RuntimeError(
            f"rms_norm expects an input whose shape ends in {list(last)}, but got {list(input.shape)}"
        )
    floor = float(np.finfo(input._array.dtype).eps) if eps is None else eps
    scale = ((input * input).mean(tuple(range(-len(last), 0)), keepdim=True) + floor).rsqrt()
    out = input * scale
    out = (
        out if out.is_contiguous() else out.contiguous()
    )  # as in PyTorch, a transpose does not carry through
    return out if weight is None else out * weight.reshape(last)
