"""Other names that PyTorch has for functions defined elsewhere."""

from __future__ import annotations

from functools import partial

from tinygrad_edu.nn.functional.activation import leaky_relu, relu
from tinygrad_edu.nn.functional.more.activation import elu, hardtanh, selu
from tinygrad_edu.nn.functional.more.upsampling import interpolate

__all__ = [
    "elu_", "hardtanh_", "leaky_relu_", "relu_", "selu_", "upsample", "upsample_bilinear", "upsample_nearest",
]  # fmt: skip

upsample = interpolate
upsample_nearest = partial(interpolate, mode="nearest")
upsample_bilinear = partial(interpolate, mode="bilinear", align_corners=True)
relu_, leaky_relu_ = partial(relu, inplace=True), partial(leaky_relu, inplace=True)
elu_ = partial(elu, inplace=True)
selu_ = partial(selu, inplace=True)
hardtanh_ = partial(hardtanh, inplace=True)
