"""Pooling on arrays, one element of the window at a time. Any border has been added already."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.kernels.arrays import Array
from tinygrad_edu.kernels.conv import Scratch

__all__ = ["Window", "max_pool", "max_unpool", "sum_pool", "sum_unpool", "winning_positions"]


class Window(NamedTuple):
    """How a window moves over the last axes of an array. Each field has a number for each of those axes."""

    image: tuple[int, ...]
    output: tuple[int, ...]  # how many positions the window takes
    size: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]


def max_pool(x: Array, window: Window, scratch: Scratch | None) -> Array:
    """The largest element of each window."""
    return functools.reduce(np.maximum, (x[tap] for tap in _taps(window))).copy()


def max_unpool(y: Array, x: Array, window: Window, scratch: Scratch) -> Array:
    """Zeros in the shape of x, with each element of y added where its window of x has its first largest."""
    winner = np.argmax([x[tap] for tap in _taps(window)], axis=0)
    out = np.zeros(x.shape, y.dtype)
    for k, tap in enumerate(_taps(window)):
        out[tap] += np.where(winner == k, y, 0)
    return out


def winning_positions(x: Array, window: Window) -> Array:
    """Where each window has its first largest element, counted through the flattened image."""
    positions = np.arange(math.prod(window.image)).reshape(window.image)
    first, *others = _taps(window)
    best, found = x[first], np.broadcast_to(positions[first], x[first].shape)
    for tap in others:
        found, best = np.where(x[tap] > best, positions[tap], found), np.maximum(best, x[tap])
    return found.copy()


def sum_pool(x: Array, window: Window) -> Array:
    """The sum of each window."""
    return sum(x[tap] for tap in _taps(window))


def sum_unpool(y: Array, window: Window) -> Array:
    """Zeros, with each element of y added to every element of its window."""
    out = np.zeros(y.shape[: -len(window.size)] + window.image, y.dtype)
    for tap in _taps(window):
        out[tap] += y
    return out


def _taps(window: Window) -> Iterator[tuple[Any, ...]]:
    """For each element k of the window, the index for which `x[index]` is element k of every window."""
    for k in np.ndindex(window.size):
        axes = zip(k, window.output, window.stride, window.dilation, strict=True)
        yield ..., *(slice(i * gap, i * gap + count * step, step) for i, count, step, gap in axes)
