"""Functions that move the pixels of images about without changing them."""

from __future__ import annotations

from collections.abc import Sequence

from tinygrad_edu.nn.functional.padding import pad
from tinygrad_edu.nn.functional.support.conv import Sizes, per_axis
from tinygrad_edu.tensor import Tensor

__all__ = ["max_unpool2d", "pixel_shuffle", "unfold"]


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Trade channels for size: (C * r * r, H, W) becomes (C, H * r, W * r)."""
    r = upscale_factor
    if input.ndim < 3 or r < 1 or input.shape[-3] % r**2:
        raise RuntimeError(
            f"pixel_shuffle needs a multiple of {r} * {r} channels, but got {list(input.shape)}"
        )
    *batch, channels, height, width = input.shape
    blocks = input.reshape(*batch, channels // r**2, r, r, height, width).movedim((-4, -3), (-3, -1))
    return blocks.reshape(*batch, channels // r**2, height * r, width * r)


def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Every patch that a convolution would see, as a column: the result is (N, C * kernel area, patches)."""
    if input.ndim not in (3, 4):
        raise RuntimeError(f"unfold needs an image or a batch of them, but got shape {list(input.shape)}")
    sizes, gaps = per_axis(kernel_size, 2, "kernel_size"), per_axis(dilation, 2, "dilation")
    rows, columns = per_axis(padding, 2, "padding", least=0)
    x = pad(input, (columns, columns, rows, rows))
    for size, gap, step in zip(sizes, gaps, per_axis(stride, 2, "stride"), strict=True):
        x = x.unfold(-2, (size - 1) * gap + 1, step)[..., ::gap]  # the height first, and then the width
    return x.movedim((-4, -3), (-2, -1)).flatten(-5, -3).flatten(-2)


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put each value back where max pooling found it, among zeros."""
    if output_size is None:
        sizes, borders = per_axis(kernel_size, 2, "kernel_size"), per_axis(padding, 2, "padding", least=0)
        settings = zip(input.shape[-2:], per_axis(stride or sizes, 2, "stride"), sizes, borders, strict=True)
        output_size = [(count - 1) * step + size - 2 * border for count, step, size, border in settings]
    height, width = output_size[-2:]
    blank = input.new_zeros(*input.shape[:-2], height * width)
    return blank.scatter(-1, indices.flatten(-2), input.flatten(-2)).unflatten(-1, (height, width))
