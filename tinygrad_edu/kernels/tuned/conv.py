"""Convolution as matrix products. This file chooses between two ways of laying the patches out.

With a long kernel the patches would fill the memory, so then it goes one tile of the output at a time.
"""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np

from tinygrad_edu.kernels.arrays import Array
from tinygrad_edu.kernels.conv import Geometry, Scratch
from tinygrad_edu.kernels.tuned import conv_patches, conv_rows

__all__ = ["convolve", "convolve_transposed", "weight_gradient"]

TILE = 1 << 19  # elements in the patches of one tile
Tile = tuple[Any, Any, Geometry]  # its index in the output and in the padded image, and its own geometry


def _way(geometry: Geometry, batch: int, out_channels: int) -> Any:
    return conv_rows if conv_rows.suits(geometry, batch, out_channels) else conv_patches


@functools.lru_cache(maxsize=256)
def _tiles(geometry: Geometry, batch: int, channels: int, out_channels: int) -> list[Tile]:
    """None, unless the patches of the whole would take several times the memory of the images and the output."""
    (height, width), (kernel_h, kernel_w) = geometry.output, geometry.kernel
    patch = batch * channels * kernel_h * kernel_w
    in_one_piece = patch * height * width
    if conv_rows.suits(geometry, batch, out_channels):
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
        return _way(geometry, len(x), len(W)).convolve(x, W, geometry, scratch)
    x, out = _padded(x, geometry), np.empty((len(x), len(W), *geometry.output), x.dtype)
    for tile, part, own in tiles:
        out[tile] = _way(own, len(x), len(W)).convolve(x[part], W, own, {})
    return out


def weight_gradient(x: Array, y: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """The sum over the tiles."""
    if not (tiles := _tiles(geometry, *x.shape[:2], y.shape[1])):
        return _way(geometry, *y.shape[:2]).weight_gradient(x, y, geometry, scratch)
    x = _padded(x, geometry)
    return sum(
        _way(own, *y.shape[:2]).weight_gradient(x[part], y[tile], own, {}) for tile, part, own in tiles
    )


def convolve_transposed(y: Array, W: Array, geometry: Geometry) -> Array:
    """Each tile adds to its own part of the image."""
    channels = W.shape[1] * geometry.groups
    tiles = _tiles(geometry, len(y), channels, len(W))
    if (tiles or _gathers_faster(W, geometry, len(y))) and (turned := _turned(W, geometry)):
        return convolve(y, *turned, {})
    if not tiles:
        return _way(geometry, len(y), len(W)).convolve_transposed(y, W, geometry)
    (height, width), (top, left) = geometry.image, geometry.padding
    out = np.zeros((len(y), channels, height + 2 * top, width + 2 * left), y.dtype)
    for tile, part, own in tiles:
        out[part] += _way(own, len(y), len(W)).convolve_transposed(y[tile], W, own)
    return out[..., top : top + height, left : left + width].copy()


def _gathers_faster(W: Array, geometry: Geometry, batch: int) -> bool:
    """Whether to unroll the outputs and not the images: there are about as many, and far more than weights."""
    images = geometry.groups * W.shape[1] * math.prod(geometry.image)
    outputs = len(W) * math.prod(geometry.output)
    similar = 2 * math.prod(geometry.image) <= 3 * math.prod(geometry.output) and outputs <= images
    return geometry.kernel == (1, 1) or (similar and 2 * W.size <= batch * outputs)


def _turned(W: Array, geometry: Geometry) -> tuple[Array, Geometry] | None:
    """With a stride of 1, a transposed convolution is a plain one with the kernels turned round: those, and how."""
    image, output, kernel, stride, padding, dilation, groups = geometry
    top, left = (gap * (size - 1) - side for size, gap, side in zip(kernel, dilation, padding, strict=True))
    reached = output[0] + top - padding[0], output[1] + left - padding[1]  # short, if there is output_padding
    if stride != (1, 1) or min(top, left) < 0 or reached != image:
        return None
    kernels = W.reshape(groups, -1, *W.shape[1:]).swapaxes(1, 2).reshape(groups * W.shape[1], -1, *kernel)
    return kernels[..., ::-1, ::-1], Geometry(output, image, kernel, stride, (top, left), dilation, groups)
