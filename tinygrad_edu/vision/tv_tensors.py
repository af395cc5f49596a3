"""Tensors marked as an image or as a mask, so that `transforms.v2` knows what to do with each."""

from __future__ import annotations

from typing import Any, NoReturn, Self

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.ops.creation import as_tensor
from tinygrad_edu.serialization import add_safe_globals
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.vision.transforms.conversion import is_pillow_image, pil_to_tensor

__all__ = ["Image", "Mask", "TVTensor", "wrap"]


class TVTensor(Tensor):
    """The mark outlasts `clone`, `detach` and `to`. Any other op gives a plain tensor."""

    def __init__(
        self, data: Any, *, dtype: Any = None, device: Any = None, requires_grad: bool | None = None
    ) -> None:
        values = as_tensor(pil_to_tensor(data) if is_pillow_image(data) else data, dtype, device)
        if isinstance(self, Image) and values.ndim < 2:
            raise ValueError(f"an Image has shape (..., C, H, W) or (H, W), not {list(values.shape)}")
        values = values[None] if isinstance(self, Image) and values.ndim == 2 else values
        super().__init__(values if requires_grad in (None, values.requires_grad) else values.detach())
        if requires_grad and not self.requires_grad:
            self.requires_grad_()

    def clone(self, *args: Any, **kwargs: Any) -> Self:
        return type(self)(super().clone(*args, **kwargs))

    def detach(self) -> Self:
        return type(self)(super().detach())

    def to(self, *args: Any, **kwargs: Any) -> Self:
        return type(self)(super().to(*args, **kwargs))

    def __repr__(self) -> str:
        name = type(self).__name__
        return super().__repr__().replace("tensor", name, 1).replace("\n" + " " * 6, "\n" + " " * len(name))


class Image(TVTensor):
    """An image of shape (..., C, H, W)."""


class Mask(TVTensor):
    """A label for each pixel, of shape (..., H, W). It moves with its image, and its values are never mixed."""


def wrap(wrappee: Any, *, like: Any) -> Any:
    """A tensor with the mark of another, if that has one."""
    return type(like)(wrappee) if isinstance(like, TVTensor) and is_tensor(wrappee) else wrappee


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"tv_tensors has Image and Mask, but no {name!r}: no boxes, key points or videos.")


add_safe_globals([Image, Mask])
