"""Between the forms of an image: Pillow's, an (H, W, C) array, and a (C, H, W) tensor."""

from __future__ import annotations

import functools
import importlib.util
import sys
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.extras import require
from tinygrad_edu.ops.creation import from_numpy
from tinygrad_edu.tensor import Tensor

Picture: TypeAlias = Any  # a Pillow image, or a tensor of shape (..., C, H, W)


@functools.cache
def pillow(module: str = "Image") -> Any:
    """One of Pillow's modules."""
    return require(f"PIL.{module}", "pillow")


@functools.cache
def has_pillow() -> bool:
    """Whether Pillow is installed."""
    return importlib.util.find_spec("PIL") is not None


def is_pillow_image(value: Any) -> bool:
    """Whether anything at all is a Pillow image. Pillow need not be installed."""
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def is_pil(img: Picture) -> bool:
    """True for a Pillow image and False for an image tensor. Anything else is an error."""
    if is_tensor(img):
        if img.ndim < 2:
            raise TypeError(f"an image tensor has shape (..., C, H, W), not {list(img.shape)}")
        return False
    if not is_pillow_image(img):
        raise TypeError(
            f"img should be a PIL image or a tensor, not {type(img).__name__}. "
            "For an array, put ToTensor() or ToPILImage() first."
        )
    return True


def get_dimensions(img: Picture) -> list[int]:
    """[channels, height, width]"""
    if is_pil(img):
        return [len(img.getbands()), img.height, img.width]
    return [1, *img.shape][-3:]


def get_image_size(img: Picture) -> list[int]:
    """[width, height]"""
    return get_dimensions(img)[:0:-1]


def get_image_num_channels(img: Picture) -> int:
    """1 for a grey image, 3 for a colour one."""
    return get_dimensions(img)[0]


def pixels(pic: Any) -> Array:
    """A Pillow image or an array, as an array of shape (H, W, C)."""
    if not isinstance(pic, np.ndarray):
        if is_tensor(pic) or not is_pil(pic):
            raise TypeError("pic should be a PIL image or an ndarray, but it is already a tensor")
        pic = np.asarray(pic.convert("L")) > 0 if pic.mode == "1" else np.asarray(pic)
        pic = pic.astype(pic.dtype.newbyteorder("="), copy=False)
    if pic.ndim not in (2, 3):
        raise ValueError(f"an image array has shape (H, W) or (H, W, C), not {list(pic.shape)}")
    return pic if pic.ndim == 3 else pic[..., None]


def channels_first(array: Array, scale: bool) -> Tensor:
    """An (..., H, W, C) array as an (..., C, H, W) tensor. `scale` turns bytes into floats in [0, 1]."""
    planes = array.swapaxes(-1, -3).swapaxes(-1, -2)
    if scale and array.dtype == np.uint8:
        return from_numpy(np.divide(planes, 255, dtype=dtypes.get_default_dtype().numpy, order="C"))
    return from_numpy(planes.copy())


def to_tensor(pic: Any) -> Tensor:
    """A Pillow image or an (H, W, C) array as a (C, H, W) tensor. Bytes become floats in [0, 1]."""
    array = pixels(pic)
    if not isinstance(pic, np.ndarray):
        if pic.mode == "1":
            array = array * np.uint8(255)
        elif array.dtype == np.uint16:  # torchvision gives int16 even where that makes bright pixels negative
            array = array.astype(np.int16 if array.max(initial=0) < 2**15 else np.int32)
    return channels_first(array, scale=True)


def pil_to_tensor(pic: Any) -> Tensor:
    """A Pillow image as a (C, H, W) tensor with the same values."""
    return channels_first(pixels(pic), scale=False)


def to_pil_image(pic: Any, mode: str | None = None) -> Any:
    """A (C, H, W) tensor or an (H, W, C) array as a Pillow image. Floats should be in [0, 1]."""
    if is_tensor(pic):
        pic = (pic.permute(1, 2, 0) if pic.ndim == 3 else pic).numpy(force=True)
    elif not isinstance(pic, np.ndarray):
        raise TypeError(f"pic should be a tensor or an ndarray, not {type(pic).__name__}")
    array = pixels(pic)
    if array.shape[2] > 4:
        raise ValueError(f"an image has at most 4 channels, not {array.shape[2]}. A tensor's come first.")
    if array.dtype.kind == "f" and mode != "F":
        array = (array * 255).astype(np.uint8)
    elif array.dtype == np.int16 and array.min(initial=0) >= 0:
        array = array.astype(np.uint16)
    picture = pillow().fromarray(array[..., 0] if array.shape[2] == 1 else array)
    if mode in (None, picture.mode):
        return picture
    if array.shape[2] == 1 or pillow().getmodebands(mode) != array.shape[2]:
        raise ValueError(f"mode {mode} does not suit {array.shape[2]} channels of {array.dtype}")
    return pillow().frombytes(mode, picture.size, picture.tobytes())


def white(dtype: dtypes.dtype) -> int:
    """The brightest value: 1 for floats, and an integer type's largest."""
    return int(np.iinfo(dtype.numpy).max) if dtype.numpy.kind in "iu" else 1


def as_floats(img: Tensor) -> Tensor:
    """The same values in a dtype that can hold their averages."""
    return img if img.is_floating_point() else img.float()


def in_dtype_of(img: Tensor, values: Tensor) -> Tensor:
    """Back from `as_floats`."""
    if img.is_floating_point():
        return values.to(img.dtype)
    return values.clamp(None if img.dtype.is_signed else 0, white(img.dtype)).round().to(img.dtype)


def convert_image_dtype(image: Tensor, dtype: dtypes.dtype = dtypes.float32) -> Tensor:
    """Change an image tensor's dtype, and scale its values so that white stays white."""
    if not is_tensor(image):
        raise TypeError(f"image should be a tensor, not {type(image).__name__}. Put PILToTensor() first.")
    old, new = white(image.dtype), white(dtype)
    if old == new:
        return image.to(dtype)
    if dtype.is_floating_point:
        return image.to(dtype) / old
    if not image.is_floating_point():
        return (
            image.to(dtype) * ((new + 1) // (old + 1))
            if new > old
            else (image // ((old + 1) // (new + 1))).to(dtype)
        )
    if dtype.itemsize >= image.dtype.itemsize:
        raise RuntimeError(f"{image.dtype} has too few digits to be scaled to {dtype}")
    return (image * (new + 0.999)).to(dtype)  # each integer gets an equal share of [0, 1]
