"""k-means: give each point to its nearest centre, move each centre to the mean of its points, and repeat.

Neither half can raise the inertia, the sum of squared distances to the centres, so a run soon settles. Where it
settles depends on the start, so the best of several is kept. There is no gradient. `_lloyd` is the loop.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

import tinygrad_edu
from tinygrad_edu import Tensor, plots
from tinygrad_edu.data import as_matrix, check_same_length, datasets
from tinygrad_edu.data.checks import Data, Floats, Indices
from tinygrad_edu.data.distances import (
    nearest_centre,
    squared_distances,
    squared_errors,
    squared_lengths,
    sums_by_label,
)
from tinygrad_edu.errors import InputError
from tinygrad_edu.progress import progress_bar
from tinygrad_edu.training import Run, metrics, option, tabular
from tinygrad_edu.training.record import read_run
from tinygrad_edu.training.table_model import Options, TableModel, beside

SAMPLE = 5000  # rows for the silhouette, whose cost grows with their square, and for the plot


class KMeans:
    """Finds `clusters` centres with a low inertia: the sum of squared distances to the nearest centre.

    It keeps the best of `restarts` runs. A run ends when the centres' squared movement is within `tolerance`
    times the data's mean variance. Without a `seed`, it follows `manual_seed`.
    """

    cluster_centers_: Floats
    labels_: Indices
    inertia_: float
    path_: Floats  # the centres after each iteration of the best run

    def __init__(
        self,
        clusters: int = 8,
        *,
        restarts: int = 10,
        iterations: int = 300,
        tolerance: float = 1e-4,
        seed: int | None = None,
    ) -> None:
        if min(clusters, restarts, iterations) < 1 or not tolerance >= 0:
            raise InputError(
                "clusters, restarts and iterations must be at least 1, and tolerance at least 0."
            )
        self.clusters, self.restarts, self.iterations = clusters, restarts, iterations
        self.tolerance, self.seed = tolerance, seed

    def fit(self, X: Data, *, progress: bool = False) -> Self:
        """Cluster the rows of `X`. Distances mix the columns, so scale those in different units first."""
        X = given = as_matrix(X)
        if len(X) < self.clusters:
            raise InputError(f"{len(X)} rows are too few for {self.clusters} clusters. Ask for fewer.")
        rng = np.random.default_rng(int(tinygrad_edu.randint(2**31, ())) if self.seed is None else self.seed)
        mean = X.mean(axis=0)
        X = np.subtract(X, mean, order="C")  # distances are most accurate near the origin
        lengths = squared_lengths(X)
        settled = self.tolerance * lengths.mean() / X.shape[1]

        self.inertia_ = math.inf
        for _ in progress_bar(range(self.restarts), unit="restart", shown=progress):
            path = [_spread_out(X, lengths, self.clusters, rng)]
            try:
                labels = _lloyd(X, path, self.iterations, settled)
            finally:
                if self.inertia_ == math.inf:  # so that even an interrupt in the first run leaves centres
                    self.cluster_centers_ = path[-1] + mean
            inertia = float(squared_errors(X, path[-1], labels).sum())
            if inertia < self.inertia_:
                self.inertia_, self.path_ = inertia, np.array(path) + mean
                self.cluster_centers_, self.labels_ = self.path_[-1], labels
        self.labels_ = self.predict(given)
        return self

    def predict(self, X: Data) -> Indices:
        """The nearest centre to each row."""
        return nearest_centre(*self._centred(X))

    def predict_proba(self, X: Data) -> Floats:
        """Soft memberships, taking each cluster as a round Gaussian with the training data's spread."""
        points, centres = self._centred(X)
        if self.inertia_ == math.inf:
            raise InputError("Training stopped before the clusters' spread was measured. Use predict.")
        variance = max(self.inertia_ / len(self.labels_) / points.shape[1], 1e-100)
        closeness = tinygrad_edu.from_numpy(squared_distances(points, centres) / (-2 * variance))
        probabilities: Floats = closeness.softmax(dim=1).numpy()
        return probabilities

    def state_dict(self) -> dict[str, Tensor]:
        """The best centres so far, and each training row's cluster."""
        parts = {"centres": "cluster_centers_", "labels": "labels_"}
        return {
            key: tinygrad_edu.tensor(getattr(self, name))
            for key, name in parts.items()
            if hasattr(self, name)
        }

    def _centred(self, X: Data) -> tuple[Floats, Floats]:
        if not hasattr(self, "cluster_centers_"):
            raise RuntimeError("Call KMeans.fit first.")
        mean = self.cluster_centers_.mean(axis=0)
        return as_matrix(X, columns=len(mean)) - mean, self.cluster_centers_ - mean


def _spread_out(X: Floats, lengths: Floats, clusters: int, rng: np.random.Generator) -> Floats:
    """k-means++: draw each centre with odds of its squared distance from the others, the best of a few."""
    chosen = [int(rng.integers(len(X)))]
    nearest = squared_distances(X[chosen], X, lengths)[0]
    for _ in range(1, clusters):
        odds = nearest.cumsum()
        draws = rng.random(2 + int(math.log(clusters))) * odds[-1]
        candidates = np.searchsorted(odds, draws).clip(max=len(X) - 1)
        outcomes = np.minimum(nearest, squared_distances(X[candidates], X, lengths))
        best = outcomes.sum(axis=1).argmin()
        chosen.append(candidates[best])
        nearest = outcomes[best]
    return X[chosen]


def _lloyd(X: Floats, path: list[Floats], iterations: int, settled: float) -> Indices:
    """One run from the centres in `path`, to which it adds those of each iteration. Returns the labels."""
    clusters, labels = len(path[0]), nearest_centre(X, path[0])
    sums = sums_by_label(X, labels, clusters)
    for _ in range(iterations):
        sizes = np.bincount(labels, minlength=clusters)
        centres = sums / np.maximum(sizes, 1)[:, None]
        if (empty := sizes == 0).any():  # start again from the points that are served worst
            centres[empty] = X[np.argsort(-squared_errors(X, centres, labels))[: empty.sum()]]
        path.append(centres)

        before, labels = labels, nearest_centre(X, centres, labels)
        moved = np.flatnonzero(labels != before)  # soon only a few, so correct the sums for just those
        if not len(moved) or np.sum((centres - path[-2]) ** 2) <= settled:
            break
        sums += sums_by_label(X[moved], labels[moved], clusters) - sums_by_label(
            X[moved], before[moved], clusters
        )
    return labels


# ---- The commands: `train kmeans` and `predict`


@dataclass
class Settings(tabular.TableSettings):
    """Without --data, it clusters all of the digits by their pixels."""

    clusters: int | None = option(
        None, "how many (default: as many as --target has classes, or 8)", at_least=2
    )
    restarts: int = option(10, "runs from fresh centres, of which the best is kept", at_least=1)
    iterations: int = option(300, "the most iterations in a run", at_least=1)
    tolerance: float = option(1e-4, "stop when the centres move this little", at_least=0)


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Cluster every row. The target, if there is one, is used only to score the clusters."""
    x, target = _from_file(settings, run) if settings.data else _digits()
    run.uses(x)
    classes = _classes(target)
    clusters = settings.clusters or (8 if classes is None else int(classes.max()) + 1)
    if not np.ptp(x, axis=0).any():
        raise InputError("All rows are the same, so there are no clusters to find.")
    model = KMeans(
        clusters, restarts=settings.restarts, iterations=settings.iterations, tolerance=settings.tolerance
    )
    try:
        labels = model.fit(x, progress=True).labels_
    finally:
        run.keep(model.state_dict() or None)
    run.note(rows=len(x), cluster_sizes=np.bincount(labels, minlength=clusters))

    sample = np.random.default_rng(run.seed).permutation(len(x))[:SAMPLE]
    sample = np.union1d(sample, np.unique(labels, return_index=True)[1])  # with a row of every cluster
    run.plot("centroids", plots.centroid_paths, x[sample], labels[sample], model.path_)
    if settings.data is None:
        run.plot("centres", plots.samples, model.cluster_centers_.reshape(-1, 8, 8), title="The centres")
    scores = {"inertia": model.inertia_, "silhouette": metrics.silhouette(x[sample], labels[sample])}
    if classes is not None:  # the share of rows that are in their cluster's commonest class
        counts = metrics.confusion_matrix(classes[classes >= 0], labels[classes >= 0])
        scores["purity"] = counts.max(axis=0).sum() / counts.sum()
    return scores


def load(folder: Path) -> TableModel:
    """The centres of a run, behind the encoder and the scaler that they were found with."""
    record, weights = read_run(folder)
    model = KMeans(len(weights["centres"]))
    model.cluster_centers_, model.inertia_ = (
        weights["centres"].numpy(),
        record["metrics"].get("inertia", math.inf),
    )
    if "labels" in weights:
        model.labels_ = weights["labels"].numpy()
    if record["settings"]["data"] is None:  # the digits' pixels are used as they are
        names = datasets.digits().feature_names
        record["features"] = {"names": names, "mean": [0.0] * len(names), "scale": [1.0] * len(names)}
    return TableModel(model, record)


def predict(model: TableModel, input: str | None, options: Options) -> dict[str, Any]:
    """The table's rows, each with the number of its nearest centre."""
    cells, rows = model.read(input, options.decimal)
    return beside(cells, prediction=model.predict(rows))


def _digits() -> tuple[Floats, Data]:
    digits = datasets.digits()
    return np.vstack([digits.x_train, digits.x_test]), np.hstack([digits.y_train, digits.y_test])


def _from_file(settings: Settings, run: Run) -> tuple[Floats, Data]:
    table, target = tabular.read(settings, run)
    rows = check_same_length(**table)
    if rows < max(tabular.MIN_ROWS, (settings.clusters or 0) + 1):
        raise InputError(
            f"There are too few rows: {rows}. Give at least {tabular.MIN_ROWS}, and more than --clusters."
        )
    encoder = tabular.fit_encoder(table, np.arange(rows), run)
    x = encoder.transform(table)
    return tabular.fit_scaler(x, encoder.names, run).transform(x), target


def _classes(target: Data) -> Indices | None:
    """The target as class numbers, with -1 where missing. None if there is none, or it is a quantity."""
    coded = None if target is None else tabular.class_numbers(target)
    return coded[1] if coded and len(coded[0]) > 1 else None
