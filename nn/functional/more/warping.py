"""Reading an image at any coordinates, which run from -1 to 1 across it. This is the spatial transformer."""

from __future__ import annotations

from collections.abc import Sequence

from tinygrad_edu.nn.functional.padding import pad
from tinygrad_edu.ops.creation import arange, linspace, ones_like
from tinygrad_edu.ops.join import meshgrid, stack
from tinygrad_edu.tensor import Tensor

__all__ = ["affine_grid", "grid_sample"]


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """theta @ (x, y, 1) for each pixel of images of `size`. Each theta is 2 x 3."""
    if len(size) != 4:
        raise NotImplementedError(f"affine_grid supports only 2-D images, but size is {list(size)}")
    if theta.shape[1:] != (2, 3):
        raise ValueError(f"theta must have shape (N, 2, 3), but has {list(theta.shape)}")
    ends = [float(count > 1) if align_corners else 1 - 1 / count for count in size[2:]]
    y, x = meshgrid(
        [linspace(-end, end, count, dtype=theta.dtype) for end, count in zip(ends, size[2:], strict=True)],
        indexing="ij",
    )
    return stack([x, y, ones_like(x)], -1) @ theta.mT.unsqueeze(1)


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Read (N, C, H, W) images at the (x, y) pairs in `grid`, which has shape (N, new H, new W, 2)."""
    if mode not in ("bilinear", "nearest") or padding_mode not in ("zeros", "border"):
        raise NotImplementedError(
            f"grid_sample(mode={mode!r}, padding_mode={padding_mode!r}) is not supported"
        )
    if input.ndim == 5:
        raise NotImplementedError("grid_sample supports only 2-D images")
    if input.ndim != 4 or grid.ndim != 4 or (len(grid), grid.shape[-1]) != (len(input), 2):
        raise RuntimeError(
            f"grid_sample: a grid of {list(grid.shape)} does not fit images of {list(input.shape)}"
        )
    places = []
    for position, count in zip(grid.flatten(1, 2).unbind(-1), input.shape[:1:-1], strict=True):
        position = (position + 1) * (count - 1) / 2 if align_corners else ((position + 1) * count - 1) / 2
        places.append(position.clamp(0, count - 1) if padding_mode == "border" else position)
    return sample_at(input, *places, nearest=mode == "nearest").unflatten(2, grid.shape[1:3])


def sample_at(images: Tensor, x: Tensor, y: Tensor, *, nearest: bool = False) -> Tensor:
    """Read (N, C, H, W) images at (N, P) places, counted in pixels, to give (N, C, P). Beyond the edge are zeros."""
    count, channels, height, width = images.shape
    down = width + 3  # from a pixel to the one below it, once the frame of zeros is on
    pixels = pad(images, (1, 2, 1, 2)).permute(0, 2, 3, 1).reshape(-1, channels)
    x, y = x.clamp(-1, width), y.clamp(-1, height)
    column, row = (place.detach().round() if nearest else place.detach().floor() for place in (x, y))
    starts = arange(count).unsqueeze(1) * ((height + 3) * down) + (down + 1)
    corner = starts + row.nan_to_num().long() * down + column.nan_to_num().long()
    if nearest:
        return pixels[corner].transpose(1, 2).contiguous()
    a, b, c, d = (pixels[corner + step] for step in (0, 1, down, down + 1))
    across, below = (x - column).unsqueeze(2), (y - row).unsqueeze(2)
    upper, lower = a + (b - a) * across, c + (d - c) * across
    return (upper + (lower - upper) * below).transpose(1, 2).contiguous()
