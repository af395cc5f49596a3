"""What the `linear`, `logistic` and `kmeans` commands share: their options, and a CSV file made ready."""

from __future__ import annotations

import csv
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinygrad_edu import nn, optim, plots
from tinygrad_edu.data import (
    StandardScaler,
    TableEncoder,
    datasets,
    read_table,
    split_indices,
    train_test_split,
)
from tinygrad_edu.data.cells import tidy
from tinygrad_edu.data.checks import Floats, Indices
from tinygrad_edu.data.encoder import row_numbers
from tinygrad_edu.data.table import Table, find_column
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import Run, option
from tinygrad_edu.training.explain import rank_features
from tinygrad_edu.training.search import grid_search

MIN_ROWS = 10
MAX_CLASSES = 100
PENALTIES = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)


@dataclass
class TableSettings:
    """How to read a user's table."""

    data: Path | None = option(None, "a CSV file with a header row (default: embedded data)")
    target: str | None = option(None, "the column of --data to predict, or to compare clusters with")
    drop: str = option("", "columns to leave out, separated by commas")
    text: str = option("", "columns to take as categories even where they hold numbers")
    decimal: str | None = option(None, "the decimal mark, if the file leaves it in doubt", choices=(".", ","))


@dataclass
class DescentSettings(TableSettings):
    """How to train a regression."""

    optimizer: str = option("momentum", "the update rule", choices=("sgd", "momentum", "adam"))
    lr: float | None = option(None, "the learning rate (default: one that suits the optimizer)", above=0)
    epochs: int | None = option(None, "the most passes over the data (default: until converged)", at_least=1)
    batch_size: int | None = option(None, "rows in a step (default: all)", at_least=1)
    search: bool = option(False, "choose --l2 on a validation part of the training rows")

    def make_optimizer(
        self, model: nn.Module, recipes: Mapping[str, Callable[..., optim.Optimizer]]
    ) -> optim.Optimizer:
        """The optimizer that the options name, from a model's own recipes."""
        return recipes[self.optimizer](model.parameters(), **({"lr": self.lr} if self.lr else {}))

    def fit_options(self, run: Run) -> dict[str, Any]:
        """The keywords for a model's `fit`."""
        return {
            "epochs": self.epochs,
            "batch_size": self.batch_size,
            "checkpoint": run.checkpoint,
            "progress": True,
        }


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

    @staticmethod
    def of(table: datasets.Table) -> Task:
        """The task of classifying an embedded data set."""
        parts = table.x_train, table.y_train, table.x_test, table.y_test
        return Task(*parts, table.feature_names, classes=table.class_names)


def prepare(settings: TableSettings, run: Run, embedded: Task, *, classify: bool) -> Task:
    """The user's table or else the embedded task, standardised by its training part."""
    task = _from_file(settings, run, classify) if has_file(settings) else embedded
    run.uses(task.x_train, task.y_train, task.x_test, task.y_test)
    run.note(train_rows=len(task.x_train), test_rows=len(task.x_test), target=task.target)
    if classify:
        run.note(classes=task.classes)
        print("classes:", ", ".join(map(repr, task.classes)), file=sys.stderr)
    scaler = fit_scaler(task.x_train, task.names, run)
    return replace(task, x_train=scaler.transform(task.x_train), x_test=scaler.transform(task.x_test))


def has_file(settings: TableSettings) -> bool:
    """Whether --data was given. The options that describe a file are refused without it."""
    for name in "target", "drop", "text", "decimal":
        if getattr(settings, name) and settings.data is None:
            raise InputError(f"--{name} describes a CSV file. Give one with --data.")
    return settings.data is not None


def read(settings: TableSettings, *, numeric_target: bool = False) -> tuple[Table, NDArray[Any] | None]:
    """The columns to learn from, and the target column if one is named."""
    assert settings.data is not None
    drop, text = (next(csv.reader([names]), []) for names in (settings.drop, settings.text))
    if settings.target and tidy(settings.target) in map(tidy, drop):
        raise InputError(f"{settings.target!r} is in both --target and --drop. Take it out of one.")
    table = read_table(settings.data, drop=drop, text=text, decimal=settings.decimal)
    target = None if settings.target is None else table.pop(find_column(table, settings.target))
    if numeric_target and target is not None and target.dtype == object:
        example = next((cell for cell in target if cell), "")
        raise InputError(
            f"Column {settings.target!r} holds text, such as {example[:40]!r}. For classes, use train logistic."
        )
    if len(table) == len(row_numbers(table)):
        raise InputError(f"{settings.data} has no other column to learn from. Check its separators.")
    return table, target


def fit_encoder(table: Table, rows: Indices, run: Run) -> TableEncoder:
    """Fit an encoder on some of the rows, say what it did, and record what is needed to encode new ones."""
    counters = row_numbers(table)
    encoder = TableEncoder().fit(
        {name: column[rows] for name, column in table.items() if name not in counters}
    )
    for name in counters:
        print(f"Left out {name!r}: it only numbers the rows.", file=sys.stderr)
    if categorical := [repr(name) for name, learnt in encoder.columns.items() if isinstance(learnt, list)]:
        print("categories in:", ", ".join(categorical), file=sys.stderr)
    for note in encoder.notes:
        print(note, file=sys.stderr)
    run.note(columns=encoder.columns)
    return encoder


def fit_scaler(x: Floats, names: list[str], run: Run) -> StandardScaler:
    """Fit a scaler, and record it."""
    scaler = StandardScaler().fit(x)
    run.note(features={"names": names, "mean": scaler.mean, "scale": scaler.scale})
    return scaler


def class_numbers(column: NDArray[Any]) -> tuple[list[str], Indices] | None:
    """The names of a column's classes and each row's class, -1 if missing. None if they are too many."""
    cells = column.tolist()
    values = sorted(set(column[_is_present(column)].tolist()))
    if len(values) > min(MAX_CLASSES, len(cells) // 2):
        return None
    position = {value: index for index, value in enumerate(values)}
    names = [value if isinstance(value, str) else f"{value:.15g}" for value in values]
    return names, np.array([position.get(cell, -1) for cell in cells], np.intp)


def choose_l2(validation_score: Callable[..., float], task: Task, run: Run) -> float:
    """The penalty that scores best on a fifth of the training rows."""
    stratify = task.y_train if task.classes else None
    parts = train_test_split(task.x_train, task.y_train, seed=run.seed, stratify=stratify)
    search = grid_search(validation_score, {"l2": PENALTIES}, *parts, seed=run.seed)
    run.note(chosen=search.best, trials=search.trials)
    print(f"chose l2 = {search.best['l2']:g} on validation rows", file=sys.stderr)
    return float(search.best["l2"])


def report_weights(weights: Floats, intercept: Any, task: Task, run: Run) -> None:
    """Record and plot the weights, and print the largest."""
    run.note(weights=weights, intercept=intercept)
    run.plot("weights", plots.weight_histogram, weights)
    largest = ", ".join(f"{name!r} {weight:+.3g}" for name, weight in rank_features(weights, task.names)[:5])
    print(f"largest weights, per standard deviation: {largest}", file=sys.stderr)


def _from_file(settings: TableSettings, run: Run, classify: bool) -> Task:
    table, y = read(settings, numeric_target=not classify)
    if y is None or settings.target is None:
        raise InputError(f"Name the column to predict with --target: one of {list(table)[:30]}.")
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
    classes, labels = coded
    if labels.min() == labels.max():
        raise InputError(
            f"Column {settings.target!r} has only one value, or class. There is nothing to predict."
        )
    if len(rows) < len(y):
        print(f"Left out {len(y) - len(rows):,} row(s) with no {settings.target!r}.", file=sys.stderr)

    train, test = split_indices(len(rows), seed=run.seed, stratify=labels if classify else None)
    encoder = fit_encoder(table, rows[train], run)
    x_train, x_test = (
        encoder.transform({name: table[name][rows[part]] for name in encoder.columns})
        for part in (train, test)
    )
    return Task(x_train, labels[train], x_test, labels[test], encoder.names, settings.target, classes)


def _is_present(column: NDArray[Any]) -> NDArray[np.bool_]:
    present: NDArray[np.bool_] = column.astype(bool) if column.dtype == object else ~np.isnan(column)
    return present
