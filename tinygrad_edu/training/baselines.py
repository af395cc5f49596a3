"""What can be had with no training, which a model must beat to be worth its trouble."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.data.datasets import Images
from tinygrad_edu.training.display import show


def say_if_beaten(metric: str, score: float, baseline: float, name: str, *, lower_is_better: bool) -> None:
    """Tell the user if the model's score is no better than that of the baseline called `name`."""
    if not (score < baseline if lower_is_better else score > baseline):
        print(
            f"The model is no better than {name}: its {metric} is {show(score)}, against {show(baseline)}. "
            "It may need more data, more training or another learning rate.",
            file=sys.stderr,
        )


def commonest_class_accuracy(y_train: Array, y_test: Array) -> float:
    """The accuracy of always naming the class that is commonest in training."""
    return float((y_test == np.bincount(y_train).argmax()).mean())


def bigram_nll(training: Array, test: Array, symbols: int) -> float:
    """Nats a character when each is predicted from the one before, by counts plus one. Padding is negative."""

    def pairs(rows: Array) -> Array:
        return (rows[:, :-1].astype(np.int64) * symbols + rows[:, 1:])[rows[:, 1:] >= 0]

    seen, asked = np.sort(pairs(training)), pairs(test)
    firsts = np.bincount(seen // symbols, minlength=symbols)[asked // symbols]
    both = seen.searchsorted(asked, "right") - seen.searchsorted(asked)
    return float(-np.log((both + 1) / (firsts + symbols)).mean())


def pca_mse(data: Images, components: int) -> float:
    """The test error of the best linear code of this size: the training images' principal components."""
    pixels = math.prod(data.shape)
    mean = data.x_train.reshape(-1, pixels).mean(0) / data.brightest

    def centred(images: Array) -> Iterator[Array]:
        pieces = np.array_split(images.reshape(-1, pixels), len(images) // 1000 + 1)  # to spare memory
        return (data.scaled(piece) - mean for piece in pieces)

    if len(data.x_train) < pixels:  # the covariance matrix would be larger than the images
        kept = np.linalg.svd(np.vstack(list(centred(data.x_train))), full_matrices=False)[2][:components].T
    else:
        kept = np.linalg.eigh(sum(x.T @ x for x in centred(data.x_train)))[1][:, -components:]
    errors = (np.square(x - x @ kept @ kept.T).sum() for x in centred(data.x_test))
    return float(sum(errors)) / len(data.x_test) / pixels
