"""The transforms as functions. Here they keep the mark of a `tv_tensors.Image` or `Mask`, and never mix labels."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision import tv_tensors
from tinygrad_edu.vision.transforms import conversion, functional as first
from tinygrad_edu.vision.transforms.resampling import as_mode, resize_as_bytes
from tinygrad_edu.vision.transforms.v2.samples import unmixed


def to_image(inpt: Any) -> tv_tensors.Image:
    """A Pillow image or an (H, W, C) array as a (C, H, W) tensor with the same values."""
    return tv_tensors.Image(inpt if is_tensor(inpt) else conversion.pil_to_tensor(inpt))


def to_dtype(inpt: Tensor, dtype: dtypes.dtype = dtypes.float32, scale: bool = False) -> Tensor:
    """Change a tensor's dtype. With `scale`, an image's white stays white: bytes become floats in [0, 1]."""
    if not scale or inpt.dtype is dtype or isinstance(inpt, tv_tensors.Mask):
        return inpt.to(dtype)
    if dtype.is_floating_point:  # multiplying, as torchvision does here, rounds unlike dividing
        scaled = Tensor.to(inpt, dtype) * (1 / conversion.white(inpt.dtype))
    else:
        scaled = conversion.convert_image_dtype(inpt, dtype)
    return tv_tensors.wrap(scaled, like=inpt)  # type: ignore[no-any-return]


def get_size(inpt: Any) -> list[int]:
    """[height, width]"""
    return first.get_dimensions(inpt)[1:]


def _keeping_marks(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def marked(inpt: Any, *args: Any, **kwargs: Any) -> Any:
        if (
            isinstance(inpt, tv_tensors.Mask)
            and "interpolation" in (signature := inspect.signature(function)).parameters
        ):
            given = signature.bind(inpt, *args, **kwargs).arguments
            given["interpolation"] = unmixed(
                as_mode(given.get("interpolation", 0)), function is resize_as_bytes
            )
            return tv_tensors.Mask(function(**given))
        return tv_tensors.wrap(function(inpt, *args, **kwargs), like=inpt)

    return marked


resize = _keeping_marks(resize_as_bytes)
horizontal_flip, vertical_flip = _keeping_marks(first.hflip), _keeping_marks(first.vflip)


def __getattr__(name: str) -> Any:
    """Every other function of `transforms.functional`."""
    if name not in first.__all__:
        raise AttributeError(f"v2.functional has no {name!r}")
    found = getattr(first, name)
    return _keeping_marks(found) if inspect.isfunction(found) else found
