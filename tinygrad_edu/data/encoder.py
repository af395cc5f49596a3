"""From a table of numbers, text and gaps to a matrix that a model can take."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tinygrad_edu.data.cells import MISSING_TEXT, tidy
from tinygrad_edu.data.checks import Data, Floats, as_array, as_numbers, check_same_length
from tinygrad_edu.data.features import check_size
from tinygrad_edu.data.preprocess import MedianFiller
from tinygrad_edu.data.table import Table, find_column
from tinygrad_edu.errors import InputError

_ROW_NUMBER = re.compile(r".*id|no\.?|nr\.?|index|row|#|unnamed: 0")


class TableEncoder:
    """Fills gaps in numbers with the median, and gives each common value of a text column a 0/1 column.

    It takes a dict of columns, as from `read_table`, or a DataFrame. A rare or unseen value is all zeros.
    After `fit`, `names` lists the features, and `notes` says what was left out.
    """

    def __init__(self, max_categories: int = 64) -> None:
        self.max_categories = max_categories
        self.columns: dict[str, float | list[str]] = {}  # each column's median, or its categories
        self.names: list[str] = []
        self.notes: list[str] = []

    def fit(self, table: Data) -> Self:
        """Learn the medians and the categories from the training rows, and from nothing else."""
        self.columns, self.names, self.notes = {}, [], []
        for name, column in _columns(table).items():
            if column.dtype != object:
                if np.isnan(column).all():
                    self.notes.append(f"Left out {name!r}: it has no values.")
                else:
                    self.columns[name] = float(MedianFiller().fit(column).median[0])
                    self.names.append(name)
            elif categories := self._categories(name, column):
                self.columns[name] = categories
                self.names += [f"{name}={category or '(missing)'}" for category in categories]
        if not self.columns:
            raise InputError(" ".join(["No column is left to learn from.", *self.notes]))
        return self

    def transform(self, table: Data) -> Floats:
        """The matrix for these rows, with a column for each of `names`."""
        if not self.columns:
            raise RuntimeError("Call TableEncoder.fit on the training data first.")
        given = _columns(table)
        rows = check_same_length(**given)
        check_size(rows, len(self.names), "Drop some text columns.")
        features = np.zeros((len(self.names), rows))  # filled a feature at a time, then transposed
        start = 0
        for name, learnt in self.columns.items():
            column = given[find_column(given, name)]
            if isinstance(learnt, list):
                position = {category: index for index, category in enumerate(learnt)}
                cells = column.tolist()
                code = {cell: position.get(_category(cell), -1) for cell in set(cells)}
                codes = np.fromiter(map(code.get, cells), np.intp, rows)
                features[start + codes[codes >= 0], codes >= 0] = 1
                start += len(learnt)
            else:
                values = as_numbers(column, name, allow_missing=True)
                features[start] = np.where(np.isnan(values), learnt, values)
                start += 1
        return features.T

    def fit_transform(self, table: Data) -> Floats:
        """`fit`, then `transform`, for the training rows."""
        return self.fit(table).transform(table)

    def _categories(self, name: str, column: NDArray[Any]) -> list[str]:
        counts: Counter[str] = Counter()
        spellings = Counter(column.tolist())
        for cell, count in spellings.most_common(100 * self.max_categories):
            counts[_category(cell)] += count
        common = list(counts)
        if len(counts) > min(self.max_categories, max(10, len(column) // 2)):
            often = max(5, len(column) // 1000)
            common = [value for value, count in counts.most_common(self.max_categories) if count >= often]
            self.notes.append(
                f"{name!r} has {len(spellings):,} different values: kept the {len(common)} commonest."
                if common
                else f"Left out {name!r}: it is text that hardly repeats, like an ID or a date."
            )
        return sorted(common)


def row_numbers(table: Table) -> list[str]:
    """The columns, named like 'id', that only count the rows. In a sorted file they give the answer away."""
    return [
        name
        for name, column in table.items()
        if _ROW_NUMBER.fullmatch(tidy(name))
        and column.dtype != object
        and (np.diff(np.sort(column)) == 1).all()
    ]


def _category(cell: object) -> str:
    text = "" if cell is None else tidy(str(cell)).removesuffix(".0" if isinstance(cell, float) else "")
    return "" if text in MISSING_TEXT else text


def _columns(table: Data) -> Table:
    if not hasattr(table, "items"):
        raise InputError(
            "TableEncoder takes a DataFrame or a dict of columns. For an array, use MedianFiller."
        )
    columns: Table = {}
    for name, column in table.items():
        values = column if hasattr(column, "dtype") else np.array(column, dtype=object)
        array = as_array(values, str(name))
        is_text = array.dtype.kind in "USTMm" or str(values.dtype) == "category"
        if is_text or (array.dtype == object and any(isinstance(cell, str) for cell in array)):
            columns[str(name)] = array.astype(object, copy=False)
        else:
            columns[str(name)] = as_numbers(values, str(name), allow_missing=True)
    check_same_length(**columns)
    return columns
