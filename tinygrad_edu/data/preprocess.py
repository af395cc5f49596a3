"""Column-wise cleaning. Each step learns from the training part in `fit`, then is applied to every part."""

from __future__ import annotations

from typing import Self

import numpy as np

from tinygrad_edu.data.checks import Data, Floats, as_matrix
from tinygrad_edu.errors import InputError


class ColumnTransform:
    """A step that learns something about each column. NaN marks a missing value, and is not learnt from."""

    width: int | None = None

    def fit(self, X: Data) -> Self:
        """Learn from the training data, and from nothing else."""
        matrix = as_matrix(X, allow_missing=True)
        unknown = np.isnan(matrix).all(axis=0)  # a column with no value at all counts as zeros
        self._learn(np.where(unknown, 0.0, matrix) if unknown.any() else matrix)
        self.width = matrix.shape[1]
        return self

    def transform(self, X: Data) -> Floats:
        """A changed copy of `X`, in the same shape."""
        return self._apply(self._checked(X)).reshape(np.shape(X))

    def fit_transform(self, X: Data) -> Floats:
        """`fit`, then `transform`, for the training data."""
        return self.fit(X).transform(X)

    def _checked(self, X: Data) -> Floats:
        if self.width is None:
            raise RuntimeError(f"Call {type(self).__name__}.fit on the training data first.")
        return as_matrix(X, columns=self.width, allow_missing=True)

    def _learn(self, X: Floats) -> None:
        raise NotImplementedError

    def _apply(self, X: Floats) -> Floats:
        raise NotImplementedError


class StandardScaler(ColumnTransform):
    """Gives each column mean 0 and standard deviation 1. A constant column is only shifted."""

    mean: Floats
    scale: Floats

    def _learn(self, X: Floats) -> None:
        self.mean, spread = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
        # A column of 0.1s has a spread of about 1e-17, from rounding, so compare its extremes instead.
        top = np.nanmax(X, axis=0)
        constant = top - np.nanmin(X, axis=0) <= 4 * np.spacing(np.abs(top))
        self.mean[constant] = top[constant]
        self.scale = np.where(constant | (spread == 0), 1.0, spread)

    def _apply(self, X: Floats) -> Floats:
        return (X - self.mean) / self.scale

    def inverse_transform(self, X: Data) -> Floats:
        """Go back to the original units."""
        return (self._checked(X) * self.scale + self.mean).reshape(np.shape(X))


class MedianFiller(ColumnTransform):
    """Replaces each missing value with its column's median."""

    median: Floats

    def _learn(self, X: Floats) -> None:
        self.median = np.nanmedian(X, axis=0)

    def _apply(self, X: Floats) -> Floats:
        return np.where(np.isnan(X), self.median, X)


class IQRReplacer(ColumnTransform):
    """Replaces outliers, more than `factor` interquartile ranges beyond a quartile, with the median.

    A column whose quartiles are equal, such as rainfall, is left alone: it would become constant.
    """

    median: Floats
    low: Floats
    high: Floats

    def __init__(self, factor: float = 1.5) -> None:
        if not factor >= 0:
            raise InputError(f"factor must be 0 or more, not {factor}.")
        self.factor = factor

    def _learn(self, X: Floats) -> None:
        lower, self.median, upper = np.nanpercentile(X, [25, 50, 75], axis=0)
        reach = np.where(upper > lower, self.factor * (upper - lower), np.inf)
        self.low, self.high = lower - reach, upper + reach

    def _apply(self, X: Floats) -> Floats:
        return np.where((self.low > X) | (self.high < X), self.median, X)
