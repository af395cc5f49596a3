"""From the arguments of a pooling to its windows."""

from __future__ import annotations

import functools

import numpy as np

from tinygrad_edu import kernels
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.kernels.pooling import Window
from tinygrad_edu.nn.functional.padding import ConstantPadNd
from tinygrad_edu.nn.functional.support.conv import Sizes, per_axis
from tinygrad_edu.ops.operands import as_sizes, tensor_only
from tinygrad_edu.tensor import Tensor

Borders = list[tuple[int, int]]
Plan = tuple[Window, Borders]


def plan(
    rank: int,
    x: Tensor,
    kernel: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> Plan:
    """The window over the last `rank` axes, and the border that each axis needs."""
    settings = kernel, kernel if stride in (None, (), []) else stride, padding, dilation
    hashable = [each if type(each) is int else as_sizes((each,)) for each in settings]
    return _plan_for_shape(rank, tensor_only(x)._array.shape, ceil_mode, *hashable)


@functools.lru_cache(maxsize=256)
def _plan_for_shape(
    rank: int,
    shape: tuple[int, ...],
    ceil_mode: bool,
    kernel: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
) -> Plan:
    if len(shape) not in (rank + 1, rank + 2) or 0 in shape[-rank - 1 :]:
        raise RuntimeError(
            f"pooling expects a non-empty {rank + 1}D or {rank + 2}D input, but got {list(shape)}"
        )
    settings = zip(
        per_axis(kernel, rank, "kernel_size"),
        per_axis(stride, rank, "stride"),
        per_axis(padding, rank, "padding", 0),
        per_axis(dilation, rank, "dilation"),
        strict=True,
    )
    axes, borders = [], [(0, 0)] * (len(shape) - rank)
    for axis, (size, step, side, gap) in enumerate(settings, len(shape) - rank):
        if side > size // 2:
            raise RuntimeError(
                f"pad should be at most half of the kernel size, but got pad={side} and kernel_size={size}"
            )
        span = gap * (size - 1) + 1
        count = (shape[axis] + 2 * side - span + (step - 1 if ceil_mode else 0)) // step + 1
        if ceil_mode and (count - 1) * step >= shape[axis] + side:  # no window may start in the border
            count -= 1
        if count < 1:
            raise RuntimeError(
                f"Output size is too small: a window of {span} does not fit an input of size {list(shape)}"
            )
        reach = (count - 1) * step + 1
        borders.append((side, max(reach + span - 1 - shape[axis] - side, 0)))
        axes.append((shape[axis] + sum(borders[-1]), count, size, step, gap))
    return Window(*zip(*axes, strict=True)), borders


def bordered(x: Tensor, borders: Borders, value: float) -> Tensor:
    """x, with these borders of one value."""
    return ConstantPadNd(borders, value).apply(x) if any(map(any, borders)) else x


@functools.lru_cache(maxsize=64)
def cells_counted(window: Window, sizes: tuple[int, ...], sides: tuple[int, ...], with_border: bool) -> Array:
    """How many cells each window averages. One at the edge may count fewer."""
    counted = np.zeros(window.image, np.float32)
    spans = zip(sizes, sides, strict=True)
    counted[
        tuple(slice(size + 2 * side) if with_border else slice(side, side + size) for size, side in spans)
    ] = 1
    return kernels.sum_pool(counted, window)
