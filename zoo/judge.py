"""Judging generated images, whose loss says little about how they look.

A CNN is trained on the real images. Are the samples recognisable to it, and does every class turn up?
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tinygrad_edu import Tensor, nn, optim, plots
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.data import datasets
from tinygrad_edu.training import Batches, Run, option, predict
from tinygrad_edu.training.images import ImageSettings, ImageTask
from tinygrad_edu.zoo import cnn


def train_judge(data: datasets.Images, epochs: int | None = None) -> cnn.CNN:
    """A classifier of the real images."""
    classifier = cnn.CNN(*data.size, data.classes, colors=data.shape[0])
    task = ImageTask(data, batch_size=64)
    epochs = epochs or math.ceil(min(max(20 * len(task.training), 200), 1600) / len(task.training))
    cnn.fit(classifier, optim.Adam(classifier.parameters(), lr=0.01), task, epochs)
    return classifier


def judge(classifier: nn.Module, images: Tensor | Array, classes: Array) -> dict[str, float]:
    """The share of images given to the rarest of `classes`, and the share recognised with p > 0.9."""
    probabilities = predict(classifier, Batches(images, batch_size=256)).softmax(1).numpy()
    shares = np.bincount(probabilities.argmax(1), minlength=probabilities.shape[1]) / len(images)
    return {
        "rarest_class_share": shares[classes].min(),
        "confident_share": (probabilities.max(1) > 0.9).mean(),
    }


@dataclass
class JudgedSettings(ImageSettings):
    """Where the images come from, and how the samples are judged."""

    samples: int = option(5000, "images for the classifier to judge", at_least=1)
    judge_epochs: int | None = option(
        None, "the classifier's passes over the data (default: 20, within 200 to 1,600 steps)", at_least=1
    )


def report(samples: Tensor, data: datasets.Images, epochs: int | None, run: Run) -> dict[str, float]:
    """Draw the samples, and judge them beside real images that neither their maker nor the judge has seen."""
    run.plot("samples", plots.samples, samples[:100])
    if len(classes := np.unique(data.y_train)) < 2:
        return {}  # there is nothing to tell apart
    classifier = train_judge(data, epochs)
    real = judge(classifier, data.scaled(data.x_test), classes)
    return judge(classifier, samples, classes) | {f"real_{name}": value for name, value in real.items()}
