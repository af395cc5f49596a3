"""The adjustments of a photo editor: blur, sharpness and levels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.nn import functional as F
from tinygrad_edu.ops.choose import where
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.transforms.color import blend
from tinygrad_edu.vision.transforms.conversion import (
    Picture,
    as_floats,
    convert_image_dtype,
    in_dtype_of,
    is_pil,
    pil_to_tensor,
    pillow,
    to_pil_image,
    white,
)
from tinygrad_edu.vision.transforms.framing import Sizes, as_pair


def gaussian_blur(img: Picture, kernel_size: Sizes, sigma: float | Sequence[float] | None = None) -> Picture:
    """Average each pixel with its neighbours, weighted by a bell curve. Pairs are (across, down)."""
    if is_pil(img):
        return to_pil_image(gaussian_blur(pil_to_tensor(img), kernel_size, sigma), img.mode)
    sizes = np.array(as_pair(kernel_size))
    sigmas = 0.15 * sizes + 0.35 if sigma is None else np.broadcast_to(sigma, 2)
    if min(*sizes, *sigmas) <= 0 or not all(sizes % 2):
        raise ValueError(f"kernel_size should be odd and sigma positive, not {kernel_size} and {sigma}")
    margins = (sizes // 2).repeat(2).tolist()
    planes = F.pad(as_floats(img).reshape(-1, *img.shape[-2:]), margins, "reflect")
    for axis, size, spread in zip((-1, -2), sizes, sigmas, strict=True):  # the bell is a product of two
        bell = np.exp(-0.5 * ((np.arange(size) - size // 2) / spread) ** 2)
        planes = _filtered(planes, axis, (bell / bell.sum()).tolist())
    return in_dtype_of(img, planes.reshape(img.shape))


def _filtered(values: Tensor, axis: int, weights: list[float]) -> Tensor:
    """Weighted sums of neighbours along an axis, wherever all of them lie inside."""
    length = values.shape[axis] - len(weights) + 1
    total = weights[0] * values.narrow(axis, 0, length)
    for start, weight in enumerate(weights[1:], start=1):
        total += weight * values.narrow(axis, start, length)
    return total


def adjust_sharpness(img: Picture, sharpness_factor: float) -> Picture:
    """0 gives a smoothed image, 1 the image, and 2 one that is as far from smooth again."""
    if is_pil(img):
        return pillow("ImageEnhance").Sharpness(img).enhance(sharpness_factor)
    if min(img.shape[-2:]) <= 2:
        return img
    values, smooth = as_floats(img), img.clone()
    squares = _filtered(_filtered(values, -1, [1, 1, 1]), -2, [1, 1, 1])
    smooth[..., 1:-1, 1:-1] = in_dtype_of(img, (squares + 4 * values[..., 1:-1, 1:-1]) / 13)
    return blend(img, smooth, sharpness_factor)


def posterize(img: Picture, bits: int) -> Picture:
    """Keep only this many bits of each value, from 0 to 8."""
    if is_pil(img):
        return pillow("ImageOps").posterize(img, bits)
    if img.is_floating_point():
        return (img * 2**bits).floor().clamp(0, 2**bits - 1) / 2**bits
    return img & (white(img.dtype) - (white(img.dtype) >> bits))


def invert(img: Picture) -> Picture:
    """The negative."""
    return pillow("ImageOps").invert(img) if is_pil(img) else white(img.dtype) - img


def solarize(img: Picture, threshold: float) -> Picture:
    """Turn to their negative the values that reach the threshold."""
    if is_pil(img):
        return pillow("ImageOps").solarize(img, threshold)
    return where(img >= threshold, invert(img), img)


def autocontrast(img: Picture) -> Picture:
    """Stretch each channel, so that its darkest pixel is black and its brightest white."""
    if is_pil(img):
        return pillow("ImageOps").autocontrast(img)
    values, top = as_floats(img), white(img.dtype)
    low, high = values.amin((-2, -1), keepdim=True), values.amax((-2, -1), keepdim=True)
    flat = low == high
    stretched = (values - low.masked_fill(flat, 0)) * (top / (high - low)).masked_fill(flat, 1)
    return stretched.clamp(0, top).to(img.dtype)


def equalize(img: Picture) -> Picture:
    """Spread each channel's values, so that all levels are about as common."""
    if is_pil(img):
        return pillow("ImageOps").equalize(img)
    return convert_image_dtype(door.compute(_equalized, convert_image_dtype(img, dtypes.uint8)), img.dtype)


def _equalized(image: Array) -> Array:
    planes = image.reshape(-1, image.shape[-2] * image.shape[-1]).copy()
    for plane in planes:
        counts = np.bincount(plane)
        if share := counts[:-1].sum() // 255:  # the pixels that each new level gets
            darker = counts.cumsum() - counts
            plane[...] = np.minimum((darker + share // 2) // share, 255)[plane]
    return planes.reshape(image.shape)
