"""MobileNetV2 (Sandler and others, 2018): each channel is filtered alone, which makes the network cheap."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.models.pretrained import WeightsEnum, imagenet, published
from tinygrad_edu.vision.models.resnet import Norm
from tinygrad_edu.vision.models.vgg import initialize

__all__ = ["MobileNetV2", "MobileNet_V2_Weights", "mobilenet_v2"]

# For each stage: how far its blocks widen, their channels, their number, and the first one's stride.
STAGES = [
    (1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1),
]  # fmt: skip


class Conv2dNormActivation(nn.Sequential):
    """A convolution, its normalization and ReLU6. The class is there for its name, which `print` shows."""


def _unit(inp: int, oup: int, size: int, norm: Norm, stride: int = 1, groups: int = 1) -> nn.Module:
    conv = nn.Conv2d(inp, oup, size, stride, padding=size // 2, groups=groups, bias=False)
    unit = Conv2dNormActivation(conv, norm(oup), nn.ReLU6(inplace=True))
    unit.out_channels = oup
    return unit


class InvertedResidual(nn.Module):
    """Widen, filter each channel alone, and narrow again. The input is added if the shape is unchanged."""

    def __init__(
        self, inp: int, oup: int, stride: int, expand_ratio: int, norm_layer: Norm | None = None
    ) -> None:
        super().__init__()
        norm, wide = norm_layer or nn.BatchNorm2d, round(inp * expand_ratio)
        widen = [] if expand_ratio == 1 else [_unit(inp, wide, 1, norm)]
        depthwise = _unit(wide, wide, 3, norm, stride, groups=wide)
        self.conv = nn.Sequential(*widen, depthwise, nn.Conv2d(wide, oup, 1, bias=False), norm(oup))
        self.stride, self.out_channels = stride, oup
        self.use_res_connect = stride == 1 and inp == oup

    def forward(self, x: Tensor) -> Any:
        return x + self.conv(x) if self.use_res_connect else self.conv(x)


class MobileNetV2(nn.Module):
    """Stages of inverted residual blocks, a mean over the image, and one linear layer."""

    def __init__(
        self,
        num_classes: int = 1000,
        width_mult: float = 1.0,
        inverted_residual_setting: Sequence[Sequence[int]] | None = None,
        round_nearest: int = 8,
        block: Callable[..., nn.Module] | None = None,
        norm_layer: Norm | None = None,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        block, norm = block or InvertedResidual, norm_layer or nn.BatchNorm2d
        channels = _rounded(32 * width_mult, round_nearest)
        self.features = nn.Sequential(_unit(3, channels, 3, norm, stride=2))
        for widening, width, count, first_stride in inverted_residual_setting or STAGES:
            width = _rounded(width * width_mult, round_nearest)
            for stride in [first_stride] + [1] * (count - 1):
                self.features.append(block(channels, width, stride, expand_ratio=widening, norm_layer=norm))
                channels = width
        self.last_channel = _rounded(1280 * max(width_mult, 1), round_nearest)
        self.features.append(_unit(channels, self.last_channel, 1, norm))
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(self.last_channel, num_classes))
        self.apply(initialize)

    def forward(self, x: Tensor) -> Any:
        return self.classifier(F.adaptive_avg_pool2d(self.features(x), 1).flatten(1))


def _rounded(channels: float, step: int) -> int:
    """The nearest multiple of `step`, or the next one up if that would lose more than a tenth."""
    nearest = max(int(channels + step / 2) // step, 1) * step
    return nearest + step if nearest < 0.9 * channels else nearest


class MobileNet_V2_Weights(WeightsEnum):
    """For `mobilenet_v2`."""

    IMAGENET1K_V1 = imagenet("mobilenet_v2-b0353104", 3_504_872, 71.878, 90.286)
    IMAGENET1K_V2 = DEFAULT = imagenet("mobilenet_v2-7ebf99e0", 3_504_872, 72.154, 90.822, resize_size=232)


@published(MobileNet_V2_Weights)
def mobilenet_v2(**options: Any) -> MobileNetV2:
    """MobileNetV2."""
    return MobileNetV2(**options)
