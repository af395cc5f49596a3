"""From a table of numbers, text and gaps to a matrix that a model can take."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tinygrad_edu.data.cells import MISSING_TEXT, tidy, trim
from tinygrad_edu.data.checks import Data, Floats, as_array, as_numbers, check_same_length
from tinygrad_edu.data.columns import FEW, named_as_id, spellings
from tinygrad_edu.data.features import check_size
from tinygrad_edu.data.table import Table, find_column
from tinygrad_edu.errors import InputError


class TableEncoder:
    """Fills gaps in numbers with the median, and gives each common value of a text column a 0/1 column.

    It takes a dict of columns, as from `read_table`, or a DataFrame. A rare or unseen value is all zeros. A
    rare spelling joins the usual one, except in the columns named in `text`. An id is never taken for a
    quantity. After `fit`, `names` lists the features, and `notes` says what was left out or joined.
    """

    def __init__(self, max_categories: int = 64, text: Iterable[str] = ()) -> None:
        self.max_categories, self.text = max_categories, set(text)
        self.columns: dict[str, float | list[str]] = {}  # each column's median, or its categories
        self.notes: list[str] = []

    @property
    def names(self) -> list[str]:
        """The name of each feature."""
        names = []
        for name, learnt in self.columns.items():
            names += (
                [f"{name}={each or '(missing)'}" for each in learnt] if isinstance(learnt, list) else [name]
            )
        return names

    def fit(self, table: Data) -> Self:
        """Learn the medians and the categories from the training rows, and from nothing else."""
        self.columns, self.notes = {}, []
        for name, column in _columns(table).items():
            if column.dtype != object:
                values = column[~np.isnan(column)]
                if not len(values):
                    self.notes.append(f"Left out {name!r}: it has no values.")
                    continue
                if not _is_id(name, values):
                    self.columns[name] = float(np.median(values))
                    if len(values) > 5 and 0 <= values[0] <= 3 and (np.diff(values) >= 1).all():
                        self.notes.append(f"{name!r} counts up with the rows. If it is only an id, drop it.")
                    continue
                if len(np.unique(values)) > len(values) / 2:
                    self.notes.append(
                        f"Left out {name!r}: it only numbers the rows. If it does not, rename it."
                    )
                    continue
            if categories := self._categories(name, column):
                self.columns[name] = categories
        if not self.columns:
            raise InputError(" ".join(["No column is left to learn from.", *self.notes]))
        return self

    def transform(self, table: Data) -> Floats:
        """The matrix for these rows, with a column for each of `names`."""
        given = self._own_columns(table)
        rows, width = len(next(iter(given.values()))), len(self.names)
        check_size(rows, width, "Drop some text columns.")
        features, start = np.zeros((width, rows)), 0  # filled a feature at a time, then transposed
        for name, learnt in self.columns.items():
            if isinstance(learnt, list):
                cells = given[name].tolist()
                codes = np.fromiter(map(_positions(cells, learnt).get, cells), np.intp, rows)
                features[start + codes[codes >= 0], codes >= 0] = 1
                start += len(learnt)
            else:
                values = as_numbers(given[name], name, allow_missing=True)
                features[start] = np.where(np.isnan(values), learnt, values)
                start += 1
        return features.T

    def fit_transform(self, table: Data) -> Floats:
        """`fit`, then `transform`, for the training rows."""
        return self.fit(table).transform(table)

    def unknown(self, table: Data) -> dict[str, list[str]]:
        """By column, the values in these rows that have no feature. A missing one is the empty text."""
        found = {}
        for name, column in self._own_columns(table).items():
            if isinstance(learnt := self.columns[name], list):
                lost = [cell for cell, place in _positions(column.tolist(), learnt).items() if place < 0]
                found[name] = sorted({text if loosely(text) else "" for text in map(category, lost)})
        return {name: values for name, values in found.items() if values}

    def _own_columns(self, table: Data) -> Table:
        if not self.columns:
            raise RuntimeError("Call TableEncoder.fit on the training data first.")
        given = _columns(table)
        return {name: given[find_column(given, name)] for name in self.columns}

    def _categories(self, name: str, column: NDArray[Any]) -> list[str]:
        counts: Counter[str] = Counter()
        cells = Counter(column.tolist())
        for cell, count in cells.most_common(100 * self.max_categories):
            counts[category(cell)] += count
        usual, rivals = ({}, []) if name in self.text else spellings(counts)
        if rivals:
            self.notes.append(
                f"In {name!r}, {rivals[0]!r} and {rivals[1]!r} are both common, and are kept apart."
            )
        elif usual:
            self.notes.append(f"In {name!r}, {len(usual):,} rare spelling(s) joined the usual.")
            for rare, spelling in usual.items():
                counts[spelling] += counts.pop(rare)
        common = list(counts)
        if len(counts) > min(self.max_categories, max(10, len(column) // 2)):
            often = max(5, len(column) // 1000)
            common = [value for value, count in counts.most_common(self.max_categories) if count >= often]
            self.notes.append(
                f"{name!r} has {len(cells):,} different values: kept the {len(common)} commonest."
                if common
                else f"Left out {name!r}: it is text that hardly repeats, like an ID or a date."
            )
        return sorted(common, key=lambda value: (tidy(value), value))


def category(cell: object) -> str:
    """A cell as the name of a category. A missing one is the empty text."""
    if isinstance(cell, str):
        return trim(cell)
    text = str(cell).removesuffix(".0")
    return "" if text in ("None", "nan", "<NA>", "NaT") else text


def loosely(value: str) -> str:
    """What is left of a category without its letter case, a full stop, or the ways to write a whole number or a gap."""
    text = tidy(value)
    return "" if text in MISSING_TEXT else re.sub(r"^0*(\d+)(\.0)?$", r"\1", text).removesuffix(".")


def _positions(cells: list[Any], categories: list[str]) -> dict[Any, int]:
    """Each different cell's place among the categories, or -1. An exact match comes before a loose one."""
    exact = {value: place for place, value in enumerate(categories)}
    alike = Counter(map(loosely, categories))
    loose = {key: place for value, place in exact.items() if alike[key := loosely(value)] == 1}
    texts = {cell: category(cell) for cell in set(cells)}
    return {
        cell: exact[text] if text in exact else loose.get(loosely(text), -1) for cell, text in texts.items()
    }


def _is_id(name: str, values: Floats) -> bool:
    """As a quantity an id would give away the order of the rows, and in a sorted file the answer."""
    surely, maybe = named_as_id(name)
    if not maybe or (values % 1).any():
        return False
    steps = np.diff(values)
    in_order, different = (steps >= 0).all() or (steps <= 0).all(), len(np.unique(values))
    counts_rows = (in_order or np.ptp(values) < 2 * len(values)) and different > 0.9 * len(values)
    return bool(surely or counts_rows or (in_order and different > FEW))


def _columns(table: Data) -> Table:
    if not hasattr(table, "items"):
        raise InputError(
            "TableEncoder takes a DataFrame or a dict of columns. For an array, use MedianFiller."
        )
    columns: Table = {}
    for name, column in table.items():
        values = column if hasattr(column, "dtype") else np.array(column, dtype=object)
        array = np.atleast_1d(as_array(values, str(name)))
        is_text = array.dtype.kind in "USTMm" or str(values.dtype) == "category"
        if is_text or (array.dtype == object and any(isinstance(cell, str) for cell in array)):
            columns[str(name)] = array.astype(object, copy=False)
        else:
            columns[str(name)] = np.atleast_1d(as_numbers(values, str(name), allow_missing=True))
    check_same_length(**columns)
    return columns
