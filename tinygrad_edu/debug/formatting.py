"""Numbers and shapes as short text."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from tinygrad_edu.autograd.op import Array

_MOST_SHOWN = 24  # a larger array is described, not listed
_WIDEST_ROW = 8
_WIDEST_BRIEF = 36

Row = list[str]  # blocks of text that stand side by side. A matrix is one block, of several lines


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
    text, finite = f"a {shape_text(array.shape)} array", array[np.isfinite(array)]
    odd = {"NaN": np.isnan(array), "inf": array == np.inf, "-inf": array == -np.inf}
    if counts := [f"{total:,} {name}" for name, where in odd.items() if (total := np.count_nonzero(where))]:
        text += f" with {listing(counts)}{', otherwise' * bool(finite.size)}"
    elif finite.size:
        text += ","
    if not finite.size:
        return text
    low, high = finite.min() + 0, finite.max() + 0
    if low == high:
        return f"{text} all {low:.4g}"
    text += f" from {low:.3g} to {high:.3g}, rms {magnitude(finite):.3g}"
    zeros = 1 - np.count_nonzero(array) / array.size
    # As many digits as it takes to show that some are not zero.
    digits = max(0, math.ceil(-math.log10(max(1 - zeros, 1e-12)) - 2))
    return f"{text}, {zeros:.{digits}%} zeros" if zeros >= 0.01 else text


def brief(value: Array) -> str:
    """The values on one short line, or nothing if they do not fit."""
    text = " ".join(numbers(value).split()).replace("[ ", "[") if np.size(value) <= _WIDEST_ROW else ""
    return text if len(text) <= _WIDEST_BRIEF and np.size(value) else ""


def width(block: str) -> int:
    """The length of the longest line."""
    return max(map(len, block.split("\n")))


def beside(row: Row) -> str:
    """The blocks side by side, with their first lines level."""
    columns = [block.split("\n") for block in row]
    lines = itertools.zip_longest(*columns, fillvalue="")
    return "\n".join("".join(map(str.ljust, line, map(width, row))).rstrip() for line in lines)


def hanging(label: str, text: str) -> str:
    """`label` and then `text`, with the later lines of `text` lined up under its first."""
    return label + text.replace("\n", "\n" + " " * len(label))
