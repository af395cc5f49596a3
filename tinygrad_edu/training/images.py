"""What the zoo's image models share: their data in scaled batches, and the scoring of a classifier."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu import plots
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.data.datasets import Images
from tinygrad_edu.data.splits import split_indices
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import metrics
from tinygrad_edu.training.augment import jitter
from tinygrad_edu.training.batches import Batches
from tinygrad_edu.training.evaluation import Loss, predict
from tinygrad_edu.training.fitting import fit, one_cycle
from tinygrad_edu.training.history import History
from tinygrad_edu.training.record import Run

FEW_IMAGES = 10_000
DATA_HELP = "a folder of MNIST-format IDX files, gzipped or not (default: the embedded digits)"
VALIDATION_HELP = "the fraction of the training images to hold out and score after each epoch"
JITTER_HELP = "how much to shift and bend each training image"


class ImageTask:
    """Batches for `training`, for `test` and, if a fraction is held out, for `validation`.

    A batch is (images, labels) or, with `rebuild`, (images, images). Images stay bytes until they are batched.
    """

    def __init__(
        self,
        data: Images,
        batch_size: int,
        validation: float = 0.0,
        jitter: float = 0.0,
        rebuild: bool = False,
    ) -> None:
        self.data, self.batch_size, self.rebuild = data, batch_size, rebuild
        x, y = data.x_train, data.y_train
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

    def fit(self, model: Any, loss: Loss, optimizer: Any, epochs: int, **options: Any) -> History:
        """Train on these batches, with the optimizer's learning rate as the peak of one cycle."""
        cycle = one_cycle(optimizer, epochs * len(self.training))
        return fit(
            model,
            loss,
            optimizer,
            self.training,
            epochs=epochs,
            validation=self.validation,
            scheduler=cycle,
            **options,
        )

    def score_classifier(self, model: Any, history: History, run: Run) -> dict[str, float]:
        """Draw a trained classifier's plots, and return its accuracy."""
        scores = {}
        if self.validation is not None:
            scores["validation_accuracy"] = metrics.accuracy(
                self.validation.arrays[1], _classify(model, self.validation)
            )
        predicted = _classify(model, self.test)
        counts = metrics.confusion_matrix(self.data.y_test, predicted, np.arange(self.data.classes))
        run.plot("loss", plots.loss_curve, history)
        run.plot("confusion", plots.confusion_matrix, counts)
        return scores | {"test_accuracy": metrics.accuracy(self.data.y_test, predicted)}


def is_small(data: Images) -> bool:
    """Whether there are so few images that a model needs many epochs, and jitter against learning them by heart."""
    return len(data.x_train) < FEW_IMAGES


def _classify(model: Any, batches: Batches) -> Array:
    return predict(model, batches).argmax(1).numpy()
