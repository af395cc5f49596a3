"""Pictures as people keep them, in any size and format, read into arrays of one shape. It needs Pillow."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.data.splits import split_indices
from tinygrad_edu.errors import InputError
from tinygrad_edu.extras import require
from tinygrad_edu.progress import progress_bar

ENDINGS = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".pgm", ".ppm", ".tif", ".tiff", ".webp"}
USUAL_SIDE, LARGEST_KEPT = 32, 64
MAX_BYTES = 2**32
_TRAIN, _TEST = ("train", "training"), ("test", "testing", "val", "valid", "validation")


def image_files(folder: Path) -> list[Path]:
    """The pictures in and below a folder, in order. What tools hide there is skipped."""
    files = [entry for entry in _entries(folder) if entry.suffix.lower() in ENDINGS and entry.is_file()]
    return files + [file for below in _entries(folder) if _leads_down(below) for file in image_files(below)]


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))


def _leads_down(entry: Path) -> bool:
    """Whether it is a folder, and no link back to one of those above it."""
    return entry.is_dir() and not (entry.is_symlink() and entry.resolve() in map(Path.resolve, entry.parents))


def read_images(files: Sequence[Any], shape: Sequence[int]) -> Array:
    """Bytes of shape (N, *shape), for a `shape` of (1 or 3, height, width). Each picture is stretched to fit.

    A picture is a file, or an image that Pillow has opened.
    """
    if len(files) * np.prod(shape) > MAX_BYTES:
        raise InputError(
            f"{len(files):,} images of {shape[1]}x{shape[2]} pixels pass the limit of {MAX_BYTES >> 30} GiB. "
            "Use fewer, or a smaller --image-size."
        )
    pixels = np.empty((len(files), *shape), np.uint8)
    for row, file in enumerate(progress_bar(files, unit="image", delay=1)):
        pixels[row] = _fitted(file if hasattr(file, "getexif") else _opened(file, max(shape[1:])), *shape)
    return pixels


def _opened(file: str | os.PathLike[str], side: int) -> Any:
    pillow, operations = require("PIL.Image", "pillow"), require("PIL.ImageOps", "pillow")
    with open(file, "rb") as raw:
        try:
            picture = pillow.open(raw)
            picture.draft(None, (4 * side, 4 * side))  # a large JPEG need not be decoded in full
            picture = operations.exif_transpose(picture)
        except (OSError, ValueError, SyntaxError, pillow.DecompressionBombError):
            raise InputError(f"{file} is damaged, too large or not an image. Replace or remove it.") from None
    picture.filename = os.fspath(file)
    return picture


def _fitted(picture: Any, colors: int, height: int, width: int) -> Array:
    pillow = require("PIL.Image", "pillow")
    if picture.mode == "F":
        name = getattr(picture, "filename", "A picture")
        raise InputError(f"{name} holds floats, whose range is unknown. Save it with 8 or 16 bits a pixel.")
    if picture.mode.startswith("I"):  # 16 bits, which Pillow would clip and not scale
        picture = pillow.fromarray((np.asarray(picture) / 257).round().clip(0, 255).astype(np.uint8))
    on_white = pillow.alpha_composite(pillow.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    fitted = on_white.convert("RGB" if colors == 3 else "L").resize((width, height), pillow.BILINEAR)
    return np.atleast_3d(fitted).transpose(2, 0, 1)


def read_class_folders(folder: Path, side: int | None = None) -> tuple[list[Array], list[str]]:
    """x_train, y_train, x_test and y_test, and the names of the classes, from one subfolder for each class.

    Subfolders called train and test (or val) are taken as the two parts. Otherwise a fixed fifth of each class
    is the test part. Small pictures of one size keep it, others become 32x32, and grey ones keep one channel.
    """
    parts = {entry.name.lower(): entry for entry in _entries(folder) if entry.is_dir()}
    train, test = ([parts[name] for name in names if name in parts] for names in (_TRAIN, _TEST))
    if not (train and any(entry.is_dir() for entry in _entries(train[0]))):  # a class may be called "train"
        train, test = [folder], []
    known = _by_class(train[0])
    held_out = next(filter(None, map(_by_class, test)), {})
    if len(known) < 2:
        raise InputError(
            f"{train[0]} has pictures in {len(known)} subfolder(s). It needs a subfolder for each of two or "
            "more classes, or else MNIST's four IDX files, such as train-images-idx3-ubyte."
        )
    if strangers := held_out.keys() - known.keys():
        raise InputError(f"The test class {min(strangers)!r} has no folder in {train[0]}. Add or rename one.")
    names = list(known)
    files, labels = zip(
        *((file, names.index(name)) for part in (known, held_out) for name in part for file in part[name]),
        strict=True,
    )
    y, first_test = np.array(labels, np.int64), sum(map(len, known.values()))
    rows = np.split(np.arange(len(y)), [first_test]) if held_out else split_indices(len(y), 0.2, 42, y)
    x = read_images(files, (3, side, side) if side else (3, *_size_for(files)))
    x = x[:, :1] if all((image == image[0]).all() for image in x) else x
    print(
        f"{len(rows[0]):,} training and {len(rows[1]):,} test images in {len(names)} classes, read as "
        f"{x.shape[2]}x{x.shape[3]} pixels in {'grey' if x.shape[1] == 1 else 'colour'}.",
        file=sys.stderr,
    )
    return [array[part] for part in rows for array in (x, y)], names


def _by_class(folder: Path) -> dict[str, list[Path]]:
    found = {entry.name: image_files(entry) for entry in _entries(folder) if _leads_down(entry)}
    for name in filter(lambda name: not found[name], found):
        print(
            f"Left out {name!r}: it has no file that ends in {', '.join(sorted(ENDINGS))}.", file=sys.stderr
        )
    return {name: files for name, files in found.items() if files}


def _size_for(files: Sequence[Path]) -> tuple[int, int]:
    pillow, sizes = require("PIL.Image", "pillow"), set()
    for file in files:
        try:
            with pillow.open(file) as picture:
                sizes.add((picture.height, picture.width))
        except (OSError, ValueError, pillow.DecompressionBombError):
            continue  # reading it will name it
        if len(sizes) > 1 or max(picture.size) > LARGEST_KEPT:
            return USUAL_SIDE, USUAL_SIDE
    return sizes.pop() if sizes else (USUAL_SIDE, USUAL_SIDE)
