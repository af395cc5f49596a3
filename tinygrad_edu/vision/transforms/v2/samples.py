"""Transforming a whole sample: an image with its mask or its label, in any nest of tuples, lists and dicts."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.generator import default_generator
from tinygrad_edu.vision import tv_tensors
from tinygrad_edu.vision.transforms.conversion import get_dimensions, is_pillow_image
from tinygrad_edu.vision.transforms.resampling import InterpolationMode
from tinygrad_edu.vision.transforms.transforms import Transform
from tinygrad_edu.vision.tv_tensors import Image, Mask, TVTensor


class OnImages(Transform):
    """Mixed into a transform of one image, this applies it to each image of a sample, with the same draws.

    The images are the Pillow images and `tv_tensors.Image`s or, if there is none, the first plain tensor.
    """

    needs_one_size = False  # since what it draws depends on the size

    def takes(self, part: Any) -> bool:
        """Whether the transform has anything to do with this kind of thing."""
        return not isinstance(part, Mask) and (is_tensor(part) or is_pillow_image(part))

    def forward(self, *inputs: Any) -> Any:
        sample = inputs[0] if len(inputs) == 1 else inputs
        parts = list(_parts(sample))
        plain = [
            place for place, part in enumerate(parts) if is_tensor(part) and not isinstance(part, TVTensor)
        ]
        labels = (
            plain if any(isinstance(part, Image) or is_pillow_image(part) for part in parts) else plain[1:]
        )
        chosen = [place for place, part in enumerate(parts) if place not in labels and self.takes(part)]
        for place, result in zip(chosen, self._each([parts[place] for place in chosen]), strict=True):
            parts[place] = result
        return _rebuilt(sample, iter(parts))

    def _each(self, parts: list[Any]) -> Iterator[Any]:
        if self.needs_one_size and len(sizes := {tuple(get_dimensions(part)[1:]) for part in parts}) > 1:
            raise ValueError(
                f"{type(self).__name__} needs parts of one size, not {sorted(sizes)}. Resize first."
            )
        start = default_generator.get_state() if len(parts) > 1 else None
        for part in parts:
            if start is not None:  # so each part meets the same random numbers
                default_generator.set_state(start)
            yield self._one(part)

    def _one(self, part: Any) -> Any:
        return tv_tensors.wrap(super(OnImages, self._suited_to(part)).forward(part), like=part)

    def _suited_to(self, part: Any) -> OnImages:
        changes = {}
        if isinstance(part, Mask) and hasattr(self, "interpolation"):
            changes["interpolation"] = unmixed(self.interpolation, type(self).__name__ == "Resize")
        if isinstance(getattr(self, "fill", None), dict):
            changes["fill"] = by_type(self.fill, part, "fill")
        if not changes:
            return self
        vars(twin := copy.copy(self)).update(changes)
        return twin


class OnImagesAndMasks(OnImages):
    """For a transform that moves pixels. A mask moves too, and takes the nearest label where an image would mix."""

    def takes(self, part: Any) -> bool:
        return isinstance(part, Mask) or super().takes(part)


def unmixed(mode: Any, may_be_exact: bool) -> InterpolationMode:
    """The interpolation for a mask."""
    exact = InterpolationMode.NEAREST_EXACT
    return exact if may_be_exact and mode is exact else InterpolationMode.NEAREST


def by_type(choices: dict[Any, Any], part: Any, what: str) -> Any:
    """The entry for a part in a setting such as `{tv_tensors.Mask: 255, "others": 0}`."""
    if type(part) not in choices and "others" not in choices:
        raise ValueError(f"There is no {what} for {type(part).__name__}. Add one, or one for 'others'.")
    return choices[type(part)] if type(part) in choices else choices["others"]


def in_turn(transforms: Any, inputs: tuple[Any, ...]) -> Any:
    """Pass a sample through several transforms, as separate arguments if it came so."""
    for transform in transforms:
        inputs = transform(*inputs) if len(inputs) > 1 else (transform(*inputs),)
    return inputs if len(inputs) > 1 else inputs[0]


def _parts(sample: Any) -> Iterator[Any]:
    if isinstance(sample, tuple | list | dict):
        for item in sample.values() if isinstance(sample, dict) else sample:
            yield from _parts(item)
    else:
        yield sample


def _rebuilt(sample: Any, parts: Iterator[Any]) -> Any:
    if isinstance(sample, dict):
        twin = copy.copy(sample)
        twin.update({key: _rebuilt(item, parts) for key, item in sample.items()})
        return twin
    if isinstance(sample, tuple | list):
        make: Callable[[Any], Any] = getattr(sample, "_make", type(sample))  # a named tuple has _make
        return make([_rebuilt(item, parts) for item in sample])
    return next(parts)
