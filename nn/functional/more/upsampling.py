"""Resizing sequences and images, one axis at a time."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import channels_last
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.kernels.pooling import Window
from tinygrad_edu.nn.functional.adaptive_pooling import adaptive_avg_pool1d, adaptive_avg_pool2d
from tinygrad_edu.nn.functional.pooling import SumUnpool
from tinygrad_edu.ops.operands import tensor_only
from tinygrad_edu.tensor import Tensor

__all__ = ["interpolate"]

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
    if antialias and mode not in ("bilinear", "bicubic"):
        raise ValueError("antialias is only for the bilinear and bicubic modes")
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

    out = input
    for i in reversed(range(len(old))):
        step = 1 / given[i] if size is None and not recompute_scale_factor else old[i] / new[i]
        out = resample(out, i + 2, new[i], step, mode, bool(align_corners), antialias)
    out = out if mode.startswith("nearest") else out.contiguous()
    return named(f"Upsample{mode.title()}{len(old)}DBackward0", channels_last.pass_on(input, out))


_DENSE = 1 << 18  # old size times new size, up to which one matrix product beats a sum over neighbours


def resample(
    x: Tensor,
    axis: int,
    new: int,
    step: float,
    mode: str,
    align_corners: bool = False,
    antialias: bool = False,
) -> Tensor:
    """Give one axis a new length. The new positions are `step` old ones apart."""
    old = x.shape[axis]
    if mode.startswith("nearest"):
        places = np.arange(new, dtype=np.float32) + (0.5 if mode == "nearest-exact" else 0)
        sources = np.minimum(places * np.float32(step), old - 1).astype(np.int64)
        if not np.array_equal(sources, np.arange(old).repeat(new // old)):
            return x.index_select(axis, wrap(sources))
        later = x.shape[axis:][1:]  # each element fills a window of its own
        copies, ones = (new // old, *[1] * len(later)), (1,) * (len(later) + 1)
        return SumUnpool(Window((new, *later), (old, *later), copies, copies, ones)).apply(x)

    settings, rows = (old, new, step, mode == "bicubic", align_corners, antialias), x.transpose(axis, -1)
    if old * new <= _DENSE:
        return (rows @ wrap(_mixing_matrix(*settings, x._array.dtype))).transpose(axis, -1)
    shares = (
        rows.index_select(-1, wrap(sources)) * wrap(weights.astype(x._array.dtype))
        for sources, weights in zip(*_neighbours(*settings), strict=True)
    )
    return functools.reduce(operator.add, shares).transpose(axis, -1)


def _neighbours(
    old: int, new: int, step: float, cubic: bool, align_corners: bool, antialias: bool
) -> tuple[Array, Array]:
    """The old positions that go into each new one, and their weights. Each has shape (neighbours, new)."""
    if align_corners:
        step = (old - 1) / (new - 1) if new > 1 else 0
    centers = (
        np.arange(new) * step if align_corners and not antialias else (np.arange(new) + 0.5) * step - 0.5
    )
    # When shrinking, widen the filter so that every old pixel counts.
    width = max(step, 1) if antialias else 1
    reach = math.ceil(width * (2 if cubic else 1))
    sources = np.floor(centers).astype(np.int64) + np.arange(1 - reach, reach + 1)[:, None]
    d = np.abs(sources - centers) / width
    if cubic:  # Keys' kernel, with the two choices of `a` that PyTorch makes
        a, d = -0.5 if antialias else -0.75, np.minimum(d, 2)
        weights = np.where(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a)
    else:
        weights = np.maximum(1 - d, 0)
    if antialias:  # places beyond the edge count for nothing. Otherwise they repeat the edge's pixel
        weights *= (sources >= 0) & (sources < old)
    return sources.clip(0, old - 1), weights / weights.sum(axis=0)


@functools.lru_cache(maxsize=32)
def _mixing_matrix(old: int, new: int, *settings: Any) -> Array:
    sources, weights = _neighbours(old, new, *settings[:-1])
    matrix = np.zeros((old, new))
    np.add.at(matrix, (sources, np.arange(new)), weights)
    return matrix.astype(settings[-1])
