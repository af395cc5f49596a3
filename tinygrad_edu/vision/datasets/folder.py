"""Your own files as a data set: one folder for each class."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from tinygrad_edu.vision.datasets.vision import Folder, Step, VisionDataset
from tinygrad_edu.vision.io import open_image

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


class DatasetFolder(VisionDataset):
    """The files under `root/CLASS/`, each read by `loader`. Classes are numbered in sorted order."""

    def __init__(
        self,
        root: Folder,
        loader: Callable[[str], Any],
        extensions: tuple[str, ...] | None = None,
        transform: Step = None,
        target_transform: Step = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, None, transform, target_transform)
        self.loader, self.extensions = loader, extensions
        self.classes, self.class_to_idx = self.find_classes(self.root)
        self.samples = self.make_dataset(
            self.root,
            self.class_to_idx,
            extensions=extensions,
            is_valid_file=is_valid_file,
            allow_empty=allow_empty,
        )
        self.targets = [label for _, label in self.samples]

    @staticmethod
    def make_dataset(
        directory: Folder,
        class_to_idx: dict[str, int],
        extensions: tuple[str, ...] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> list[tuple[str, int]]:
        """The path and the label of each file."""
        if (extensions is None) == (is_valid_file is None):
            raise ValueError("give either extensions or is_valid_file")

        def has_extension(path: str) -> bool:
            # macOS leaves a `._name.jpg`, which is no image, beside each file that it zips or copies.
            return path.lower().endswith(extensions or ()) and not os.path.basename(path).startswith("._")

        samples = []
        for name, label in sorted(class_to_idx.items()):
            tree = sorted(os.walk(folder := os.path.join(directory, name), followlinks=True))
            paths = [os.path.join(parent, file) for parent, _, files in tree for file in sorted(files)]
            paths = list(filter(is_valid_file or has_extension, paths))
            if not paths and not allow_empty:
                raise FileNotFoundError(
                    f"Found no valid file in {folder}. Remove it, or set allow_empty=True."
                )
            samples += [(path, label) for path in paths]
        return samples

    def find_classes(self, directory: Folder) -> tuple[list[str], dict[str, int]]:
        """The names of the class folders, and the label of each. What tools leave behind is skipped."""
        folders = (entry.name for entry in os.scandir(directory) if entry.is_dir())
        classes = sorted(name for name in folders if name not in (".ipynb_checkpoints", "__MACOSX"))
        if not classes:
            raise FileNotFoundError(
                f"Found no class folder in {directory}. Put images in {directory}/CLASS/."
            )
        return classes, {name: label for label, name in enumerate(classes)}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Any:
        path, label = self.samples[index]
        return self.transforms(self.loader(path), label)


def default_loader(path: Folder) -> Any:
    """An image file as a Pillow image in RGB."""
    return open_image(path, "RGB")


class ImageFolder(DatasetFolder):
    """The images under `root/CLASS/`, such as `root/cat/1.jpg` and `root/dog/1.jpg`."""

    def __init__(
        self,
        root: Folder,
        transform: Step = None,
        target_transform: Step = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:
        extensions = None if is_valid_file else IMG_EXTENSIONS
        super().__init__(root, loader, extensions, transform, target_transform, is_valid_file, allow_empty)
        self.imgs = self.samples
