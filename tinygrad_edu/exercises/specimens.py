"""The made-up data and the small trained networks that weeks 9 to 11 work on."""

from __future__ import annotations

import numpy as np

import tinygrad_edu as te
from tinygrad_edu import Tensor

_ANGLES = np.arange(8) * np.pi / 4
BLOB_CENTRES = 2 * np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]


def blobs(count: int) -> Tensor:
    """Points in eight blobs, of standard deviation 0.15, on a circle of radius 2."""
    return te.tensor(BLOB_CENTRES).float()[te.arange(count) % 8] + 0.15 * te.randn(count, 2)


def scatter(digits: Tensor, side: int = 16) -> tuple[Tensor, Tensor]:
    """Put each digit at a random place on a blank square. Also returns bools that are True in each digit's box."""
    images, boxes = np.zeros((2, len(digits), 1, side, side), np.float32)
    places = te.randint(side - 7, (len(digits), 2)).tolist()
    for k, (digit, (top, left)) in enumerate(zip(digits.numpy(), places, strict=True)):
        box = k, 0, slice(top, top + 8), slice(left, left + 8)
        images[box], boxes[box] = digit.reshape(8, 8), 1
    return te.tensor(images), te.tensor(boxes > 0)
