"""Resizing sequences and images, one axis at a time."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tinygrad_edu.autograd.names import named
from tinygrad_edu.autograd.op import Array, wrap
from tinygrad_edu.nn.functional.pooling import Unpool, Windows, adaptive_avg_pool1d, adaptive_avg_pool2d
from tinygrad_edu.ops.operands import tensor_only
from tinygrad_edu.ops.views import on_axis
from tinygrad_edu.tensor import Tensor

_RANKS = {
    "nearest": (1, 2, 3),
    "nearest-exact": (1, 2, 3),
    "area": (1, 2),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
}


def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize all dimensions after the batch and the channels, to `size` or by `scale_factor`."""
    old = tensor_only(input).shape[2:]
    if len(old) not in _RANKS.get(mode, ()):
        raise NotImplementedError(f"interpolate does not support mode={mode!r} for a {input.ndim}D input")
    if antialias:
        raise NotImplementedError("interpolate(antialias=True) is not supported")
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size and scale_factor should be defined")
    if align_corners is not None and mode in ("nearest", "nearest-exact", "area"):
        raise ValueError("align_corners can only be set with the linear and bicubic modes")
    given = scale_factor if size is None else size
    given = list(given) if isinstance(given, tuple | list) else [given] * len(old)
    if len(given) != len(old):
        raise ValueError(
            f"an input of shape {list(input.shape)} needs {len(old)} sizes or factors, not {len(given)}"
        )
    new = (
        [int(n) for n in given]
        if size is not None
        else [math.floor(n * f) for n, f in zip(old, given, strict=True)]
    )
    if min(*new, *old) <= 0:
        raise RuntimeError(f"Input and output sizes should be greater than 0, but got {list(old)} and {new}")
    if mode == "area":
        return (adaptive_avg_pool1d if len(old) == 1 else adaptive_avg_pool2d)(input, new)

    for i in reversed(range(len(old))):
        step = 1 / given[i] if size is None and not recompute_scale_factor else old[i] / new[i]
        if mode.startswith("nearest"):
            input = _nearest(input, i + 2, new[i], step, 0.5 if mode == "nearest-exact" else 0)
        else:
            weights = _blending_weights(old[i], new[i], step, bool(align_corners), mode == "bicubic")
            input = (input.transpose(i + 2, -1) @ wrap(weights).to(input)).transpose(i + 2, -1)
    return named(
        f"Upsample{mode.title()}{len(old)}DBackward0",
        input if mode.startswith("nearest") else input.contiguous(),
    )


def _nearest(x: Tensor, axis: int, new: int, step: float, offset: float) -> Tensor:
    old = x.shape[axis]
    sources = np.minimum((np.arange(new, dtype=np.float32) + offset) * np.float32(step), old - 1).astype(
        np.int64
    )
    copies = new // old
    if np.array_equal(sources, np.arange(old).repeat(copies)):  # each element fills a window of its own
        taps = [on_axis(axis, slice(k, None, copies)) for k in range(copies)]
        return Unpool(Windows(axis, new, taps, tile_exactly=True)).apply(*[x] * copies)
    return x.index_select(axis, wrap(sources))


def _blending_weights(old: int, new: int, step: float, align_corners: bool, cubic: bool) -> Array:
    """A matrix with how much each old position gives to each new one."""
    places = np.arange(new)
    centers = places * (old - 1) / max(new - 1, 1) if align_corners else (places + 0.5) * step - 0.5
    weights = np.zeros((old, new))
    for offset in (-1, 0, 1, 2) if cubic else (0, 1):
        sources = np.floor(centers) + offset
        distance = np.abs(centers - sources)
        share = 1 - distance
        if cubic:  # Keys' kernel, with a = -0.75
            near, far = (
                (1.25 * distance - 2.25) * distance**2 + 1,
                -0.75 * (distance - 1) * (distance - 2) ** 2,
            )
            share = np.where(distance <= 1, near, far)
        np.add.at(weights, (sources.clip(0, old - 1).astype(int), places), share)
    return weights
