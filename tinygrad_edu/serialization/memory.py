"""Arrays as blocks of bytes. Arrays that share memory share a block, so tied weights stay tied."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from tinygrad_edu.autograd.op import Array

# Numbers, fixed-width text and dates. An array of objects holds pointers, which mean nothing in a file.
_RAW_DTYPE = re.compile(r"[<>|][biufcSUMm][1-9]\d*(\[\w+\])?")


class ArrayTable:
    """Numbers the arrays met while saving, each one once."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._numbers: dict[int, int] = {}

    def number(self, array: Array) -> int:
        """The array's position in `arrays`."""
        if id(array) not in self._numbers:
            self._numbers[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return self._numbers[id(array)]


def is_raw(value: Any) -> bool:
    """Whether this is an array that its bytes describe in full."""
    return type(value) is np.ndarray and bool(_RAW_DTYPE.fullmatch(value.dtype.str))


def pack(arrays: list[Array]) -> tuple[list[Any], list[Array]]:
    """Each array's place, as [block, offset, dtype, shape, strides], and the blocks."""
    places: list[Any] = [None] * len(arrays)
    blocks: list[Array] = []
    for group in _overlapping(arrays):
        members = [arrays[number] for number in group]
        if len(members) == 1 and not members[0].flags.forc:
            members = [members[0].copy(order="K")]  # a lone slice need not keep the gaps between its rows
        start = min(byte_bounds(array)[0] for array in members)
        for number, array in zip(group, members, strict=True):
            offset = array.__array_interface__["data"][0] - start
            places[number] = [len(blocks), offset, array.dtype.str, array.shape, array.strides]
        if len(members) == 1:
            blocks.append(members[0].ravel(order="K").view(np.uint8))
            continue
        blocks.append(np.zeros(max(byte_bounds(array)[1] for array in members) - start, np.uint8))
        for number, array in zip(group, members, strict=True):
            _array_at(blocks, *places[number])[...] = array
    return places, blocks


def unpack(places: list[Any], blocks: list[Array]) -> list[Array]:
    """The arrays that `pack` was given, as views of the blocks."""
    return [_array_at(blocks, *place) for place in places]


def _overlapping(arrays: list[Array]) -> list[list[int]]:
    """The arrays' numbers, grouped by shared memory, in order of first appearance."""
    groups: list[list[int]] = []
    alone, reach = [], 0
    for (start, end), number in sorted((byte_bounds(array), number) for number, array in enumerate(arrays)):
        if not 0 < arrays[number].nbytes <= end - start:  # empty, or expanded: stored written out in full
            alone.append([number])
            continue
        if start >= reach:
            groups.append([])
        groups[-1].append(number)
        reach = max(reach, end)
    return sorted(groups + alone, key=min)


def _array_at(
    blocks: list[Array], block: int, offset: int, dtype: str, shape: list[int], strides: list[int]
) -> Array:
    if not _RAW_DTYPE.fullmatch(dtype) or len(shape) > 64 or min(shape, default=0) < 0:
        raise ValueError("it describes an array of an impossible type or shape")
    if 0 in shape:
        return np.empty(shape, dtype)
    itemsize, size = np.dtype(dtype).itemsize, len(blocks[block])
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    first = offset + sum(reach for reach in reaches if reach < 0)
    last = offset + sum(reach for reach in reaches if reach > 0)
    if first < 0 or last + itemsize > size or math.prod(shape) * itemsize > size:
        raise ValueError(f"an array of shape {list(shape)} claims more data than the file holds")
    return np.ndarray(shape, dtype, blocks[block], offset, strides)
