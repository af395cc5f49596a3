"""Running a data set's transform with the least work: without Pillow, and on a whole batch at once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.utils.data.collate import default_collate
from tinygrad_edu.vision.transforms import v2
from tinygrad_edu.vision.transforms.conversion import channels_first, pillow, pixels
from tinygrad_edu.vision.transforms.transforms import (
    Compose,
    ConvertImageDtype,
    Normalize,
    PILToTensor,
    ToTensor,
)

# Exact types, since a subclass may do anything.
_TAKE_ARRAYS = (ToTensor, PILToTensor, v2.ToTensor, v2.PILToTensor, v2.ToImage)
_SAME_FOR_A_BATCH = (Normalize, ConvertImageDtype, v2.Normalize, v2.ConvertImageDtype, v2.ToDtype)


def _steps(transform: Any) -> Iterator[Any]:
    if type(transform) in (Compose, v2.Compose):
        for step in transform.transforms:
            yield from _steps(step)
    else:
        yield transform


def transform_one(transform: Any, image: Array) -> Any:
    """The transform of an array of pixels, which is made a Pillow image unless the first step undoes that."""
    if type(next(_steps(transform), None)) in _TAKE_ARRAYS:
        return transform(image)
    picture = pillow().fromarray(image)
    return picture if transform is None else transform(picture)


def transform_batch(transform: Any, images: Array) -> Tensor | None:
    """`transform_one` of each image, stacked. None if the steps on tensors cannot all take a batch."""
    steps = list(_steps(transform))
    last: list[Any] = []
    while (
        steps
        and type(steps[-1]) in _SAME_FOR_A_BATCH
        and not isinstance(getattr(steps[-1], "dtype", None), dict)
    ):
        last.insert(0, steps.pop())
    conversion: Any = type(steps.pop()) if steps else None
    # Those of v2 may be given tensors.
    if conversion not in _TAKE_ARRAYS or (steps and conversion in _TAKE_ARRAYS[2:]):
        return None
    if steps:  # these may be random, so they see one image at a time
        first = Compose(steps)
        pictures = [transform_one(first, image) for image in images]
        arrays = list(map(pixels, pictures))
        if any(array.dtype != np.uint8 for array in arrays):  # the conversions differ on the rarer modes
            return Compose(last)(default_collate(list(map(conversion(), pictures))))  # type: ignore[no-any-return]
        images = default_collate(arrays).numpy()
    batch = channels_first(
        images if images.ndim == 4 else images[..., np.newaxis], issubclass(conversion, ToTensor)
    )
    return Compose(last)(batch)  # type: ignore[no-any-return]
