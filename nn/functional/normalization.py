"""Normalisation: shift and scale values to mean 0 and variance 1. The kinds differ in which values go together."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.operands import as_sizes, floats_only, same_dtype
from tinygrad_edu.tensor import Tensor

__all__ = ["batch_norm", "layer_norm"]


class Normalization(Op):
    """An op that standardises each set of n values that lie along some axes."""

    keeps: tuple[str, ...] = ("x_hat", "sigma")

    def __init__(self, axes: tuple[int, ...], n: int, eps: float) -> None:
        self.axes, self.n, self.eps = axes, n, float(eps)

    def standardize(self, x: Array) -> Array:
        """x_hat = (x - mean) / sigma"""
        self.mean = kernels.sum_along(x, self.axes) / self.n
        self.x_hat = x - self.mean
        self.variance = kernels.dot_along(self.x_hat, self.x_hat, self.axes) / self.n
        self.sigma = np.sqrt(self.variance + self.eps)
        self.x_hat *= 1 / self.sigma
        return self.x_hat

    def per_channel(self, values: Array) -> Array:
        """One value for each channel, shaped to broadcast against a batch."""
        return None if values is None else values.reshape(-1, *[1] * (len(self.axes) - 1))


def _scale_and_shift(x_hat: Array, gamma: Array, beta: Array) -> Array:
    """gamma * x_hat + beta, for a layer that may lack either."""
    out = x_hat * (1 if gamma is None else gamma)
    if beta is not None:
        out += beta
    return out


class BatchNorm(Normalization):
    """out = gamma * x_hat + beta, where x_hat = (x - mean) / sigma for each channel, over the batch

    grad_beta = sum(grad)
    grad_gamma = sum(grad * x_hat)
    grad_x = gamma / sigma * (grad - grad_beta / n - x_hat * grad_gamma / n)
    """

    def forward(self, x: Array, gamma: Array, beta: Array) -> Array:
        return _scale_and_shift(self.standardize(x), self.per_channel(gamma), self.per_channel(beta))

    def backward(self, grad: Array, x: Array, gamma: Array) -> Array:
        grad = kernels.laid_out_like(grad, self.x_hat)
        grad_beta = kernels.sum_along(grad, self.axes)
        grad_gamma = kernels.dot_along(grad, self.x_hat, self.axes)
        grad_x = self.x_hat * (-grad_gamma / self.n)
        grad_x += grad
        grad_x -= grad_beta / self.n
        grad_x *= (1 if gamma is None else self.per_channel(gamma)) / self.sigma
        return grad_x, grad_gamma.reshape(-1), grad_beta.reshape(-1)

    def update(self, running_mean: Array, running_var: Array, momentum: float) -> None:
        """Move the running averages towards this batch's statistics."""
        unbiased = self.variance * (self.n / (self.n - 1))
        for running, value in ((running_mean, self.mean), (running_var, unbiased)):
            if running is not None:
                running[...] = (1 - momentum) * running + momentum * value.reshape(-1)


class FixedBatchNorm(Normalization):
    """out = gamma * (x - mean) / sigma + beta, with the running mean and variance, which are constants

    grad_beta = sum(grad)
    grad_gamma = sum(grad * (x - mean)) / sigma
    grad_x = grad * gamma / sigma
    """

    keeps = ()

    def forward(self, x: Array, gamma: Array, beta: Array, mean: Array, variance: Array) -> Array:
        self.mean, self.sigma = self.per_channel(mean.copy()), self.per_channel(np.sqrt(variance + self.eps))
        scale = (1 if gamma is None else self.per_channel(gamma)) / self.sigma
        return _scale_and_shift(x, scale, (0 if beta is None else self.per_channel(beta)) - self.mean * scale)

    def backward(self, grad: Array, x: Array, gamma: Array) -> Array:
        grad_x = grad * ((1 if gamma is None else self.per_channel(gamma)) / self.sigma)
        grad_gamma = kernels.dot_along(grad, x - self.mean, self.axes) / self.sigma
        return grad_x, grad_gamma.reshape(-1), kernels.sum_along(grad, self.axes).reshape(-1)


class LayerNorm(Normalization):
    """out = gamma * x_hat + beta, where x_hat = (x - mean) / sigma within each example

    grad_beta = sum(grad)
    grad_gamma = sum(grad * x_hat)
    grad_x = (g - mean(g) - x_hat * mean(g * x_hat)) / sigma, where g = grad * gamma
    """

    def forward(self, x: Array, gamma: Array, beta: Array) -> Array:
        return _scale_and_shift(self.standardize(x), gamma, beta)

    def backward(self, grad: Array, x: Array, gamma: Array) -> Array:
        g = grad if gamma is None else grad * gamma
        grad_x = g - self.x_hat * (kernels.dot_along(g, self.x_hat, self.axes) / self.n)
        grad_x -= kernels.sum_along(g, self.axes) / self.n
        grad_x *= 1 / self.sigma
        grad_gamma = grad * self.x_hat if self.needs_grad[1] else None
        return grad_x, grad_gamma, grad  # the engine sums these two over the examples


def channel_shape(name: str, x: Tensor, *per_channel: Tensor | None) -> tuple[int, ...]:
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
    if input._array.dtype.char == "e":
        return _batch_norm_of_halves(
            input, (running_mean, running_var, weight, bias), training, momentum, eps
        )
    if eps < 0:
        raise ValueError(f"batch_norm: eps must not be negative, but is {eps}")
    if input._array.shape == (0,):
        return input.clone()
    shape = channel_shape("batch_norm", input, running_mean, running_var, weight, bias)
    axes = (0, *range(2, len(shape) + 1))
    if not training:
        if running_mean is None or running_var is None:
            raise RuntimeError("running_mean and running_var must be defined in evaluation mode")
        if mode.grad_enabled and (running_mean.requires_grad or running_var.requires_grad):
            raise RuntimeError(
                "batch_norm is not differentiable with respect to running_mean and running_var"
            )
        return FixedBatchNorm(axes, 0, eps).apply(input, weight, bias, running_mean, running_var)

    count = input._array.size // shape[0]
    if count == 1:
        raise ValueError(
            f"Expected more than 1 value per channel when training, got input size {input.shape}. Call "
            "model.eval() before predicting, and give a DataLoader drop_last=True if its last batch has one example."
        )
    op = BatchNorm(axes, count, eps)
    out = op.apply(input, weight, bias)
    if count:
        door.write(op.update, running_mean, running_var, momentum)
    return out


def _batch_norm_of_halves(x: Tensor, tensors: Sequence[Any], *settings: Any) -> Tensor:
    wide: Any = [None if each is None else each.float() for each in tensors]
    out = batch_norm(x.float(), *wide, *settings)
    for running, updated in zip(tensors[:2], wide[:2], strict=True):
        if running is not updated:
            door.write(np.copyto, running, updated)
    return out.half()


@widening_halves
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each example over its last dimensions."""
    shape = floats_only(input, "layer_norm", NotImplementedError)._array.shape
    last = as_sizes((normalized_shape,))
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
