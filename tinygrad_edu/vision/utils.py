"""Looking at a batch of images: laying it out in a grid, and saving that as a picture."""

from __future__ import annotations

import os
from pathlib import Path
from typing import IO, Any

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.errors import InputError
from tinygrad_edu.files import atomic_write
from tinygrad_edu.ops.join import stack
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.transforms.conversion import pillow, to_pil_image


def make_grid(
    tensor: Tensor | list[Tensor],
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> Tensor:
    """One (3, H, W) image that shows a batch of (N, C, H, W) images, `nrow` to a row.

    `normalize` stretches the values to [0, 1] from `value_range`, or else from the lowest and highest in the
    batch (in each image, with `scale_each`).
    """
    images = stack(tensor) if isinstance(tensor, list) else tensor
    if not is_tensor(images):
        raise TypeError(f"make_grid takes a tensor or a list of tensors, not {type(images).__name__}")
    if not 2 <= images.ndim <= 4:
        raise RuntimeError(f"make_grid takes images of shape (N, C, H, W), not {list(images.shape)}")
    images = images.detach()[(None,) * (4 - images.ndim)]
    if normalize and scale_each:
        images = stack([_stretched(image, value_range) for image in images])
    elif normalize:
        images = _stretched(images, value_range)
    if images.shape[1] == 1:
        images = images.repeat(1, 3, 1, 1)
    count, channels, height, width = images.shape
    if count == 1:
        return images[0]

    columns, down, across = min(nrow, count), height + padding, width + padding
    rows = -(-count // columns)
    grid = images.new_full((channels, rows * down + padding, columns * across + padding), pad_value)
    for position, image in enumerate(images.detach()):
        top, left = position // columns * down + padding, position % columns * across + padding
        grid[:, top : top + height, left : left + width] = image
    return grid


def _stretched(images: Tensor, value_range: tuple[float, float] | None) -> Tensor:
    low, high = value_range or (images.min().item(), images.max().item())
    return (images.clamp(low, high) - low) / max(high - low, 1e-5)


def save_image(
    tensor: Tensor | list[Tensor],
    fp: str | os.PathLike[str] | IO[bytes],
    format: str | None = None,
    **kwargs: Any,
) -> None:
    """Save an image with values in [0, 1], or a grid of them. Other options go to `make_grid`."""
    picture = to_pil_image((make_grid(tensor, **kwargs) * 255 + 0.5).clamp(0, 255).byte())
    if not isinstance(fp, str | os.PathLike):
        picture.save(fp, format=format)
        return
    format = format or pillow().registered_extensions().get(Path(fp).suffix.lower())
    if format is None:
        raise InputError(f"Cannot tell an image format from the name {fp}. End it with .png or .jpg.")
    with atomic_write(fp) as file:
        picture.save(file, format=format)
