"""More training images from the same ones, by bending each a little."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.nn.functional.more.warping import sample_at
from tinygrad_edu.ops.creation import from_numpy
from tinygrad_edu.random import rand


def jitter(images: Array, amount: float) -> Array:
    """Shift, stretch, shear and turn each float image of a batch (N, C, H, W) at random.

    Each of these moves the image's edge by up to `amount` of the distance from the centre to that edge.
    """
    count, _, height, width = images.shape
    # Each new pixel is read from a place in the old image: its own, moved by a small random affine map.
    pixels = np.indices((height, width), np.float32).reshape(2, -1)
    centre = np.array([[height - 1], [width - 1]], np.float32) / 2
    offsets = np.vstack([pixels - centre, np.full_like(pixels[:1], centre.mean())])
    maps = (2 * rand(2 * count, 3).numpy() - 1) * amount
    places = pixels[:, None] + (maps @ offsets).reshape(2, count, -1)
    y, x = from_numpy(places).to(from_numpy(images).dtype)
    return sample_at(from_numpy(images), x, y).reshape(images.shape).numpy()
