"""Moving whole pixels: flipping, padding and cropping."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu.ops.creation import tensor
from tinygrad_edu.vision.transforms.conversion import Picture, get_dimensions, is_pil, pillow

Sizes = int | Sequence[int]


def as_pair(size: Sizes) -> tuple[int, int]:
    """(height, width), from both or from one number for a square."""
    sizes = list(size) if isinstance(size, Sequence) else [int(size)]
    if len(sizes) not in (1, 2):
        raise ValueError(f"size should be one number or (height, width), not {size}")
    return sizes[0], sizes[-1]


def fill_color(img: Picture, fill: Any) -> Any:
    """A number, or one for each channel, in the form that can be written into this image."""
    channels = get_dimensions(img)[0]
    values = list(fill) if isinstance(fill, Sequence) else [fill or 0]
    if len(values) not in (1, channels):
        raise ValueError(f"fill has {len(values)} values, but the image has {channels} channel(s)")
    if not is_pil(img):
        return tensor(values).view(-1, 1, 1) if len(values) > 1 else values[0]
    color = tuple(map(float if img.mode == "F" else int, values * (channels // len(values))))
    return color if channels > 1 else color[0]


def hflip(img: Picture) -> Picture:
    """Mirror left and right."""
    return img.transpose(pillow().Transpose.FLIP_LEFT_RIGHT) if is_pil(img) else img.flip(-1)


def vflip(img: Picture) -> Picture:
    """Mirror top and bottom."""
    return img.transpose(pillow().Transpose.FLIP_TOP_BOTTOM) if is_pil(img) else img.flip(-2)


def pad(img: Picture, padding: Sizes, fill: Any = 0, padding_mode: str = "constant") -> Picture:
    """Add a border: one width for all sides, (left and right, top and bottom), or (left, top, right, bottom).

    It is filled with `fill`, or from the image if the mode is "edge", "reflect" or "symmetric".
    """
    widths = list(padding) if isinstance(padding, Sequence) else [padding]
    if len(widths) not in (1, 2, 4):
        raise ValueError(f"padding should be 1, 2 or 4 numbers, not {padding}")
    if padding_mode not in ("constant", "edge", "reflect", "symmetric"):
        raise ValueError(f"padding_mode should be constant, edge, reflect or symmetric, not {padding_mode!r}")
    left, top, right, bottom = widths * (4 // len(widths))
    _, height, width = get_dimensions(img)
    if padding_mode == "constant":
        if is_pil(img):
            return pillow("ImageOps").expand(img, (left, top, right, bottom), fill_color(img, fill))
        return _on_canvas(img, -top, -left, top + height + bottom, left + width + right, fill)

    rows, columns = _sources(height, top, bottom, padding_mode), _sources(width, left, right, padding_mode)
    if not is_pil(img):
        return img[..., rows[:, None], columns]
    padded = pillow().fromarray(np.asarray(img).take(rows, 0).take(columns, 1))
    if img.mode == "P":
        padded.putpalette(img.getpalette())
    return padded


def _sources(length: int, before: int, after: int, mode: Any) -> Any:
    """For each place along a padded axis, the place in the image that it copies. Negative widths trim."""
    kept = np.arange(max(-before, 0), length + min(after, 0))
    return np.pad(kept, (max(before, 0), max(after, 0)), mode)


def crop(img: Picture, top: int, left: int, height: int, width: int) -> Picture:
    """A rectangle of the image. Any part of it that lies outside is black."""
    if is_pil(img):
        # It refuses NumPy's integers.
        return img.crop(tuple(map(float, (left, top, left + width, top + height))))
    if min(top, left) >= 0 and top + height <= img.shape[-2] and left + width <= img.shape[-1]:
        return img[..., top : top + height, left : left + width]
    return _on_canvas(img, top, left, height, width, 0)


def _on_canvas(img: Picture, top: int, left: int, height: int, width: int, fill: Any) -> Picture:
    """A rectangle of a tensor that lies on an endless canvas of the colour `fill`."""
    canvas = img.new_zeros((*img.shape[:-2], height, width))
    if fill:
        canvas[...] = fill_color(img, fill)
    inside = img[..., max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    row, column = max(-top, 0), max(-left, 0)
    canvas[..., row : row + inside.shape[-2], column : column + inside.shape[-1]] = inside
    return canvas


def center_crop(img: Picture, output_size: Sizes) -> Picture:
    """The middle of the image."""
    height, width = as_pair(output_size)
    _, full_height, full_width = get_dimensions(img)
    spares = full_height - height, full_width - width
    top, left = (round(spare / 2) if spare > 0 else int(spare / 2) for spare in spares)
    return crop(img, top, left, height, width)
