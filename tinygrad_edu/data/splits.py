"""Holding out part of the data: at random, class by class, or from the end."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.data.checks import Data, Indices, as_array, as_labels, check_same_length
from tinygrad_edu.errors import InputError


def split_indices(
    rows: int, test_size: float = 0.2, seed: int = 0, stratify: Data = None
) -> tuple[Indices, Indices]:
    """The training and the test row numbers. The test rows are the first of a seeded shuffle.

    With labels in `stratify`, each class gives its share of the test rows and keeps a row for training.
    """
    held_out = _test_rows(rows, test_size)
    order = np.random.default_rng(seed).permutation(rows)
    if stratify is None:
        return order[held_out:], order[:held_out]

    labels = as_labels(stratify, "stratify")
    check_same_length(data=order, stratify=labels)
    _, classes, sizes = np.unique(labels[order], return_inverse=True, return_counts=True)
    if held_out > rows - len(sizes):
        raise InputError(
            f"{rows} rows in {len(sizes)} classes are too few to hold out {held_out} and train on each."
        )
    # Spread each class evenly from 0 to 1, and take the rows nearest to 0.
    rank = np.empty(rows)
    rank[np.argsort(classes, kind="stable")] = np.arange(rows) - np.repeat(sizes.cumsum() - sizes, sizes)
    place = np.where(rank == sizes[classes] - 1, np.inf, (rank + 0.5) / sizes[classes])
    is_test = np.zeros(rows, dtype=bool)
    is_test[np.argsort(place, kind="stable")[:held_out]] = True
    return order[~is_test], order[is_test]


def train_test_split(
    *arrays: Data, test_size: float = 0.2, seed: int = 0, stratify: Data = None
) -> list[Any]:
    """Split at random: `X_train, X_test, y_train, y_test = train_test_split(X, y)`."""
    return _take(arrays, *split_indices(_rows(arrays), test_size, seed, stratify))


def chronological_split(*arrays: Data, test_size: float = 0.2) -> list[Any]:
    """Like `train_test_split`, but keep the order and hold out the last rows, so the future stays unseen."""
    rows = _rows(arrays)
    cut = rows - _test_rows(rows, test_size)
    return _take(arrays, np.arange(cut), np.arange(cut, rows))


def _rows(arrays: tuple[Data, ...]) -> int:
    if not arrays:
        raise TypeError("Give at least one array to split.")
    return check_same_length(**{f"array {number}": array for number, array in enumerate(arrays, 1)})


def _test_rows(rows: int, test_size: float) -> int:
    if not 0 < test_size < 1:
        raise InputError(f"test_size is a fraction between 0 and 1, such as 0.2, not {test_size}.")
    count = int(round(rows * test_size, 6))  # 100 * 0.29 is a hair under 29
    if not 0 < count < rows:
        raise InputError(f"There are too few rows ({rows}) to hold out {test_size:.0%} of them. Add more.")
    return count


def _take(arrays: tuple[Data, ...], train: Indices, test: Indices) -> list[Any]:
    parts = []
    for array in arrays:
        # DataFrames and Tensors stay what they are; lists become arrays.
        by_row = array.iloc if hasattr(array, "iloc") else array if is_tensor(array) else as_array(array)
        parts += [by_row[train], by_row[test]]
    return parts
