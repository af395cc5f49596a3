"""Laying tensors out in blocks. Those that share memory share a block, so tied weights stay tied."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from tinygrad_edu.autograd.op import Array


class Place(NamedTuple):
    """Where an array lies. The offset and strides count elements."""

    block: int
    offset: int
    shape: tuple[int, ...]
    strides: list[int]


def pack(arrays: list[Array]) -> tuple[list[Place], list[Array]]:
    """Each array's place, and the flat blocks."""
    places: list[Any] = [None] * len(arrays)
    blocks: list[Array] = []
    bounds = [byte_bounds(array) for array in arrays]
    for group in _overlapping(arrays, bounds):
        first = arrays[group[0]]
        step = first.itemsize
        if len(group) == 1:  # a lone slice need not keep the gaps between its rows
            first = first if first.flags.forc else first.copy(order="C" if 0 in first.strides else "K")
            places[group[0]] = Place(
                len(blocks), 0, first.shape, [abs(each) // step for each in first.strides]
            )
            blocks.append(first.ravel(order="K"))
            continue
        start = bounds[group[0]][0]
        block = np.zeros((max(bounds[number][1] for number in group) - start) // step, first.dtype)
        for number in group:
            array, offset = arrays[number], bounds[number][0] - start
            np.ndarray(array.shape, array.dtype, block, offset, array.strides)[...] = array
            places[number] = Place(
                len(blocks), offset // step, array.shape, [each // step for each in array.strides]
            )
        blocks.append(block)
    return places, blocks


def _overlapping(arrays: list[Array], bounds: list[tuple[int, int]]) -> list[list[int]]:
    """The arrays' numbers, grouped by dtype and shared memory, in order of first appearance."""
    groups: list[list[int]] = []
    alone, reach = [], (0, 0)
    for kind, (start, end), number in sorted((x.dtype.num, bounds[i], i) for i, x in enumerate(arrays)):
        array = arrays[number]
        regular = all(each >= 0 and each % array.itemsize == 0 for each in (start, *array.strides))
        if not (regular and 0 < array.nbytes <= end - start):  # an expanded one is written out in full
            alone.append([number])
            continue
        if (kind, start) >= reach:
            groups.append([])
        groups[-1].append(number)
        reach = max(reach, (kind, end))
    return sorted(groups + alone, key=min)
