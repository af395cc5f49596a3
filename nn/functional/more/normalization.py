"""The rarer normalisations."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tinygrad_edu.autograd.support import channels_last
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.nn.functional.normalization import LayerNorm, batch_norm, channel_shape
from tinygrad_edu.nn.functional.padding import pad
from tinygrad_edu.nn.functional.pooling import avg_pool2d
from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.operands import as_sizes
from tinygrad_edu.tensor import Tensor

__all__ = ["group_norm", "instance_norm", "local_response_norm", "rms_norm"]


@widening_halves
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
    return named("NativeGroupNormBackward0", channels_last.pass_on(input, out.reshape(input.shape)))


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel of each example by its own statistics, or else by their running averages."""
    if not use_input_stats:
        return batch_norm(input, running_mean, running_var, weight, bias, eps=eps)
    channels, *ones = channel_shape("instance_norm", input, running_mean, running_var)
    if math.prod(input.shape[2:]) == 1:
        raise ValueError(f"Expected more than 1 spatial element when training, got input size {input.shape}")
    for running, statistic in ((running_mean, Tensor.mean), (running_var, Tensor.var)):
        if running is not None:
            running.detach().lerp_(statistic(input.detach(), list(range(2, 2 + len(ones)))).mean(0), momentum)
    return group_norm(input, channels, weight, bias, eps)


def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """input / (k + alpha * the mean of input**2 over `size` neighbouring channels) ** beta"""
    if input.ndim < 3:
        raise ValueError(f"expected 3D or higher input (got {input.ndim}D input)")
    if not input.numel():
        return input
    squares = pad(input.square().flatten(2), (0, 0, size // 2, (size - 1) // 2))
    nearby = avg_pool2d(squares, (size, 1), stride=1).reshape(input.shape)
    return input / (k + alpha * nearby) ** beta


@widening_halves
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
    out = input * ((input * input).mean(tuple(range(-len(last), 0)), keepdim=True) + floor).rsqrt()
    if not out.is_contiguous():  # as in PyTorch, a transpose does not carry through
        out = out.contiguous()
    return out if weight is None else out * weight.reshape(last)
