"""Using a trained image model: raw pixels and picture files in, labels or pictures out."""

from __future__ import annotations

import itertools
import math
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_edu import nn, plots
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.data import datasets
from tinygrad_edu.data.idx import read_idx
from tinygrad_edu.data.image_files import image_files, read_images
from tinygrad_edu.errors import InputError
from tinygrad_edu.ops.creation import from_numpy
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training.evaluation import predict
from tinygrad_edu.training.options import option


@dataclass
class ImageFormat:
    """What the training images were like, and so what new ones must be made into."""

    shape: tuple[int, ...]  # channels, height, width
    brightest: int
    class_names: list[str] | None = None
    dark_background: bool = False

    @staticmethod
    def of(data: datasets.Images) -> ImageFormat:
        """The format of a data set."""
        dark = data.shape[0] == 1 and (_background(data.x_train) < data.brightest / 2).mean() > 0.99
        return ImageFormat(data.shape, data.brightest, data.class_names, bool(dark))

    @staticmethod
    def recorded(record: Mapping[str, Any]) -> ImageFormat:
        """The format in a run's record. The first release stored none, and read only digits and IDX files."""
        if "images" in record:
            return ImageFormat(**record["images"] | {"shape": tuple(record["images"]["shape"])})
        try:
            return ImageFormat.of(datasets.images(record["settings"]["data"]))
        except InputError:  # the files have gone
            return ImageFormat((1, 28, 28), 255)

    def prepare(self, images: Any) -> Tensor:
        """A batch with pixels from 0 to 1, from a folder, files, Pillow's images, or an array of raw pixels."""
        if isinstance(images, str | os.PathLike):
            return self.read(images)[1]
        pictures = list(images) if isinstance(images, list | tuple) else [images]
        if pictures and all(
            isinstance(each, str | os.PathLike) or hasattr(each, "getexif") for each in pictures
        ):
            return self._from_files(pictures)
        pixels = images.detach().numpy() if is_tensor(images) else np.asarray(images)
        colors, *size = self.shape
        if colors == 3 and pixels.shape[-3:] == (*size, 3) != self.shape:
            pixels = np.moveaxis(pixels, -1, -3)
        forms = [self.shape, (math.prod(self.shape),), *[tuple(size)] * (colors == 1)]
        if not pixels.size or (pixels.shape not in forms and pixels.shape[1:] not in forms):
            raise InputError(
                f"The model takes images of shape {self.shape}, or a batch of them, not {pixels.shape}. "
                "Give it the picture's file, or a Pillow image, and it will resize it."
            )
        if not 0 <= pixels.min() <= pixels.max() <= self.brightest:
            raise InputError(f"The model takes pixels from 0 to {self.brightest}, or floats from 0 to 1.")
        scale = 1 if pixels.dtype.kind in "fb" and pixels.max() <= 1 else self.brightest
        return from_numpy(pixels.reshape(-1, *self.shape).astype(np.float32) / np.float32(scale))

    def read(self, path: str | os.PathLike[str] | None) -> tuple[dict[str, Any], Tensor]:
        """A column that names the images in a picture file, a folder or an IDX file, and their batch."""
        if not path:
            raise InputError("Give a picture, or a folder of pictures, after the run.")
        if not Path(path).exists():
            raise InputError(f"{path} does not exist. Give a picture, or a folder of pictures.")
        if Path(path).is_file() and Path(path).name.removesuffix(".gz").endswith("ubyte"):
            batch = self.prepare(read_idx(path))
            return {"image": range(len(batch))}, batch
        if not (files := image_files(Path(path)) if Path(path).is_dir() else [Path(path)]):
            raise InputError(f"There is no picture in {path}. Give PNG or JPEG files, for example.")
        return {"file": list(map(str, files))}, self._from_files(files)

    def _from_files(self, files: list[Any]) -> Tensor:
        pixels = read_images(files, self.shape)
        if self.dark_background and (light := _background(pixels) > 127).any():
            pixels[light] = 255 - pixels[light]
            print(f"Inverted {light.sum()} image(s): the model learned light on dark.", file=sys.stderr)
        return from_numpy(pixels / np.float32(255))


def _background(images: Array) -> Array:
    """The middle brightness of each image's corners."""
    middle: Array = np.median(images[:, 0, [0, 0, -1, -1], [0, -1, 0, -1]], axis=1)
    return middle


class ImageModel(nn.Module):
    """A trained `network` behind its preprocessing. It takes whatever `ImageFormat.prepare` does."""

    def __init__(self, network: Any, weights: Mapping[str, Tensor], images: ImageFormat) -> None:
        super().__init__()
        network.load_state_dict(weights)
        self.network, self.images = network, images
        self.eval()

    def forward(self, images: Any) -> Any:
        return self.network(self.images.prepare(images))


class ImageClassifier(ImageModel):
    """A trained classifier of raw images."""

    def predict_proba(self, images: Any) -> Array:
        """Each image's probability of each class."""
        return predict(self.network, self.images.prepare(images)).softmax(1).numpy()

    def predict(self, images: Any) -> Array:
        """Each image's class: the name of its folder, or else its number."""
        return self._labels(self.predict_proba(images))

    def table(self, path: str | None) -> dict[str, Any]:
        """The columns that the `predict` command prints."""
        names, batch = self.images.read(path)
        chances = self.predict_proba(batch)
        return names | {"prediction": self._labels(chances), "probability": chances.max(1).round(4)}

    def _labels(self, chances: Array) -> Array:
        numbers: Array = chances.argmax(1)
        return np.array(self.images.class_names)[numbers] if self.images.class_names else numbers


@dataclass
class PictureOptions:
    """The options of a model that draws."""

    count: int = option(60, "images to draw", at_least=1, at_most=1000)
    out: Path | None = option(None, "a new file for the picture (default: samples-NUMBER.png)")

    def draw_samples(self, model: Any, input: str | None) -> str:
        """Save a grid of the model's samples, and say where."""
        if input is not None:
            raise InputError(
                f"This model draws from random numbers, and takes no input. Leave out {input!r}."
            )
        return self.save(plots.samples(model.sample(self.count), columns=min(self.count, 10)))

    def save(self, figure: plots.Figure) -> str:
        """Write the picture, though never over a file, and say where."""
        unused = (path for n in itertools.count(1) if not (path := Path(f"samples-{n}.png")).exists())
        if (path := self.out or next(unused)).exists():
            raise InputError(f"{path} exists. Choose another --out file.")
        plots.save(figure, path)
        return f"saved in {path}"
