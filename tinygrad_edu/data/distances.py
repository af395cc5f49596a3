"""Distances between two sets of rows."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.data.checks import Floats, Indices

BLOCK = 50_000  # distances worked out at a time, so that they stay in the processor's cache


def squared_lengths(rows: Floats) -> Floats:
    """|a|^2 for each row a."""
    lengths: Floats = np.einsum("ij,ij->i", rows, rows)
    return lengths


def squared_distances(A: Floats, B: Floats, B_lengths: Floats | None = None) -> Floats:
    """|a - b|^2 = |a|^2 - 2 a.b + |b|^2 for all pairs of rows, by one matrix product.

    The sum cancels badly far from the origin, so centre the data first.
    """
    distances = (-2 * A) @ B.T
    distances += squared_lengths(A)[:, None]
    distances += squared_lengths(B) if B_lengths is None else B_lengths
    np.maximum(distances, 0, out=distances)
    return distances


def nearest_centre(X: Floats, centres: Floats, guess: Indices | None = None) -> Indices:
    """Each row's nearest centre. In |x - c|^2 = |x|^2 - 2 x.c + |c|^2 the first term makes no difference."""
    doubled, lengths = -2 * centres, squared_lengths(centres)[:, None]
    labels = np.zeros(len(X), np.intp) if guess is None else guess.copy()
    step = max(BLOCK // len(centres), 256)
    for start in range(0, len(X), step):
        distances = doubled @ X[start : start + step].T
        distances += lengths
        # min is much quicker than argmin, which is left to the points whose guess is wrong.
        own, count = labels[start : start + step], distances.shape[1]
        wrong = np.flatnonzero(distances.take(own * count + np.arange(count)) > distances.min(axis=0))
        own[wrong] = distances.T[wrong].argmin(axis=1)
    return labels


def sums_by_label(X: Floats, labels: Indices, clusters: int) -> Floats:
    """The sum of the rows in each cluster."""
    cells = labels[:, None] * X.shape[1] + np.arange(X.shape[1])
    return (
        np.bincount(cells.ravel(), X.ravel(), clusters * X.shape[1]).reshape(clusters, -1).astype(np.float64)
    )


def squared_errors(X: Floats, centres: Floats, labels: Indices) -> Floats:
    """Each row's squared distance from its own centre."""
    offsets = centres[labels]
    offsets -= X
    return squared_lengths(offsets)
