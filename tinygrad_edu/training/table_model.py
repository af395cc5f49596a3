"""A trained `linear`, `logistic` or `kmeans` model together with its encoder and scaler, ready for raw rows."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinygrad_edu.data import StandardScaler, TableEncoder
from tinygrad_edu.data.cells import tidy
from tinygrad_edu.data.checks import Data, Floats
from tinygrad_edu.data.columns import decimal_mark
from tinygrad_edu.data.encoder import loosely
from tinygrad_edu.data.table import Table, TableFile, find_column, listed, note
from tinygrad_edu.errors import InputError
from tinygrad_edu.training.options import option
from tinygrad_edu.training.tabular import DECIMAL


@dataclass
class Options:
    """How `predict` reads its table."""

    decimal: str | None = option(None, DECIMAL, choices=(".", ","))


class TableModel:
    """Takes a file's path, a DataFrame, a dict of columns, dicts of rows, or rows in the order of `columns`."""

    def __init__(self, model: Any, record: Mapping[str, Any]) -> None:
        self.model, features = model, record["features"]
        self.encoder, self.scaler = TableEncoder(), StandardScaler()
        self.scaler.mean, self.scaler.scale = np.array(features["mean"]), np.array(features["scale"])
        self.scaler.width = len(features["names"])
        # Embedded data has no encoder. Its columns are all numbers.
        self.encoder.columns = record.get("columns") or dict(
            zip(features["names"], features["mean"], strict=True)
        )
        self.columns = list(self.encoder.columns)
        self._units, self._values = record.get("units", {}), record.get("values", {})

    def predict(self, rows: Data) -> NDArray[Any]:
        """The prediction for each row."""
        return np.asarray(self.model.predict(self.features(rows)))

    def predict_proba(self, rows: Data, *args: Any, **options: Any) -> Floats:
        """The model's probabilities for each row."""
        return np.asarray(self.model.predict_proba(self.features(rows), *args, **options))

    def __call__(self, rows: Data) -> NDArray[Any]:
        return self.predict(rows)

    def features(self, rows: Data) -> Floats:
        """The rows as the inner `model` takes them: encoded, filled in and scaled."""
        if isinstance(rows, str | os.PathLike):
            rows = self.read(rows)[1]
        elif isinstance(rows, list) and rows and isinstance(rows[0], Mapping):
            rows = {name: [row.get(name) for row in rows] for name in rows[0]}
        elif not hasattr(rows, "items"):
            matrix = np.atleast_2d(
                np.asarray(rows.tolist() if hasattr(rows, "tolist") else rows, dtype=object)
            )
            if matrix.shape[1:] != (len(self.columns),):
                raise InputError(
                    f"The rows have shape {matrix.shape}, but the columns are {listed(self.columns)}."
                )
            rows = dict(zip(self.columns, matrix.T, strict=True))
        self._find_columns({str(name) for name in rows.keys()})  # noqa: SIM118
        for name, values in self.encoder.unknown(rows).items():
            self._report_unknown(name, values)
        return self.scaler.transform(self.encoder.transform(rows))

    def read(
        self, path: str | os.PathLike[str] | None, decimal: str | None = None
    ) -> tuple[dict[str, list[str]], Table]:
        """A file's cells as they were typed, and the model's columns, each read as its kind was in training."""
        if path is None:
            raise InputError(f"Give a table to predict for, with the columns {listed(self.columns)}.")
        file = TableFile(path)
        found = self._find_columns(file.index)
        numeric = {name for name, learnt in self.encoder.columns.items() if not isinstance(learnt, list)}
        file.decimal = decimal or decimal_mark(
            file.sheet, sorted(file.index[found[name]] for name in numeric)
        )
        rows: Table = {}
        for name, there in found.items():
            values = file.numbers(there, required=True) if name in numeric else None
            rows[name] = file.as_typed(there) if values is None else values
            if there in file.units and file.units[there] != self._units.get(name, file.units[there]):
                raise InputError(
                    f"Column {there!r} is in {file.units[there]!r}, but the model was trained on "
                    f"{self._units[name]!r}. Convert the values."
                )
        return {name: file.sheet.column(index) for name, index in file.index.items()}, rows

    def _find_columns(self, given: Any) -> dict[str, str]:
        known = set(map(tidy, given))
        if missing := [name for name in self.columns if tidy(name) not in known]:
            raise InputError(
                f"The model needs {len(missing)} column(s) that the table lacks: {listed(missing)}. Add them; "
                f"a blank cell is filled in. The table has {listed(list(given))}."
            )
        return {name: find_column(given, name) for name in self.columns}

    def _report_unknown(self, name: str, values: list[str]) -> None:
        """A value that the training file never had is most often a slip. One that was only rare there is not."""
        if name in self._values:
            known = {loosely(value) for value in self._values[name]}
            if unseen := [value for value in values if value and loosely(value) not in known]:
                raise InputError(
                    f"Column {name!r} has the category {listed(unseen)}, which the training data did not. "
                    f"Correct the cell or empty it, or train again. The categories are {listed(self._values[name])}."
                )
        shown = listed([value or "(missing)" for value in values])
        note(
            f"In {name!r} the model has no weight for {shown}, so such a row counts as none of its categories."
        )


def beside(cells: dict[str, list[str]], **results: NDArray[Any]) -> dict[str, Any]:
    """The input's columns, then the results'. One of the input's that has a result's name is marked."""
    columns = {f"{name} (input)" if name in results else name: values for name, values in cells.items()}
    return columns | {name: values.tolist() for name, values in results.items()}
