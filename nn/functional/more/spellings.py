"""Other names that PyTorch has for functions defined elsewhere."""

from __future__ import annotations

from tinygrad_edu.nn.functional.activation import leaky_relu, relu
from tinygrad_edu.nn.functional.more.upsampling import interpolate
from tinygrad_edu.tensor import Tensor

__all__ = ["leaky_relu_", "relu_", "upsample"]

upsample = interpolate


def relu_(input: Tensor) -> Tensor:
    """`relu`, in place."""
    return relu(input, inplace=True)


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """`leaky_relu`, in place."""
    return leaky_relu(input, negative_slope, inplace=True)
