"""From the arguments of a convolution to its geometry."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.kernels.conv import Geometry
from tinygrad_edu.mistakes.shape_advice import for_convolution
from tinygrad_edu.nn.functional.padding import pad
from tinygrad_edu.ops.operands import as_sizes, same_dtype, tensor_only
from tinygrad_edu.tensor import Tensor

Sizes = int | Sequence[int]  # one number for all axes, or one for each


Axes = tuple[int, ...]


def per_axis(value: Sizes, count: int, name: str, least: int = 1) -> tuple[int, ...]:
    """A setting given once or for each axis, as one number for each axis."""
    values = (value,) if type(value) is int else as_sizes((value,))
    if len(values) not in (1, count) or min(values) < least:
        raise RuntimeError(f"{name} must be one number or {count}, each at least {least}, but got {value}")
    return values * count if len(values) == 1 else values


def same_padding(kernel: Sequence[int], dilation: Sequence[int]) -> list[int]:
    """The padding that keeps the size, in the order that `pad` takes it."""
    spans = [gap * (size - 1) for size, gap in zip(kernel, dilation, strict=True)]
    return [side for span in reversed(spans) for side in (span // 2, span - span // 2)]


def convolve(
    kind: Callable[[Geometry], Op],
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    rank: int,
    stride: Sizes,
    padding: Any,
    dilation: Sizes,
    groups: int,
    output_padding: Sizes | None = None,
) -> Tensor:
    """Check the arguments, and bring every case to a batch of 2-D images. `output_padding` means transposed."""
    transposed = output_padding is not None
    shape = tensor_only(x)._array.shape
    kernel = weight._array.shape[2:]
    if len(shape) not in (rank + 1, rank + 2) or len(kernel) != rank:
        raise RuntimeError(
            f"Expected {rank + 1}D (unbatched) or {rank + 2}D (batched) input to conv{rank}d, and a {rank + 2}D "
            f"weight, but got sizes {list(shape)} and {list(weight.shape)}."
            + for_convolution(shape, weight.shape[0] if transposed else weight.shape[1] * groups, rank)
            * (len(kernel) == rank)
        )
    _check_channels(shape, rank, weight._array.shape, bias, groups, transposed)
    same_dtype("convolution", x, weight, bias)
    stride, dilation = per_axis(stride, rank, "stride"), per_axis(dilation, rank, "dilation")
    if isinstance(padding, str):
        if transposed or padding not in ("same", "valid") or (padding == "same" and max(stride) > 1):
            raise RuntimeError(f"padding={padding!r} is not possible here. 'same' needs a stride of 1.")
        x, padding = pad(x, same_padding(kernel, dilation)) if padding == "same" else x, 0
    padding = per_axis(padding, rank, "padding", 0)
    extras = None if output_padding is None else per_axis(output_padding, rank, "output_padding", 0)
    geometry = _geometry(x._array.shape[-rank:], kernel, stride, padding, dilation, groups, extras)

    op = kind(geometry)
    if len(shape) == 4:
        return op.apply(x, weight, bias)
    batch = x if len(shape) == rank + 2 else x.unsqueeze(0)
    if rank == 2:
        out = op.apply(batch, weight, bias)
    else:
        out = op.apply(batch.unsqueeze(2), weight.unsqueeze(2), bias).squeeze(2)
    return named("ConvolutionBackward0", out) if batch is x else out.squeeze(0)


@functools.lru_cache(maxsize=256)
def _geometry(
    given: Axes, kernel: Axes, stride: Axes, padding: Axes, dilation: Axes, groups: int, extras: Axes | None
) -> Geometry:
    """Work out the size of the result. With `extras`, it is that of a transposed convolution."""
    made = []
    for i, size in enumerate(given):
        margin = dilation[i] * (kernel[i] - 1) + 1 - 2 * padding[i]
        if extras is not None and extras[i] >= max(stride[i], dilation[i]):
            raise RuntimeError("output padding must be smaller than either stride or dilation")
        made.append(
            (size - margin) // stride[i] + 1
            if extras is None
            else (size - 1) * stride[i] + margin + extras[i]
        )
    if min(*given, *made) < 1:
        raise RuntimeError(
            f"Kernel size can't be greater than actual input size: the input is {list(given)}, and the kernel is "
            f"{list(kernel)} with padding {list(padding)}. Use more padding, or fewer layers that shrink the image."
        )
    image, output = (given, made) if extras is None else (made, given)
    pairs: list[Any] = [(1, *sizes)[-2:] for sizes in (image, output, kernel, stride, dilation)]
    return Geometry(*pairs[:4], (0, *padding)[-2:], pairs[4], groups)  # type: ignore[call-arg]


def _check_channels(
    shape: Sequence[int], rank: int, weight: Sequence[int], bias: Tensor | None, groups: int, transposed: bool
) -> None:
    if groups < 1 or weight[0] % groups or 0 in weight:
        raise RuntimeError(f"A weight of size {list(weight)} cannot be divided into {groups} groups")
    inputs, outputs = (weight[0], weight[1] * groups) if transposed else (weight[1] * groups, weight[0])
    if shape[-rank - 1] != inputs:
        raise RuntimeError(
            f"Given groups={groups}, weight of size {list(weight)}, expected input{list(shape)} to have {inputs} "
            f"channels, but got {shape[-rank - 1]} channels instead. The order is batch, channels, size."
            + for_convolution(shape, inputs, rank)
        )
    if bias is not None and bias._array.shape != (outputs,):
        raise RuntimeError(f"Expected a bias with {outputs} elements, but got one of size {list(bias.shape)}")
