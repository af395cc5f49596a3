"""Forecast the next hour's PM2.5 from the last few hours of readings, by linear regression.

    python examples/pm25.py TRAIN.csv [--window 10] [--predict TEST.csv] [--out DIR]

docs/pm25.md explains the files and each step.
"""

from __future__ import annotations

import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from pm25_files import TARGET, read_answers, read_readings, read_series, write_submission

from tinygrad_edu import optim, plots
from tinygrad_edu.data import IQRReplacer, MedianFiller, StandardScaler, chronological_split, sliding_windows
from tinygrad_edu.data.checks import Floats, Indices
from tinygrad_edu.errors import InputError, Parser
from tinygrad_edu.training import Run, metrics, option
from tinygrad_edu.training.display import printable, show
from tinygrad_edu.training.explain import linear_shap, rank_features
from tinygrad_edu.training.options import add_options, make_settings
from tinygrad_edu.training.search import grid_search
from tinygrad_edu.zoo.linear import LinearRegression

GRID = {"rate": (0.001, 0.003, 0.01), "l2": (0.0, 1.0, 10.0, 100.0)}
EPOCHS = 500
MIN_WINDOWS = 25


@dataclass
class Settings:
    """The options."""

    window: int = option(10, "hours of readings that a forecast sees", at_least=1)
    predict: Path | None = option(None, "a test file, whose forecasts go to submission.csv")
    answers: Path | None = option(None, "the true id,value rows for --predict, to score the submission")
    iqr: bool = option(False, "replace outlying inputs with the median; labels are never changed")
    out: Path | None = option(None, "the folder for the results (default: runs/pm25-NUMBER)")
    no_plots: bool = option(False, "draw no plots")


# ---- Clean and window


def examples(
    series: Floats, hours: Indices, items: list[str], window: int
) -> tuple[Floats, Floats, list[str]]:
    """Windows of consecutive hours, each with the PM2.5 of the hour after, and the features' names."""
    X, y, names, _ = sliding_windows(series, window, TARGET, times=hours, names=items)
    known = ~np.isnan(y)  # an invented label would teach, and score, nothing real
    if known.sum() < MIN_WINDOWS:
        raise InputError(f"There are too few windows ({known.sum()}). Add days, or use a shorter --window.")
    return fill_from_neighbours(X[known].reshape(-1, len(items), window)), y[known], names


def fill_from_neighbours(windows: Floats) -> Floats:
    """Carry readings forward, then back, over gaps within each [item, hour] window, and flatten it."""
    filled = windows.copy()
    for hours in filled.T, filled.T[::-1]:
        for before, now in zip(hours, hours[1:], strict=False):
            np.copyto(now, before, where=np.isnan(now))
    return filled.reshape(len(filled), -1)


# ---- Scale and train


class Cleaner:
    """The steps that learn from data, all fitted on the training windows only."""

    def __init__(self, X: Floats, iqr: bool) -> None:
        self.steps = [*([IQRReplacer()] if iqr else []), MedianFiller(), StandardScaler()]
        for step in self.steps:
            X = step.fit_transform(X)

    def __call__(self, X: Floats) -> Floats:
        for step in self.steps:
            X = step.transform(X)
        return X


def descend(X: Floats, y: Floats, rate: float, l2: float) -> LinearRegression:
    """Train by autograd, on features that are scaled but not decorrelated, so the rate matters."""
    model = LinearRegression(X.shape[1], l2, decorrelate=False)
    optimizer = optim.Momentum(model.parameters(), lr=rate, momentum=0.97)
    return model.fit(X, y, optimizer, epochs=EPOCHS)


def validation_rmse(X: Floats, y: Floats, X_later: Floats, y_later: Floats, rate: float, l2: float) -> float:
    """How well one choice of settings forecasts hours that it was not trained on."""
    return metrics.rmse(y_later, descend(X, y, rate, l2).predict(X_later))


def search_and_train(X: Floats, y: Floats, iqr: bool) -> tuple[Cleaner, LinearRegression, dict[str, float]]:
    """Choose the settings on the last fifth of these windows, then train on them all."""
    X_early, X_later, y_early, y_later = chronological_split(X, y)
    clean = Cleaner(X_early, iqr)
    search = grid_search(validation_rmse, GRID, clean(X_early), y_early, clean(X_later), y_later)
    print(f"chose {search.best}, with a validation RMSE of {search.score:.3f}", file=sys.stderr)
    clean = Cleaner(X, iqr)
    return clean, descend(clean(X), y, **search.best), search.best


# ---- Compare, rank and plot


def evaluate(X: Floats, y: Floats, names: list[str], iqr: bool, run: Run) -> dict[str, float]:
    """Train on the first 80% of the windows, and score the rest."""
    X_train, X_test, y_train, y_test = chronological_split(X, y)
    clean, model, chosen = search_and_train(X_train, y_train, iqr)
    this_hour = MedianFiller().fit(X_train).transform(X_test)[:, names.index(f"{TARGET}[t-1]")]
    X_train, X_test = clean(X_train), clean(X_test)
    exact = LinearRegression(len(names), chosen["l2"]).fit_closed_form(X_train, y_train)
    predicted = model.predict(X_test)

    shares, _ = linear_shap(model.coef_, model.intercept_, X_test, background=X_train)
    mean_share = dict(zip(names, np.abs(shares).mean(axis=0), strict=True))
    ranking = rank_features(model.coef_, names)
    print(f"{'feature':20}{'weight':>8}{'mean |SHAP|':>14}")
    for name, weight in ranking[:10]:
        print(f"{printable(name):20}{weight:8.2f}{mean_share[name]:14.2f}")

    run.keep(model)
    run.note(chosen=chosen, train_windows=len(y_train), test_windows=len(y_test), ranking=ranking)
    run.plot("loss", plots.loss_curve, model.history)
    run.plot("predicted", plots.predicted_against_true, y_test, predicted, TARGET)
    run.plot("weights", plots.weight_histogram, model.coef_)
    return {
        "test_rmse": metrics.rmse(y_test, predicted),
        "closed_form_rmse": metrics.rmse(y_test, exact.predict(X_test)),
        "persistence_rmse": metrics.rmse(y_test, this_hour),
    }


def homework(train_file: Path, settings: Settings, run: Run) -> dict[str, float]:
    """Every step, from the files to the scores."""
    series, hours, items = read_series(train_file)
    run.uses(series, hours)
    test = read_readings(settings.predict) if settings.predict else None  # so that a bad file fails at once
    if test and (absent := set(items) - set(test.items)):
        raise InputError(f"{settings.predict} has no rows for {', '.join(sorted(absent))}. Add them.")
    answers = read_answers(settings.answers, test.keys) if test and settings.answers else None

    scores = evaluate(*examples(series, hours, items, settings.window), settings.iqr, run)
    if test:  # a model of its own, for the test file's window length and trained on every hour
        X, y, _ = examples(series, hours, items, window=test.values.shape[2])
        clean, model, chosen = search_and_train(X, y, settings.iqr)
        windows = test.values[:, [test.items.index(item) for item in items]]
        forecast = np.maximum(model.predict(clean(fill_from_neighbours(windows))), 0)  # never below no dust
        write_submission(run.folder / "submission.csv", test.keys, forecast)
        run.note(submission={"window": windows.shape[2], **chosen})
        if answers is not None:
            scores["submission_rmse"] = metrics.rmse(answers, forecast)
    return scores


def main(argv: list[str]) -> None:
    """Read the options, and keep a record of the run."""
    parser = Parser("python examples/pm25.py", description="Forecast the next hour's PM2.5.")
    parser.add_argument("train", type=Path, metavar="TRAIN.csv", help="24 hourly readings per day and item")
    add_options(parser, Settings)
    given = parser.parse_args(argv)
    settings = make_settings(Settings, vars(given))
    if settings.answers and not settings.predict:
        raise InputError("--answers scores a submission. Give its test file with --predict.")
    recorded = {"train": given.train, **asdict(settings)}
    with Run("pm25", recorded, out=recorded.pop("out"), plots=not recorded.pop("no_plots")) as run:
        run.finish(scores := homework(given.train, settings, run))
    for name, value in scores.items():
        print(f"{name.replace('_', ' ')}: {show(value)}")
    print(printable(f"saved in {run.folder}"))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted")
