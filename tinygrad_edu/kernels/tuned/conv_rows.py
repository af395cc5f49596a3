"""Convolution as one matrix product for each row of output, which copies less than `conv_patches.py` does.

In memory the order is (height, channels, width, batch). With the height outermost, the patches for one row of
output are one block of memory that overlaps the next row's, so only the width has to be unrolled.
"""

from __future__ import annotations

import numpy as np

from tinygrad_edu.kernels.arrays import Array
from tinygrad_edu.kernels.conv import Geometry, Scratch
from tinygrad_edu.kernels.tuned.arrays import matmul
from tinygrad_edu.kernels.tuned.conv_patches import padded, rolled_up, strided, unrolled

SHORT_ROW = 192  # columns of output, below which one product for all the rows is faster, given 8 kernels


def suits(geometry: Geometry, batch: int, out_channels: int) -> bool:
    """Whether the rows overlap, and are long enough to be worth a pass over the weights each."""
    (height, width), step, kernels = geometry.output, geometry.stride[0], out_channels // geometry.groups
    overlapping = geometry.dilation[0] == 1 and step < geometry.kernel[0] <= height * step
    return overlapping and width * batch >= max(min(SHORT_ROW, 24 * kernels), kernels)


def _patches_of(images: Array, geometry: Geometry) -> Array:
    """The patches as matrices: (output rows, groups, kernel height * channels * kernel width, columns * batch)."""
    _, (out_h, out_w), (kernel_h, kernel_w), (step_h, step_w), padding, (_, gap_w), groups = geometry
    source = padded(images.transpose(2, 1, 3, 0), 0, padding)
    batch, per_group, (row, channel, column, image) = len(images), images.shape[1] // groups, source.strides
    shape = (groups, len(source), per_group, kernel_w, out_w, batch)
    strides = (per_group * channel, row, channel, gap_w * column, step_w * column, image)
    rows = unrolled(strided(source, shape, strides), geometry)
    depth, columns, item = per_group * kernel_w, out_w * batch, images.itemsize
    row = depth * columns * item
    return strided(
        rows,
        (out_h, groups, kernel_h * depth, columns),
        (step_h * row, len(source) * row, columns * item, item),
    )


def _output_rows(outputs: Array, groups: int) -> Array:
    batch, channels, height, width = outputs.shape
    return outputs.transpose(2, 1, 3, 0).reshape(height, groups, channels // groups, width * batch)


def convolve(x: Array, W: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """Each kernel's dot product with each patch. It leaves the patches for `weight_gradient`."""
    scratch["patches"], (height, width) = _patches_of(x, geometry), geometry.output
    kernels = W.transpose(0, 2, 1, 3).reshape(geometry.groups, len(W) // geometry.groups, -1)
    products = matmul(np.ascontiguousarray(kernels), scratch["patches"])
    return products.reshape(height, len(W), width, len(x)).transpose(3, 1, 0, 2)


def weight_gradient(x: Array, y: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """For each kernel, the sum of all patches, each weighted by the output at its position."""
    patches = scratch["patches"] if scratch else _patches_of(x, geometry)
    total = matmul(patches, _output_rows(y, geometry.groups).mT).sum(axis=0)
    (height, width), groups = geometry.kernel, geometry.groups
    kernels = total.reshape(groups, height, -1, width, total.shape[-1]).transpose(0, 4, 2, 1, 3)
    return kernels.reshape(y.shape[1], -1, height, width)


def convolve_transposed(y: Array, W: Array, geometry: Geometry) -> Array:
    """The kernel's rows are added inside the product, and its columns afterwards.

    Image row q * step + r receives kernel row t * step + r from output row q - t, for each t. Those output
    rows are one block of memory.
    """
    height, out_h, kernel_h, step, pad = (pair[0] for pair in geometry[:5])
    groups, taps, rows = geometry.groups, -(-kernel_h // step), _output_rows(y, geometry.groups)
    (per_group, columns), depth = rows.shape[2:], W.shape[1] * W.shape[3]
    first, end = pad // step, -(-(pad + height) // step)
    source = np.zeros((groups, max(out_h + taps - 1, end) + taps - 1, per_group, columns), y.dtype)
    source[:, taps - 1 : taps - 1 + out_h] = rows.swapaxes(0, 1)
    group, row, *inner = source.strides
    blocks = strided(source, (end, 1, groups, taps * per_group, columns), (row, 0, group, *inner))[first:]

    kernels: Array = np.zeros((len(W), taps * step, W.shape[1], W.shape[3]), W.dtype)
    kernels[:, :kernel_h] = W.transpose(0, 2, 1, 3)
    kernels = kernels.reshape(groups, per_group, taps, step, depth)[:, :, ::-1].transpose(3, 0, 4, 2, 1)
    products = matmul(np.ascontiguousarray(kernels).reshape(step, groups, depth, taps * per_group), blocks)
    products = products.reshape(-1, groups * W.shape[1], W.shape[3], geometry.output[1], len(y))
    images = rolled_up(products[pad % step : pad % step + height].transpose(2, 0, 1, 3, 4), geometry)
    return images.transpose(3, 1, 0, 2)
