"""MNIST's IDX files: two zero bytes, a type code, the number of dimensions, their sizes, then the values."""

from __future__ import annotations

import gzip
import math
import os
import re
import struct
import zlib
from pathlib import Path

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.errors import InputError

_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_DEPTHS = ("*", "*/*", "*/raw/*")  # archives unpack into subfolders, and torchvision uses NAME/raw
MAX_DIMENSIONS = 8
MAX_BYTES = 2**32
_BEST_GZIP_RATIO = 1032  # DEFLATE cannot compress by more


def read_idx(path: str | os.PathLike[str]) -> Array:
    """Read an IDX file, gzipped or not, as an array."""
    with open(path, "rb") as raw:
        zipped, size = raw.peek(2)[:2] == b"\x1f\x8b", os.fstat(raw.fileno()).st_size
        file = gzip.GzipFile(fileobj=raw) if zipped else raw
        try:
            magic = file.read(4)
            if (
                len(magic) < 4
                or any(magic[:2])
                or magic[2] not in _TYPES
                or not 0 < magic[3] <= MAX_DIMENSIONS
            ):
                raise InputError(f"{path} is not an IDX file: it starts with {magic!r}. Download it again.")
            dtype, shape = np.dtype(_TYPES[magic[2]]), struct.unpack(f">{magic[3]}I", file.read(4 * magic[3]))
            claimed = math.prod(shape) * dtype.itemsize
            claim = f"its header claims {' x '.join(map(str, shape))} values"
            if claimed > size * (_BEST_GZIP_RATIO if zipped else 1):
                raise InputError(
                    f"{path} is cut short or corrupt: {claim}, more than it holds. Download it again."
                )
            if math.prod(filter(None, shape)) * dtype.itemsize > MAX_BYTES:
                raise InputError(f"{path} is too large: {claim}, and the limit is {MAX_BYTES >> 30} GiB.")
            values = bytearray()  # grows with what is really there, so a false header allocates nothing
            while len(values) <= claimed and (piece := file.read(2**20)):
                values += piece
        except (EOFError, struct.error, zlib.error, gzip.BadGzipFile):
            raise InputError(f"{path} is cut short or corrupt. Download it again.") from None
    if len(values) != claimed:
        held = "fewer" if len(values) < claimed else "more"
        raise InputError(f"{path} is cut short or corrupt: {claim}, but it holds {held}. Download it again.")
    return np.frombuffer(values, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def has_idx_files(folder: str | os.PathLike[str]) -> bool:
    """Whether any file there is named as MNIST's are."""
    return any("ubyte" in path.name.lower() for depth in _DEPTHS for path in Path(folder).glob(depth))


def find_idx(folder: str | os.PathLike[str], part: str, content: str) -> Path:
    """Find the file with the "images" or "labels" of the "train" or "test" part, however it is spelled."""
    root, prefix = Path(folder), "train" if part == "train" else "t10k|test"
    if not root.is_dir():
        problem = "is a file" if root.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Give the folder that holds the images.")
    pattern = re.compile(rf"(?!\.)(.*[-_])?({prefix})[-_]{content}[-._]idx\d[-._]ubyte(\.gz)?", re.IGNORECASE)
    for depth in _DEPTHS:
        found = sorted(path for path in root.glob(depth) if pattern.fullmatch(path.name) and path.is_file())
        if len({(path.parent, re.split("[-._]idx", path.name.lower())[0]) for path in found}) > 1:
            names = ", ".join(str(path.relative_to(root)) for path in found)
            raise InputError(f"{folder} holds more than one data set ({names}). Give a folder with just one.")
        if found:
            return found[0]
    usual = f"{prefix.partition('|')[0]}-{content}-idx{3 if content == 'images' else 1}-ubyte"
    raise InputError(f"{folder} has no {usual} or {usual}.gz. It must hold the four MNIST-format IDX files.")


def read_idx_folder(folder: str | os.PathLike[str]) -> tuple[Array, Array, Array, Array]:
    """The training images and labels, then the test images and labels, checked against each other."""
    paths = [
        find_idx(folder, part, content) for part in ("train", "test") for content in ("images", "labels")
    ]
    (x_train, y_train), (x_test, y_test) = _labelled_images(*paths[:2]), _labelled_images(*paths[2:])
    if x_train.shape[1:] != x_test.shape[1:]:
        raise InputError(
            f"The training images in {folder} are {x_train.shape[1:]} pixels, but the test images are "
            f"{x_test.shape[1:]}. They must be the same size."
        )
    return x_train, y_train, x_test, y_test


def _labelled_images(images_path: Path, labels_path: Path) -> tuple[Array, Array]:
    images, labels = read_idx(images_path), read_idx(labels_path)
    for path, array, wanted, ndim in ((images_path, images, "images", 3), (labels_path, labels, "labels", 1)):
        if array.ndim != ndim or array.dtype != np.uint8 or not array.size:
            raise InputError(
                f"{path} should hold {wanted}, as a {ndim}-dimensional array of bytes that is not empty, "
                f"but it holds {array.dtype} of shape {array.shape}."
            )
    if len(images) != len(labels):
        raise InputError(
            f"{images_path} has {len(images)} images, but {labels_path} has {len(labels)} labels."
        )
    return images, labels.astype(np.int64)
