"""Convolution on arrays, as matrix products: a kernel is a row, and each patch of an image is a column.

Shapes are (batch, channels, height, width) throughout, but in memory the order is (height, channels, width,
batch). With the batch innermost, every copy moves long runs. With the height outermost, the patches for one
row of output are one block of memory that overlaps the next row's, so only the width has to be unrolled.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tinygrad_edu.autograd.op import Array

Pair = tuple[int, int]
_SHORT_ROW = 192  # columns in a row of output, below which one product for all the rows is faster


class Geometry(NamedTuple):
    """How a kernel moves over an image. Each pair is (height, width)."""

    image: Pair
    output: Pair  # how many positions the kernel takes
    kernel: Pair
    stride: Pair
    padding: Pair
    dilation: Pair
    groups: int


def _in_memory_order(images: Array) -> Array:
    return images.transpose(2, 1, 3, 0)


def _as_images(array: Array) -> Array:
    return array.transpose(3, 1, 0, 2)


def _strided(array: Array, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    return np.ndarray(shape, array.dtype, array, 0, strides)


def patches_of(images: Array, geometry: Geometry) -> Array:
    """The patches as matrices: (output rows, groups, kernel height * channels * kernel width, columns * batch)."""
    batch, channels, height, width = images.shape
    (kernel_h, kernel_w), (step_h, step_w), (pad_h, pad_w), (gap_h, gap_w), groups = geometry[2:]
    out_h, out_w = geometry.output
    padded = np.zeros((height + 2 * pad_h, channels, width + 2 * pad_w, batch), images.dtype)
    padded[pad_h : pad_h + height, :, pad_w : pad_w + width] = _in_memory_order(images)

    per_group, (row, channel, column, image) = channels // groups, padded.strides
    shape: tuple[int, ...] = (groups, len(padded), per_group, kernel_w, out_w, batch)
    strides = (per_group * channel, row, channel, gap_w * column, step_w * column, image)
    unrolled = _strided(padded, shape, strides).copy()

    group, row = unrolled.strides[:2]
    depth, columns, item = per_group * kernel_w, out_w * batch, images.itemsize
    shape = (out_h, groups, kernel_h, depth, columns)
    patches = _strided(unrolled, shape, (step_h * row, group, gap_h * row, columns * item, item))
    if columns < _SHORT_ROW:
        return patches.transpose(1, 2, 3, 0, 4).reshape(1, groups, kernel_h * depth, out_h * columns)
    return patches.reshape(out_h, groups, kernel_h * depth, columns)  # no copy, unless the height is dilated


def _kernel_rows(weight: Array, groups: int) -> Array:
    return weight.transpose(0, 2, 1, 3).reshape(groups, len(weight) // groups, -1)


def _output_rows(outputs: Array, groups: int) -> Array:
    """Outputs, or their gradients, as matrices that match those of `patches_of`."""
    batch, channels, height, width = outputs.shape
    if width * batch < _SHORT_ROW:
        return outputs.transpose(1, 2, 3, 0).reshape(1, groups, channels // groups, height * width * batch)
    return _in_memory_order(outputs).reshape(height, groups, channels // groups, width * batch)


def correlate(patches: Array, weight: Array, geometry: Geometry) -> Array:
    """Each kernel's dot product with each patch."""
    products = _kernel_rows(weight, geometry.groups) @ patches
    (height, width), rows = geometry.output, len(products)
    batch = rows * products.shape[-1] // (height * width)
    if rows == height:
        return _as_images(products.reshape(height, len(weight), width, batch))
    return products.reshape(len(weight), height, width, batch).transpose(3, 0, 1, 2)


def weigh_patches(patches: Array, outputs: Array, geometry: Geometry) -> Array:
    """For each kernel, the sum of all patches, each weighted by the output at its position."""
    sums = _output_rows(outputs, geometry.groups) @ patches.mT
    total = sums[0] if len(sums) == 1 else sums.sum(axis=0)
    return total.reshape(outputs.shape[1], geometry.kernel[0], -1, geometry.kernel[1]).transpose(0, 2, 1, 3)


def stamp(outputs: Array, weight: Array, geometry: Geometry) -> Array:
    """Images made by adding each kernel at each position, scaled by the output there: `correlate`, transposed."""
    (kernel_h, kernel_w), (step_h, step_w), (pad_h, pad_w), (gap_h, gap_w), groups = geometry[2:]
    height, width = geometry.image
    (batch, _, out_h, out_w), per_group = outputs.shape, weight.shape[1]
    patches = _kernel_rows(weight, groups).mT @ _output_rows(outputs, groups)
    if len(patches) == out_h:
        patches = patches.reshape(out_h, groups, kernel_h, per_group, kernel_w, out_w, batch)
    else:
        patches = np.moveaxis(
            patches.reshape(groups, kernel_h, per_group, kernel_w, out_h, out_w, batch), 4, 0
        )
    padded = np.zeros((height + 2 * pad_h, groups, per_group, width + 2 * pad_w, batch), outputs.dtype)
    for i in range(kernel_h):
        rows = padded[i * gap_h :: step_h][:out_h]
        for j in range(kernel_w):
            rows[:, :, :, j * gap_w :: step_w][:, :, :, :out_w] += patches[:, :, i, :, j]
    images = padded[pad_h : pad_h + height, :, :, pad_w : pad_w + width]
    return _as_images(np.ascontiguousarray(images).reshape(height, groups * per_group, width, batch))
