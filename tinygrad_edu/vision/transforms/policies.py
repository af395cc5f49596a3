"""Augmentation with next to no settings: each image gets changes picked at random from one list."""

from __future__ import annotations

import math
from typing import Any

from tinygrad_edu.ops.creation import linspace
from tinygrad_edu.vision.transforms import functional as F
from tinygrad_edu.vision.transforms.augmentation import draw_offset
from tinygrad_edu.vision.transforms.conversion import Picture, is_pil, white
from tinygrad_edu.vision.transforms.resampling import NEAREST, InterpolationMode, as_mode
from tinygrad_edu.vision.transforms.transforms import Transform

# In torchvision's order, so that the same draw picks the same change.
CHANGES = [
    None, "shear x", "shear y", "move x", "move y", "rotate", F.adjust_brightness, F.adjust_saturation,
    F.adjust_contrast, F.adjust_sharpness, F.posterize, F.solarize, F.autocontrast, F.equalize,
]  # fmt: skip


class _Policy(Transform):
    """A subclass says how strong each change can be, and chooses the level, out of `num_magnitude_bins`."""

    _shear: float
    _degrees: float
    _factor: float
    _bits_lost: int
    _white = 255.0  # the scale of solarizing's thresholds, which decides how they round

    def _moves(self, img: Picture) -> list[float]:
        raise NotImplementedError

    def _level(self) -> int:
        raise NotImplementedError

    def _is_negative(self) -> bool:
        return bool(draw_offset(1))

    def change(self, img: Picture) -> Picture:
        """The image with one change."""
        change: Any = CHANGES[draw_offset(len(CHANGES) - 1)]
        if change in (None, F.autocontrast, F.equalize):
            return img if change is None else change(img)
        level, levels = self._level(), self.num_magnitude_bins

        def between(weakest: float, strongest: float) -> float:
            return float(linspace(weakest, strongest, levels)[level])

        if change is F.posterize:
            return F.posterize(img, 8 - round(level * self._bits_lost / (levels - 1)))
        if change is F.solarize:
            brightest = 255 if is_pil(img) else white(img.dtype)
            return F.solarize(img, between(self._white, 0) * (brightest / self._white))
        sign, filling = (
            -1 if self._is_negative() else 1,
            {"interpolation": self.interpolation, "fill": self.fill},
        )
        if callable(change):
            return change(img, 1 + sign * between(0, self._factor))
        if change == "rotate":
            return F.rotate(img, sign * between(0, self._degrees), **filling)
        axis, move, shear = "xy".index(change[-1]), [0, 0], [0.0, 0.0]
        if change.startswith("move"):
            move[axis] = sign * int(between(0, self._moves(img)[axis]))
        else:
            shear[axis] = sign * math.degrees(math.atan(between(0, self._shear)))
        return F.affine(img, 0, move, 1, shear, center=(0, 0), **filling)


class RandAugment(_Policy):
    """`num_ops` changes, all at the level `magnitude` (Cubuk and others, 2020)."""

    _shear, _degrees, _factor, _bits_lost = 0.3, 30, 0.9, 4

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationMode | int = NEAREST,
        fill: Any = None,
    ) -> None:
        if not 0 <= magnitude < num_magnitude_bins:
            raise ValueError(f"magnitude should be from 0 to {num_magnitude_bins - 1}, not {magnitude}")
        counts = {"num_ops": num_ops, "magnitude": magnitude, "num_magnitude_bins": num_magnitude_bins}
        super().__init__(**counts, interpolation=as_mode(interpolation), fill=fill)

    def _moves(self, img: Picture) -> list[float]:
        return [150 / 331 * side for side in F.get_image_size(img)]

    def _level(self) -> int:
        return int(self.magnitude)

    def forward(self, img: Picture) -> Picture:
        for _ in range(self.num_ops):
            img = self.change(img)
        return img


class TrivialAugmentWide(_Policy):
    """One change, at a random level that can be very strong (Mueller and Hutter, 2021)."""

    _shear, _degrees, _factor, _bits_lost = 0.99, 135, 0.99, 6

    def __init__(
        self, num_magnitude_bins: int = 31, interpolation: InterpolationMode | int = NEAREST, fill: Any = None
    ) -> None:
        super().__init__(
            num_magnitude_bins=num_magnitude_bins, interpolation=as_mode(interpolation), fill=fill
        )

    def _moves(self, img: Picture) -> list[float]:
        return [32, 32]

    def _level(self) -> int:
        return draw_offset(self.num_magnitude_bins - 1)

    def forward(self, img: Picture) -> Picture:
        return self.change(img)
