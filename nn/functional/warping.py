"""Reading an image at any coordinates, which run from -1 to 1 across it. This is the spatial transformer."""

from __future__ import annotations

from collections.abc import Sequence

from tinygrad_edu.ops.creation import linspace, ones_like
from tinygrad_edu.ops.join import meshgrid, stack
from tinygrad_edu.tensor import Tensor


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
    if input.ndim != 4 or grid.ndim != 4 or (len(grid), grid.shape[-1]) != (len(input), 2):
        raise RuntimeError(
            f"grid_sample: a grid of {list(grid.shape)} does not fit images of {list(input.shape)}"
        )
    _, channels, height, width = input.shape

    def neighbours(position: Tensor, count: int) -> list[tuple[Tensor, Tensor]]:
        """The nearest pixels along one axis, each with its weight."""
        position = (position + 1) * (count - 1) / 2 if align_corners else ((position + 1) * count - 1) / 2
        if padding_mode == "border":
            position = position.clamp(0, count - 1)
        before = position.detach().floor()
        beyond = position - before
        near = [(before, 1 - beyond), (before + 1, beyond)]
        if mode == "nearest":
            near = [(position.detach().round(), ones_like(position))]
        return [(at.long().clamp(0, count - 1), weight * ((at >= 0) & (at < count))) for at, weight in near]

    x, y = grid.flatten(1, 2).unsqueeze(1).unbind(-1)
    pixels, columns = input.flatten(2), neighbours(x, width)
    shares = [
        pixels.gather(2, (row * width + column).expand(-1, channels, -1)) * (row_weight * column_weight)
        for row, row_weight in neighbours(y, height)
        for column, column_weight in columns
    ]
    return stack(shares).sum(0).unflatten(2, grid.shape[1:3])
