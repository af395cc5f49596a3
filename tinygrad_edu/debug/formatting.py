"""Numbers and shapes as short text."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tinygrad_edu.autograd.op import Array

_MOST_SHOWN = 24  # a larger array is described, not listed
_WIDEST_ROW = 8


class Report(str):
    """Text that also shows as plain lines at a prompt, in pdb and in a notebook."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def shape_text(shape: Sequence[int]) -> str:
    """`[2, 3]`, or `scalar`."""
    return str(list(shape)) if shape else "scalar"


def count(number: int, noun: str) -> str:
    """`1 node`, `2 nodes`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listing(items: Sequence[str], most: int = 4) -> str:
    """`a, b and c`, cut short if there are many."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def magnitude(array: Array) -> float:
    """The root mean square: the size of a typical element."""
    with np.errstate(all="ignore"):
        return float(np.sqrt(np.square(array, dtype=np.float64).sum() / max(array.size, 1)))


def numbers(value: Array) -> str:
    """The values of a small array, or the shape and range of a large one."""
    array = np.asarray(value)
    if array.dtype.kind not in "fiub":
        return str(value)
    if not array.size:
        return f"an empty {shape_text(array.shape)} array"
    if array.size > _MOST_SHOWN:
        return _statistics(array)
    cells = [f"{number + 0:.4g}" for number in array.ravel().tolist()]  # adding 0 turns -0.0 into 0.0
    if array.ndim > 1 and array.shape[-1] > 1:
        width = max(map(len, cells))
        cells = [cell.rjust(width) for cell in cells]
    for axis in reversed(range(array.ndim)):
        length, in_line = array.shape[axis], array.size <= _WIDEST_ROW and array.shape[-1] == 1
        gap = ", " if axis == array.ndim - 1 or in_line else ",\n" + " " * (axis + 1)
        cells = [f"[{gap.join(cells[start : start + length])}]" for start in range(0, len(cells), length)]
    return cells[0]


def _statistics(array: Array) -> str:
    shape, low, high = shape_text(array.shape), array.min() + 0, array.max() + 0
    if low == high:
        return f"a {shape} array, all {low:.4g}"
    if broken := np.count_nonzero(~np.isfinite(array)):
        return f"a {shape} array, of which {broken:,} are infinite or NaN"
    zeros = 1 - np.count_nonzero(array) / array.size
    text = f"a {shape} array, from {low:.3g} to {high:.3g}, rms {magnitude(array):.3g}"
    return f"{text}, {zeros:.0%} zeros" if zeros >= 0.01 else text


def hanging(label: str, text: str) -> str:
    """`label` and then `text`, with the later lines of `text` lined up under its first."""
    return label + text.replace("\n", "\n" + " " * len(label))
