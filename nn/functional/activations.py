"""Activation functions. ReLU, sigmoid, tanh and softmax are also Tensor methods, so their ops are in `ops/`."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu.autograd.inplace import update
from tinygrad_edu.autograd.names import named
from tinygrad_edu.autograd.op import Array, Pointwise, is_traced
from tinygrad_edu.ops import activations
from tinygrad_edu.ops.activations import Sigmoid
from tinygrad_edu.ops.arrays import at_least, keep_where
from tinygrad_edu.ops.elementary import Erf
from tinygrad_edu.ops.operands import floats_only, same_dtype, tensor_only
from tinygrad_edu.tensor import Tensor


class LeakyRelu(Pointwise):
    """out = x where x > 0, and slope * x elsewhere

    grad_x = grad where x > 0, and slope * grad elsewhere
    """

    def __init__(self, slope: float) -> None:
        self.slope = float(slope)

    def forward(self, x: Array) -> Array:
        return np.maximum(x, self.slope * x) if 0 < self.slope <= 1 else x * self.slopes(x)

    def backward(self, grad: Array, x: Array) -> Array:
        return grad * self.slopes(x)

    def slopes(self, x: Array) -> Array:
        """np.where(x > 0, 1, slope), as arithmetic, which is several times faster."""
        slopes = (x > 0).astype(x.dtype)
        slopes *= 1 - self.slope
        slopes += self.slope
        return slopes


class Elu(Pointwise):
    """out = x where x > 0, and alpha * (exp(x) - 1) elsewhere

    grad_x = grad where x > 0, and grad * alpha * exp(x) elsewhere
    """

    def __init__(self, alpha: float) -> None:
        self.alpha = float(alpha)

    def forward(self, x: Array) -> Array:
        return at_least(x, 0) + self.alpha * np.expm1(-at_least(-x, 0))

    def backward(self, grad: Array, x: Array) -> Array:
        positive = x > 0
        return grad * (keep_where(~positive, self.alpha * np.exp(keep_where(~positive, x))) + positive)


class Gelu(Pointwise):
    """out = x * cdf(x), where cdf is that of the standard normal distribution

    grad_x = grad * (cdf(x) + x * pdf(x))
    """

    def cdf(self, x: Array) -> Array:
        """The chance that a standard normal number is below x."""
        return 0.5 + 0.5 * Erf()(x * math.sqrt(0.5))

    def pdf(self, x: Array, cdf: Array) -> Array:
        """The slope of the cdf."""
        return np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)

    def forward(self, x: Array) -> Array:
        self.kept = self.cdf(x)
        return x * self.kept

    def backward(self, grad: Array, x: Array) -> Array:
        cdf = self.cdf(x) if is_traced(x) else self.kept  # a second derivative must see how it depends on x
        return grad * (cdf + x * self.pdf(x, cdf))


class TanhGelu(Gelu):
    """out = x * cdf(x), with cdf(x) = (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2

    grad_x = grad * (cdf(x) + x * pdf(x))
    """

    label = "GeluBackward0"

    def cdf(self, x: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x))

    def pdf(self, x: Array, cdf: Array) -> Array:
        return 2 * math.sqrt(2 / math.pi) * cdf * (1 - cdf) * (1 + 3 * 0.044715 * x * x)


class Silu(Pointwise):
    """out = x * sigmoid(x)

    grad_x = grad * sigmoid(x) * (1 + x * (1 - sigmoid(x)))
    """

    def forward(self, x: Array) -> Array:
        self.kept = Sigmoid()(x)
        return x * self.kept

    def backward(self, grad: Array, x: Array) -> Array:
        gate = Sigmoid()(x) if is_traced(x) else self.kept
        return grad * gate * (1 + x * (1 - gate))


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


def log_one_plus_exp(x: Array) -> Array:
    """log(1 + exp(x)), arranged so that exp never sees a positive number and cannot overflow."""
    return at_least(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _activate(function: Callable[[Tensor], Tensor], x: Tensor, inplace: bool, name: str) -> Tensor:
    floats_only(x, name, NotImplementedError)
    return update(x, function) if inplace else function(x)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(input, 0)"""
    return input.relu_() if inplace else activations.relu(input)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """A ReLU that keeps a small slope below zero, so that its units cannot die."""
    return _activate(LeakyRelu(negative_slope).apply, input, inplace, "leaky_relu")


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Like ReLU above zero; below it, a smooth curve down to -alpha."""
    return _activate(Elu(alpha).apply, input, inplace, "elu")


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """ELU, scaled so that a layer keeps a mean of 0 and a variance of 1."""
    return _activate(lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772), input, inplace, "selu")


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """The smooth ReLU of transformers. `approximate` is 'none' or 'tanh'."""
    if approximate not in ("none", "tanh"):
        raise RuntimeError("approximate argument must be either none or tanh.")
    return _activate((Gelu if approximate == "none" else TanhGelu)().apply, input, False, "gelu")


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """input * sigmoid(input), also called swish."""
    return _activate(Silu().apply, input, inplace, "silu")


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """log(1 + exp(input)), a smooth ReLU that is always positive."""
    return _activate(Softplus(beta, threshold).apply, input, False, "softplus")


def logsigmoid(input: Tensor) -> Tensor:
    """log(sigmoid(input)), exact even where the sigmoid would round to 0."""
    out = _activate(LogSigmoid().apply, input, False, "logsigmoid")
    return (
        out if out.is_contiguous() else out.contiguous()
    )  # as in PyTorch, a transpose does not carry through


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """input * tanh(softplus(input))"""
    return _activate(lambda x: x * softplus(x).tanh(), input, inplace, "mish")


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """`clamp`, but with no slope at the limits themselves."""
    if min_val > max_val:
        raise ValueError("min_val cannot be greater than max_val")

    def clamp(x: Tensor) -> Tensor:
        return named(
            "HardtanhBackward0", x.detach().clamp(min_val, max_val).where((x <= min_val) | (x >= max_val), x)
        )

    return _activate(clamp, input, inplace, "hardtanh")


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """ReLU with a ceiling of 6."""
    return hardtanh(input, 0, 6, inplace)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A leaky ReLU whose slope, one in all or one for each channel, is learned."""
    same_dtype("prelu", input, weight)
    slope = weight.reshape(()) if weight.numel() == 1 else weight.reshape(-1, *[1] * (input.ndim - 2))
    return named("PreluKernelBackward0", input.where(input > 0, slope * input))


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """Cut in half along `dim`, and gate the first half by the sigmoid of the second."""
    if input.size(dim) % 2:
        raise RuntimeError(f"Halving dimension must be even, but dimension {dim} is size {input.size(dim)}")
    values, gate = input.chunk(2, dim)
    return values * gate.sigmoid()


def sigmoid(input: Tensor) -> Tensor:
    """1 / (1 + exp(-input))"""
    return tensor_only(input).sigmoid()


def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return tensor_only(input).tanh()


def _softmax_dim(name: str, x: Tensor, dim: int | None) -> int:
    if dim is not None:
        return dim
    warnings.warn(f"Implicit dimension choice for {name} has been deprecated. Give dim=.", stacklevel=3)
    return 0 if x.ndim in (0, 1, 3) else 1


def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None) -> Tensor:
    """Turn scores into probabilities that sum to 1 along `dim`."""
    return activations.softmax(input, _softmax_dim("softmax", input, dim), dtype)


def log_softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None) -> Tensor:
    """log(softmax(input)), computed stably."""
    return activations.log_softmax(input, _softmax_dim("log_softmax", input, dim), dtype)


def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """A differentiable sample of a category. With `hard`, it is one-hot but has the soft sample's gradient."""
    soft = ((logits - logits.new_empty(logits.shape).exponential_().log()) / tau).softmax(dim)
    if not hard:
        return soft.clone()  # a sample, which must not be taken for a softmax put before a loss by mistake
    return soft.new_zeros(soft.shape).scatter(dim, soft.argmax(dim, keepdim=True), 1.0) - soft.detach() + soft
