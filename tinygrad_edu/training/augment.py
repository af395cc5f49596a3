"""More training images from the same ones, by bending each a little."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.random import rand


def jitter(images: Array, amount: float) -> Array:
    """Shift, stretch, shear and turn each float image of a batch (N, C, H, W) at random.

    Each of these moves the image's edge by up to `amount` of the distance from the centre to that edge.
    """
    count, channels, height, width = images.shape
    # Each new pixel is read from a place in the old image: its own, moved by a small random affine map.
    pixels = np.indices((height, width), np.float32).reshape(2, -1)
    centre = np.array([[height - 1], [width - 1]], np.float32) / 2
    offsets = np.vstack([pixels - centre, np.full_like(pixels[:1], centre.mean())])
    maps = (2 * rand(2 * count, 3).numpy() - 1) * amount
    places = pixels[:, None] + (maps @ offsets).reshape(2, count, -1)

    # That place lies between four pixels, which are blended. Beyond the edge is a frame of zeros.
    framed = np.zeros((channels, count, height + 3, width + 3), images.dtype)
    framed[..., 1:-2, 1:-2] = images.swapaxes(0, 1)
    y, x = places[0].clip(-1, height) + 1, places[1].clip(-1, width) + 1
    row, column, stride = np.floor(y), np.floor(x), width + 3
    corner = (row * stride + column).astype(np.intp) + np.arange(count)[:, None] * (height + 3) * stride
    a, b, c, d = (framed.reshape(channels, -1).take(corner + step, 1) for step in (0, 1, stride, stride + 1))
    upper, lower = a + (b - a) * (x - column), c + (d - c) * (x - column)
    blended = upper + (lower - upper) * (y - row)
    return blended.swapaxes(0, 1).reshape(images.shape).astype(images.dtype, copy=False)
