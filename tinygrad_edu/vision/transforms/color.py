"""Changing the values of an image's pixels, and not their places."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu.autograd.support.door import is_tensor, wrap
from tinygrad_edu.ops.choose import where
from tinygrad_edu.ops.join import cat
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.transforms.conversion import (
    Picture,
    convert_image_dtype,
    get_image_num_channels,
    is_pil,
    pillow,
    white,
)


def normalize(tensor: Tensor, mean: Any, std: Any, inplace: bool = False) -> Tensor:
    """(tensor - mean) / std, with a mean and a deviation for each channel."""
    if not is_tensor(tensor) or not tensor.is_floating_point():
        found = tensor.dtype if is_tensor(tensor) else type(tensor).__name__
        raise TypeError(f"Normalize takes a float tensor, not {found}. Put ToTensor() before it.")
    image = tensor._array
    if image.ndim < 3:
        raise ValueError(f"Normalize takes a tensor of shape (..., C, H, W), not {list(image.shape)}")
    center, spread = (np.asarray(values, image.dtype) for values in (mean, std))
    if not spread.all():
        raise ValueError("Normalize cannot divide by a std of 0")
    for values in (center, spread):
        if values.ndim == 1 and len(values) not in (1, image.shape[-3]):
            raise RuntimeError(
                f"Normalize has {len(values)} values of mean or std, but the image has "
                f"{image.shape[-3]} channel(s). Give one value for each channel."
            )
    center, spread = (values[:, None, None] if values.ndim == 1 else values for values in (center, spread))
    result = (tensor - wrap(center)) / wrap(spread)
    return tensor.copy_(result) if inplace else result


def rgb_to_grayscale(img: Picture, num_output_channels: int = 1) -> Picture:
    """The brightness that the eye sees, in one channel or repeated in three."""
    if num_output_channels not in (1, 3):
        raise ValueError(f"num_output_channels should be 1 or 3, not {num_output_channels}")
    if is_pil(img):
        return img.convert("L") if num_output_channels == 1 else img.convert("L").convert("RGB")
    if _is_color(img):
        red, green, blue = img.split(1, dim=-3)
        img = (0.2989 * red + 0.587 * green + 0.114 * blue).to(img.dtype)
    return cat([img] * num_output_channels, dim=-3)


def adjust_brightness(img: Picture, brightness_factor: float) -> Picture:
    """0 gives black, 1 the image, and 2 an image twice as bright."""
    if is_pil(img):
        return pillow("ImageEnhance").Brightness(img).enhance(brightness_factor)
    return blend(img, 0, brightness_factor)


def adjust_contrast(img: Picture, contrast_factor: float) -> Picture:
    """0 gives a flat grey, 1 the image, and 2 twice its contrast."""
    if is_pil(img):
        return pillow("ImageEnhance").Contrast(img).enhance(contrast_factor)
    return blend(img, (rgb_to_grayscale(img) * 1.0).mean((-3, -2, -1), keepdim=True), contrast_factor)


def adjust_saturation(img: Picture, saturation_factor: float) -> Picture:
    """0 gives a grey image, 1 the image, and 2 colours twice as strong."""
    if is_pil(img):
        return pillow("ImageEnhance").Color(img).enhance(saturation_factor)
    return blend(img, rgb_to_grayscale(img), saturation_factor) if _is_color(img) else img


def adjust_hue(img: Picture, hue_factor: float) -> Picture:
    """Turn every colour this fraction of the way round the colour wheel."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor should be between -0.5 and 0.5, not {hue_factor}")
    if get_image_num_channels(img) == 1 and getattr(img, "palette", None) is None:
        return img
    if is_pil(img):
        hue, *rest = img.convert("HSV").split()
        turned = pillow().fromarray(np.asarray(hue) + np.uint8(int(hue_factor * 255) % 256))
        return pillow().merge("HSV", (turned, *rest)).convert(img.mode)
    rgb = convert_image_dtype(img)
    red, green, blue = rgb.split(1, dim=-3)
    top = rgb.amax(-3, keepdim=True)
    chroma = top - rgb.amin(-3, keepdim=True)
    # The wheel has six sectors, with red at 0, green at 2 and blue at 4.
    arc = where(top == green, 2 * chroma + blue - red, 4 * chroma + red - green)
    sector = where(top == red, green - blue, arc) / chroma.masked_fill(chroma == 0, 1) + 6 * hue_factor
    away = cat([(sector + shift) % 6 for shift in (5, 3, 1)], dim=-3)
    return convert_image_dtype(top - chroma * away.minimum(4 - away).clamp(0, 1), img.dtype)


def erase(img: Tensor, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Tensor:
    """Fill the rectangle with top `i`, left `j`, height `h` and width `w` with `v`."""
    if is_pil(img):
        raise TypeError("Erasing takes a tensor. Put ToTensor() before it.")
    result = img if inplace else img.clone()
    result[..., i : i + h, j : j + w] = v
    return result


def _is_color(img: Tensor) -> bool:
    if img.ndim < 3 or img.shape[-3] not in (1, 3):
        raise TypeError(f"this takes a tensor of shape (..., 1 or 3, H, W), not {list(img.shape)}")
    return bool(img.shape[-3] == 3)


def blend(img: Tensor, other: Tensor | float, share: float) -> Tensor:
    """`share` of the image and the rest of `other`. A share above 1 moves away from `other`."""
    if share < 0:
        raise ValueError(f"the factor cannot be negative, but it is {share}")
    return (float(share) * img + (1.0 - share) * other).clamp(0, white(img.dtype)).to(img.dtype)
