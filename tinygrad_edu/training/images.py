"""What the zoo's image models share in training: their options, their data in batches, and their scores."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_edu import plots
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.data import datasets
from tinygrad_edu.data.splits import split_indices
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import baselines, metrics
from tinygrad_edu.training.augment import jitter
from tinygrad_edu.training.batches import Batches
from tinygrad_edu.training.evaluation import Loss, predict
from tinygrad_edu.training.history import History
from tinygrad_edu.training.image_input import ImageFormat
from tinygrad_edu.training.loop import Loop
from tinygrad_edu.training.options import option
from tinygrad_edu.training.record import Run

FEW_IMAGES = 10_000
JITTER_HELP = "how much to shift and bend each training image"


@dataclass
class ImageSettings:
    """Where the images come from."""

    data: Path | None = option(
        None, "a folder with a subfolder of pictures for each class, or MNIST's files (default: the digits)"
    )
    image_size: int | None = option(
        None,
        "the side to resize pictures to (default: 32, unless all have one size of up to 64)",
        at_least=2,
        at_most=1024,
        needs="data",
    )

    def read(self, run: Run) -> datasets.Images:
        """The images, with what a later `predict` must know of them entered in the run's record."""
        data = datasets.images(self.data, self.image_size)
        run.note(images=ImageFormat.of(data))
        run.uses(*data.arrays)
        return data


@dataclass
class ValidatedSettings(ImageSettings):
    """Where the images come from, and how many are held out."""

    validation: float | None = option(
        None,
        "the share of training images to hold out and score each epoch (default: 0.1, but at most 2,000)",
        at_least=0,
        below=1,
    )


def is_small(data: datasets.Images) -> bool:
    """Whether there are so few images that a model needs many epochs, and jitter against learning them by heart."""
    return len(data.x_train) < FEW_IMAGES


class ImageTask:
    """Batches for `training`, for `test` and, if a share is held out, for `validation`.

    A batch is (images, labels) or, with `rebuild`, (images, images). Images stay bytes until they are batched.
    """

    def __init__(
        self,
        data: datasets.Images,
        batch_size: int,
        validation: float | None = 0.0,
        jitter: float = 0.0,
        rebuild: bool = False,
    ) -> None:
        self.data, self.batch_size, self.rebuild = data, batch_size, rebuild
        x, y = data.x_train, data.y_train
        if validation is None:
            validation = min(0.1, 2000 / len(x)) if len(x) >= 20 else 0
        self.validation: Batches | None = None
        if validation:
            kept, held_out = split_indices(len(x), validation)
            self.validation = self._batches(x[held_out], y[held_out])
            x, y = x[kept], y[kept]
        if not rebuild and (y == y[0]).all():
            raise InputError(
                f"All {len(y)} training images have the label {y[0]}. A classifier needs two classes."
            )
        self.training = self._batches(x, y, shuffle=True, amount=jitter)
        self.test = self._batches(data.x_test, data.y_test)

    def _batches(self, x: Array, y: Array, shuffle: bool = False, amount: float = 0.0) -> Batches:
        def prepare(pixels: Array, labels: Array) -> tuple[Array, Array]:
            images = jitter(self.data.scaled(pixels), amount) if amount else self.data.scaled(pixels)
            return images, images if self.rebuild else labels

        return Batches(x, y, batch_size=self.batch_size, shuffle=shuffle, prepare=prepare)

    def loop(
        self,
        model: Any,
        optimizer: Any,
        schedule: Any,
        loss: Loss,
        epochs: int,
        checkpoint: Path | None,
        **more: Any,
    ) -> Loop:
        """A Loop over the training batches, which scores the validation batches by `loss`."""
        more = {"validation": self.validation, "scheduler": schedule, "loss": loss, **more}
        return Loop(model, optimizer, self.training, epochs, checkpoint=checkpoint, **more)

    def score_classifier(self, model: Any, history: History, run: Run) -> dict[str, float]:
        """Draw a trained classifier's plots, and return its accuracy."""
        data, scores = self.data, {}
        if self.validation is not None:
            labels = self.validation.arrays[1]
            scores["validation_accuracy"] = metrics.accuracy(labels, _classify(model, self.validation))
        predicted = _classify(model, self.test)
        counts = metrics.confusion_matrix(data.y_test, predicted, np.arange(data.classes))
        run.plot("loss", plots.loss_curve, history)
        run.plot("confusion", plots.confusion_matrix, counts, data.class_names)
        accuracy = metrics.accuracy(data.y_test, predicted)
        guess = baselines.commonest_class_accuracy(data.y_train, data.y_test)
        name = "always naming the commonest class"
        baselines.say_if_beaten("test accuracy", accuracy, guess, name, lower_is_better=False)
        return scores | {"baseline_accuracy": guess, "test_accuracy": accuracy}


def _classify(model: Any, batches: Batches) -> Array:
    return predict(model, batches).argmax(1).numpy()
