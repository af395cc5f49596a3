"""Working out new pixels from the old ones around them: resizing, rotating and other affine maps."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import compute, wrap
from tinygrad_edu.nn.functional.more.upsampling import resample
from tinygrad_edu.nn.functional.more.warping import sample_at
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.transforms.conversion import (
    Picture,
    as_floats,
    get_dimensions,
    has_pillow,
    in_dtype_of,
    is_pil,
    pillow,
)
from tinygrad_edu.vision.transforms.framing import Sizes, as_pair, crop, fill_color


class InterpolationMode(enum.Enum):
    """How neighbouring pixels are mixed. Box, Hamming and Lanczos are for Pillow images only."""

    NEAREST = "nearest"
    LANCZOS = "lanczos"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    NEAREST_EXACT = "nearest-exact"


NEAREST, BILINEAR = InterpolationMode.NEAREST, InterpolationMode.BILINEAR
_PILLOW_ORDER = list(InterpolationMode)[:6]  # Pillow numbers its filters in this order


def as_mode(interpolation: InterpolationMode | int | str) -> InterpolationMode:
    """The mode, which may be given by its name, or as Pillow's constant for it."""
    if isinstance(interpolation, str):
        return InterpolationMode(interpolation)
    if not isinstance(interpolation, InterpolationMode | int):
        raise TypeError(f"interpolation should be such as InterpolationMode.BILINEAR, not {interpolation!r}")
    return _PILLOW_ORDER[interpolation] if isinstance(interpolation, int) else interpolation


def _pillow_filter(mode: InterpolationMode) -> int:
    return _PILLOW_ORDER.index(mode) if mode in _PILLOW_ORDER else 0


def resize(
    img: Picture,
    size: Sizes,
    interpolation: InterpolationMode | int = BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Picture:
    """Stretch to (height, width). One number sets the shorter side, and the proportions are kept."""
    mode, (_, old_height, old_width) = as_mode(interpolation), get_dimensions(img)
    height, width = _resized(old_height, old_width, size, max_size)
    if (height, width) == (old_height, old_width):
        return img
    if is_pil(img):
        return img.resize((width, height), _pillow_filter(mode))
    nearest = mode.value.startswith("nearest")
    if not nearest and mode.value not in ("bilinear", "bicubic"):
        raise NotImplementedError(f"a tensor cannot be resized by {mode.value}. Resize before ToTensor().")
    values = img if nearest else as_floats(img)
    for axis, old, new in ((-1, old_width, width), (-2, old_height, height)):
        values = resample(values, axis, new, old / new, mode.value, antialias=bool(antialias))
    return values if nearest else in_dtype_of(img, values.contiguous())


def resize_as_bytes(
    img: Picture,
    size: Sizes,
    interpolation: InterpolationMode | int = BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Picture:
    """`resize` as `v2` has it: a tensor of bytes is rounded after each axis, as a Pillow image is, which is quicker."""
    mode = as_mode(interpolation)
    smooth = antialias and mode.value in ("bilinear", "bicubic", "lanczos")
    if is_pil(img) or img.dtype is not dtypes.uint8 or not (smooth and img.numel() and has_pillow()):
        return resize(img, size, mode, max_size, antialias)
    return compute(
        _by_pillow, img, *_resized(img.shape[-2], img.shape[-1], size, max_size), _pillow_filter(mode)
    )


def _by_pillow(planes: Array, height: int, width: int, filter: int) -> Array:
    """All the planes are resized as one grey image: first one above another, and then side by side."""
    *batch, old_height, old_width = planes.shape
    tall = pillow().fromarray(planes.reshape(-1, old_width))
    rows = np.asarray(tall.resize((width, tall.height), filter)).reshape(-1, old_height, width)
    wide = pillow().fromarray(rows.swapaxes(0, 1).reshape(old_height, -1))
    done = np.asarray(wide.resize((wide.width, height), filter)).reshape(height, -1, width)
    return done.swapaxes(0, 1).copy().reshape(*batch, height, width)


def resized_crop(
    img: Picture,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Sizes,
    interpolation: InterpolationMode | int = BILINEAR,
    antialias: bool | None = True,
) -> Picture:
    """`crop`, then `resize`."""
    return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)


def _resized(height: int, width: int, size: Sizes, max_size: int | None) -> tuple[int, int]:
    if isinstance(size, Sequence) and len(size) != 1:
        if max_size is not None:
            raise ValueError("max_size goes with a size of one number, the length of the shorter side")
        return as_pair(size)
    short = as_pair(size)[0]
    long = int(short * max(height, width) / min(height, width))
    if max_size is not None and max_size <= short:
        raise ValueError(f"max_size should be greater than size, but {max_size} <= {short}")
    if max_size is not None and long > max_size:
        short, long = int(max_size * short / long), max_size
    return (long, short) if width <= height else (short, long)


def rotate(
    img: Picture,
    angle: float,
    interpolation: InterpolationMode | int = NEAREST,
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Any = None,
) -> Picture:
    """Turn anticlockwise by `angle` degrees. `expand` enlarges the result so that the corners are kept."""
    mode = as_mode(interpolation)
    if is_pil(img):
        return img.rotate(angle, _pillow_filter(mode), expand, center, fillcolor=fill_color(img, fill))
    size = np.array(img.shape[:-3:-1])
    pivot = size / 2 if center is None else np.array(center)
    matrix, shift = _undoing(-angle, (0, 0), 1.0, (0, 0), pivot)
    if expand:
        corners = (np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * size @ matrix.T + shift).round(4)
        larger = (np.ceil(corners.max(axis=0)) - np.floor(corners.min(axis=0))).astype(int)
        size, shift = larger, shift + matrix @ (size - larger) / 2
    return _warp(img, matrix, shift, size, mode, fill)


def affine(
    img: Picture,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: float | Sequence[float],
    interpolation: InterpolationMode | int = NEAREST,
    fill: Any = None,
    center: Sequence[float] | None = None,
) -> Picture:
    """Shear, turn clockwise and scale about the centre, then move by (x, y) pixels. Angles are in degrees."""
    if scale <= 0:
        raise ValueError(f"scale should be positive, not {scale}")
    mode, (_, height, width) = as_mode(interpolation), get_dimensions(img)
    shears = (shear[0], shear[-1]) if isinstance(shear, Sequence) else (shear, 0)
    matrix, shift = _undoing(angle, translate, scale, shears, np.array(center or (width / 2, height / 2)))
    if not is_pil(img):
        return _warp(img, matrix, shift, (width, height), mode, fill)
    numbers, color = np.column_stack([matrix, shift]).ravel().tolist(), fill_color(img, fill)
    return img.transform(img.size, pillow().Transform.AFFINE, numbers, _pillow_filter(mode), fillcolor=color)


def _undoing(angle: float, translate: Any, scale: float, shear: Any, pivot: Array) -> tuple[Array, Array]:
    """The map from a point (x, y) of the result back to the image, as `matrix @ point + shift`."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    slant_x, slant_y = (math.tan(math.radians(degrees)) for degrees in shear)
    unshear = np.array([[1 + slant_x * slant_y, slant_x], [slant_y, 1]])
    matrix = unshear @ np.array([[cos, sin], [-sin, cos]]) / scale
    return matrix, pivot - matrix @ (pivot + translate)


def _warp(img: Tensor, matrix: Array, shift: Array, size: Any, mode: InterpolationMode, fill: Any) -> Tensor:
    """Read the image at the point that each pixel of the result comes from."""
    across, down = np.arange(size[0]) + 0.5, np.arange(size[1])[:, None] + 0.5  # the centres of pixels
    x, y = (row[0] * across + row[1] * down + offset - 0.5 for row, offset in zip(matrix, shift, strict=True))
    if mode not in (NEAREST, BILINEAR):
        raise ValueError(f"a tensor can be warped by nearest or bilinear interpolation, not {mode.value}")
    values = as_floats(img)
    places = [wrap((np.rint(at) if mode is NEAREST else at).reshape(1, -1)).to(values.dtype) for at in (x, y)]

    def warped(planes: Tensor) -> Tensor:
        flat = sample_at(planes.reshape(1, -1, *planes.shape[-2:]), *places, nearest=mode is NEAREST)
        return flat.reshape(*planes.shape[:-2], *x.shape)

    result = warped(values)
    if fill is not None:
        covered = warped(values.new_ones(img.shape[-2:]))
        result = result * covered + (1 - covered) * fill_color(img, fill)
    return in_dtype_of(img, result)
