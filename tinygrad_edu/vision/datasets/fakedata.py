"""Noise with random labels, for trying a program before there is any data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinygrad_edu.generator import Generator
from tinygrad_edu.random import randint, randn
from tinygrad_edu.vision.datasets.vision import Step, VisionDataset
from tinygrad_edu.vision.transforms.conversion import to_pil_image


class FakeData(VisionDataset):
    """`size` Pillow images of noise. A sample's position, plus `random_offset`, is its seed."""

    def __init__(
        self,
        size: int = 1000,
        image_size: Sequence[int] = (3, 224, 224),
        num_classes: int = 10,
        transform: Step = None,
        target_transform: Step = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(None, None, transform, target_transform)
        self.size, self.image_size, self.num_classes, self.random_offset = (
            size,
            image_size,
            num_classes,
            random_offset,
        )

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> tuple[Any, int]:
        if index >= self.size:
            raise IndexError(f"there is no sample {index} among {self.size}")
        source = Generator().manual_seed(index + self.random_offset)
        image = to_pil_image(randn(*self.image_size, generator=source))
        image, label = self.transforms(image, randint(self.num_classes, (), generator=source))
        return image, label.item()
