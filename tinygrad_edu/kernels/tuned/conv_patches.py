"""Convolution as one matrix product: a kernel is a row, and each patch of each image is a column.

Shapes are (batch, channels, height, width) throughout, but in memory the order is (channels, height, width, batch).
With the batch innermost, every copy moves long runs.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tinygrad_edu.kernels.arrays import Array
from tinygrad_edu.kernels.conv import Geometry, Scratch
from tinygrad_edu.kernels.tuned.arrays import matmul


def strided(array: Array, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    """A view of a contiguous array. It is quicker to make than `as_strided`'s."""
    return np.ndarray(shape, array.dtype, array, 0, strides)


def whole_pixels(array: Array) -> Array:
    """The array with its last axis, the batch, as one element. NumPy is slow to copy many short runs."""
    return array.view(f"V{array.shape[-1] * array.itemsize}") if 1 < array.shape[-1] <= 16 else array


def padded(images: Array, axis: int, padding: tuple[int, int]) -> Array:
    """A contiguous array of the images with their border. The height is on `axis`, and the width is axis 2."""
    if padding == (0, 0):
        return np.ascontiguousarray(images)
    shape, inside = list(images.shape), [slice(None)] * 3
    for where, side in zip((axis, 2), padding, strict=True):
        inside[where] = slice(side, side + shape[where])
        shape[where] += 2 * side
    out = np.zeros(shape, images.dtype)
    out[tuple(inside)] = images
    return out


def unrolled(view: Array, geometry: Geometry) -> Array:
    """A view of patches as a contiguous array."""
    if geometry.stride[1] == 1:
        return np.ascontiguousarray(view)
    return np.ascontiguousarray(whole_pixels(view)).view(view.dtype)


def _patches_of(images: Array, geometry: Geometry) -> Array:
    """The patches as matrices: (groups, channels * kernel area, positions * batch)."""
    _, output, kernel, (step_h, step_w), padding, (gap_h, gap_w), groups = geometry
    source = padded(images.transpose(1, 2, 3, 0), 1, padding)
    (batch, channels), (channel, row, column, image) = images.shape[:2], source.strides
    strides = (channel, gap_h * row, gap_w * column, step_h * row, step_w * column, image)
    patches = unrolled(strided(source, (channels, *kernel, *output, batch), strides), geometry)
    return patches.reshape(groups, channels // groups * kernel[0] * kernel[1], output[0] * output[1] * batch)


def _output_rows(outputs: Array, groups: int) -> Array:
    batch, channels, height, width = outputs.shape
    return outputs.transpose(1, 2, 3, 0).reshape(groups, channels // groups, height * width * batch)


def _kernel_rows(W: Array, groups: int) -> Array:
    return W.reshape(groups, len(W) // groups, -1)


def convolve(x: Array, W: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """Each kernel's dot product with each patch. It leaves the patches for `weight_gradient`."""
    scratch["patches"] = _patches_of(x, geometry)
    products = matmul(_kernel_rows(W, geometry.groups), scratch["patches"])
    return products.reshape(len(W), *geometry.output, len(x)).transpose(3, 0, 1, 2)


def weight_gradient(x: Array, y: Array, geometry: Geometry, scratch: Scratch) -> Array:
    """For each kernel, the sum of all patches, each weighted by the output at its position."""
    patches = scratch["patches"] if scratch else _patches_of(x, geometry)
    return matmul(_output_rows(y, geometry.groups), patches.mT).reshape(y.shape[1], -1, *geometry.kernel)


def convolve_transposed(y: Array, W: Array, geometry: Geometry) -> Array:
    """Make every patch, and add it where it lies: first the rows of the kernel, and then its columns."""
    channels, height = W.shape[1] * geometry.groups, geometry.image[0]
    patches = matmul(_kernel_rows(W, geometry.groups).mT, _output_rows(y, geometry.groups))
    patches = patches.reshape(channels, *geometry.kernel, *geometry.output, len(y))
    if (
        geometry.kernel[0] == 1 == geometry.stride[0]
        and height == geometry.output[0]
        and not geometry.padding[0]
    ):
        rows = patches[:, 0]
    else:
        rows = np.zeros((channels, geometry.kernel[1], height, *patches.shape[-2:]), y.dtype)
        for u, (_, source, target) in enumerate(_landings(geometry, 0, 1)):
            rows[:, :, target] += patches[:, u, :, source]
    return rolled_up(rows.swapaxes(0, 1), geometry).transpose(3, 0, 1, 2)


def rolled_up(columns: Array, geometry: Geometry) -> Array:
    """Images of shape (..., width, batch), with each `columns[v]` added where column v of the kernel lands."""
    width, step, (*outer, count, batch) = geometry.image[1], geometry.stride[1], columns.shape[1:]
    if len(columns) == 1 == step and count == width and not geometry.padding[1]:
        return columns[0]
    phases = step if 1 < batch <= 16 else 1  # every step-th column is kept apart, so that the runs are long
    images = np.zeros((phases, *outer, -(-width // phases), batch), columns.dtype)
    for column, (phase, source, target) in zip(columns, _landings(geometry, 1, phases), strict=True):
        images[phase, ..., target, :] += column[..., source, :]
    if phases == 1:
        return images[0]
    out = np.empty((*outer, width, batch), columns.dtype)
    for phase, part in enumerate(whole_pixels(images)):
        whole_pixels(out)[..., phase::phases, :] = part[..., : len(range(phase, width, phases)), :]
    return out


def _landings(geometry: Geometry, axis: int, phases: int) -> Iterator[tuple[int, slice, slice]]:
    """For each element of the kernel: the phase of the image that it meets, from which outputs, and where."""
    size, count, kernel, stride, padding, gap = (pair[axis] for pair in geometry[:6])
    step, size = stride // phases, -(-size // phases)
    for k in range(kernel):
        offset, phase = divmod(k * gap - padding, phases)
        first = max(-(offset // step), 0)
        end = max(min(count, -((offset - size) // step)), first)
        yield phase, slice(first, end), slice(offset + step * first, offset + step * end, step)
