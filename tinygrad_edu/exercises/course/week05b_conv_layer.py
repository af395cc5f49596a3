"""A Conv2d that is fast enough to train.

The loops in 5a say what a convolution is, but they take a Python step for each output. Real frameworks first copy
out all the patches. With each patch flattened into a row, and each filter into a column, the whole convolution is
one matrix product.

So you need just one new op, `patches`. The rest is made of ops that you have, and your engine finds its gradient.

Do not loop over the images or the positions. Loop over the few places (i, j) within the filter: the pixel at
(i, j) of every patch at once is a single strided slice of the padded image,

    padded[:, :, i : i + rows * stride : stride, j : j + columns * stride : stride]
"""

import mytorch as torch
import numpy as np
from mytorch import Tensor, nn, record


def patches(x: Tensor, kh: int, kw: int, stride: int = 1, padding: int = 0) -> Tensor:
    """From (batch, channels, height, width) to (batch, rows, columns, channels, kh, kw). A new op, with a rule."""
    # BEGIN SOLUTION
    batch, channels, height, width = x.shape
    padded = np.pad(x.data, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    rows, columns = (padded.shape[2] - kh) // stride + 1, (padded.shape[3] - kw) // stride + 1

    def where(i, j):
        return np.s_[:, :, i : i + rows * stride : stride, j : j + columns * stride : stride]

    out = np.empty((batch, rows, columns, channels, kh, kw))
    for i, j in np.ndindex(kh, kw):
        out[..., i, j] = padded[where(i, j)].transpose(0, 2, 3, 1)

    def rule(grad):
        grad_padded = np.zeros(padded.shape)
        for i, j in np.ndindex(kh, kw):
            grad_padded[where(i, j)] += grad[..., i, j].transpose(0, 3, 1, 2)
        return (grad_padded[:, :, padding : padding + height, padding : padding + width],)

    return record(out, [x], rule)
    # END SOLUTION


def conv2d(x: Tensor, weight: Tensor, bias: Tensor, stride: int = 1, padding: int = 0) -> Tensor:
    """As in 5a, but on Tensors: `patches`, then reshapes, one `@`, and transposes to put the filters second."""
    # BEGIN SOLUTION
    filters, _, kh, kw = weight.shape
    cut = patches(x, kh, kw, stride, padding)
    out = cut.reshape(*cut.shape[:3], -1) @ weight.reshape(filters, -1).T + bias
    return out.transpose(1, 3).transpose(2, 3)
    # END SOLUTION


class Conv2d(nn.Module):
    """Square filters. As in Linear, `weight` and `bias` start uniform within 1 / sqrt(the inputs to one output)."""

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int, stride: int = 1, padding: int = 0
    ) -> None:
        super().__init__()
        self.stride, self.padding = stride, padding
        # BEGIN SOLUTION
        bound = (in_channels * kernel_size**2) ** -0.5
        self.weight = nn.Parameter(
            (2 * torch.rand(out_channels, in_channels, kernel_size, kernel_size) - 1) * bound
        )
        self.bias = nn.Parameter((2 * torch.rand(out_channels) - 1) * bound)
        # END SOLUTION

    def forward(self, x: Tensor) -> Tensor:
        return conv2d(x, self.weight, self.bias, self.stride, self.padding)


if __name__ == "__main__":
    image = torch.tensor(np.arange(9.0).reshape(1, 1, 3, 3), requires_grad=True)
    cut = patches(image, 2, 2)
    print(cut.reshape(4, 4))  # [0 1 3 4], [1 2 4 5], [3 4 6 7], [4 5 7 8]
    cut.backward()
    print(image.grad[0, 0])  # how many patches each pixel is in: 4 for the middle one


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
import sys

from tinygrad_edu.exercises import expect_like_library

OFF_LIMITS = ["tinygrad_edu"]


def _expect_patches(student, stride, padding):
    reference = (
        f"F.pad(x, [{padding}] * 4).unfold(2, 3, {stride}).unfold(3, 2, {stride}).permute(0, 2, 3, 1, 4, 5)"
    )
    expect_like_library(student, f"student.patches(x, 3, 2, {stride}, {padding})", reference, x=(2, 3, 6, 7))


def check_patches(student):
    """Each slice is (batch, channels, rows, columns), so move its channels last. The rule adds the same slices back."""
    _expect_patches(student, 1, 0)


def check_stride_and_padding(student):
    """Count rows and columns as in 5a. In the rule, fill a padded array of zeros, and then cut off its border."""
    _expect_patches(student, 2, 0)
    _expect_patches(student, 2, 2)


def check_convolution(student):
    """Flatten (channels, kh, kw) in both patches and filters. The product is (batch, rows, columns, filters)."""
    expect_like_library(student, "F.conv2d(x, w, b)", x=(2, 3, 6, 5), w=(4, 3, 3, 2), b=(4,))
    expect_like_library(student, "F.conv2d(x, w, b, 2, 1)", x=(2, 3, 6, 9), w=(2, 3, 3, 3), b=(2,))


def check_the_layer(student):
    """The weight is (out_channels, in_channels, size, size). One output adds up in_channels * size * size inputs."""
    for name, parameter in student.Conv2d(4, 300, 5).named_parameters():
        low, high = parameter.data.min(), parameter.data.max()
        assert max(abs(low + 0.1), abs(high - 0.1)) < 0.01, (
            f"the {name} of Conv2d(4, 300, 5) runs from {low:.2f} to {high:.2f}, but should fill -0.1 to 0.1"
        )
    layer = student.Conv2d(2, 3, 3, stride=2, padding=1)
    expect_like_library(student, "layer(x)", "F.conv2d(x, weight, bias, 2, 1)", layer=layer, x=(2, 2, 5, 5))


def check_no_loop_over_pixels(student):
    """Loop only over the kh * kw places in the filter. NumPy does all the images and positions in each slice."""
    lines, outer = [], sys.gettrace()

    def count(frame, event, argument):
        lines.append(event)
        return count

    x = student.torch.randn(1, 1, 40, 40, requires_grad=True)
    sys.settrace(count)
    try:
        student.patches(x, 2, 2).backward()
    finally:
        sys.settrace(outer)
    assert len(lines) < 1500, "one 40x40 image took more steps of Python than it has patches"


# MISTAKES
# grad_padded[where(i, j)] += => grad_padded[where(i, j)] =
# A pixel lies in several patches, and keeps the gradient from only one. Use +=.

# padding : padding + height, padding : padding + width => padding:-padding, padding:-padding
# With no padding, the slice [0:-0] is empty.

# padding : padding + height, padding : padding + width => :height, :width
# The gradient is cropped from the corner. The image starts `padding` further in.

# out.transpose(1, 3).transpose(2, 3) => out.reshape(len(out), filters, *out.shape[1:3])
# A reshape gives the right shape, but does not move the filters' axis. Use transposes.

# out.transpose(1, 3).transpose(2, 3) => out.transpose(1, 3)
# One transpose brings the filters forward, but swaps rows with columns. A second one swaps them back.

# weight.reshape(filters, -1).T => weight.reshape(-1, filters)
# Reshaping to (-1, filters) mixes the filters up. Make each filter a row, and then transpose.

# (in_channels * kernel_size**2) => in_channels
# The starting weights are too large: an output adds up in_channels * size * size inputs, not in_channels.
