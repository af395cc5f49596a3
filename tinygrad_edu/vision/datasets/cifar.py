"""CIFAR-10 and CIFAR-100: colour 32x32 images, published as pickles."""

from __future__ import annotations

import os
import pickle
import re
import tarfile
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_edu.files import atomic_write
from tinygrad_edu.utils.download import fetch, has_checksum
from tinygrad_edu.vision.datasets.vision import DatasetError, InMemoryDataset


class CIFAR10(InMemoryDataset):
    """60,000 small photographs in 10 classes (Krizhevsky), in `root/cifar-10-batches-py`."""

    url = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
    filename, tgz_md5 = "cifar-10-python.tar.gz", "c58f30108f718f92721af3b95e74349a"
    base_folder = "cifar-10-batches-py"
    # As in torchvision, each file's name is the first of a list.
    train_list, test_list = [[f"data_batch_{n}"] for n in range(1, 6)], [["test_batch"]]
    meta = {"filename": "batches.meta", "key": "label_names"}
    _labels_key = "labels"

    def download(self) -> None:
        folder, packed = Path(self.root, self.base_folder), Path(self.root, self.filename)
        wanted = [*(name for name, *_ in self.train_list + self.test_list), self.meta["filename"]]
        missing = {
            f"{self.base_folder}/{name}": folder / name for name in wanted if not _is_whole(folder / name)
        }
        if not missing:
            return
        if not has_checksum(packed, self.tgz_md5):
            fetch([self.url], packed, self.tgz_md5)
        folder.mkdir(exist_ok=True)
        with tarfile.open(packed) as archive:
            for member in archive:  # we choose where each file goes, so no name in the archive can
                if member.name in missing and (source := archive.extractfile(member)):
                    with atomic_write(missing[member.name]) as file:
                        file.write(source.read())

    def _read(self) -> None:
        parts, self.targets = [], []
        try:
            for name, *_ in self.train_list if self.train else self.test_list:
                batch = _unpickle(path := os.path.join(self.root, self.base_folder, name))
                parts.append(batch["data"].reshape(len(batch[self._labels_key]), 3, 32, 32))
                self.targets += map(int, batch[self._labels_key])
            meta = _unpickle(path := os.path.join(self.root, self.base_folder, self.meta["filename"]))
            self.classes = [_text(name) for name in meta[self.meta["key"]]]
        except OSError:
            raise
        except Exception as problem:  # a damaged pickle can raise almost anything
            raise DatasetError(
                f"{path} is damaged, or is not from CIFAR ({problem}). Delete it, and pass download=True."
            ) from problem
        self.data = np.concatenate(parts).transpose(0, 2, 3, 1)


class CIFAR100(CIFAR10):
    """60,000 small photographs in 100 classes (Krizhevsky), in `root/cifar-100-python`."""

    url = "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz"
    filename, tgz_md5 = "cifar-100-python.tar.gz", "eb9058c3a382ffc7106e4002c42a8d85"
    base_folder = "cifar-100-python"
    train_list, test_list = [["train"]], [["test"]]
    meta = {"filename": "meta", "key": "fine_label_names"}
    _labels_key = "fine_labels"


class _Call:
    """Stands in for whatever a pickle asks to call. It runs nothing, and only keeps what it is given."""

    state: Any = None

    def __init__(self, *args: Any) -> None:
        self.args = args

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "numpy" and (module, name) != ("_codecs", "encode"):
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return _Call


def _unpickle(path: str) -> dict[str, Any]:
    """A pickled dict of lists and integer arrays, read without running any code."""
    with open(path, "rb") as file:
        entries = _InertUnpickler(file, encoding="bytes").load()
    return {_text(key): _array(value) if type(value) is _Call else value for key, value in entries.items()}


def _is_whole(path: Path) -> bool:
    try:
        return bool(_unpickle(str(path)))
    except Exception:  # missing, or left by unpacking that broke off
        return False


def _array(call: _Call) -> Any:
    """The array that NumPy would have made from this call."""
    if call.state is None:  # pickle protocol 5
        raw, dtype, shape, order = call.args[:4]
    else:
        _, shape, dtype, is_fortran, raw = call.state
        order = "F" if is_fortran else "C"
    if not re.fullmatch(r"[iu]\d", code := _text(dtype.args[0])):
        raise pickle.UnpicklingError(f"it holds an array of type {code}")
    return np.frombuffer(_bytes(raw), code).reshape(shape, order=order)


def _bytes(value: Any) -> Any:
    """Python 3 writes bytes into an old-style pickle as a call that encodes text."""
    return value.args[0].encode("latin-1") if type(value) is _Call else value


def _text(value: Any) -> str:
    return value if isinstance(value, str) else str(_bytes(value), "latin-1")
