"""Normalisation: shift and scale values to mean 0 and variance 1. The kinds differ in which values go together."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tinygrad_edu.autograd.failures import quietly
from tinygrad_edu.autograd.names import named
from tinygrad_edu.autograd.op import Array, Op, is_traced
from tinygrad_edu.ops.arrays import dot_along, laid_out_like, sum_along
from tinygrad_edu.ops.operands import as_sizes, floats_only, same_dtype
from tinygrad_edu.tensor import Tensor


class Normalization(Op):
    """An op that takes means and variances along some axes."""

    def __init__(self, axes: tuple[int, ...], count: int, eps: float) -> None:
        self.axes, self.count, self.eps = axes, count, float(eps)

    def center(self, x: Array) -> tuple[Array, Array, Array]:
        """x - mean, the mean, and the variance."""
        mean = sum_along(x, self.axes) / self.count
        centered = x - mean
        return centered, mean, dot_along(centered, centered, self.axes) / self.count


class BatchNorm(Normalization):
    """out = weight * normalized + bias, where normalized = (x - mean) / std for each channel, over the batch

    grad_bias = sum(grad)
    grad_weight = sum(grad * normalized)
    grad_x = weight / std * (grad - grad_bias / n - normalized * grad_weight / n)
    """

    def forward(self, x: Array, weight: Array, bias: Array) -> Array:
        centered, mean, variance = self.kept = self.center(x)
        out = centered * (self.per_channel(weight, 1) / np.sqrt(variance + self.eps))
        out += self.per_channel(bias, 0)
        return out

    def backward(self, grad: Array, x: Array, weight: Array) -> Array:
        # A second derivative must see how these depend on x, so then they are computed afresh.
        centered, _, variance = self.center(x) if is_traced(x) else self.kept
        grad, std = laid_out_like(grad, centered), np.sqrt(variance + self.eps)
        grad_bias = sum_along(grad, self.axes)
        grad_weight = dot_along(grad, centered, self.axes) / std
        grad_x = centered * (-grad_weight / (std * self.count))
        grad_x += grad
        grad_x -= grad_bias / self.count
        grad_x *= self.per_channel(weight, 1) / std
        return grad_x, grad_weight.reshape(-1), grad_bias.reshape(-1)

    def per_channel(self, values: Array, default: int) -> Array:
        """One value for each channel, shaped to broadcast against x."""
        return default if values is None else values.reshape(-1, *[1] * (len(self.axes) - 1))


class LayerNorm(Normalization):
    """out = weight * normalized + bias, where normalized = (x - mean) / std within each example

    grad_bias = sum(grad)
    grad_weight = sum(grad * normalized)
    grad_x = (g - mean(g) - normalized * mean(g * normalized)) / std, where g = grad * weight
    """

    def normalize(self, x: Array) -> tuple[Array, Array]:
        """(x - mean) / std, and 1 / std."""
        normalized, _, variance = self.center(x)
        scale = 1 / np.sqrt(variance + self.eps)
        normalized *= scale
        return normalized, scale

    def forward(self, x: Array, weight: Array, bias: Array) -> Array:
        normalized, _ = self.kept = self.normalize(x)
        out = normalized * (1 if weight is None else weight)
        if bias is not None:
            out += bias
        return out

    def backward(self, grad: Array, x: Array, weight: Array) -> Array:
        normalized, scale = self.normalize(x) if is_traced(x) else self.kept
        g = grad if weight is None else grad * weight
        grad_x = g - normalized * (dot_along(g, normalized, self.axes) / self.count)
        grad_x -= sum_along(g, self.axes) / self.count
        grad_x *= scale
        return grad_x, grad * normalized if self.needs_grad[1] else None, grad


def _channel_shape(name: str, x: Tensor, *per_channel: Tensor | None) -> tuple[int, ...]:
    """Check tensors that have one value for each channel, and give the shape in which they broadcast against x."""
    shape = floats_only(x, name, NotImplementedError)._array.shape
    same_dtype(name, x, *per_channel)
    for values in per_channel:
        if len(shape) < 2 or (values is not None and values._array.size != shape[1]):
            expected = "" if values is None else f"{values.numel()} "
            raise RuntimeError(
                f"{name} expects {expected}channels on dimension 1, but got an input of shape {list(shape)}"
            )
    return (shape[1], *[1] * (len(shape) - 2))


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None, shape: Sequence[int]) -> Tensor:
    x = x if x.is_contiguous() else x.contiguous()  # as in PyTorch, a transpose does not carry through
    scaled = x if weight is None else x * weight.reshape(shape)
    return scaled if bias is None else scaled + bias.reshape(shape)


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel: in training by the batch's statistics, and otherwise by their running averages."""
    shape = _channel_shape("batch_norm", input, running_mean, running_var, weight, bias)
    if not training:
        if running_mean is None or running_var is None:
            raise RuntimeError("running_mean and running_var must be defined in evaluation mode")
        scale = (running_var + eps).rsqrt() * (1 if weight is None else weight)
        shift = -running_mean * scale if bias is None else bias - running_mean * scale
        out = _affine(input, scale, shift, shape)
        return named("NativeBatchNormBackward0", out)

    count = input._array.size // shape[0]
    if count == 1:
        raise ValueError(
            f"Expected more than 1 value per channel when training, got input size {input.shape}. Call "
            "model.eval() before predicting, and give a DataLoader drop_last=True if its last batch has one example."
        )
    op = BatchNorm((0, *range(2, len(shape) + 1)), count, eps)
    out = op.apply(input, weight, bias)
    _, mean, variance = op.kept
    for running, value in ((running_mean, mean), (running_var, variance * (count / (count - 1)))):
        if running is not None and count:
            running._array[...] = quietly().run(_blend, running._array, value.reshape(-1), momentum)
    return out


def _blend(old: Array, new: Array, momentum: float) -> Array:
    return (1 - momentum) * old + momentum * new


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each example over its last dimensions."""
    shape, last = (
        floats_only(input, "layer_norm", NotImplementedError)._array.shape,
        as_sizes((normalized_shape,)),
    )
    if (
        not last
        or shape[-len(last) :] != last
        or any(p is not None and p._array.shape != last for p in (weight, bias))
    ):
        raise RuntimeError(
            f"layer_norm expects an input whose shape ends in {list(last)}, "
            f"and weights of that shape, but got {list(shape)}"
        )
    same_dtype("layer_norm", input, weight, bias)
    return LayerNorm(tuple(range(len(shape) - len(last), len(shape))), math.prod(last), eps).apply(
        input, weight, bias
    )


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each example within each group of its channels."""
    shape = _channel_shape("group_norm", input, weight, bias)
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
    return _affine(input * scale, weight, None, last)
