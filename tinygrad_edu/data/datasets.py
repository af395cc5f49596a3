"""The data sets that come with the package, and images from a folder, each split into training and test parts.

The embedded sets are from the UCI Machine Learning Repository (CC BY 4.0), in scikit-learn's copies.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.data.idx import has_idx_files, read_idx_folder
from tinygrad_edu.data.image_files import read_class_folders
from tinygrad_edu.errors import InputError


@dataclass(frozen=True)
class Table:
    """Rows of float64 features, with int64 labels that index `class_names`."""

    x_train: Array
    y_train: Array
    x_test: Array
    y_test: Array
    feature_names: list[str]
    class_names: list[str]


@dataclass(frozen=True)
class Images:
    """uint8 images of shape (N, 1 or 3, height, width), a quarter the size of floats, with int64 labels."""

    x_train: Array
    y_train: Array
    x_test: Array
    y_test: Array
    brightest: int  # the largest value that a pixel can have
    classes: int
    class_names: list[str] | None = None  # of a folder's classes; others are known by their numbers

    @property
    def shape(self) -> tuple[int, ...]:
        """The channels, height and width of an image."""
        return tuple(self.x_train.shape[1:])

    @property
    def size(self) -> tuple[int, int]:
        """The height and width of an image."""
        return self.x_train.shape[2], self.x_train.shape[3]

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """x_train, y_train, x_test, y_test"""
        return self.x_train, self.y_train, self.x_test, self.y_test

    def scaled(self, pixels: Array) -> Array:
        """Some of these images as float32, from 0 to 1."""
        return pixels / np.float32(self.brightest)


def digits() -> Table:
    """1,797 handwritten digits of 8x8 pixels, each from 0 to 16. Alpaydin and Kaynak (1998)."""
    return _embedded("digits")


def breast_cancer() -> Table:
    """569 tumours with 30 measurements each. Wolberg, Mangasarian, Street and Street (1993)."""
    return _embedded("breast_cancer")


def iris() -> Table:
    """150 flowers of three species, with four measurements each. Fisher (1936)."""
    return _embedded("iris")


def images(folder: str | os.PathLike[str] | None = None, side: int | None = None) -> Images:
    """The images in a folder or, without one, the embedded digits.

    The folder holds MNIST's four IDX files, or a subfolder of pictures for each class, which `side` resizes.
    """
    if folder is None:
        table = digits()
        x_train, x_test = (x.astype(np.uint8).reshape(-1, 1, 8, 8) for x in (table.x_train, table.x_test))
        return Images(x_train, table.y_train, x_test, table.y_test, brightest=16, classes=10)
    if Path(folder).is_dir() and not has_idx_files(folder):
        (x_train, y_train, x_test, y_test), names = read_class_folders(Path(folder), side)
        return Images(x_train, y_train, x_test, y_test, 255, len(names), names)
    if side is not None:
        raise InputError("--image-size is for a folder of pictures. IDX files keep their size: leave it out.")
    x_train, y_train, x_test, y_test = read_idx_folder(folder)
    classes = int(max(y_train.max(), y_test.max())) + 1
    return Images(x_train[:, None], y_train, x_test[:, None], y_test, brightest=255, classes=classes)


def _embedded(name: str) -> Table:
    """The split is fixed, so that figures can be compared whatever the seed."""
    with np.load(Path(__file__).with_name(f"{name}.npz")) as stored:
        x, y = stored["x"].astype(np.float64), stored["y"].astype(np.int64)
        names = stored["feature_names"].tolist(), stored["class_names"].tolist()
    test, train = np.split(np.random.default_rng(42).permutation(len(x)), [len(x) // 5])
    return Table(x[train], y[train], x[test], y[test], *names)
