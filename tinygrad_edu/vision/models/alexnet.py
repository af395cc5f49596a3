"""AlexNet (Krizhevsky, Sutskever and Hinton, 2012), in the narrower form of Krizhevsky (2014)."""

from __future__ import annotations

from typing import Any

from tinygrad_edu import nn
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.models.pretrained import WeightsEnum, imagenet, published

__all__ = ["AlexNet", "AlexNet_Weights", "alexnet"]


class AlexNet(nn.Module):
    """Five convolutions find features, and three linear layers classify them."""

    def __init__(self, num_classes: int = 1000, dropout: float = 0.5) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, 64, 11, stride=4, padding=2), nn.ReLU(inplace=True), nn.MaxPool2d(3, stride=2),
            nn.Conv2d(64, 192, 5, padding=2), nn.ReLU(inplace=True), nn.MaxPool2d(3, stride=2),
            nn.Conv2d(192, 384, 3, padding=1), nn.ReLU(inplace=True),
            nn.Conv2d(384, 256, 3, padding=1), nn.ReLU(inplace=True),
            nn.Conv2d(256, 256, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(3, stride=2),
        )  # fmt: skip
        self.avgpool = nn.AdaptiveAvgPool2d((6, 6))
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(256 * 6 * 6, 4096), nn.ReLU(inplace=True),
            nn.Dropout(dropout), nn.Linear(4096, 4096), nn.ReLU(inplace=True),
            nn.Linear(4096, num_classes),
        )  # fmt: skip

    def forward(self, x: Tensor) -> Any:
        return self.classifier(self.avgpool(self.features(x)).flatten(1))


class AlexNet_Weights(WeightsEnum):
    """For `alexnet`."""

    IMAGENET1K_V1 = DEFAULT = imagenet("alexnet-owt-7be5be79", 61_100_840, 56.522, 79.066, least=63)


@published(AlexNet_Weights)
def alexnet(**options: Any) -> AlexNet:
    """AlexNet."""
    return AlexNet(**options)
