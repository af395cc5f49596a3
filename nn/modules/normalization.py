"""Normalisation layers."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from tinygrad_edu.autograd.support import door
from tinygrad_edu.nn import functional as F, init
from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.modules.support.printing import listed
from tinygrad_edu.nn.parameter import Parameter
from tinygrad_edu.ops.creation import ones, tensor, zeros
from tinygrad_edu.ops.operands import as_sizes
from tinygrad_edu.tensor import Tensor

__all__ = ["BatchNorm1d", "BatchNorm2d", "GroupNorm", "LayerNorm", "RMSNorm"]


class _Norm(Module):
    """A layer that ends with a learned scale, which starts at 1, and a learned shift, which starts at 0."""

    weight: Any
    bias: Any

    def __init__(
        self, shape: Sequence[int], eps: Any, scale: bool, shift: bool, device: Any, dtype: Any
    ) -> None:
        super().__init__()
        self.eps = eps
        self.register_parameter(
            "weight", Parameter(ones(shape, device=device, dtype=dtype)) if scale else None
        )
        self.register_parameter("bias", Parameter(zeros(shape, dtype=dtype)) if scale and shift else None)

    def reset_parameters(self) -> None:
        """Go back to the starting values."""
        if self.weight is not None:
            init.ones_(self.weight)
        if self.bias is not None:
            init.zeros_(self.bias)


class _NormBase(_Norm):
    """What batch and instance normalisation share."""

    ranks: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__((num_features,), eps, affine, bias, device, dtype)
        self.num_features, self.momentum = num_features, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        starts = {
            "running_mean": zeros(num_features, dtype=dtype),
            "running_var": ones(num_features, dtype=dtype),
            "num_batches_tracked": tensor(0),
        }
        for name, start in starts.items():
            self.register_buffer(name, start if track_running_stats else None)

    def reset_running_stats(self) -> None:
        """Forget the running averages."""
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        super().reset_parameters()

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self.ranks:
            expected = " or ".join(f"{rank}D" for rank in self.ranks)
            raise ValueError(f"expected {expected} input (got {input.ndim}D input)")

    def extra_repr(self) -> str:
        settings = listed(self, "eps", "momentum", "affine")
        return f"{self.num_features}, {settings}, bias={self.bias is not None}, {listed(self, 'track_running_stats')}"


class _BatchNorm(_NormBase):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        momentum, mean, variance = self.momentum, self.running_mean, self.running_var
        if self.training and not self.track_running_stats:
            mean = variance = None
        elif self.training and self.num_batches_tracked is not None:
            door.write(operator.iadd, self.num_batches_tracked, 1)
            # None: a plain mean.
            momentum = 1 / self.num_batches_tracked.item() if momentum is None else momentum
        return F.batch_norm(
            input,
            mean,
            variance,
            self.weight,
            self.bias,
            self.training or mean is None,
            momentum or 0,
            self.eps,
        )


class BatchNorm1d(_BatchNorm):
    """Normalises each feature over the batch, for inputs of shape (batch, features) or (batch, channels, length)."""

    ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalises each channel over the batch and all pixels."""

    ranks = (4,)


class LayerNorm(_Norm):
    """Normalises each example over its last dimensions."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        self.normalized_shape, self.elementwise_affine = as_sizes((normalized_shape,)), elementwise_affine
        super().__init__(self.normalized_shape, eps, elementwise_affine, bias, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {listed(self, 'eps', 'elementwise_affine')}, bias={self.bias is not None}"


class RMSNorm(_Norm):
    """LayerNorm without the centring and the shift."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        self.normalized_shape, self.elementwise_affine = as_sizes((normalized_shape,)), elementwise_affine
        super().__init__(self.normalized_shape, eps, elementwise_affine, False, device, dtype)

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {listed(self, 'eps', 'elementwise_affine')}"


class GroupNorm(_Norm):
    """Normalises each example within each group of its channels."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        if num_channels % num_groups:
            raise ValueError(f"num_channels ({num_channels}) must be divisible by num_groups ({num_groups})")
        super().__init__((num_channels,), eps, affine, bias, device, dtype)
        self.num_groups, self.num_channels, self.affine = num_groups, num_channels, affine

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.num_groups}, {self.num_channels}, {listed(self, 'eps', 'affine')}, bias={self.bias is not None}"
