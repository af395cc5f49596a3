"""The transforms that change each image at random. They draw the numbers that torchvision's do."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tinygrad_edu.dtypes import get_default_dtype
from tinygrad_edu.generator import default_generator
from tinygrad_edu.ops.creation import tensor
from tinygrad_edu.random import randn
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.transforms import functional as F
from tinygrad_edu.vision.transforms.conversion import Picture
from tinygrad_edu.vision.transforms.framing import Sizes, as_pair
from tinygrad_edu.vision.transforms.resampling import BILINEAR, NEAREST, InterpolationMode, as_mode
from tinygrad_edu.vision.transforms.transforms import Compose, Transform

Span = float | Sequence[float]


def draw_uniform(low: float = 0, high: float = 1) -> float:
    """What `empty(1).uniform_(low, high)` would hold."""
    dtype = get_default_dtype().numpy
    unit, start = default_generator.uniform(1, dtype).item(), dtype.type(low)
    return float(dtype.type(unit * float(dtype.type(high) - start) + float(start)))


def draw_offset(spare: int) -> int:
    """A whole number from 0 to `spare`, both included."""
    return int(default_generator.integers(1, 0, spare + 1)[0])


def _span(name: str, value: Span, center: float = 0, least: float = -math.inf) -> list[float]:
    """[low, high], from both or from one distance either side of `center`."""
    if not isinstance(value, Sequence):
        value = [max(center - value, least), center + value]
    if len(value) != 2 or not least <= value[0] <= value[1]:
        raise ValueError(f"{name} should be a number that is not negative, or (low, high), but is {value}")
    return [float(end) for end in value]


def _boxes(area: int, scale: Sequence[float], ratio: Sequence[float]) -> Iterator[tuple[int, int]]:
    """Ten tries at the sides of a box, with its share of `area` in `scale` and their ratio in `ratio`."""
    low, high = np.log(np.array(ratio, np.float32))
    for _ in range(10):
        size, aspect = area * draw_uniform(*scale), float(np.exp(np.float32(draw_uniform(low, high))))
        yield round(math.sqrt(size * aspect)), round(math.sqrt(size / aspect))


class Sometimes(Transform):
    """Makes its `change` with probability `p`."""

    def __init__(self, p: float = 0.5, **settings: Any) -> None:
        super().__init__(**settings, p=p)

    def forward(self, img: Picture) -> Picture:
        return self.change(img) if draw_uniform() < self.p else img


class RandomHorizontalFlip(Sometimes):
    """Mirror left and right, with probability `p`."""

    change = staticmethod(F.hflip)


class RandomVerticalFlip(Sometimes):
    """Mirror top and bottom, with probability `p`."""

    change = staticmethod(F.vflip)


class RandomGrayscale(Sometimes):
    """Take out the colour, with probability `p`."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def change(self, img: Picture) -> Picture:
        """The image in grey, with as many channels as before."""
        return F.rgb_to_grayscale(img, F.get_image_num_channels(img))


class RandomApply(Compose):
    """Apply all of the transforms with probability `p`, and otherwise none."""

    def __init__(self, transforms: Sequence[Callable[[Any], Any]], p: float = 0.5) -> None:
        self.transforms, self.p = transforms, p

    def __call__(self, img: Any) -> Any:
        return super().__call__(img) if draw_uniform() < self.p else img


class RandomChoice(Compose):
    """Apply one of the transforms, picked by Python's `random` with the weights `p`."""

    def __init__(self, transforms: Sequence[Callable[[Any], Any]], p: Sequence[float] | None = None) -> None:
        self.transforms, self.p = transforms, p

    def __call__(self, img: Any) -> Any:
        return random.choices(self.transforms, self.p)[0](img)


class RandomCrop(Transform):
    """Pad, then cut out a rectangle of this size from anywhere."""

    def __init__(
        self,
        size: Sizes,
        padding: Sizes | None = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__(size=as_pair(size), padding=padding)
        self.pad_if_needed, self.fill, self.padding_mode = pad_if_needed, fill, padding_mode

    @classmethod
    def get_params(cls, img: Picture, output_size: Sequence[int]) -> tuple[int, ...]:
        """Draw (top, left, height, width)."""
        (height, width), full = output_size, F.get_dimensions(img)[1:]
        if height > full[0] or width > full[1]:
            raise ValueError(
                f"Cannot crop {height}x{width} from {full[0]}x{full[1]}. Set pad_if_needed=True."
            )
        return *cls._corner(full[0] - height, full[1] - width), height, width

    @staticmethod
    def _corner(*spares: int) -> list[int]:
        return [draw_offset(spare) if any(spares) else 0 for spare in spares]

    def forward(self, img: Picture) -> Picture:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            _, height, width = F.get_dimensions(img)
            lacking = max(self.size[1] - width, 0), max(self.size[0] - height, 0)
            img = F.pad(img, lacking, self.fill, self.padding_mode)
        return F.crop(img, *self.get_params(img, self.size))


class RandomResizedCrop(Transform):
    """Cut out a box with a share of the area in `scale` and a width over height in `ratio`, and resize it."""

    _resize = staticmethod(F.resize)

    def __init__(
        self,
        size: Sizes,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: InterpolationMode | int = BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        mode = as_mode(interpolation)
        super().__init__(
            size=as_pair(size), scale=scale, ratio=ratio, interpolation=mode, antialias=antialias
        )

    @staticmethod
    def get_params(img: Picture, scale: Sequence[float], ratio: Sequence[float]) -> tuple[int, int, int, int]:
        """Draw (top, left, height, width). If no box fits, take the middle."""
        _, full_height, full_width = F.get_dimensions(img)
        for width, height in _boxes(full_height * full_width, scale, ratio):
            if 0 < width <= full_width and 0 < height <= full_height:
                return draw_offset(full_height - height), draw_offset(full_width - width), height, width
        height = min(full_height, round(full_width / min(ratio)))
        width = min(full_width, round(full_height * max(ratio)))
        return (full_height - height) // 2, (full_width - width) // 2, height, width

    def forward(self, img: Picture) -> Picture:
        box = self.get_params(img, self.scale, self.ratio)
        return self._resize(F.crop(img, *box), self.size, self.interpolation, antialias=self.antialias)


class RandomErasing(Transform):
    """With probability `p`, fill a box in a tensor with `value`, or with noise if that is "random"."""

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
    ) -> None:
        super().__init__(p=p, scale=scale, ratio=ratio, value=value, inplace=inplace)

    def forward(self, img: Tensor) -> Tensor:
        if draw_uniform() >= self.p:
            return img
        channels, full_height, full_width = F.get_dimensions(img)
        for height, width in _boxes(full_height * full_width, self.scale, self.ratio):
            if height < full_height and width < full_width:
                noisy = self.value == "random"
                patch = randn(channels, height, width) if noisy else tensor(self.value).view(-1, 1, 1)
                top, left = draw_offset(full_height - height), draw_offset(full_width - width)
                return F.erase(img, top, left, height, width, patch, self.inplace)
        return img


class RandomRotation(Transform):
    """Turn by up to `degrees` either way, or by an angle in (low, high)."""

    def __init__(
        self,
        degrees: Span,
        interpolation: InterpolationMode | int = NEAREST,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Any = 0,
    ) -> None:
        span, mode = _span("degrees", degrees), as_mode(interpolation)
        super().__init__(degrees=span, interpolation=mode, expand=expand, fill=fill)
        self.center = center

    @staticmethod
    def get_params(degrees: Sequence[float]) -> float:
        """Draw the angle."""
        return draw_uniform(*degrees)

    def forward(self, img: Picture) -> Picture:
        angle = self.get_params(self.degrees)
        return F.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill or 0)


class RandomAffine(Transform):
    """Turn, move by up to the fractions `translate` of (width, height), scale and shear."""

    def __init__(
        self,
        degrees: Span,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Span | None = None,
        interpolation: InterpolationMode | int = NEAREST,
        fill: Any = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        if translate is not None and not (len(translate) == 2 and 0 <= min(translate) <= max(translate) <= 1):
            raise ValueError(f"translate should be two fractions between 0 and 1, not {translate}")
        if shear is not None and not (isinstance(shear, Sequence) and len(shear) == 4):
            shear = _span("shear", shear)
        super().__init__(degrees=_span("degrees", degrees), translate=translate, scale=scale, shear=shear)
        self.interpolation, self.fill, self.center = as_mode(interpolation), fill, center

    @staticmethod
    def get_params(
        degrees: Sequence[float], translate: Any, scale_ranges: Any, shears: Any, img_size: Sequence[int]
    ) -> tuple[float, tuple[int, ...], float, tuple[float, ...]]:
        """Draw (angle, move, scale, shear)."""
        angle = draw_uniform(*degrees)
        reaches = () if translate is None else np.multiply(translate, img_size)
        move = tuple(round(draw_uniform(-reach, reach)) for reach in reaches) or (0, 0)
        scale = 1.0 if scale_ranges is None else draw_uniform(*scale_ranges)
        ends = shears or ()
        shear = tuple(draw_uniform(*ends[axis : axis + 2]) if axis < len(ends) else 0.0 for axis in (0, 2))
        return angle, move, scale, shear

    def forward(self, img: Picture) -> Picture:
        drawn = self.get_params(self.degrees, self.translate, self.scale, self.shear, F.get_image_size(img))
        return F.affine(img, *drawn, self.interpolation, self.fill or 0, self.center)


class ColorJitter(Transform):
    """Change brightness, contrast, saturation and hue, in a random order, each by up to the amount given."""

    def __init__(self, brightness: Span = 0, contrast: Span = 0, saturation: Span = 0, hue: Span = 0) -> None:
        factors = {"brightness": brightness, "contrast": contrast, "saturation": saturation}
        spans = {name: _span(name, value, center=1, least=0) for name, value in factors.items()}
        spans["hue"] = _span("hue", hue)
        if max(map(abs, spans["hue"])) > 0.5:
            raise ValueError(f"hue should be between -0.5 and 0.5, not {hue}")
        unchanged = {name: span == ([0, 0] if name == "hue" else [1, 1]) for name, span in spans.items()}
        super().__init__(**{name: None if unchanged[name] else tuple(span) for name, span in spans.items()})

    def forward(self, img: Picture) -> Picture:
        adjustments = F.adjust_brightness, F.adjust_contrast, F.adjust_saturation, F.adjust_hue
        order = default_generator.permutation(4)
        factors = [
            span and draw_uniform(*span)
            for span in (self.brightness, self.contrast, self.saturation, self.hue)
        ]
        for which in order:
            if factors[which] is not None:
                img = adjustments[which](img, factors[which])
        return img


class GaussianBlur(Transform):
    """Blur with a bell curve whose width is `sigma`, or is drawn from (low, high)."""

    def __init__(self, kernel_size: Sizes, sigma: Span = (0.1, 2.0)) -> None:
        sizes, span = as_pair(kernel_size), sigma if isinstance(sigma, Sequence) else (sigma, sigma)
        if min(sizes) <= 0 or not all(size % 2 for size in sizes):
            raise ValueError(f"kernel_size should be odd and positive, not {kernel_size}")
        if len(span) != 2 or not 0 < span[0] <= span[1]:
            raise ValueError(f"sigma should be a positive number, or (low, high), not {sigma}")
        super().__init__(kernel_size=sizes, sigma=span)

    def forward(self, img: Picture) -> Picture:
        return F.gaussian_blur(img, self.kernel_size, draw_uniform(*self.sigma))
