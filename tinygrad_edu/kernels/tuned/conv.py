"""Convolution as matrix products: a kernel is a row, and each patch of an image is a column.

Shapes are (batch, channels, height, width) throughout, but in memory the order is (height, channels, width,
batch). With the batch innermost, every copy moves long runs. With the height outermost, the patches for one
row of output are one block of memory that overlaps the next row's, so only the width has to be unrolled.
"""

from __future__ import annotations

import numpy as np

from tinygrad_edu.kernels.arrays import Array
from tinygrad_edu.kernels.conv import Geometry, Scratch
from tinygrad_edu.kernels.tuned.arrays import matmul

SHORT_ROW = 192  # columns in a row of output, below which one product for all the rows is faster


def _in_memory_order(images: Array) -> Array:
    return images.transpose(2, 1, 3, 0)


def _as_images(array: Array) -> Array:
    return array.transpose(3, 1, 0, 2)


def _strided(array: Array, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    return np.ndarray(shape, array.dtype, array, 0, strides)


def _patches_of(images: Array, geometry: Geometry) -> Array:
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
    if columns < SHORT_ROW:
        return patches.transpose(1, 2, 3, 0, 4).reshape(1, groups, kernel_h * depth, out_h * columns)
    return patches.reshape(out_h, groups, kernel_h * depth, columns)  # no copy, unless the height is dilated


def _kernel_rows(weight: Array, groups: int) -> Array:
    return weight.transpose(0, 2, 1, 3).reshape(groups, len(weight) // groups, -1)


def _output_rows(outputs: Array, groups: int) -> Array:
    """Outputs, or their gradients, as matrices that match those of `_patches_of`."""
    batch, channels, height, width = outputs.shape
    if width * batch < SHORT_ROW:
        return outputs.transpose(1, 2, 3, 0).reshape(1, groups, channels // groups, height * width * batch)
    return _in_memory_order(outputs).reshape(height, groups, channels // groups, width * batch)


def convolve(x: Array, W: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """Each kernel's dot product with each patch. It leaves the patches for `weight_gradient`."""
    scratch["patches"] = _patches_of(x, geometry)
    products = matmul(_kernel_rows(W, geometry.groups), scratch["patches"])
    (height, width), rows = geometry.output, len(products)
    batch = rows * products.shape[-1] // (height * width)
    if rows == height:
        return _as_images(products.reshape(height, len(W), width, batch))
    return products.reshape(len(W), height, width, batch).transpose(3, 0, 1, 2)


def weight_gradient(x: Array, y: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """For each kernel, the sum of all patches, each weighted by the output at its position."""
    patches = scratch["patches"] if scratch else _patches_of(x, geometry)
    columns = _output_rows(y, geometry.groups).mT
    if patches.shape[2] > 64:  # then the product gains more from a plain layout than the copy costs
        columns = np.ascontiguousarray(columns)
    sums = matmul(patches, columns)
    total = sums[0] if len(sums) == 1 else sums.sum(axis=0)
    (height, width), groups = geometry.kernel, geometry.groups
    kernels = total.reshape(groups, height, -1, width, total.shape[-1]).transpose(0, 4, 2, 1, 3)
    return kernels.reshape(y.shape[1], -1, height, width)


def turned(W: Array, geometry: Geometry) -> tuple[Array, Geometry] | None:
    """With a stride of 1, a transposed convolution is a plain one with the kernels turned round: those, and how."""
    image, output, kernel, stride, padding, dilation, groups = geometry
    top, left = (gap * (size - 1) - side for size, gap, side in zip(kernel, dilation, padding, strict=True))
    reached = (
        output[0] + top - padding[0],
        output[1] + left - padding[1],
    )  # less than the image, after output_padding
    if stride != (1, 1) or min(top, left) < 0 or reached != image:
        return None
    kernels = W.reshape(groups, -1, *W.shape[1:]).swapaxes(1, 2).reshape(groups * W.shape[1], -1, *kernel)
    return kernels[..., ::-1, ::-1], Geometry(output, image, kernel, stride, (top, left), dilation, groups)


def convolve_transposed(y: Array, W: Array, geometry: Geometry) -> Array:
    """Images made by adding each kernel at each position, scaled by the output there: `convolve`, transposed.

    It undoes `_patches_of` step by step, adding wherever that copied.
    """
    (height, width), (out_h, out_w), (kernel_h, kernel_w), (step_h, step_w), (_, pad_w), (gap_h, gap_w) = (
        geometry[:6]
    )
    batch, per_group = len(y), W.shape[1]
    long_rows = out_w * batch >= SHORT_ROW and gap_h == 1 and step_h <= kernel_h <= out_h * step_h
    unrolled = (_stamp_rows_at_once if long_rows else _stamp_rows_in_turn)(y, W, geometry)
    unrolled = unrolled.reshape(len(unrolled), geometry.groups * per_group, kernel_w, out_w, batch)
    images = np.zeros((height, geometry.groups * per_group, width, batch), y.dtype)
    for j in range(kernel_w):
        source, target = _landing(j * gap_w - pad_w, step_w, out_w, width)
        images[: len(unrolled), :, target] += unrolled[:, :, j, source]
    return _as_images(images)


def _landing(offset: int, step: int, count: int, size: int) -> tuple[slice, slice]:
    """Of the positions offset + step * range(count), which are in range(size), and where those are."""
    first = max(-(offset // step), 0)
    end = max(min(count, -((offset - size) // step)), first)
    return slice(first, end), slice(offset + step * first, offset + step * end, step)


def _stamp_rows_in_turn(outputs: Array, weight: Array, geometry: Geometry) -> Array:
    """Make every patch, and then add each of the kernel's rows onto the image rows that it covers."""
    height, out_h, kernel_h, step, pad, gap = (pair[0] for pair in geometry[:6])
    groups, depth, columns = (
        geometry.groups,
        weight.shape[1] * weight.shape[3],
        len(outputs) * outputs.shape[3],
    )
    patches = matmul(_kernel_rows(weight, groups).mT, _output_rows(outputs, groups))
    if len(patches) == out_h:
        patches = patches.reshape(out_h, groups, kernel_h, depth, columns)
    else:
        patches = patches.reshape(groups, kernel_h, depth, out_h, columns).transpose(3, 0, 1, 2, 4)
    unrolled = np.zeros((height, groups, depth, columns), outputs.dtype)
    for i in range(kernel_h):
        source, target = _landing(i * gap - pad, step, out_h, height)
        unrolled[target] += patches[source, :, i]
    return unrolled


def _stamp_rows_at_once(outputs: Array, weight: Array, geometry: Geometry) -> Array:
    """The same, with the adding done inside the product.

    Image row q * step + r receives kernel row t * step + r from output row q - t, for each t. Those output
    rows are one block of memory.
    """
    height, out_h, kernel_h, step, pad = (pair[0] for pair in geometry[:5])
    groups, taps, rows = geometry.groups, -(-kernel_h // step), _output_rows(outputs, geometry.groups)
    (per_group, columns), depth = rows.shape[2:], weight.shape[1] * weight.shape[3]
    padded = np.zeros((groups, out_h + 2 * (taps - 1), per_group, columns), outputs.dtype)
    padded[:, taps - 1 : taps - 1 + out_h] = rows.swapaxes(0, 1)
    group, row, *inner = padded.strides
    blocks = _strided(
        padded, (out_h + taps - 1, 1, groups, taps * per_group, columns), (row, 0, group, *inner)
    )

    kernels: Array = np.zeros((len(weight), taps * step, weight.shape[1], weight.shape[3]), weight.dtype)
    kernels[:, :kernel_h] = weight.transpose(0, 2, 1, 3)
    kernels = kernels.reshape(groups, per_group, taps, step, depth)[:, :, ::-1].transpose(3, 0, 4, 2, 1)
    needed = blocks[pad // step : -(-(pad + height) // step)]
    unrolled = matmul(np.ascontiguousarray(kernels).reshape(step, groups, depth, taps * per_group), needed)
    return unrolled.reshape(-1, groups, depth, columns)[pad % step : pad % step + height]
