"""Convolutional layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinygrad_edu.nn import functional as F, init
from tinygrad_edu.nn.functional.support.conv import Sizes, same_padding
from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.modules.support.printing import changed, listed
from tinygrad_edu.nn.parameter import new_parameter
from tinygrad_edu.tensor import Tensor

__all__ = ["Conv1d", "Conv2d", "ConvTranspose1d", "ConvTranspose2d"]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Module):
    """What all convolutions share. People subclass it, so its arguments are those of PyTorch's."""

    _rank = 2  # how many axes the kernel slides along
    transposed = False
    bias: Any

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes,
        padding: Sizes | str,
        dilation: Sizes,
        transposed: bool,
        output_padding: Sizes,
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.transposed = transposed
        if groups <= 0 or in_channels % groups or out_channels % groups:
            raise ValueError(f"in_channels and out_channels must be divisible by groups, which is {groups}")
        if padding_mode not in _PADDING_MODES[: 1 if self.transposed else None]:
            raise ValueError(f"padding_mode={padding_mode!r} is not possible for {type(self).__name__}")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = map(self._per_axis, (kernel_size, stride, dilation))
        if isinstance(padding, str) and padding != "valid" and (padding != "same" or max(self.stride) > 1):
            raise ValueError(f"padding={padding!r} is not possible here. 'same' needs a stride of 1.")
        self.padding: Any = padding if isinstance(padding, str) else self._per_axis(padding)
        self.output_padding, self.padding_mode = self._per_axis(output_padding), padding_mode
        first, second = (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        self.weight = new_parameter(first, second // groups, *self.kernel_size, device=device, dtype=dtype)
        self.register_parameter("bias", new_parameter(out_channels, dtype=dtype) if bias else None)
        self.reset_parameters()

    def _per_axis(self, value: Sizes) -> tuple[int, ...]:
        return tuple(value) if isinstance(value, Sequence) else (value,) * self._rank

    def reset_parameters(self) -> None:
        """Draw new random weights."""
        init.default_(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros" and padding != "valid":
            sides = (
                same_padding(self.kernel_size, self.dilation)
                if padding == "same"
                else [side for side in reversed(padding) for _ in range(2)]
            )
            input, padding = F.pad(input, sides, self.padding_mode), 0
        convolve = F.conv2d if self._rank == 2 else F.conv1d
        return convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def extra_repr(self) -> str:
        zeros, ones = (0,) * len(self.kernel_size), (1,) * len(self.kernel_size)
        return (
            f"{self.in_channels}, {self.out_channels}, {listed(self, 'kernel_size', 'stride')}"
            + changed(self, padding=zeros, dilation=ones, output_padding=zeros, groups=1)
            + (", bias=False" if self.bias is None else "")
            + changed(self, padding_mode="zeros")
        )


class _Conv(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation
        super().__init__(*sizes, False, 0, groups, bias, padding_mode, device, dtype)


class Conv1d(_Conv):
    """Slides learned kernels along sequences of shape (batch, channels, length)."""

    _rank = 1


class Conv2d(_Conv):
    """Slides learned kernels over images of shape (batch, channels, height, width)."""

    _rank = 2


class _ConvTransposeNd(_ConvNd):
    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation
        super().__init__(*sizes, True, output_padding, groups, bias, padding_mode, device, dtype)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else self._padding_for(input, output_size)
        convolve = F.conv_transpose2d if self._rank == 2 else F.conv_transpose1d
        return convolve(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )

    def _padding_for(self, input: Tensor, output_size: Sequence[int]) -> tuple[int, ...]:
        extras = []
        for i in range(-self._rank, 0):
            least = (
                (input.shape[i] - 1) * self.stride[i]
                - 2 * self.padding[i]
                + self.dilation[i] * (self.kernel_size[i] - 1)
                + 1
            )
            if not least <= output_size[i] < least + self.stride[i]:
                raise ValueError(
                    f"requested an output size of {output_size[i]}, but valid sizes start at {least}"
                )
            extras.append(output_size[i] - least)
        return tuple(extras)


class ConvTranspose1d(_ConvTransposeNd):
    """The transpose of Conv1d. With a stride it makes sequences longer."""

    _rank = 1


class ConvTranspose2d(_ConvTransposeNd):
    """The transpose of Conv2d. With a stride it makes images larger."""

    _rank = 2
