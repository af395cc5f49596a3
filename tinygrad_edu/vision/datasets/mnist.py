"""MNIST, and the data sets that share its format: grey 28x28 images in IDX files."""

from __future__ import annotations

import errno
import gzip
import os
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.data.idx import read_idx
from tinygrad_edu.errors import InputError
from tinygrad_edu.files import atomic_write
from tinygrad_edu.ops.creation import tensor
from tinygrad_edu.utils.download import fetch, has_checksum
from tinygrad_edu.vision.datasets.vision import DatasetError, InMemoryDataset

_FILES = [f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")]


def _with_checksums(*md5s: str) -> list[tuple[str, str]]:
    return list(zip(_FILES, md5s, strict=True))


class MNIST(InMemoryDataset):
    """70,000 handwritten digits (LeCun, Cortes and Burges), in `root/MNIST/raw`, gzipped or not."""

    mirrors = ["https://ossci-datasets.s3.amazonaws.com/mnist/", "http://yann.lecun.com/exdb/mnist/"]
    resources = _with_checksums(
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    )
    classes = [
        f"{digit} - {name}"
        for digit, name in enumerate(
            ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
        )
    ]

    # Older names, which much course material uses.
    train_data = test_data = property(lambda self: self.data)
    train_labels = test_labels = property(lambda self: self.targets)

    @property
    def raw_folder(self) -> str:
        """The folder of the IDX files."""
        return os.path.join(self.root, type(self).__name__, "raw")

    def download(self) -> None:
        for name, md5 in self.resources:
            try:
                self._read_file(name)
            except (FileNotFoundError, InputError):  # missing, or left by a download that broke off
                if not has_checksum(packed := Path(self.raw_folder, name), md5):
                    fetch([mirror + name for mirror in self.mirrors], packed, md5)
                with atomic_write(packed.with_suffix("")) as file:  # quicker to read; torchvision needs it
                    file.write(gzip.decompress(packed.read_bytes()))

    def _label(self, index: int) -> int:
        return int(np.asarray(self.targets)[index] if is_tensor(self.targets) else self.targets[index])

    def _find(self, name: str) -> Path | None:
        packed = Path(self.raw_folder, name)
        return next(filter(Path.is_file, (packed.with_suffix(""), packed)), None)

    def _read(self) -> None:
        self.data, self.targets = self._load_data()

    def _load_data(self) -> tuple[Any, Any]:
        images, labels = map(self._read_file, _FILES[:2] if self.train else _FILES[2:])
        if images.ndim != 3 or images.dtype != np.uint8 or labels.shape != images.shape[:1]:
            raise DatasetError(
                f"{self.raw_folder} should hold images of bytes with one label each, but has {images.dtype} "
                f"of shape {list(images.shape)} and labels of shape {list(labels.shape)}. Replace the files."
            )
        return tensor(images), tensor(labels.astype(np.int64))

    def _read_file(self, name: str) -> Any:
        if (path := self._find(name)) is None:
            raise FileNotFoundError(errno.ENOENT, "No such file", os.path.join(self.raw_folder, name))
        return read_idx(path)


class FashionMNIST(MNIST):
    """70,000 pictures of clothes (Xiao, Rasul and Vollgraf, Zalando), in `root/FashionMNIST/raw`."""

    mirrors = ["http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"]
    resources = _with_checksums(
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    )
    classes = [
        "T-shirt/top",
        "Trouser",
        "Pullover",
        "Dress",
        "Coat",
        "Sandal",
        "Shirt",
        "Sneaker",
        "Bag",
        "Ankle boot",
    ]


class KMNIST(MNIST):
    """70,000 cursive Japanese characters (Clanuwat and others), in `root/KMNIST/raw`."""

    mirrors = ["http://codh.rois.ac.jp/kmnist/dataset/kmnist/"]
    resources = _with_checksums(
        "bdb82020997e1d708af4cf47b453dcf7",
        "e144d726b3acfaa3e44228e80efcd344",
        "5c965bf0a639b31b8f53240b1b52f4d7",
        "7320c461ea6c1c855c0b718fb2a4b134",
    )
    classes = ["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"]
