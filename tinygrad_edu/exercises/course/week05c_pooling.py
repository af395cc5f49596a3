"""Pooling, and the arithmetic of a CNN.

Pooling shrinks an image by keeping one number for each patch of each channel: the largest, or the average. It has
no parameters. With `patches` from 5b, each kind is a reduction and two transposes. As in PyTorch, the stride is
the size of the patch unless it is given.

Then write the two calculations that you need whenever you design a CNN. Describe each layer, convolution or
pooling, as (kernel_size, stride, padding).

- The size of the output, which the Linear layer at the end has to be told.
- The receptive field: how many input pixels across can affect one output. It starts at 1. Each layer widens it by
  kernel_size - 1 of its own inputs, and those are as far apart as all the earlier strides multiplied together.
"""

import mytorch as torch
from mytorch import Tensor, nn


class MaxPool2d(nn.Module):
    """From (batch, channels, height, width) to (batch, channels, rows, columns)."""

    def __init__(self, kernel_size: int, stride: int | None = None) -> None:
        super().__init__()
        self.size, self.stride = kernel_size, stride or kernel_size

    def forward(self, x: Tensor) -> Tensor:
        # BEGIN SOLUTION
        largest = torch.patches(x, self.size, self.size, self.stride).amax((4, 5))
        return largest.transpose(1, 3).transpose(2, 3)
        # END SOLUTION


class AvgPool2d(MaxPool2d):
    """The same, with the average."""

    def forward(self, x: Tensor) -> Tensor:
        # BEGIN SOLUTION
        average = torch.patches(x, self.size, self.size, self.stride).mean((4, 5))
        return average.transpose(1, 3).transpose(2, 3)
        # END SOLUTION


def output_size(size: int, layers: list[tuple[int, int, int]]) -> int:
    """How many pixels across an image is after these layers."""
    # BEGIN SOLUTION
    for kernel_size, stride, padding in layers:
        size = (size + 2 * padding - kernel_size) // stride + 1
    return size
    # END SOLUTION


def receptive_field(layers: list[tuple[int, int, int]]) -> int:
    """How many pixels across one output of the last layer can see, in an image that is large enough."""
    # BEGIN SOLUTION
    field, spacing = 1, 1
    for kernel_size, stride, _ in layers:
        field += (kernel_size - 1) * spacing
        spacing *= stride
    return field
    # END SOLUTION


if __name__ == "__main__":
    image = torch.tensor([[[[1.0, 2, 0, 0], [3, 4, 0, 8]]]])
    print(MaxPool2d(2)(image), AvgPool2d(2)(image))  # [4. 8.] and [2.5 2.]
    lenet = [(5, 1, 0), (2, 2, 0), (5, 1, 0), (2, 2, 0)]
    print(output_size(28, lenet), receptive_field(lenet))  # 4 and 16


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, expect_like_library

OFF_LIMITS = ["tinygrad_edu"]
STACKS = [(3, 1, 1)], [(3, 1, 0), (3, 1, 0)], [(5, 2, 2), (2, 2, 0), (3, 1, 1)]


def check_max_pooling(student):
    """`patches` gives (batch, rows, columns, channels, kh, kw). Reduce the last two axes, and put channels second."""
    expect_like_library(student, "layer(x)", "F.max_pool2d(x, 2)", layer=student.MaxPool2d(2), x=(2, 3, 6, 7))


def check_overlapping_patches(student):
    """Give self.stride to `patches`."""
    expect_like_library(
        student, "layer(x)", "F.max_pool2d(x, 3, 2)", layer=student.MaxPool2d(3, 2), x=(1, 2, 7, 5)
    )


def check_average_pooling(student):
    """It is the same as max pooling, with `mean`."""
    expect_like_library(
        student, "layer(x)", "F.avg_pool2d(x, 3, 2)", layer=student.AvgPool2d(3, 2), x=(2, 2, 5, 7)
    )


def check_output_size(student):
    """Apply the count of rows from 5a once for each layer. Padding is added on both sides."""
    expect_close(
        f"from 29, after each of {STACKS}, the size",
        [student.output_size(29, s) for s in STACKS],
        [29, 25, 7],
    )


def check_receptive_field(student):
    """Keep the field, and the spacing of the present layer's inputs. A stride affects only the layers after it."""
    expect_close(f"for each of {STACKS}, the field", [student.receptive_field(s) for s in STACKS], [3, 5, 15])


# MISTAKES
# largest.transpose(1, 3).transpose(2, 3) => largest.reshape(len(x), -1, *largest.shape[1:3])
# The channels were put back by a reshape, which scrambles them. Use transposes, as in conv2d.

# self.size, self.stride).amax => self.size).amax
# The patches are one pixel apart, so the image hardly shrinks. Pass the stride.

# self.size, self.stride).amax => self.size, self.size).amax
# The patches are always side by side. Use self.stride, which may be smaller than the size.

# size + 2 * padding => size + padding
# Padding is counted on one side only.

# field += (kernel_size - 1) * spacing => field += kernel_size - 1
# After a stride, a layer's inputs are several pixels apart, so it widens the field by more.

# (kernel_size - 1) * spacing => (kernel_size - 1) * spacing * stride
# A layer's own stride does not widen what one of its outputs sees. Update the spacing after the field.
