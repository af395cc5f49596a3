"""Convolution. Three linear ops are one another's derivatives, so any order of derivative works.

`kernels/conv.py` has the sums as loops. A 1-D convolution is a 2-D one on images of height 1.
"""

from __future__ import annotations

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.kernels.conv import Geometry, Scratch
from tinygrad_edu.nn.functional.support.conv import Sizes, convolve
from tinygrad_edu.tensor import Tensor

__all__ = ["conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d"]


class SlidingOp(Op):
    """An op with a kernel that moves over images."""

    keeps = ("scratch",)

    def __init__(self, geometry: Geometry, scratch: Scratch | None = None) -> None:
        self.geometry, self.scratch = geometry, {} if scratch is None else scratch


class Convolution(SlidingOp):
    """out[n, o, i, j] = b[o] + the sum over c, u, v of W[o, c, u, v] * x[n, c, i + u, j + v]

    grad_x = transposed_convolution(grad, W)
    grad_W[o, c, u, v] = the sum over n, i, j of grad[n, o, i, j] * x[n, c, i + u, j + v]
    grad_b = grad, summed over all but the channels
    """

    def forward(self, x: Array, W: Array, b: Array) -> Array:
        return _plus_bias(kernels.convolve(x, W, self.geometry, self.scratch), b)

    def backward(self, grad: Array, x: Array, W: Array) -> Array:
        grad_x = TransposedConvolution(self.geometry)(grad, W, None) if self.needs_grad[0] else None
        grad_W = WeightGradient(self.geometry, self.scratch)(x, grad) if self.needs_grad[1] else None
        grad_b = kernels.sum_along(grad, (0, 2, 3)).reshape(-1) if self.needs_grad[2] else None
        return grad_x, grad_W, grad_b


class TransposedConvolution(SlidingOp):
    """out[n, c, i + u, j + v] = b[c] + the sum over o of W[o, c, u, v] * x[n, o, i, j]

    grad_x = convolution(grad, W)
    grad_W[o, c, u, v] = the sum over n, i, j of x[n, o, i, j] * grad[n, c, i + u, j + v]
    grad_b = grad, summed over all but the channels
    """

    def forward(self, x: Array, W: Array, b: Array) -> Array:
        return _plus_bias(kernels.convolve_transposed(x, W, self.geometry), b)

    def backward(self, grad: Array, x: Array, W: Array) -> Array:
        scratch: Scratch = {}
        grad_x = Convolution(self.geometry, scratch)(grad, W, None) if self.needs_grad[0] else None
        grad_W = WeightGradient(self.geometry, scratch)(grad, x) if self.needs_grad[1] else None
        grad_b = kernels.sum_along(grad, (0, 2, 3)).reshape(-1) if self.needs_grad[2] else None
        return grad_x, grad_W, grad_b


class WeightGradient(SlidingOp):
    """out[o, c, u, v] = the sum over n, i, j of y[n, o, i, j] * x[n, c, i + u, j + v]

    grad_x = transposed_convolution(y, grad)
    grad_y = convolution(x, grad)
    """

    def forward(self, x: Array, y: Array) -> Array:
        return kernels.weight_gradient(x, y, self.geometry, self.scratch)

    def backward(self, grad: Array, x: Array, y: Array) -> Array:
        grad_x = TransposedConvolution(self.geometry)(y, grad, None) if self.needs_grad[0] else None
        grad_y = Convolution(self.geometry)(x, grad, None) if self.needs_grad[1] else None
        return grad_x, grad_y


def _plus_bias(images: Array, b: Array) -> Array:
    if b is not None:
        images += b[:, None, None]
    return images


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide kernels along sequences of shape (batch, channels, length)."""
    return convolve(Convolution, input, weight, bias, 1, stride, padding, dilation, groups)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide kernels over images of shape (batch, channels, height, width)."""
    return convolve(Convolution, input, weight, bias, 2, stride, padding, dilation, groups)


def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The transpose of `conv1d`. With a stride it makes sequences longer."""
    return convolve(
        TransposedConvolution, input, weight, bias, 1, stride, padding, dilation, groups, output_padding
    )


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The transpose of `conv2d`. With a stride it makes images larger."""
    return convolve(
        TransposedConvolution, input, weight, bias, 2, stride, padding, dilation, groups, output_padding
    )
