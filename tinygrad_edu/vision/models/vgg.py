"""VGG (Simonyan and Zisserman, 2015): nothing but 3x3 convolutions, in stages that each halve the image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinygrad_edu import nn
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.models.pretrained import WeightsEnum, imagenet, published

__all__ = [
    "VGG", "VGG11_BN_Weights", "VGG11_Weights", "VGG13_BN_Weights", "VGG13_Weights", "VGG16_BN_Weights",
    "VGG16_Weights", "VGG19_BN_Weights", "VGG19_Weights", "vgg11", "vgg11_bn", "vgg13", "vgg13_bn", "vgg16",
    "vgg16_bn", "vgg19", "vgg19_bn",
]  # fmt: skip

# The paper's columns. A number is a convolution with that many channels, and "M" is max-pooling.
cfgs: dict[str, list[int | str]] = {
    "A": [64, "M", 128, "M", 256, 256, "M", 512, 512, "M", 512, 512, "M"],
    "B": [64, 64, "M", 128, 128, "M", 256, 256, "M", 512, 512, "M", 512, 512, "M"],
    "D": [64, 64, "M", 128, 128, "M", 256, 256, 256, "M", 512, 512, 512, "M", 512, 512, 512, "M"],
    "E": [64, 64, "M", 128, 128, "M", 256, 256, 256, 256, "M", 512, 512, 512, 512, "M", 512, 512, 512, 512, "M"],
}  # fmt: skip


def make_layers(cfg: Sequence[int | str], batch_norm: bool = False) -> nn.Sequential:
    """The convolutional part, from a list such as those above."""
    layers, channels = nn.Sequential(), 3
    for entry in cfg:
        if isinstance(entry, str):
            layers.append(nn.MaxPool2d(2, stride=2))
            continue
        layers.append(nn.Conv2d(channels, entry, 3, padding=1))
        if batch_norm:
            layers.append(nn.BatchNorm2d(entry))
        layers.append(nn.ReLU(inplace=True))
        channels = entry
    return layers


class VGG(nn.Module):
    """`features` finds 512 features at each place in the image, and three linear layers classify them."""

    def __init__(
        self, features: nn.Module, num_classes: int = 1000, init_weights: bool = True, dropout: float = 0.5
    ) -> None:
        super().__init__()
        self.features = features
        self.avgpool = nn.AdaptiveAvgPool2d((7, 7))
        self.classifier = nn.Sequential(
            nn.Linear(512 * 7 * 7, 4096), nn.ReLU(inplace=True), nn.Dropout(dropout),
            nn.Linear(4096, 4096), nn.ReLU(inplace=True), nn.Dropout(dropout),
            nn.Linear(4096, num_classes),
        )  # fmt: skip
        if init_weights:
            self.apply(initialize)

    def forward(self, x: Tensor) -> Any:
        return self.classifier(self.avgpool(self.features(x)).flatten(1))


def initialize(layer: nn.Module) -> None:
    """He's rule for a convolution, small weights for a linear layer, and biases of 0."""
    if isinstance(layer, nn.Conv2d):
        nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    elif isinstance(layer, nn.Linear):
        nn.init.normal_(layer.weight, std=0.01)
    if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
        nn.init.zeros_(layer.bias)


class VGG11_Weights(WeightsEnum):
    """For `vgg11`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("vgg11-8a719046", 132_863_336, 69.02, 88.628, least=32)


@published(VGG11_Weights, init_weights=False)
def vgg11(**options: Any) -> VGG:
    """VGG with 11 layers."""
    return VGG(make_layers(cfgs["A"]), **options)


class VGG11_BN_Weights(WeightsEnum):
    """For `vgg11_bn`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("vgg11_bn-6002323d", 132_868_840, 70.37, 89.81, least=32)


@published(VGG11_BN_Weights, init_weights=False)
def vgg11_bn(**options: Any) -> VGG:
    """VGG with 11 layers, and batch normalization."""
    return VGG(make_layers(cfgs["A"], batch_norm=True), **options)


class VGG13_Weights(WeightsEnum):
    """For `vgg13`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("vgg13-19584684", 133_047_848, 69.928, 89.246, least=32)


@published(VGG13_Weights, init_weights=False)
def vgg13(**options: Any) -> VGG:
    """VGG with 13 layers."""
    return VGG(make_layers(cfgs["B"]), **options)


class VGG13_BN_Weights(WeightsEnum):
    """For `vgg13_bn`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("vgg13_bn-abd245e5", 133_053_736, 71.586, 90.374, least=32)


@published(VGG13_BN_Weights, init_weights=False)
def vgg13_bn(**options: Any) -> VGG:
    """VGG with 13 layers, and batch normalization."""
    return VGG(make_layers(cfgs["B"], batch_norm=True), **options)


class VGG16_Weights(WeightsEnum):
    """For `vgg16`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("vgg16-397923af", 138_357_544, 71.592, 90.382, least=32)


@published(VGG16_Weights, init_weights=False)
def vgg16(**options: Any) -> VGG:
    """VGG with 16 layers."""
    return VGG(make_layers(cfgs["D"]), **options)


class VGG16_BN_Weights(WeightsEnum):
    """For `vgg16_bn`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("vgg16_bn-6c64b313", 138_365_992, 73.36, 91.516, least=32)


@published(VGG16_BN_Weights, init_weights=False)
def vgg16_bn(**options: Any) -> VGG:
    """VGG with 16 layers, and batch normalization."""
    return VGG(make_layers(cfgs["D"], batch_norm=True), **options)


class VGG19_Weights(WeightsEnum):
    """For `vgg19`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("vgg19-dcbb9e9d", 143_667_240, 72.376, 90.876, least=32)


@published(VGG19_Weights, init_weights=False)
def vgg19(**options: Any) -> VGG:
    """VGG with 19 layers."""
    return VGG(make_layers(cfgs["E"]), **options)


class VGG19_BN_Weights(WeightsEnum):
    """For `vgg19_bn`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("vgg19_bn-c79401a0", 143_678_248, 74.218, 91.842, least=32)


@published(VGG19_BN_Weights, init_weights=False)
def vgg19_bn(**options: Any) -> VGG:
    """VGG with 19 layers, and batch normalization."""
    return VGG(make_layers(cfgs["E"], batch_norm=True), **options)
