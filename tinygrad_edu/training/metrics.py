"""Scores for predictions. Each takes the truth first, as arrays, lists, Tensors or pandas objects."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tinygrad_edu.data.checks import (
    Data,
    Floats,
    as_labels,
    as_matrix,
    as_numbers,
    as_vector,
    check_same_length,
)
from tinygrad_edu.data.distances import squared_distances
from tinygrad_edu.errors import InputError

Average = Literal["binary", "macro"] | None

# ---- Regression


def mse(y_true: Data, y_pred: Data) -> float:
    """The mean squared error."""
    truth, predicted = _number_pair(y_true, y_pred)
    return float(np.mean((truth - predicted) ** 2))


def rmse(y_true: Data, y_pred: Data) -> float:
    """The root of the mean squared error, in the target's own units."""
    return math.sqrt(mse(y_true, y_pred))


def mae(y_true: Data, y_pred: Data) -> float:
    """The mean absolute error."""
    truth, predicted = _number_pair(y_true, y_pred)
    return float(np.mean(np.abs(truth - predicted)))


def r2(y_true: Data, y_pred: Data) -> float:
    """The share of variance explained: 1 is perfect, and 0 is no better than the mean."""
    truth, predicted = _number_pair(y_true, y_pred)
    error, variance = np.mean((truth - predicted) ** 2, axis=0), truth.var(axis=0)
    varies = np.ptp(truth, axis=0) > 0  # a constant target scores 1 if it is hit exactly, and otherwise 0
    return float(np.mean(np.where(varies, 1 - error / np.where(varies, variance, 1), error == 0)))


def _number_pair(y_true: Data, y_pred: Data) -> tuple[Floats, Floats]:
    truth, predicted = np.atleast_1d(as_numbers(y_true, "y_true"), as_numbers(y_pred, "y_pred"))
    rows = check_same_length(y_true=truth, y_pred=predicted)
    if truth.size != predicted.size:
        raise InputError(f"y_true has shape {truth.shape}, but y_pred has shape {predicted.shape}.")
    return truth.reshape(rows, -1), predicted.reshape(rows, -1)  # so (N, 1) - (N,) cannot become (N, N)


# ---- Classification


def accuracy(y_true: Data, y_pred: Data) -> float:
    """The share of labels that are right."""
    truth, predicted = _label_pair(y_true, y_pred)
    return float(np.mean(truth == predicted))


def confusion_matrix(y_true: Data, y_pred: Data, labels: Data = None) -> NDArray[np.int64]:
    """Counts, with a row per true class and a column per predicted one, sorted or as in `labels`."""
    truth, predicted = _label_pair(y_true, y_pred)
    classes = np.union1d(truth, predicted) if labels is None else as_labels(labels, "labels")
    listed = np.isin(truth, classes) & np.isin(predicted, classes)
    order, size = np.argsort(classes), len(classes)
    row, column = (order[np.searchsorted(classes, part[listed], sorter=order)] for part in (truth, predicted))
    return np.bincount(row * size + column, minlength=size * size).reshape(size, size).astype(np.int64)


def precision(y_true: Data, y_pred: Data, average: Average = None, positive: Any = None) -> float:
    """The share of predicted positives that are real. `f1` explains the options."""
    hits, _, predicted = _counts(y_true, y_pred, average, positive)
    return float(np.mean(hits / np.maximum(predicted, 1)))


def recall(y_true: Data, y_pred: Data, average: Average = None, positive: Any = None) -> float:
    """The share of real positives that are found. `f1` explains the options."""
    hits, real, _ = _counts(y_true, y_pred, average, positive)
    return float(np.mean(hits / np.maximum(real, 1)))


def f1(y_true: Data, y_pred: Data, average: Average = None, positive: Any = None) -> float:
    """The harmonic mean of precision and recall.

    With two classes it scores the `positive` one: by default 1, or else the last in sorted order.
    With more, or with `average="macro"`, it is the mean of every class's score.
    """
    hits, real, predicted = _counts(y_true, y_pred, average, positive)
    return float(np.mean(2 * hits / np.maximum(real + predicted, 1)))


def best_threshold(y_true: Data, scores: Data, positive: Any = None) -> tuple[float, float]:
    """The threshold at which `scores >= threshold` has the highest F1, and that F1. Use validation data."""
    truth, values = as_labels(y_true, "y_true"), as_vector(scores, "scores")
    check_same_length(y_true=truth, scores=values)
    order = np.argsort(-values)
    is_positive, values = truth[order] == _positive_class(np.unique(truth), positive), values[order]
    f1_of_top = 2 * is_positive.cumsum() / (is_positive.sum() + np.arange(1, len(values) + 1))
    f1_of_top[:-1][values[:-1] == values[1:]] = -1  # no threshold can part equal scores
    best = f1_of_top.argmax()
    return float(values[best]), float(f1_of_top[best])


def _label_pair(y_true: Data, y_pred: Data) -> tuple[NDArray[Any], NDArray[Any]]:
    truth, predicted = as_labels(y_true, "y_true"), as_labels(y_pred, "y_pred")
    check_same_length(y_true=truth, y_pred=predicted)
    if (truth.dtype.kind in "UST") != (predicted.dtype.kind in "UST"):
        raise InputError("One of y_true and y_pred holds text and the other numbers. Use the same labels.")
    if predicted.dtype.kind == "f" and not np.isin(predicted[predicted % 1 != 0], truth).all():
        raise InputError("y_pred holds scores, not classes. Apply a threshold or argmax first.")
    return truth, predicted


def _counts(y_true: Data, y_pred: Data, average: Average, positive: Any) -> NDArray[np.int64]:
    """For each class that is scored: how often it was rightly predicted, real, and predicted."""
    if average not in ("binary", "macro", None):
        raise InputError(f"average is 'binary' or 'macro', not {average!r}.")
    truth, predicted = _label_pair(y_true, y_pred)
    classes = np.union1d(truth, predicted)
    if average == "macro" or (average is None and positive is None and len(classes) > 2):
        matrix = confusion_matrix(truth, predicted)
        return np.array([matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)])
    positive = _positive_class(classes, positive)
    real, called = truth == positive, predicted == positive
    return np.array([(real & called).sum(), real.sum(), called.sum()])


def _positive_class(classes: NDArray[Any], positive: Any) -> Any:
    present = classes.tolist()
    if positive is None:
        if len(present) > 2:
            raise InputError(f"There are {len(present)} classes. Name one with positive=.")
        return 1 if 1 in present or present in ([0], [-1]) else present[-1]
    if len(present) > 1 and positive not in present:
        raise InputError(f"The positive class {positive!r} is not among the labels {present}.")
    return positive


# ---- Clustering


def silhouette(X: Data, labels: Data) -> float:
    """How much nearer points are to their own cluster than to the next one, from -1 to 1.

    It compares every pair of rows, so give it a sample of a large data set.
    """
    points = as_matrix(X)
    _, cluster, sizes = np.unique(as_labels(labels, "labels"), return_inverse=True, return_counts=True)
    rows = check_same_length(X=points, labels=cluster)
    if not 1 < len(sizes) < rows:
        raise InputError(f"A silhouette of {rows} rows needs 2 to {rows - 1} clusters, not {len(sizes)}.")
    order = np.argsort(cluster)
    points, cluster = points[order] - points.mean(axis=0), cluster[order]

    total = 0.0
    for block in np.array_split(np.arange(rows), min(rows, 1 + rows * rows // 1_000_000)):
        distances = np.sqrt(squared_distances(points[block], points))
        own = np.arange(len(block)), cluster[block]
        distances[own[0], block] = 0
        sums = np.add.reduceat(distances, sizes.cumsum() - sizes, axis=1)  # from each point to each cluster
        mates = sizes[cluster[block]] - 1
        inside = sums[own] / np.maximum(mates, 1)
        sums[own] = np.inf
        outside = (sums / sizes).min(axis=1)
        larger = np.maximum(inside, outside)
        scored = (mates > 0) & (larger > 0)  # a point alone in its cluster scores 0
        total += float(np.sum((outside - inside)[scored] / larger[scored]))
    return total / rows
