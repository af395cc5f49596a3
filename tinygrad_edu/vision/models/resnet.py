"""ResNet (He, Zhang, Ren and Sun, 2016): each block adds a correction to its input, so depth does no harm."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tinygrad_edu import nn
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.models.pretrained import WeightsEnum, imagenet, published

__all__ = [
    "ResNet", "ResNet18_Weights", "ResNet34_Weights", "ResNet50_Weights", "ResNet101_Weights",
    "ResNet152_Weights", "resnet18", "resnet34", "resnet50", "resnet101", "resnet152",
]  # fmt: skip

Norm: TypeAlias = Callable[[int], nn.Module]


def conv3x3(
    in_planes: int, out_planes: int, stride: int = 1, groups: int = 1, dilation: int = 1
) -> nn.Conv2d:
    """Padded to keep the image's size. It has no bias, since the normalization after it has one."""
    return nn.Conv2d(in_planes, out_planes, 3, stride, dilation, dilation, groups, bias=False)


def conv1x1(in_planes: int, out_planes: int, stride: int = 1) -> nn.Conv2d:
    """Mixes the channels at each pixel."""
    return nn.Conv2d(in_planes, out_planes, 1, stride, bias=False)


class BasicBlock(nn.Module):
    """relu(x + f(x)), where f is two 3x3 convolutions. `downsample` brings x to the shape of f(x)."""

    expansion = 1

    def __init__(
        self, inplanes: int, planes: int, stride: int = 1, downsample: nn.Module | None = None,
        groups: int = 1, base_width: int = 64, dilation: int = 1, norm_layer: Norm | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        if (groups, base_width, dilation) != (1, 64, 1):
            raise ValueError(
                "groups, another width and dilation need the Bottleneck blocks of resnet50 and up"
            )
        norm = norm_layer or nn.BatchNorm2d
        self.conv1, self.bn1 = conv3x3(inplanes, planes, stride), norm(planes)
        self.relu = nn.ReLU(inplace=True)
        self.conv2, self.bn2 = conv3x3(planes, planes), norm(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Any:
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.bn2(self.conv2(out))
        out += x if self.downsample is None else self.downsample(x)
        return self.relu(out)


class Bottleneck(nn.Module):
    """relu(x + f(x)), where f narrows the channels, makes one 3x3 convolution, and widens them again."""

    expansion = 4

    def __init__(
        self, inplanes: int, planes: int, stride: int = 1, downsample: nn.Module | None = None,
        groups: int = 1, base_width: int = 64, dilation: int = 1, norm_layer: Norm | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        norm, narrow, wide = (
            norm_layer or nn.BatchNorm2d,
            planes * base_width // 64 * groups,
            planes * self.expansion,
        )
        self.conv1, self.bn1 = conv1x1(inplanes, narrow), norm(narrow)
        self.conv2, self.bn2 = conv3x3(narrow, narrow, stride, groups, dilation), norm(narrow)
        self.conv3, self.bn3 = conv1x1(narrow, wide), norm(wide)
        self.relu = nn.ReLU(inplace=True)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Any:
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.relu(self.bn2(self.conv2(out)))
        out = self.bn3(self.conv3(out))
        out += x if self.downsample is None else self.downsample(x)
        return self.relu(out)


class ResNet(nn.Module):
    """Four stages with `layers[i]` blocks each, a mean over the image, and one linear layer, `fc`."""

    def __init__(
        self, block: Any, layers: Sequence[int], num_classes: int = 1000, zero_init_residual: bool = False,
        groups: int = 1, width_per_group: int = 64, replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: Norm | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        self._norm_layer, self.groups, self.base_width = norm_layer or nn.BatchNorm2d, groups, width_per_group
        self.inplanes, self.dilation = 64, 1  # of the next block to be made
        dilate2, dilate3, dilate4 = replace_stride_with_dilation or (False, False, False)

        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False), self._norm_layer(64)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = self._make_layer(block, 64, layers[0])
        self.layer2 = self._make_layer(block, 128, layers[1], stride=2, dilate=dilate2)
        self.layer3 = self._make_layer(block, 256, layers[2], stride=2, dilate=dilate3)
        self.layer4 = self._make_layer(block, 512, layers[3], stride=2, dilate=dilate4)
        self.avgpool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(512 * block.expansion, num_classes)

        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
            elif zero_init_residual and isinstance(layer, BasicBlock | Bottleneck):  # f(x) starts as 0
                nn.init.zeros_((layer.bn2 if isinstance(layer, BasicBlock) else layer.bn3).weight)

    def forward(self, x: Tensor) -> Any:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.avgpool(x).flatten(1))

    _forward_impl = forward  # the name by which subclasses call it

    def _make_layer(
        self, block: Any, planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> nn.Sequential:
        """A stage. Only its first block changes the shape. With `dilate`, it spreads its filters and keeps the size."""
        norm, outplanes, first_dilation = self._norm_layer, planes * block.expansion, self.dilation
        if dilate:
            self.dilation, stride = self.dilation * stride, 1
        same_shape = stride == 1 and self.inplanes == outplanes
        downsample = (
            None if same_shape else nn.Sequential(conv1x1(self.inplanes, outplanes, stride), norm(outplanes))
        )
        first = block(
            self.inplanes, planes, stride, downsample, self.groups, self.base_width, first_dilation, norm
        )
        self.inplanes = outplanes
        options = {
            "groups": self.groups,
            "base_width": self.base_width,
            "dilation": self.dilation,
            "norm_layer": norm,
        }
        return nn.Sequential(first, *(block(outplanes, planes, **options) for _ in range(blocks - 1)))


class ResNet18_Weights(WeightsEnum):
    """For `resnet18`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("resnet18-f37072fd", 11_689_512, 69.758, 89.078)


@published(ResNet18_Weights)
def resnet18(**options: Any) -> ResNet:
    """ResNet with 18 layers."""
    return ResNet(BasicBlock, [2, 2, 2, 2], **options)


class ResNet34_Weights(WeightsEnum):
    """For `resnet34`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("resnet34-b627a593", 21_797_672, 73.314, 91.42)


@published(ResNet34_Weights)
def resnet34(**options: Any) -> ResNet:
    """ResNet with 34 layers."""
    return ResNet(BasicBlock, [3, 4, 6, 3], **options)


class ResNet50_Weights(WeightsEnum):
    """For `resnet50`."""

    IMAGENET1K_V1 = imagenet("resnet50-0676ba61", 25_557_032, 76.13, 92.862)
    IMAGENET1K_V2 = DEFAULT = imagenet("resnet50-11ad3fa6", 25_557_032, 80.858, 95.434, resize_size=232)


@published(ResNet50_Weights)
def resnet50(**options: Any) -> ResNet:
    """ResNet with 50 layers."""
    return ResNet(Bottleneck, [3, 4, 6, 3], **options)


class ResNet101_Weights(WeightsEnum):
    """For `resnet101`."""

    IMAGENET1K_V1 = imagenet("resnet101-63fe2227", 44_549_160, 77.374, 93.546)
    IMAGENET1K_V2 = DEFAULT = imagenet("resnet101-cd907fc2", 44_549_160, 81.886, 95.78, resize_size=232)


@published(ResNet101_Weights)
def resnet101(**options: Any) -> ResNet:
    """ResNet with 101 layers."""
    return ResNet(Bottleneck, [3, 4, 23, 3], **options)


class ResNet152_Weights(WeightsEnum):
    """For `resnet152`."""

    IMAGENET1K_V1 = imagenet("resnet152-394f9c45", 60_192_808, 78.312, 94.046)
    IMAGENET1K_V2 = DEFAULT = imagenet("resnet152-f82ba261", 60_192_808, 82.284, 96.002, resize_size=232)


@published(ResNet152_Weights)
def resnet152(**options: Any) -> ResNet:
    """ResNet with 152 layers."""
    return ResNet(Bottleneck, [3, 8, 36, 3], **options)
