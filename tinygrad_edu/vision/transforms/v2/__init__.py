"""torchvision's second set of transforms. It is the first, applied to a whole sample: `transform(image, mask)`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.ops.creation import tensor
from tinygrad_edu.random import multinomial
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision import transforms as first, tv_tensors
from tinygrad_edu.vision.transforms import InterpolationMode as InterpolationMode
from tinygrad_edu.vision.transforms.augmentation import draw_offset, draw_uniform
from tinygrad_edu.vision.transforms.conversion import is_pillow_image
from tinygrad_edu.vision.transforms.resampling import resize_as_bytes
from tinygrad_edu.vision.transforms.v2 import functional as functional
from tinygrad_edu.vision.transforms.v2.samples import OnImages, OnImagesAndMasks, by_type, in_turn


def _mixed(mixin: type[OnImages], transform: type, **changes: Any) -> Any:
    return type(
        transform.__name__,
        (mixin, transform),
        {"__doc__": transform.__doc__, "__module__": __name__, **changes},
    )


CenterCrop = _mixed(OnImagesAndMasks, first.CenterCrop)
Pad = _mixed(OnImagesAndMasks, first.Pad)
Resize = _mixed(OnImagesAndMasks, first.Resize, _resize=staticmethod(resize_as_bytes))
RandomHorizontalFlip = _mixed(OnImagesAndMasks, first.RandomHorizontalFlip)
RandomVerticalFlip = _mixed(OnImagesAndMasks, first.RandomVerticalFlip)
RandomRotation = _mixed(OnImagesAndMasks, first.RandomRotation)
RandomAffine = _mixed(OnImagesAndMasks, first.RandomAffine, needs_one_size=True)
RandomResizedCrop = _mixed(
    OnImagesAndMasks, first.RandomResizedCrop, needs_one_size=True, _resize=staticmethod(resize_as_bytes)
)

ColorJitter = _mixed(OnImages, first.ColorJitter)
GaussianBlur = _mixed(OnImages, first.GaussianBlur)
Grayscale = _mixed(OnImages, first.Grayscale)
Normalize = _mixed(OnImages, first.Normalize)
RandomErasing = _mixed(OnImages, first.RandomErasing, needs_one_size=True)
RandomGrayscale = _mixed(OnImages, first.RandomGrayscale)
RandomAdjustSharpness = _mixed(OnImages, first.RandomAdjustSharpness)
RandomAutocontrast = _mixed(OnImages, first.RandomAutocontrast)
RandomEqualize = _mixed(OnImages, first.RandomEqualize)
RandomInvert = _mixed(OnImages, first.RandomInvert)
RandomPosterize = _mixed(OnImages, first.RandomPosterize)
RandomSolarize = _mixed(OnImages, first.RandomSolarize)


class RandomCrop(OnImagesAndMasks, first.RandomCrop):
    """Pad, then cut out a rectangle from anywhere. No number is drawn for a side with no room to move."""

    needs_one_size = True

    @staticmethod
    def _corner(*spares: int) -> list[int]:
        return [spare and draw_offset(spare) for spare in spares]


class _Policy(OnImages):
    _white = 1.0

    def _is_negative(self) -> bool:
        return draw_uniform() <= 0.5

    def takes(self, part: Any) -> bool:
        if isinstance(part, tv_tensors.Mask):
            raise TypeError(f"{type(self).__name__} cannot take a Mask. Use RandomAffine and ColorJitter.")
        return super().takes(part)


RandAugment = _mixed(_Policy, first.RandAugment)
TrivialAugmentWide = _mixed(_Policy, first.TrivialAugmentWide)


class _FromPillow(OnImages):
    def takes(self, part: Any) -> bool:
        return isinstance(part, np.ndarray) or is_pillow_image(part)


class _FromAnyForm(OnImages):
    def takes(self, part: Any) -> bool:
        return isinstance(part, np.ndarray) or super().takes(part)


ToTensor = _mixed(_FromPillow, first.ToTensor)
PILToTensor = _mixed(_FromPillow, first.PILToTensor)


class ToPILImage(_FromAnyForm, first.ToPILImage):
    """A (C, H, W) tensor or an (H, W, C) array as a Pillow image."""

    def _one(self, part: Any) -> Any:
        return part if is_pillow_image(part) else super()._one(part)


class ToImage(_FromAnyForm):
    """A Pillow image or an (H, W, C) array as a (C, H, W) `tv_tensors.Image` with the same values."""

    def _one(self, part: Any) -> Any:
        return functional.to_image(part)


class ToPureTensor(OnImages):
    """Take off the marks of `tv_tensors`."""

    def takes(self, part: Any) -> bool:
        return isinstance(part, tv_tensors.TVTensor)

    def _one(self, part: Any) -> Any:
        return Tensor(part)


class ToDtype(OnImages):
    """Change the images' dtype or, given a dict such as `{tv_tensors.Mask: int64, "others": None}`, any part's."""

    def __init__(self, dtype: dtypes.dtype | dict[Any, Any], scale: bool = False) -> None:
        super().__init__(scale=scale)
        self.dtype: Any = dtype if isinstance(dtype, dict) else dtypes.as_dtype(dtype)

    def takes(self, part: Any) -> bool:
        return isinstance(self.dtype, dict) if isinstance(part, tv_tensors.Mask) else is_tensor(part)

    def _one(self, part: Any) -> Any:
        dtype = by_type(self.dtype, part, "dtype") if isinstance(self.dtype, dict) else self.dtype
        return part if dtype is None else functional.to_dtype(part, dtype, self.scale)


class ConvertImageDtype(ToDtype):
    """`ToDtype(dtype, scale=True)`, by its older name."""

    def __init__(self, dtype: dtypes.dtype = dtypes.float32) -> None:
        super().__init__(dtype, scale=True)


class Lambda(OnImages, first.Lambda):
    """Any function, applied to each part of the sample, or to those of the given types."""

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        super().__init__(lambd)
        self.types = types or (object,)

    def takes(self, part: Any) -> bool:
        return isinstance(part, self.types)

    def _each(self, parts: list[Any]) -> Iterator[Any]:
        return map(self.lambd, parts)


class Compose(first.Compose):
    """Several transforms, one after another."""

    def __call__(self, *inputs: Any) -> Any:
        return in_turn(self.transforms, inputs)


class RandomApply(first.RandomApply):
    """Apply all of the transforms with probability `p`, and otherwise none."""

    def __call__(self, *inputs: Any) -> Any:
        return in_turn(self.transforms if draw_uniform() < self.p else [], inputs)


class RandomChoice(first.RandomChoice):
    """Apply one of the transforms, picked by the default generator with the weights `p`."""

    def __call__(self, *inputs: Any) -> Any:
        weights = tensor(self.p or [1] * len(self.transforms), dtype=dtypes.float32)
        return self.transforms[multinomial(weights, 1).item()](*inputs)
