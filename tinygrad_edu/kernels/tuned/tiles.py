"""Convolution with a long kernel. Its patches would fill the memory, so it is done one tile of the output at a time."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np

from tinygrad_edu.kernels.arrays import Array
from tinygrad_edu.kernels.conv import Geometry, Scratch
from tinygrad_edu.kernels.tuned import conv

__all__ = ["convolve", "convolve_transposed", "weight_gradient"]

TILE = 1 << 19  # elements in the patches of one tile
Tile = tuple[
    Any, Any, Geometry
]  # its index in the output, its index in the padded image, and its own geometry


@functools.lru_cache(maxsize=256)
def _tiles(geometry: Geometry, batch: int, channels: int, out_channels: int) -> list[Tile]:
    """None, unless the patches of the whole would take several times the memory of the images and the output."""
    (height, width), (kernel_h, kernel_w) = geometry.output, geometry.kernel
    patch = batch * channels * kernel_h * kernel_w
    in_one_piece = patch * height * width
    if width * batch >= conv.SHORT_ROW and geometry.dilation[0] == 1:  # rows of patches then overlap
        in_one_piece = in_one_piece // kernel_h * geometry.stride[0]
    given = batch * (channels * math.prod(geometry.image) + out_channels * height * width)
    if in_one_piece <= max(2 * TILE, 5 * (given + out_channels * patch // max(batch, 1) // geometry.groups)):
        return []
    positions = max(max(TILE, given // 4) // patch, 1)
    tiles = []
    for rows, columns in itertools.product(
        _stretches(geometry, 0, max(positions // width, 1)), _stretches(geometry, 1, positions)
    ):
        output, image = ((a.stop - a.start, b.stop - b.start) for a, b in zip(rows, columns, strict=True))
        own = geometry._replace(image=image, output=output, padding=(0, 0))
        tiles.append(((..., rows[0], columns[0]), (..., rows[1], columns[1]), own))
    return tiles


def _stretches(geometry: Geometry, axis: int, length: int) -> list[tuple[slice, slice]]:
    """Along one axis, each stretch of the output, and the stretch of the padded image that it is made from."""
    _, count, kernel, step, _, gap = (pair[axis] for pair in geometry[:6])
    ends = [(start, min(start + length, count)) for start in range(0, count, length)]
    return [(slice(a, b), slice(a * step, (b - 1) * step + gap * (kernel - 1) + 1)) for a, b in ends]


def _padded(x: Array, geometry: Geometry) -> Array:
    return np.pad(x, [(0, 0), (0, 0), *((side, side) for side in geometry.padding)])


def convolve(x: Array, W: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """Each tile of the output comes from its own part of the image."""
    if not (tiles := _tiles(geometry, *x.shape[:2], len(W))):
        return conv.convolve(x, W, geometry, scratch)
    x, out = _padded(x, geometry), np.empty((len(x), len(W), *geometry.output), x.dtype)
    for tile, part, own in tiles:
        out[tile] = conv.convolve(x[part], W, own, {})
    return out


def weight_gradient(x: Array, y: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """The sum over the tiles."""
    if not (tiles := _tiles(geometry, *x.shape[:2], y.shape[1])):
        return conv.weight_gradient(x, y, geometry, scratch)
    x = _padded(x, geometry)
    return sum(conv.weight_gradient(x[part], y[tile], own, {}) for tile, part, own in tiles)


def convolve_transposed(y: Array, W: Array, geometry: Geometry) -> Array:
    """Each tile adds to its own part of the image."""
    channels = W.shape[1] * geometry.groups
    if not (tiles := _tiles(geometry, len(y), channels, len(W))):
        return conv.convolve_transposed(y, W, geometry)
    if turned := conv.turned(W, geometry):
        return convolve(y, *turned, {})
    (height, width), (top, left) = geometry.image, geometry.padding
    out = np.zeros((len(y), channels, height + 2 * top, width + 2 * left), y.dtype)
    for tile, part, own in tiles:
        out[part] += conv.convolve_transposed(y[tile], W, own)
    return out[..., top : top + height, left : left + width].copy()
