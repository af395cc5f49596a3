"""Pooling along one axis at a time, the last first, which takes k + k passes where a square window has k * k."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.kernels.arrays import Array
from tinygrad_edu.kernels.conv import Scratch
from tinygrad_edu.kernels.pooling import Window
from tinygrad_edu.kernels.tuned.arrays import keep_where, laid_out_like

__all__ = ["max_pool", "max_unpool", "sum_pool", "sum_unpool"]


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
    """For `max_unpool`, it notes where each element beat all those before it in its window."""
    all_leads = []
    for _, _, taps, _ in _passes(window):
        best, leads = x[taps[0]], []
        for tap in taps[1:]:
            if scratch is not None:
                leads.append(x[tap] > best)
            best = np.maximum(best, x[tap])
        x = best if len(taps) > 1 else best.copy("K")
        all_leads.append(leads)
    if scratch is not None:
        scratch["leads"] = all_leads
    return x


def max_unpool(y: Array, x: Array, window: Window, scratch: Scratch) -> Array:
    """The last element to take the lead is the winner."""
    if "leads" not in scratch:
        max_pool(x, window, scratch)
    for each, leads in zip(reversed(_passes(window)), reversed(scratch["leads"]), strict=True):
        shares = []
        for took_lead in reversed(leads):
            y = laid_out_like(y, took_lead)
            shares.append(keep_where(took_lead, y))
            y = keep_where(~took_lead, y)
        y = _placed([y, *reversed(shares)], each)
    return y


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
        y = _placed([y] * len(each.taps), each)
    return y


def _placed(shares: Sequence[Array], windows: _Pass) -> Array:
    """Zeros, with share k added at element k of every window."""
    shape = list(shares[0].shape)
    shape[windows.axis] = windows.length
    out = (np.empty_like if windows.tiles else np.zeros_like)(shares[0], shape=shape)
    for tap, share in zip(windows.taps, shares, strict=True):
        if windows.tiles:
            out[tap] = share
        else:
            out[tap] += share
    return out
