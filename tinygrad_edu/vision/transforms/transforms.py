"""The transforms that do the same to every image. Each holds the settings for one function."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any

from tinygrad_edu import dtypes, nn
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.transforms import functional as F
from tinygrad_edu.vision.transforms.conversion import Picture
from tinygrad_edu.vision.transforms.framing import Sizes, as_pair
from tinygrad_edu.vision.transforms.resampling import BILINEAR, InterpolationMode, as_mode


class Transform(nn.Module):
    """A module that changes an image. The keywords become attributes, which `repr` shows."""

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self._settings = tuple(settings)
        for name, value in settings.items():
            setattr(self, name, value)

    def extra_repr(self) -> str:
        values = {name: getattr(self, name) for name in self._settings}
        return ", ".join(f"{name}={v.value if isinstance(v, enum.Enum) else v}" for name, v in values.items())


class Compose:
    """Several transforms, one after another."""

    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        for transform in self.transforms:
            img = transform(img)
        return img

    def __repr__(self) -> str:
        return "\n    ".join([f"{type(self).__name__}(", *map(str, self.transforms)]) + "\n)"


class Lambda(Transform):
    """Any function of an image."""

    def __init__(self, lambd: Callable[[Any], Any]) -> None:
        if not callable(lambd):
            raise TypeError(f"Lambda takes a function, not {type(lambd).__name__}")
        super().__init__()
        self.lambd = lambd

    def forward(self, img: Any) -> Any:
        return self.lambd(img)


class ToTensor(Transform):
    """A Pillow image or an (H, W, C) array as a (C, H, W) tensor. Bytes become floats in [0, 1]."""

    def __init__(self) -> None:
        super().__init__()

    def forward(self, pic: Any) -> Tensor:
        return F.to_tensor(pic)


class PILToTensor(Transform):
    """A Pillow image as a (C, H, W) tensor with the same values."""

    def __init__(self) -> None:
        super().__init__()

    def forward(self, pic: Any) -> Tensor:
        return F.pil_to_tensor(pic)


class ToPILImage(Transform):
    """A (C, H, W) tensor or an (H, W, C) array as a Pillow image."""

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def forward(self, pic: Any) -> Any:
        return F.to_pil_image(pic, self.mode)


class ConvertImageDtype(Transform):
    """Change an image tensor's dtype, and scale its values so that white stays white."""

    def __init__(self, dtype: dtypes.dtype) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, image: Tensor) -> Tensor:
        return F.convert_image_dtype(image, self.dtype)


class Normalize(Transform):
    """(image - mean) / std, with a mean and a deviation for each channel."""

    def __init__(self, mean: Any, std: Any, inplace: bool = False) -> None:
        super().__init__(mean=mean, std=std)
        self.inplace = inplace

    def forward(self, tensor: Tensor) -> Tensor:
        return F.normalize(tensor, self.mean, self.std, self.inplace)


class Grayscale(Transform):
    """The image in grey, in one channel or repeated in three."""

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__(num_output_channels=num_output_channels)

    def forward(self, img: Picture) -> Picture:
        return F.rgb_to_grayscale(img, self.num_output_channels)


class Resize(Transform):
    """Stretch to (height, width). One number sets the shorter side, and the proportions are kept."""

    _resize = staticmethod(F.resize)

    def __init__(
        self,
        size: Sizes,
        interpolation: InterpolationMode | int = BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        if not isinstance(size, int | Sequence):
            raise TypeError(f"size should be an int or (height, width), not {size!r}")
        as_pair(size)
        mode = as_mode(interpolation)
        super().__init__(size=size, interpolation=mode, max_size=max_size, antialias=antialias)

    def forward(self, img: Picture) -> Picture:
        return self._resize(img, self.size, self.interpolation, self.max_size, self.antialias)


class CenterCrop(Transform):
    """The middle of the image."""

    def __init__(self, size: Sizes) -> None:
        super().__init__(size=as_pair(size))

    def forward(self, img: Picture) -> Picture:
        return F.center_crop(img, self.size)


class Pad(Transform):
    """Add a border. `functional.pad` describes the settings."""

    def __init__(self, padding: Sizes, fill: Any = 0, padding_mode: str = "constant") -> None:
        super().__init__(padding=padding, fill=fill, padding_mode=padding_mode)

    def forward(self, img: Picture) -> Picture:
        return F.pad(img, self.padding, self.fill, self.padding_mode)
