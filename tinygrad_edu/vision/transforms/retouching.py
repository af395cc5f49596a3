"""The adjustments of a photo editor, each made with probability `p`."""

from __future__ import annotations

from tinygrad_edu.vision.transforms import functional as F
from tinygrad_edu.vision.transforms.augmentation import Sometimes
from tinygrad_edu.vision.transforms.conversion import Picture


class RandomInvert(Sometimes):
    """Take the negative."""

    change = staticmethod(F.invert)


class RandomAutocontrast(Sometimes):
    """Stretch each channel from black to white."""

    change = staticmethod(F.autocontrast)


class RandomEqualize(Sometimes):
    """Make all levels about as common."""

    change = staticmethod(F.equalize)


class RandomPosterize(Sometimes):
    """Keep only this many bits of each value."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p, bits=bits)

    def change(self, img: Picture) -> Picture:
        return F.posterize(img, self.bits)


class RandomSolarize(Sometimes):
    """Take the negative of the values that reach the threshold."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p, threshold=threshold)

    def change(self, img: Picture) -> Picture:
        return F.solarize(img, self.threshold)


class RandomAdjustSharpness(Sometimes):
    """Smooth, with a factor below 1, or sharpen."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p, sharpness_factor=sharpness_factor)

    def change(self, img: Picture) -> Picture:
        return F.adjust_sharpness(img, self.sharpness_factor)
