"""The less common layers that only move, pad or enlarge. `shape.py` has the usual ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.functional.support.conv import Sizes, per_axis
from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.modules.shape import Upsample
from tinygrad_edu.nn.modules.support.printing import listed
from tinygrad_edu.tensor import Tensor

__all__ = [
    "ConstantPad1d", "ConstantPad2d", "MaxUnpool2d", "PixelShuffle", "Unfold", "UpsamplingBilinear2d",
    "UpsamplingNearest2d",
]  # fmt: skip


class PixelShuffle(Module):
    """Makes images `upscale_factor` times as large, by spreading their channels out."""

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_shuffle(input, self.upscale_factor)

    def extra_repr(self) -> str:
        return listed(self, "upscale_factor")


class Unfold(Module):
    """Lays out every patch of an image as a column."""

    def __init__(
        self, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
    ) -> None:
        super().__init__()
        self.kernel_size, self.dilation, self.padding, self.stride = kernel_size, dilation, padding, stride

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)

    def extra_repr(self) -> str:
        return listed(self, "kernel_size", "dilation", "padding", "stride")


class MaxUnpool2d(Module):
    """Puts values back where `MaxPool2d(return_indices=True)` found them."""

    def __init__(self, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0) -> None:
        super().__init__()
        self.kernel_size = per_axis(kernel_size, 2, "kernel_size")
        self.stride = per_axis(stride or kernel_size, 2, "stride")
        self.padding = per_axis(padding, 2, "padding", least=0)

    def forward(self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return F.max_unpool2d(input, indices, self.kernel_size, self.stride, self.padding, output_size)

    def extra_repr(self) -> str:
        return listed(self, "kernel_size", "stride", "padding")


class _ConstantPadNd(Module):
    sides: int

    def __init__(self, padding: int | Sequence[int], value: float) -> None:
        super().__init__()
        self.padding = (padding,) * self.sides if isinstance(padding, int) else tuple(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, value=self.value)

    def extra_repr(self) -> str:
        return listed(self, "padding", "value")


class ConstantPad1d(_ConstantPadNd):
    """Adds `value` at the ends of sequences: one count for both, or (left, right)."""

    sides = 2


class ConstantPad2d(_ConstantPadNd):
    """Adds a border of `value`: one width for all sides, or (left, right, top, bottom)."""

    sides = 4


class UpsamplingNearest2d(Upsample):
    """`Upsample` that repeats pixels."""

    def __init__(self, size: Any = None, scale_factor: Any = None) -> None:
        super().__init__(size, scale_factor, "nearest")


class UpsamplingBilinear2d(Upsample):
    """`Upsample` that blends pixels, and keeps those at the corners."""

    def __init__(self, size: Any = None, scale_factor: Any = None) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True)
