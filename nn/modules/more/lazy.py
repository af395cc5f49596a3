"""Layers that learn their input size from the first batch, and then turn into the ordinary layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn, Self

from tinygrad_edu.nn.modules.conv import Conv1d, Conv2d
from tinygrad_edu.nn.modules.linear import Linear
from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.modules.normalization import BatchNorm1d, BatchNorm2d
from tinygrad_edu.nn.parameter import Parameter
from tinygrad_edu.ops.creation import zeros
from tinygrad_edu.tensor import Tensor

__all__ = [
    "LazyBatchNorm1d", "LazyBatchNorm2d", "LazyConv1d", "LazyConv2d", "LazyLinear",
    "UninitializedParameter",
]  # fmt: skip


class UninitializedParameter(Parameter):
    """A parameter without a size yet. An optimizer can hold it, because it stays the same object."""

    becomes: type[Tensor] = Parameter

    def __new__(cls, requires_grad: bool = True, device: Any = None, dtype: Any = None) -> Self:
        return super().__new__(cls, zeros(0, device=device, dtype=dtype), requires_grad)

    def materialize(self, shape: Sequence[int]) -> None:
        """Take this shape, full of zeros, and become an ordinary parameter."""
        self.__class__ = self.becomes  # type: ignore[assignment]
        self.data = self.new_zeros(tuple(shape))

    def copy_(self, other: Any, non_blocking: bool = False) -> Tensor:
        """Take the shape as well as the values, which is how a checkpoint is loaded."""
        self.materialize(other.shape)
        return self.copy_(other)

    def _too_early(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError("A lazy layer's parameters have no size yet. Call the model on one batch first.")

    numel = size = _too_early

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class UninitializedBuffer(UninitializedParameter):
    """A buffer without a size yet."""

    becomes = Tensor


class _Lazy(Module):
    becomes: Any  # the ordinary layer, whose first argument is the input size

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.becomes.__init__(self, 0, *args, **kwargs)
        for members, kind in (
            (self._parameters, UninitializedParameter),
            (self._buffers, UninitializedBuffer),
        ):
            for name, member in list(members.items()):
                if member is not None and member.ndim:
                    members[name] = kind(member.requires_grad, dtype=member.dtype)

    def reset_parameters(self) -> None:
        """Does nothing yet: the random numbers are drawn at the first call."""

    def _fit(self, input: Tensor) -> tuple[int, ...]:
        """Note the input size, and return the weight's shape."""
        raise NotImplementedError

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if args:  # hooks must find the sizes in place
            self._take_size_from(args[0])
        return Module.__call__(self, *args, **kwargs)

    def forward(self, input: Tensor) -> Any:
        self._take_size_from(input)
        return self.forward(input)

    def _take_size_from(self, input: Tensor) -> None:
        shape = self._fit(input)
        members = (*self._parameters.items(), *self._buffers.items())
        unsized = [(name, member) for name, member in members if member is not None and member.shape == (0,)]
        for name, member in unsized:
            if isinstance(member, UninitializedParameter):
                member.materialize(shape if name == "weight" else shape[:1])
            else:  # a buffer that was converted to another dtype
                member.data = member.new_zeros(shape[:1])
        self.__class__ = self.becomes
        if unsized:  # there are none after a checkpoint has been loaded
            self.reset_parameters()


class LazyLinear(_Lazy, Linear):
    """`Linear`, without `in_features`."""

    becomes = Linear

    def _fit(self, input: Tensor) -> tuple[int, ...]:
        self.in_features = input.shape[-1]
        return self.out_features, self.in_features


class _LazyConv(_Lazy):
    def _fit(self, input: Tensor) -> tuple[int, ...]:
        if input.ndim - self._rank not in (1, 2):
            raise RuntimeError(
                f"Expected {self._rank + 1}D or {self._rank + 2}D input, but got {list(input.shape)}"
            )
        self.in_channels = input.shape[-self._rank - 1]
        if self.in_channels % self.groups:
            raise ValueError(f"the input's channels must be divisible by groups, which is {self.groups}")
        return self.out_channels, self.in_channels // self.groups, *self.kernel_size


class LazyConv1d(_LazyConv, Conv1d):
    """`Conv1d`, without `in_channels`."""

    becomes = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    """`Conv2d`, without `in_channels`."""

    becomes = Conv2d


class _LazyBatchNorm(_Lazy):
    def _fit(self, input: Tensor) -> tuple[int, ...]:
        self._check_input_dim(input)
        self.num_features = input.shape[1]
        return (self.num_features,)


class LazyBatchNorm1d(_LazyBatchNorm, BatchNorm1d):
    """`BatchNorm1d`, without `num_features`."""

    becomes = BatchNorm1d


class LazyBatchNorm2d(_LazyBatchNorm, BatchNorm2d):
    """`BatchNorm2d`, without `num_features`."""

    becomes = BatchNorm2d
