"""torchvision's second set of transforms, for one image at a time. It is the first, with these changes."""

from __future__ import annotations

from typing import Any

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.ops.creation import tensor
from tinygrad_edu.random import multinomial
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.transforms import *  # noqa: F403
from tinygrad_edu.vision.transforms import augmentation, conversion
from tinygrad_edu.vision.transforms.transforms import Transform


class ToImage(Transform):
    """A Pillow image or an (H, W, C) array as a (C, H, W) tensor with the same values."""

    def __init__(self) -> None:
        super().__init__()

    def forward(self, pic: Any) -> Tensor:
        if is_tensor(pic):
            return pic[None] if pic.ndim == 2 else pic
        return conversion.pil_to_tensor(pic)


class ToDtype(Transform):
    """Change a tensor's dtype. With `scale`, white stays white: bytes become floats in [0, 1]."""

    def __init__(self, dtype: dtypes.dtype, scale: bool = False) -> None:
        super().__init__(scale=scale)
        self.dtype = dtypes.as_dtype(dtype)

    def forward(self, image: Any) -> Any:
        if not is_tensor(image):
            return image
        if not self.scale or image.dtype is self.dtype:
            return image.to(self.dtype)
        if self.dtype.is_floating_point:  # multiplying, as torchvision does here, rounds unlike dividing
            return image.to(self.dtype) * (1 / conversion.white(image.dtype))
        return conversion.convert_image_dtype(image, self.dtype)


class RandomCrop(augmentation.RandomCrop):  # type: ignore[no-redef]
    """Pad, then cut out a rectangle from anywhere. No number is drawn for a side with no room to move."""

    @staticmethod
    def _corner(*spares: int) -> list[int]:
        return [spare and augmentation.draw_offset(spare) for spare in spares]


class RandomChoice(augmentation.RandomChoice):  # type: ignore[no-redef]
    """Apply one of the transforms, picked by the default generator with the weights `p`."""

    def __call__(self, img: Any) -> Any:
        weights = tensor(self.p or [1] * len(self.transforms), dtype=dtypes.float32)
        return self.transforms[multinomial(weights, 1).item()](img)
