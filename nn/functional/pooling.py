"""Pooling: one value for each window of an image. A window is reduced along its width, and then its height."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.names import named
from tinygrad_edu.autograd.op import Array, Op, wrap
from tinygrad_edu.nn.functional.convolution import Sizes, per_axis
from tinygrad_edu.nn.functional.padding import ConstantPadNd
from tinygrad_edu.ops.arrays import keep_where, laid_out_like
from tinygrad_edu.ops.join import stack
from tinygrad_edu.ops.operands import as_sizes, floats_only, tensor_only
from tinygrad_edu.ops.views import on_axis
from tinygrad_edu.tensor import Tensor


class Windows(NamedTuple):
    """The windows along one axis. `x[taps[k]]` is element k of every window."""

    axis: int
    length: int
    taps: list[tuple[Any, ...]]
    tile_exactly: bool  # each element is in just one window


Plan = tuple[list[Windows], list[tuple[int, int]]]


class Unpool(Op):
    """out = zeros, with share k added at element k of every window

    grad_share[k] = grad at element k of every window
    """

    def __init__(self, windows: Windows) -> None:
        self.windows = windows

    def forward(self, *shares: Array) -> Array:
        axis, length, taps, tile_exactly = self.windows
        shape = (*shares[0].shape[:axis], length, *shares[0].shape[axis + 1 :])
        out = (np.empty_like if tile_exactly else np.zeros_like)(shares[0], shape=shape)
        for tap, share in zip(taps, shares, strict=True):
            if tile_exactly:
                out[tap] = share
            else:
                out[tap] += share
        return out

    def backward(self, grad: Array) -> Array:
        return tuple([grad[tap] for tap in self.windows.taps])


class MaxPool(Op):
    """out = the largest element of each window

    grad_x = grad at the first largest element of each window, and 0 elsewhere
    """

    def __init__(self, passes: Sequence[Windows], find_winners: bool) -> None:
        self.passes, self.find_winners = passes, find_winners

    def forward(self, x: Array) -> Array:
        self.kept = []  # for each pass, where each element beat all those before it in its window
        for windows in self.passes:
            best, leads = x[windows.taps[0]], []
            for tap in windows.taps[1:]:
                if self.find_winners:
                    leads.append(x[tap] > best)
                best = np.maximum(best, x[tap])
            x = best if len(windows.taps) > 1 else best.copy("K")
            self.kept.append(leads)
        return x

    def backward(self, grad: Array) -> Array:
        for windows, leads in zip(reversed(self.passes), reversed(self.kept), strict=True):
            shares = []
            for took_lead in reversed(leads):  # the last to take the lead is the winner
                grad = laid_out_like(grad, took_lead)
                shares.append(keep_where(took_lead, grad))
                grad = grad - shares[-1]
            grad = Unpool(windows)(grad, *reversed(shares))
        return grad

    def pick(self, values: Array) -> Array:
        """From an array of the input's shape, the element at each window's winner."""
        for windows, leads in zip(self.passes, self.kept, strict=True):
            picked = values[windows.taps[0]]
            for tap, took_lead in zip(windows.taps[1:], leads, strict=True):
                picked = np.where(took_lead, values[tap], picked)
            values = picked
        return values


class SumPool(Op):
    """out = the sum of each window

    grad_x = grad, copied to every element of its window
    """

    def __init__(self, passes: Sequence[Windows]) -> None:
        self.passes = passes

    def forward(self, x: Array) -> Array:
        for windows in self.passes:
            total = x[windows.taps[0]].copy("K")
            for tap in windows.taps[1:]:
                total += x[tap]
            x = total
        return x

    def backward(self, grad: Array) -> Array:
        for windows in reversed(self.passes):
            grad = Unpool(windows)(*[grad] * len(windows.taps))
        return grad


def _plan(
    rank: int,
    x: Tensor,
    kernel: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> Plan:
    """The windows along each of the last `rank` axes, last first, and the border that each axis needs."""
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
    passes, borders = [], [(0, 0)] * (len(shape) - rank)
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
        taps = [on_axis(axis, slice(k * gap, k * gap + reach, step)) for k in range(size)]
        length = shape[axis] + sum(borders[-1])
        passes.append(Windows(axis, length, taps, step == size and gap == 1 and count * size == length))
    return passes[::-1], borders


def _bordered(x: Tensor, borders: Sequence[tuple[int, int]], value: float) -> Tensor:
    return ConstantPadNd(borders, value).apply(x) if any(map(any, borders)) else x


def _max_pool(rank: int, x: Tensor, return_indices: bool, *settings: Any) -> Any:
    passes, borders = _plan(rank, x, *settings)
    is_one_window = x._array.shape[-rank:] == tuple([len(each.taps) for each in reversed(passes)])
    if is_one_window and not return_indices and not any(map(any, borders)):  # a loop over it would be slow
        return x.flatten(-rank).max(-1).values[(..., *[None] * rank)].clone()
    lowest = -math.inf if x.is_floating_point() else np.iinfo(x._array.dtype).min
    op = MaxPool(passes, find_winners=return_indices or (mode.grad_enabled and x.requires_grad))
    out = op.apply(_bordered(x, borders, lowest))
    if not return_indices:
        return out
    positions = wrap(np.arange(math.prod(x.shape[-rank:]))).reshape(x.shape[-rank:]).expand_as(x)
    return out, wrap(np.array(op.pick(_bordered(positions, borders, 0)._array), order="C"))


def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest value in each window of a sequence."""
    return _max_pool(1, input, return_indices, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest value in each window of an image."""
    return _max_pool(2, input, return_indices, kernel_size, stride, padding, dilation, ceil_mode)


def _avg_pool(
    rank: int,
    x: Tensor,
    kernel: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: Any = None,
) -> Tensor:
    passes, borders = _plan(
        rank, floats_only(x, "avg_pool", NotImplementedError), kernel, stride, padding, 1, ceil_mode
    )
    if divisor == 0:
        raise RuntimeError("divisor must be not zero")
    if divisor is None and any(map(any, borders)):  # windows at the edge may count fewer cells
        counted = np.zeros(
            [1] * (x.ndim - rank) + [windows.length for windows in reversed(passes)], x._array.dtype
        )
        spans = [(side, size) for (side, _), size in zip(borders[-rank:], x.shape[-rank:], strict=True)]
        counted[
            (
                ...,
                *(
                    slice(size + 2 * side) if count_include_pad else slice(side, side + size)
                    for side, size in spans
                ),
            )
        ] = 1
        divisor = wrap(SumPool(passes)(counted))
    elif divisor is None:
        divisor = math.prod(len(windows.taps) for windows in passes)
    return named("AvgPool2DBackward0", SumPool(passes).apply(_bordered(x, borders, 0)) / divisor)


def avg_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window of a sequence."""
    return _avg_pool(1, input, kernel_size, stride, padding, ceil_mode, count_include_pad)


def avg_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window of an image."""
    return _avg_pool(2, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


def _adaptive(rank: int, x: Tensor, output_size: Any, largest: bool) -> Tensor:
    wanted = tuple(output_size) if isinstance(output_size, tuple | list) else (output_size,) * rank
    if len(wanted) != rank or tensor_only(x).ndim <= rank or 0 in x.shape[-rank:]:
        raise RuntimeError(f"cannot pool an input of shape {list(x.shape)} to {output_size}")
    sizes, counts = (
        x.shape[-rank:],
        [size if n is None else n for n, size in zip(wanted, x.shape[-rank:], strict=True)],
    )
    if not largest and set(counts) == {1}:
        return x.mean(tuple(range(-rank, 0)), keepdim=True)
    if x.ndim <= rank + 2 and all(n and size % n == 0 for size, n in zip(sizes, counts, strict=True)):
        kernel = [size // n for size, n in zip(sizes, counts, strict=True)]
        pooled: Tensor = (
            _max_pool(rank, x, False, kernel, None, 0, 1, False)
            if largest
            else _avg_pool(rank, x, kernel, None, 0, False, True)
        )
        return pooled
    for axis in range(-1, -rank - 1, -1):
        size, count = sizes[axis], counts[axis]
        bounds = [(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]
        windows = [x.narrow(axis, start, end - start) for start, end in bounds]
        x = stack([window.max(axis).values if largest else window.mean(axis) for window in windows], axis)
    return x


def adaptive_avg_pool1d(input: Tensor, output_size: Any) -> Tensor:
    """Average pooling, with windows chosen to give a length of `output_size`."""
    return _adaptive(1, input, output_size, largest=False)


def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Tensor:
    """Average pooling, with windows chosen to give `output_size`."""
    return _adaptive(2, input, output_size, largest=False)


def adaptive_max_pool1d(input: Tensor, output_size: Any) -> Tensor:
    """Max pooling, with windows chosen to give a length of `output_size`."""
    return _adaptive(1, input, output_size, largest=True)


def adaptive_max_pool2d(input: Tensor, output_size: Any) -> Tensor:
    """Max pooling, with windows chosen to give `output_size`."""
    return _adaptive(2, input, output_size, largest=True)
