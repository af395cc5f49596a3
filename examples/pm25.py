"""Forecast the next hour's PM2.5 from the last few hours of readings, by linear regression.

    python examples/pm25.py TRAIN.csv [--window 10] [--predict TEST.csv] [--out DIR]

docs/pm25.md explains the files and each step.
"""

from __future__ import annotations

import math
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
from tinygrad_edu.training.recipe import safe_rate
from tinygrad_edu.training.search import grid_search
from tinygrad_edu.zoo.linear import LinearRegression

GRID = {"pace": (0.3, 1.0, 3.0), "l2": (0.0, 1.0, 10.0, 100.0)}  # the rate is `pace` times one that is safe
SPIKES = {"factor": (3, 6, math.inf)}  # how far above its 95th percentile PM2.5 must be to count as a spike
BASELINES = {"test_rmse": "persistence_rmse", "submission_rmse": "submission_persistence_rmse"}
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


def descend(X: Floats, y: Floats, pace: float, l2: float, run: Run | None = None) -> LinearRegression:
    """Train by autograd. Neighbouring hours are much alike, so the valley is narrow and the rate matters."""
    model = LinearRegression(X.shape[1], l2)
    if run:
        run.keep(model)
    optimizer = optim.Momentum(model.parameters(), lr=pace * safe_rate(X, 2, l2), momentum=0.97)
    return model.fit(X, y, optimizer, epochs=EPOCHS, capture=True)


def validation_rmse(X: Floats, y: Floats, X_later: Floats, y_later: Floats, pace: float, l2: float) -> float:
    """How well one choice of settings forecasts hours that it was not trained on."""
    return metrics.rmse(y_later, descend(X, y, pace, l2).predict(X_later))


def without_spikes(X: Floats, y: Floats, names: list[str], factor: float) -> tuple[Floats, Floats]:
    """The windows with no spike in PM2.5. Squared, a few wild readings would outweigh all the other hours."""
    readings = np.column_stack([X[:, [name.startswith(f"{TARGET}[") for name in names]], y])
    calm = ~(readings > factor * max(np.percentile(y, 95), 1)).any(axis=1)
    return (X[calm], y[calm]) if calm.sum() > len(y) / 2 else (X, y)


def spike_error(X: Floats, y: Floats, names: list[str], factor: float) -> float:
    """The validation error after training without spikes. It is absolute, as these hours may have some too."""
    X_early, X_later, y_early, y_later = chronological_split(X, y)
    X_early, y_early = without_spikes(X_early, y_early, names, factor)
    clean = Cleaner(X_early, iqr=False)
    model = LinearRegression(len(names), l2=1).fit_closed_form(clean(X_early), y_early)
    return metrics.mae(y_later, model.predict(clean(X_later)))


def search(X: Floats, y: Floats, names: list[str], iqr: bool) -> tuple[Floats, Floats, dict[str, float]]:
    """The windows to train on, and the settings, both chosen on the last fifth of these windows."""
    factor, windows = grid_search(spike_error, SPIKES, X, y, names).best["factor"], len(y)
    X, y = without_spikes(X, y, names, factor)
    if len(y) < windows:
        print(f"left out {windows - len(y)} training window(s) with a spike in {TARGET}", file=sys.stderr)
    X_early, X_later, y_early, y_later = chronological_split(X, y)
    clean = Cleaner(X_early, iqr)
    found = grid_search(validation_rmse, GRID, clean(X_early), y_early, clean(X_later), y_later)
    print(f"chose {found.best}, with a validation RMSE of {found.score:.3f}", file=sys.stderr)
    return X, y, found.best


# ---- Compare, rank and plot


def evaluate(X: Floats, y: Floats, names: list[str], iqr: bool, run: Run) -> dict[str, float]:
    """Train on the first 80% of the windows, and score the rest."""
    X_train, X_test, y_train, y_test = chronological_split(X, y)
    X_train, y_train, chosen = search(X_train, y_train, names, iqr)
    clean = Cleaner(X_train, iqr)
    this_hour = MedianFiller().fit(X_train).transform(X_test)[:, names.index(f"{TARGET}[t-1]")]
    X_train, X_test = clean(X_train), clean(X_test)
    run.note(features=names, cleaning={type(step).__name__: vars(step) for step in clean.steps})
    model = descend(X_train, y_train, chosen["pace"], chosen["l2"], run)
    exact = LinearRegression(len(names), chosen["l2"]).fit_closed_form(X_train, y_train)
    predicted = model.predict(X_test)

    shares, _ = linear_shap(model.coef_, model.intercept_, X_test, background=X_train)
    mean_share = dict(zip(names, np.abs(shares).mean(axis=0), strict=True))
    ranking = rank_features(model.coef_, names)
    print(f"{'feature':20}{'weight':>8}{'mean |SHAP|':>14}")
    for name, weight in ranking[:10]:
        print(f"{printable(name):20}{weight:8.2f}{mean_share[name]:14.2f}")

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
        X, y, names = examples(series, hours, items, window=test.values.shape[2])
        X, y, chosen = search(X, y, names, settings.iqr)
        clean = Cleaner(X, settings.iqr)
        model = descend(clean(X), y, chosen["pace"], chosen["l2"])
        windows = test.values[:, [test.items.index(item) for item in items]]
        X_new = fill_from_neighbours(windows)
        forecast = np.maximum(model.predict(clean(X_new)), 0)  # never below no dust
        write_submission(run.folder / "submission.csv", test.keys, forecast)
        run.note(submission={"window": windows.shape[2], **chosen})
        if answers is not None:
            scores["submission_rmse"] = metrics.rmse(answers, forecast)
            this_hour = MedianFiller().fit(X).transform(X_new)[:, names.index(f"{TARGET}[t-1]")]
            scores["submission_persistence_rmse"] = metrics.rmse(answers, this_hour)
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
    for name, baseline in BASELINES.items():
        if name in scores and scores[name] >= scores[baseline]:
            print(f"In {name} the model does not beat its baseline: next hour = this hour.", file=sys.stderr)
    print(printable(f"saved in {run.folder}"))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted")
