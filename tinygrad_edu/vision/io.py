"""Reading image files."""

from __future__ import annotations

import enum
import os
from typing import Any

from tinygrad_edu.errors import InputError
from tinygrad_edu.ops.join import cat
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.transforms.conversion import pil_to_tensor, pillow


class ImageReadMode(enum.Enum):
    """The channels to read an image into."""

    UNCHANGED, GRAY, GRAY_ALPHA, RGB, RGB_ALPHA = range(5)
    RGBA = RGB_ALPHA


class UnreadableImage(InputError, OSError, RuntimeError):
    """An image file cannot be decoded. Pillow raises OSError for this, and torchvision RuntimeError."""


def open_image(path: str | os.PathLike[str], pillow_mode: str | None) -> Any:
    """An image file as a Pillow image, converted to a mode such as "RGB" if one is given."""
    with open(path, "rb") as file:
        try:
            picture = pillow().open(file)
            return picture.convert(pillow_mode or picture.mode)
        except OSError as problem:
            raise UnreadableImage(f"{path} is damaged or is not an image. Replace or remove it.") from problem


def read_image(
    path: str | os.PathLike[str],
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    apply_exif_orientation: bool = False,
) -> Tensor:
    """An image file as a (C, H, W) tensor of bytes or, for 16-bit grey, of uint16."""
    channels = ImageReadMode[mode.upper()] if isinstance(mode, str) else mode
    picture = open_image(path, None)
    if apply_exif_orientation:
        picture = pillow("ImageOps").exif_transpose(picture)
    wanted = ({"1": "L"}.get(picture.mode, picture.mode), "L", "LA", "RGB", "RGBA")[channels.value]
    if not picture.mode.startswith("I;16") or wanted == picture.mode:
        return pil_to_tensor(picture.convert(wanted))
    grey = pil_to_tensor(picture)  # converting 16 bits, Pillow would make all above 255 white
    return cat([grey.new_full(grey.shape, 2**16 - 1) if band == "A" else grey for band in wanted])


decode_image = read_image
