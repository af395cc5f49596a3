"""Pooling along one axis at a time, the last first, which takes k + k passes where a square window has k * k."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.kernels.arrays import Array
from tinygrad_edu.kernels.conv import Scratch
from tinygrad_edu.kernels.pooling import Window
from tinygrad_edu.kernels.tuned import webassembly
from tinygrad_edu.kernels.tuned.arrays import RUN, as_bits, keep_where, laid_out_like

__all__ = ["max_pool", "max_unpool", "sum_pool", "sum_unpool"]

LONG_WINDOW = 8  # elements. Beyond this, a mask for each would take more memory than the image
_maximum = webassembly.maximum if webassembly.IN_USE else np.maximum


class _Pass(NamedTuple):
    """The windows along one axis. `x[taps[k]]` is element k of every window."""

    axis: int  # counted from the end
    length: int
    taps: list[tuple[Any, ...]]
    tiles: bool  # each element is in just one window


@functools.lru_cache(maxsize=256)
def _passes(window: Window) -> list[_Pass]:
    passes: list[_Pass] = []
    for axis in range(-1, -len(window.size) - 1, -1):
        length, count, size, step, gap = (field[axis] for field in window)
        rest = (slice(None),) * (-1 - axis)
        taps = [(..., slice(k * gap, k * gap + count * step, step), *rest) for k in range(size)]
        if count != length or (axis == -len(window.size) and not passes):  # or else it changes nothing
            passes.append(_Pass(axis, length, taps, step == size and gap == 1 and count * size == length))
    return passes


def max_pool(x: Array, window: Window, scratch: Scratch | None) -> Array:
    """For `max_unpool`, it notes where each element beat all those before it, or in long windows where the best is."""
    all_leads = []
    for each in _passes(window):
        taps = each.taps
        if len(taps) > LONG_WINDOW:
            leads = _winners(x, each)
            x = np.take_along_axis(x, leads, each.axis)
        else:
            best, leads = x[taps[0]], []
            for tap in taps[1:]:
                if scratch is not None:
                    leads.append(x[tap] > best)
                best = _maximum(best, x[tap])
            x = best if len(taps) > 1 else best.copy("K")
        all_leads.append(leads)
    if scratch is not None:
        scratch["leads"] = all_leads
    return x


def _winners(x: Array, windows: _Pass) -> Array:
    """Where along the axis each window has its first largest element. argmax copies, so it gets a few at a time."""
    first, second, last = (windows.taps[k][1] for k in (0, 1, -1))
    starts, rows = np.arange(first.start, first.stop, first.step), np.moveaxis(x, windows.axis, -1)
    views = np.lib.stride_tricks.sliding_window_view(rows, last.start + 1, -1)[..., first, :: second.start]
    pieces = np.array_split(views, min(views.size // RUN // 8 + 1, len(starts)), -2)
    found = np.concatenate([piece.argmax(-1) for piece in pieces], -1)
    return np.moveaxis(found * second.start + starts, -1, windows.axis).astype(np.int32)


def max_unpool(y: Array, x: Array, window: Window, scratch: Scratch) -> Array:
    """The last element to take the lead is the winner."""
    if "leads" not in scratch:
        max_pool(x, window, scratch)
    for each, leads in zip(reversed(_passes(window)), reversed(scratch["leads"]), strict=True):
        if len(each.taps) > LONG_WINDOW:
            index = list(np.indices(y.shape, sparse=True))
            index[each.axis], shares, y = leads, y, np.zeros(_widened(y, each), y.dtype)
            np.add.at(y, tuple(index), shares)
        else:
            y = laid_out_like(y, leads[0]) if leads else y
            y = _dealt_out(y, leads, each) if each.tiles and leads else _placed(_shares(y, leads), y, each)
    return y


def _dealt_out(y: Array, leads: list[Array], windows: _Pass) -> Array:
    """Where the windows tile the image, each share is written straight to its place. The first gets what is left."""
    out = np.empty_like(y, shape=_widened(y, windows))
    places, left = [as_bits(out)[tap] for tap in windows.taps], as_bits(y)
    for place, took_lead in zip(places[:0:-1], reversed(leads), strict=True):
        left = np.subtract(left, np.multiply(left, took_lead, place), places[0])
    return out


def _shares(y: Array, leads: list[Array]) -> Iterator[Array]:
    """What goes to each element of the windows, from the last to the first."""
    for took_lead in reversed(leads):
        yield keep_where(took_lead, y)
        y = keep_where(~took_lead, y)
    yield y


def sum_pool(x: Array, window: Window) -> Array:
    """It adds in place, in the order that x has in memory."""
    for _, _, taps, _ in _passes(window):
        total = x[taps[0]].copy("K")
        for tap in taps[1:]:
            total += x[tap]
        x = total
    return x


def sum_unpool(y: Array, window: Window) -> Array:
    """Where the windows tile the image, nothing need be added."""
    for each in reversed(_passes(window)):
        y = _placed([y] * len(each.taps), y, each)
    return y


def _widened(y: Array, windows: _Pass) -> list[int]:
    shape = list(y.shape)
    shape[windows.axis] = windows.length
    return shape


def _placed(shares: Iterable[Array], y: Array, windows: _Pass) -> Array:
    """Zeros, with a share added at each element of every window, from the last to the first."""
    out = (np.empty_like if windows.tiles else np.zeros_like)(y, shape=_widened(y, windows))
    for tap, share in zip(reversed(windows.taps), shares, strict=True):
        if windows.tiles:
            out[tap] = share
        else:
            out[tap] += share
    return out
