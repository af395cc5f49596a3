"""Convolution on arrays, one element (u, v) of the kernel at a time.

The letters are n for the image, g for the group, c for the input channel, o for the output channel, and i, j
for the position. `scratch` is where a tuned version leaves work for its partner. The definitions ignore it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.kernels.arrays import Array

__all__ = ["Geometry", "convolve", "convolve_transposed", "weight_gradient"]

Pair = tuple[int, int]
Scratch = dict[str, Any]


class Geometry(NamedTuple):
    """How a kernel moves over an image. Each pair is (height, width)."""

    image: Pair
    output: Pair  # how many positions the kernel takes
    kernel: Pair
    stride: Pair
    padding: Pair
    dilation: Pair
    groups: int


def convolve(x: Array, W: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """out[n, o, i, j] = the sum over c, u, v of W[o, c, u, v] * x[n, c, i + u, j + v]"""
    x, W = _in_groups(_padded(x, geometry), 1, geometry), _in_groups(W, 0, geometry)
    out = np.zeros((len(x), *W.shape[:2], *geometry.output), x.dtype)
    for u, v, rows, columns in _taps(geometry):
        out += np.einsum("goc,ngcij->ngoij", W[..., u, v], x[..., rows, columns])
    return _ungrouped(out, 1)


def convolve_transposed(y: Array, W: Array, geometry: Geometry) -> Array:
    """out[n, c, i + u, j + v] = the sum over o, and over all that land there, of W[o, c, u, v] * y[n, o, i, j]"""
    y, W = _in_groups(y, 1, geometry), _in_groups(W, 0, geometry)
    (height, width), (top, left) = geometry.image, geometry.padding
    out = np.zeros((len(y), geometry.groups, W.shape[2], height + 2 * top, width + 2 * left), y.dtype)
    for u, v, rows, columns in _taps(geometry):
        out[..., rows, columns] += np.einsum("goc,ngoij->ngcij", W[..., u, v], y)
    return _ungrouped(out[..., top : top + height, left : left + width], 1).copy()


def weight_gradient(x: Array, y: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """out[o, c, u, v] = the sum over n, i, j of y[n, o, i, j] * x[n, c, i + u, j + v]"""
    x, y = _in_groups(_padded(x, geometry), 1, geometry), _in_groups(y, 1, geometry)
    out = np.zeros((*y.shape[1:3], x.shape[2], *geometry.kernel), x.dtype)
    for u, v, rows, columns in _taps(geometry):
        out[..., u, v] = np.einsum("ngoij,ngcij->goc", y, x[..., rows, columns], dtype=np.float64)
    return _ungrouped(out, 0)


def _taps(geometry: Geometry) -> Iterator[tuple[int, int, slice, slice]]:
    """For each element (u, v) of the kernel, the rows and columns of the padded image that it meets."""
    (height, width), (down, across), (gap_h, gap_w) = geometry.output, geometry.stride, geometry.dilation
    for u, v in np.ndindex(geometry.kernel):
        rows = slice(u * gap_h, u * gap_h + height * down, down)
        columns = slice(v * gap_w, v * gap_w + width * across, across)
        yield u, v, rows, columns


def _padded(x: Array, geometry: Geometry) -> Array:
    top, left = geometry.padding
    return np.pad(x, [(0, 0), (0, 0), (top, top), (left, left)])


def _in_groups(a: Array, axis: int, geometry: Geometry) -> Array:
    """Split an axis of channels into groups. There is usually just one."""
    return a.reshape(*a.shape[:axis], geometry.groups, a.shape[axis] // geometry.groups, *a.shape[axis + 1 :])


def _ungrouped(a: Array, axis: int) -> Array:
    return a.reshape(*a.shape[:axis], a.shape[axis] * a.shape[axis + 1], *a.shape[axis + 2 :])
