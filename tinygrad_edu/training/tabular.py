"""What the `linear`, `logistic` and `kmeans` commands share: their options, and a table made ready."""

from __future__ import annotations

import csv
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinygrad_edu.data import StandardScaler, TableEncoder, datasets, split_indices
from tinygrad_edu.data.cells import tidy
from tinygrad_edu.data.checks import Floats, Indices
from tinygrad_edu.data.encoder import category
from tinygrad_edu.data.features import check_size
from tinygrad_edu.data.table import MAX_COLUMNS, Table, TableFile, find_column, listed, note
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import Run, option

MIN_ROWS = 10
MAX_CLASSES = 100
MAX_FEATURES = 4096  # of a regression: the time for its closed form grows with their cube
DECIMAL = "the decimal mark, if the file leaves it in doubt"


@dataclass
class TableSettings:
    """How to read a user's table."""

    data: Path | None = option(None, "a CSV file or workbook with a header row (default: embedded data)")
    target: str | None = option(None, "the column to predict, or to compare clusters with", needs="data")
    drop: str = option("", "columns to leave out, separated by commas", needs="data")
    text: str = option("", "columns to take as categories, exactly as they are typed", needs="data")
    ignore_case: str = option("", "text columns in which AA, Aa and aa are one value", needs="data")
    decimal: str | None = option(None, DECIMAL, choices=(".", ","), needs="data")


@dataclass(frozen=True)
class Task:
    """Training and test rows. For a classifier the labels are positions in `classes`."""

    x_train: Floats
    y_train: NDArray[Any]
    x_test: Floats
    y_test: NDArray[Any]
    names: list[str]
    target: str = "class"
    classes: list[str] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)  # the classes as the data has them: text, or numbers

    @staticmethod
    def of(table: datasets.Table) -> Task:
        """The task of classifying an embedded data set."""
        parts = table.x_train, table.y_train, table.x_test, table.y_test
        return Task(
            *parts, table.feature_names, classes=table.class_names, labels=[*range(len(table.class_names))]
        )


def prepare(settings: TableSettings, run: Run, embedded: Task, *, classify: bool) -> Task:
    """The user's table or else the embedded task, standardised by its training part."""
    task = _from_file(settings, run, classify) if settings.data else embedded
    run.uses(task.x_train, task.y_train, task.x_test, task.y_test)
    run.note(train_rows=len(task.x_train), test_rows=len(task.x_test), target=task.target)
    if classify:
        run.note(classes=task.classes, labels=task.labels)
        note(f"classes: {listed(task.classes)}")
    scaler = fit_scaler(task.x_train, task.names, run)
    return replace(task, x_train=scaler.transform(task.x_train), x_test=scaler.transform(task.x_test))


def read(
    settings: TableSettings, run: Run, max_columns: int = MAX_COLUMNS
) -> tuple[Table, NDArray[Any] | None]:
    """The columns to learn from, and the target column if one is named."""
    assert settings.data is not None
    lists = settings.drop, settings.text, settings.ignore_case
    drop, text, ignore_case = (next(csv.reader([names]), []) for names in lists)
    if settings.target and tidy(settings.target) in map(tidy, drop):
        raise InputError(f"{settings.target!r} is in both --target and --drop. Take it out of one.")
    file = TableFile(settings.data, max_columns + len(drop))
    name = None if settings.target is None else find_column(file.index, settings.target)
    table = file.read(drop=drop, text=text, ignore_case=ignore_case, decimal=settings.decimal)
    target = None if name is None else table.pop(name)
    if not table:
        raise InputError(f"{settings.data} has no other column to learn from. Check its separators.")
    run.note(units=file.units)
    return table, target


def fit_encoder(table: Table, rows: Indices, run: Run) -> TableEncoder:
    """Fit an encoder on some of the rows, say what it did, and record what is needed to encode new ones."""
    rows = np.sort(rows)  # the file's order shows which columns count the rows
    encoder = TableEncoder(text=table).fit({name: column[rows] for name, column in table.items()})
    if categorical := [name for name, learnt in encoder.columns.items() if isinstance(learnt, list)]:
        note(f"categories in: {listed(categorical)}")
    for message in encoder.notes:
        note(message)
    values = {name: set(map(category, set(table[name].tolist()))) - {""} for name in categorical}
    closed = {name: sorted(found) for name, found in values.items() if len(found) <= encoder.max_categories}
    run.note(columns=encoder.columns, values=closed)
    return encoder


def fit_scaler(x: Floats, names: list[str], run: Run) -> StandardScaler:
    """Fit a scaler, say so, and record it."""
    scaler = StandardScaler().fit(x)
    note(f"Standardised {len(names):,} feature(s) by the mean and spread of {len(x):,} training rows.")
    run.note(features={"names": names, "mean": scaler.mean, "scale": scaler.scale})
    return scaler


def class_numbers(column: NDArray[Any]) -> tuple[list[Any], Indices] | None:
    """A column's classes, and each row's class number, -1 if missing. None if the classes are too many."""
    cells = column.tolist()
    values = set(column[_is_present(column)].tolist())
    if len(values) > min(MAX_CLASSES, len(cells) // 2):
        return None
    labels = sorted(values, key=lambda value: (tidy(value), value) if isinstance(value, str) else value)
    position = {label: index for index, label in enumerate(labels)}
    return labels, np.array([position.get(cell, -1) for cell in cells], np.intp)


def _from_file(settings: TableSettings, run: Run, classify: bool) -> Task:
    table, y = read(settings, run, MAX_FEATURES + 1)
    if y is None or settings.target is None:
        raise InputError(f"Name the column to predict with --target: one of {listed(table)}.")
    if not classify and y.dtype == object:
        example = next((cell for cell in y if cell), "")
        raise InputError(
            f"Column {settings.target!r} holds text, such as {example[:40]!r}. For classes, use train logistic."
        )
    rows = np.flatnonzero(_is_present(y))
    if len(rows) < MIN_ROWS:
        raise InputError(
            f"There are too few rows: {len(rows)} with a {settings.target!r}. At least {MIN_ROWS} are needed."
        )
    coded = class_numbers(y[rows]) if classify else ([], y[rows])
    if coded is None:
        raise InputError(
            f"Column {settings.target!r} has {len(set(y[rows].tolist())):,} different values: too many to be "
            "classes. For a quantity, use train linear."
        )
    labels, y_known = coded
    if y_known.min() == y_known.max():
        raise InputError(
            f"Column {settings.target!r} has only one value, or class. There is nothing to predict."
        )
    if len(rows) < len(y):
        advice = " If a word such as NA is a class, name the column in --text." if y.dtype == object else ""
        note(f"Left out {len(y) - len(rows):,} row(s) with no {settings.target!r}.{advice}")

    train, test = split_indices(len(rows), seed=run.seed, stratify=y_known if classify else None)
    encoder = fit_encoder(table, rows[train], run)
    if (width := len(encoder.names)) > MAX_FEATURES:
        raise InputError(
            f"The table gives {width:,} features, and the limit is {MAX_FEATURES:,}. --drop some."
        )
    check_size(len(rows), width, "--drop some text columns.")
    x_train, x_test = (
        encoder.transform({name: table[name][rows[part]] for name in encoder.columns})
        for part in (train, test)
    )
    classes = [label if isinstance(label, str) else f"{label:.15g}" for label in labels]
    return Task(
        x_train, y_known[train], x_test, y_known[test], encoder.names, settings.target, classes, labels
    )


def _is_present(column: NDArray[Any]) -> NDArray[np.bool_]:
    present: NDArray[np.bool_] = column.astype(bool) if column.dtype == object else ~np.isnan(column)
    return present
