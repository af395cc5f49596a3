"""Saying which part of a variable an array is, from where the two lie in memory."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.autograd.op import Array


def part_of(whole: Array, part: Array) -> str | None:
    """What to write after the name of `whole` to get `part`, such as "" or "[64:96]". None if that is not known."""
    if not isinstance(part, np.ndarray) or part.dtype != whole.dtype or not part.size:
        return None
    offset = part.ctypes.data - whole.ctypes.data
    if offset == 0 and _form(part) == _form(whole):
        return ""
    if (index := _index(whole, part, offset)) is not None:
        return f"[{', '.join(index)}]"
    if offset == 0 and _form(part) == _form(whole.T):
        return ".T"
    if offset == 0 and part.size == whole.size and part.flags.c_contiguous and whole.flags.c_contiguous:
        return f".reshape({', '.join(map(str, part.shape))})"
    return None


def fills_its_memory(array: Array) -> bool:
    """Whether whatever shares this array's memory is a part of it."""
    return array.base is None or (isinstance(array.base, np.ndarray) and array.base.nbytes == array.nbytes)


def _form(array: Array) -> list[tuple[int, int]]:
    return [(size, stride * (size > 1)) for size, stride in zip(array.shape, array.strides, strict=True)]


def _index(whole: Array, part: Array, offset: int) -> list[str] | None:
    if not whole.flags.c_contiguous or not 0 <= offset < whole.nbytes:
        return None
    starts = np.unravel_index(offset // whole.itemsize, whole.shape)
    index, left = [], list(zip(part.shape, part.strides, strict=True))
    for axis, (start, size, stride) in enumerate(zip(starts, whole.shape, whole.strides, strict=True)):
        must_keep = len(left) == whole.ndim - axis
        if left and (left[0][1] == stride or (must_keep and left[0][0] == 1)) and start + left[0][0] <= size:
            length = left.pop(0)[0]
            index.append(":" if length == size else f"{start}:{start + length}")
        else:
            index.append(str(start))
    while index and index[-1] == ":":
        index.pop()
    return index if index and not left else None
