"""The rarer activation functions."""

from __future__ import annotations

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.nn.functional.activation import activate
from tinygrad_edu.ops.activations import Sigmoid
from tinygrad_edu.ops.halves import widening_halves
from tinygrad_edu.ops.operands import no_bools, same_dtype, storable
from tinygrad_edu.ops.writes import update
from tinygrad_edu.tensor import Tensor

__all__ = [
    "elu", "glu", "gumbel_softmax", "hardsigmoid", "hardswish", "hardtanh", "logsigmoid", "mish", "prelu",
    "relu6", "selu", "softplus",
]  # fmt: skip


class Elu(Pointwise):
    """out = x where x > 0, and alpha * (exp(x) - 1) elsewhere

    grad_x = grad where x > 0, and grad * alpha * exp(x) elsewhere
    """

    def __init__(self, alpha: float) -> None:
        self.alpha = float(alpha)

    def forward(self, x: Array) -> Array:
        return kernels.at_least(x, 0) + self.alpha * np.expm1(-kernels.at_least(-x, 0))

    def backward(self, grad: Array, x: Array) -> Array:
        positive = x > 0
        return grad * (
            kernels.keep_where(~positive, self.alpha * np.exp(kernels.keep_where(~positive, x))) + positive
        )


class Softplus(Pointwise):
    """out = log(1 + exp(beta * x)) / beta, or just x where beta * x is past the threshold

    grad_x = grad * sigmoid(beta * x), or just grad past the threshold
    """

    def __init__(self, beta: float, threshold: float) -> None:
        self.beta, self.threshold = float(beta), threshold

    def forward(self, x: Array) -> Array:
        scaled = self.beta * x
        return np.where(scaled > self.threshold, x, log_one_plus_exp(scaled) / self.beta)

    def backward(self, grad: Array, x: Array) -> Array:
        scaled = self.beta * x
        return np.where(scaled > self.threshold, grad, grad * Sigmoid()(scaled))


class LogSigmoid(Pointwise):
    """out = -log(1 + exp(-x))

    grad_x = grad * sigmoid(-x)
    """

    def forward(self, x: Array) -> Array:
        return -log_one_plus_exp(-x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * Sigmoid()(-x)


class Hardtanh(Pointwise):
    """out = min(max(x, low), high)

    grad_x = grad where low < x < high, and 0 elsewhere
    """

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    def forward(self, x: Array) -> Array:
        return x.clip(self.low, self.high)

    def backward(self, grad: Array, x: Array) -> Array:
        return kernels.keep_where(~((x <= self.low) | (x >= self.high)), grad)


class Hardsigmoid(Pointwise):
    """out = min(max(x + 3, 0), 6) / 6

    grad_x = grad / 6 where -3 < x < 3, and 0 elsewhere
    """

    def forward(self, x: Array) -> Array:
        return np.clip(x + 3, 0, 6) / 6

    def backward(self, grad: Array, x: Array) -> Array:
        sixth = float(np.float32(1 / 6))  # PyTorch rounds it so in every dtype
        return kernels.keep_where(np.abs(x) < 3, grad * sixth)


def log_one_plus_exp(x: Array) -> Array:
    """log(1 + exp(x)), arranged so that exp never sees a positive number and cannot overflow."""
    return kernels.at_least(x, 0) + kernels.log_one_plus(np.exp(-np.abs(x)))


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Like ReLU above zero; below it, a smooth curve down to -alpha."""
    return activate(Elu(alpha).apply, input, inplace, "elu")


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """ELU, scaled so that a layer keeps a mean of 0 and a variance of 1."""
    return activate(lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772), input, inplace, "selu")


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """log(1 + exp(input)), a smooth ReLU that is always positive."""
    return activate(Softplus(beta, threshold).apply, input, False, "softplus")


def logsigmoid(input: Tensor) -> Tensor:
    """log(sigmoid(input)), exact even where the sigmoid would round to 0."""
    out = activate(LogSigmoid().apply, input, False, "logsigmoid")
    # As in PyTorch, a transpose does not carry through.
    return out if out.is_contiguous() else out.contiguous()


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """input * tanh(softplus(input))"""
    return activate(lambda x: x * softplus(x).tanh(), input, inplace, "mish")


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """`clamp`, but with no slope at the limits themselves."""
    if min_val > max_val:
        raise ValueError("min_val cannot be greater than max_val")
    dtype = no_bools(input, "hardtanh", RuntimeError).dtype
    clamp = Hardtanh(storable(min_val, dtype), storable(max_val, dtype)).apply
    return update(input, clamp) if inplace else clamp(input)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """ReLU with a ceiling of 6."""
    return hardtanh(input, 0, 6, inplace)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """A sigmoid made of three straight lines: it rises from 0 at -3 to 1 at 3."""
    return activate(Hardsigmoid().apply, input, inplace, "hardsigmoid")


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """input * hardsigmoid(input), a cheaper SiLU."""
    return activate(
        lambda x: named("HardswishBackward0", x * (relu6(x + 3) / 6)), input, inplace, "hardswish"
    )


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A leaky ReLU whose slope, one in all or one for each channel, is learned."""
    same_dtype("prelu", input, weight)
    slope = weight.reshape(()) if weight.numel() == 1 else weight.reshape(-1, *[1] * (input.ndim - 2))
    return named("PreluKernelBackward0", input.where(input > 0, slope * input))


@widening_halves
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """Cut in half along `dim`, and gate the first half by the sigmoid of the second."""
    if input.size(dim) % 2:
        raise RuntimeError(f"Halving dimension must be even, but dimension {dim} is size {input.size(dim)}")
    values, gate = input.chunk(2, dim)
    return values * gate.sigmoid()


def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """A differentiable sample of a category. With `hard`, it is one-hot but has the soft sample's gradient."""
    soft = ((logits - logits.new_empty(logits.shape).exponential_().log()) / tau).softmax(dim)
    if not hard:
        return soft.clone()  # a sample, which must not be taken for a softmax put before a loss by mistake
    return soft.new_zeros(soft.shape).scatter(dim, soft.argmax(dim, keepdim=True), 1.0) - soft.detach() + soft
