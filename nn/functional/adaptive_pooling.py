"""Pooling with windows that are chosen to give a result of a certain size, whatever the size of the input."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.nn.functional.pooling import avg_pool1d, avg_pool2d, max_pool1d, max_pool2d
from tinygrad_edu.ops.creation import arange
from tinygrad_edu.ops.operands import floats_only, tensor_only
from tinygrad_edu.tensor import Tensor

__all__ = ["adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_max_pool1d", "adaptive_max_pool2d"]


def _counts(rank: int, x: Tensor, output_size: Any) -> list[int]:
    """How many windows each of the last axes gets."""
    wanted = tuple(output_size) if isinstance(output_size, tuple | list) else (output_size,) * rank
    if len(wanted) == rank < tensor_only(x).ndim and 0 not in x.shape[-rank:]:
        counts = [size if n is None else n for n, size in zip(wanted, x.shape[-rank:], strict=True)]
        if min(counts) >= 0:
            return counts
    raise RuntimeError(f"cannot pool an input of shape {list(x.shape)} to {output_size}")


def _even_window(x: Tensor, counts: list[int]) -> list[int] | None:
    """The one size of window that tiles the input, if there is one."""
    pairs = list(zip(x.shape[-len(counts) :], counts, strict=True))
    tiles = x.ndim <= len(counts) + 2 and x.numel() and all(n and size % n == 0 for size, n in pairs)
    return [size // n for size, n in pairs] if tiles else None


def _windows(x: Tensor, axis: int, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The windows along an axis, with their elements on a new last one; where those came from; and which are real.

    Neighbours may share an element, and a short window repeats its last.
    """
    size, numbers = x.shape[axis], np.arange(count)[:, None]
    starts, ends = numbers * size // (count or 1), -(-(numbers + 1) * size // (count or 1))
    places = starts + np.arange((ends - starts).max(initial=1))
    sources = wrap(np.minimum(places, ends - 1))
    return x.movedim(axis, -1)[..., sources], sources, wrap(places < ends)


def _average(rank: int, x: Tensor, output_size: Any) -> Tensor:
    counts = _counts(rank, x, output_size)
    if set(counts) == {1}:
        return x.mean(tuple(range(-rank, 0)), keepdim=True)
    if window := _even_window(x, counts):
        return avg_pool1d(x, window) if rank == 1 else avg_pool2d(x, window)
    for axis in range(-1, -rank - 1, -1):
        windows, _, real = _windows(floats_only(x, "adaptive_avg_pool"), axis, counts[axis])
        x = (windows.where(real, 0) / real.sum(-1, keepdim=True)).sum(-1).movedim(-1, axis)
    return x.contiguous()


def _largest(rank: int, x: Tensor, output_size: Any, return_indices: bool) -> Any:
    counts = _counts(rank, x, output_size)
    if window := _even_window(x, counts):
        return (max_pool1d if rank == 1 else max_pool2d)(x, window, return_indices=return_indices)
    positions = arange(math.prod(x.shape[-rank:])).reshape(x.shape[-rank:]).expand(x.shape)
    for axis in range(-1, -rank - 1, -1):
        windows, sources, _ = _windows(x, axis, counts[axis])
        winners = sources[arange(len(sources)), windows.argmax(-1)].movedim(-1, axis)
        x, positions = x.gather(axis, winners), positions.gather(axis, winners)
    x, positions = x.contiguous(), positions.contiguous()
    return (x, positions) if return_indices else x


def adaptive_avg_pool1d(input: Tensor, output_size: Any) -> Tensor:
    """Average pooling, with windows chosen to give a length of `output_size`."""
    return _average(1, input, output_size)


def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Tensor:
    """Average pooling, with windows chosen to give `output_size`."""
    return _average(2, input, output_size)


def adaptive_max_pool1d(input: Tensor, output_size: Any, return_indices: bool = False) -> Any:
    """Max pooling, with windows chosen to give a length of `output_size`."""
    return _largest(1, input, output_size, return_indices)


def adaptive_max_pool2d(input: Tensor, output_size: Any, return_indices: bool = False) -> Any:
    """Max pooling, with windows chosen to give `output_size`."""
    return _largest(2, input, output_size, return_indices)
