"""What the image data sets share."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.errors import InputError
from tinygrad_edu.utils.data import Dataset, default_collate
from tinygrad_edu.vision.transforms.mixing import transform_batch, transform_one

Folder: TypeAlias = str | os.PathLike[str]
Step: TypeAlias = Callable[[Any], Any] | None


class DatasetError(InputError, RuntimeError):
    """A data set's files are missing, damaged or out of reach. torchvision raises RuntimeError for these."""


class VisionDataset(Dataset[Any]):
    """Pairs of an image and its label. `transform` changes each image, and `target_transform` each label."""

    def __init__(
        self,
        root: Folder | None = None,
        transforms: Callable[[Any, Any], Any] | None = None,
        transform: Step = None,
        target_transform: Step = None,
    ) -> None:
        if isinstance(transform, type):
            raise TypeError(f"transform is the class {transform.__name__}. Write {transform.__name__}().")
        self.root: Any = os.path.expanduser(root) if isinstance(root, str) else root
        self.transform, self.target_transform = transform, target_transform
        if transforms is not None:
            self.transforms = transforms  # type: ignore[assignment]

    def transforms(self, image: Any, label: Any) -> Any:
        """Apply `transform` to the image and `target_transform` to the label."""
        image = image if self.transform is None else self.transform(image)
        return image, label if self.target_transform is None else self.target_transform(label)

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a __len__ method")

    def extra_repr(self) -> str:
        """More lines for when the data set is printed."""
        return ""

    def __repr__(self) -> str:
        lines = [f"Number of datapoints: {len(self)}", f"Root location: {self.root}"]
        lines += self.extra_repr().splitlines()
        steps = []
        for title, step in (("Transform: ", self.transform), ("Target transform: ", self.target_transform)):
            if step is not None:
                steps.append(title + textwrap.indent(repr(step), " " * len(title)).lstrip())
        if steps:
            lines.append("\n".join(["StandardTransform", *steps]))
        return "\n    ".join([f"Dataset {type(self).__name__}", *lines])


class InMemoryDataset(VisionDataset):
    """A published data set with a training and a test part, small enough to hold as `data` and `targets`."""

    data: Any
    targets: Any
    classes: Sequence[str]

    def __init__(
        self,
        root: Folder,
        train: bool = True,
        transform: Step = None,
        target_transform: Step = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, None, transform, target_transform)
        self.train = train
        if download:
            self.download()
        try:
            self._read()
        except FileNotFoundError as missing:
            raise DatasetError(
                f"Dataset not found: there is no {missing.filename}. Pass download=True, or put it there."
            ) from None
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}

    def download(self) -> None:
        """Fetch the files that are missing or damaged."""
        raise NotImplementedError

    def _read(self) -> None:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        image, label = transform_one(self.transform, np.asarray(self.data)[index]), self._label(index)
        return image, label if self.target_transform is None else self.target_transform(label)

    def _label(self, index: int) -> Any:
        return self.targets[index]

    def _collated_rows(self, rows: Array) -> Any:
        if self.target_transform is not None:
            return None
        images = transform_batch(self.transform, np.asarray(self.data)[rows])
        return None if images is None else [images, default_collate(list(map(self._label, rows.tolist())))]

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"
