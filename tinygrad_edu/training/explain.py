"""Which features a linear model relies on: overall, and for each prediction."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tinygrad_edu.data.checks import Data, Floats, as_matrix, as_numbers, column_names


def rank_features(
    weights: Data, names: Sequence[str] | None = None, X: Data = None
) -> list[tuple[str, float]]:
    """(name, weight) pairs, largest in size first. With a row of weights per class, the largest counts.

    Weights compare fairly only on equal scales. Given `X`, each is per standard deviation of its column.
    """
    rows = np.atleast_2d(as_numbers(weights, "weights"))
    width = rows.shape[1]
    if X is not None:
        rows = rows * as_matrix(X, columns=width).std(axis=0)
    largest = rows[np.abs(rows).argmax(axis=0), np.arange(width)]
    return sorted(
        zip(column_names(X, width, names), largest.tolist(), strict=True), key=lambda pair: -abs(pair[1])
    )


def linear_shap(weights: Data, intercept: Data, X: Data, background: Data) -> tuple[Floats, Floats]:
    """Exact SHAP values of `X @ weights + intercept`, and the base value that they add to.

    A feature's share is weight * (value - its mean in `background`, usually the training data). The shares
    have the shape of `X`, with a last axis for the class if there are several rows of weights.
    """
    slopes = np.atleast_2d(as_numbers(weights, "weights"))
    width = slopes.shape[1]
    usual = as_matrix(background, "background", columns=width).mean(axis=0)
    offsets = as_matrix(X, columns=width) - usual
    shares, base = offsets[:, :, None] * slopes.T, slopes @ usual + as_numbers(intercept, "intercept")
    return (shares[:, :, 0], base[0]) if len(slopes) == 1 else (shares, base)
