"""How `train linear` and `train logistic` choose a penalty and a learning rate, descend, and report."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinygrad_edu import optim, plots
from tinygrad_edu.data import train_test_split
from tinygrad_edu.data.checks import Floats
from tinygrad_edu.data.distances import squared_lengths
from tinygrad_edu.data.table import note
from tinygrad_edu.serialization import load
from tinygrad_edu.training import Run, option
from tinygrad_edu.training.descent import ConvergenceError
from tinygrad_edu.training.explain import rank_features
from tinygrad_edu.training.regression import Regression
from tinygrad_edu.training.search import grid_search
from tinygrad_edu.training.tabular import TableSettings, Task

PENALTIES = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
OPTIMIZERS = {"sgd": optim.SGD, "momentum": optim.Momentum, "adam": optim.Adam}
# The steps, and the products of a value and a weight, that descent gets before a quicker method takes over.
MAX_STEPS, MAX_PRODUCTS = 5000, 10**9


@dataclass
class DescentSettings(TableSettings):
    """How to train a regression."""

    optimizer: str = option("momentum", "the update rule", choices=tuple(OPTIMIZERS))
    lr: float | None = option(None, "the learning rate (default: one that is safe for the table)", above=0)
    epochs: int | None = option(None, "passes over the data (default: go to the minimum)", at_least=1)
    batch_size: int | None = option(None, "rows in a step (default: all)", at_least=1)
    search: bool = option(False, "choose --l2 on a validation part of the training rows")


def choose_l2(validation_score: Callable[..., float], task: Task, run: Run) -> float:
    """The penalty that scores best on a fifth of the training rows."""
    stratify = task.y_train if task.classes else None
    parts = train_test_split(task.x_train, task.y_train, seed=run.seed, stratify=stratify)
    search = grid_search(validation_score, {"l2": PENALTIES}, *parts, seed=run.seed)
    run.note(chosen=search.best, trials=search.trials)
    note(f"chose l2 = {search.best['l2']:g} on validation rows")
    return float(search.best["l2"])


def safe_rate(X: Floats, curvature: float, l2: float, batch_size: int | None = None) -> float:
    """1 / the loss's largest second derivative, for centred columns. Plain descent diverges from twice this.

    `curvature` is the largest second derivative of one row's error, as a function of its score.
    """
    direction = np.random.default_rng(0).normal(size=(X.shape[1],))
    for _ in range(20):  # power iteration, towards the direction in which the rows vary most
        direction = X.T @ (X @ direction) / len(X)
        variance = float(np.linalg.norm(direction))
        direction /= variance or 1
    variance = max(variance, 1)  # the bias is a column of ones
    if batch_size and batch_size < len(X):  # one long row can make its batch much steeper than the whole
        variance += squared_lengths(X).max() / math.ceil(batch_size / 2)
    return 1 / (curvature * variance + 2 * l2 / len(X))


def make_optimizer(
    model: Regression, X: Floats, settings: DescentSettings, run: Run, *, curvature: float, distance: float
) -> optim.Optimizer:
    """The optimizer that the options name. `distance` is about how far the weights have to go."""
    rate = safe_rate(X, curvature, model.l2, settings.batch_size)
    if settings.optimizer == "adam":  # its steps are about as long as the rate, whatever the gradient
        rate = 0.05 * distance
    if settings.optimizer != "sgd" and (settings.batch_size or len(X)) < len(X):
        rate /= 10  # momentum adds up the noise of about ten batches
    rate = settings.lr or float(f"{rate:.2g}")
    run.note(learning_rate=rate)
    note(f"Descending by {settings.optimizer}, at a learning rate of {rate:g}.")
    optimizer: optim.Optimizer = OPTIMIZERS[settings.optimizer](model.parameters(), lr=rate)
    return optimizer


def descend(
    model: Any, optimizer: optim.Optimizer, task: Task, settings: DescentSettings, run: Run, otherwise: str
) -> bool:
    """Fit the model, and say whether that worked. If descent is too slow, announce the other method."""
    if run.checkpoint.exists() and "identity" not in load(run.checkpoint):
        note("This run was begun by an earlier release, in other coordinates. Its descent starts again.")
        run.checkpoint.unlink()
    X, y, batch_size = task.x_train, task.y_train, settings.batch_size
    affordable = max(100, MAX_PRODUCTS // (len(X) * model.linear.weight.numel()))
    limit = min(affordable, math.ceil(MAX_STEPS / math.ceil(len(X) / (batch_size or len(X)))))
    options = {"batch_size": batch_size, "max_epochs": limit, "checkpoint": run.checkpoint, "progress": True}
    run.keep(model)
    run.note(solver=settings.optimizer)
    try:
        model.fit(X, y, optimizer, settings.epochs, capture=True, **options)
    except ConvergenceError:
        run.note(solver=otherwise)
        note(
            f"Descent was short of the minimum after {model.history.epochs:,} epochs, so the weights come from "
            f"{otherwise}. To keep descent's own, give --epochs."
        )
        return False
    return True


def report_weights(weights: Floats, intercept: Any, task: Task, run: Run) -> None:
    """Record and plot the weights, and print the largest."""
    run.note(weights=weights, intercept=intercept)
    run.plot("weights", plots.weight_histogram, weights)
    largest = ", ".join(f"{name!r} {weight:+.3g}" for name, weight in rank_features(weights, task.names)[:5])
    note(f"largest weights, per standard deviation: {largest}")


def report_defeat(baseline: str, settings: DescentSettings) -> None:
    """Say that the model did no better than a rule that ignores the columns."""
    advice = "" if settings.search else " If it overfits, try --search."
    note(f"On the test rows the model does not beat its baseline, {baseline}.{advice}")
