"""Logistic regression: a sigmoid of one score for two classes, and a softmax of one score each for more.

From w = 0, each step goes against the gradient of the mean cross-entropy, which is X.T (probability - y) / rows:

    model = LogisticRegression(X.shape[1])
    optimizer = optim.Adam(model.parameters(), lr=0.1)
    model.fit(X, y, optimizer)

One learning rate suits all the weights only if the columns are of like scale, so standardise them first:
X = data.StandardScaler().fit_transform(X)
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import tinygrad_edu
from tinygrad_edu import Tensor, optim, plots
from tinygrad_edu.data import as_labels, as_matrix, datasets
from tinygrad_edu.data.cells import number, tidy
from tinygrad_edu.data.checks import Data, Floats
from tinygrad_edu.errors import InputError
from tinygrad_edu.nn import functional as F
from tinygrad_edu.training import Run, metrics, option, recipe, tabular
from tinygrad_edu.training.descent import Descent
from tinygrad_edu.training.display import printable
from tinygrad_edu.training.explain import rank_features
from tinygrad_edu.training.record import read_run
from tinygrad_edu.training.regression import Regression, zero_layer
from tinygrad_edu.training.table_model import Options, TableModel, beside


class LogisticRegression(Regression):
    """Minimises the mean cross-entropy + l2 / 2 * |w|^2 / rows. `l2` is 1 / `C` of scikit-learn's model."""

    def __init__(
        self, in_features: int, classes: int = 2, l2: float = 1.0, *, decorrelate: bool = False
    ) -> None:
        super().__init__(l2, decorrelate)
        if classes < 2:
            raise InputError(f"A classifier needs at least 2 classes, not {classes}.")
        self.linear = zero_layer(in_features, 1 if classes == 2 else classes)
        self.cross_entropy = F.binary_cross_entropy_with_logits if classes == 2 else F.cross_entropy
        self.register_buffer("labels", _as_bytes(np.arange(classes)))

    def forward(self, x: Tensor) -> Tensor:
        """The scores, or logits, for each row of `x`."""
        scores: Tensor = self.linear(x.double())
        return scores

    def loss(self, x: Tensor, y: Tensor, rows: int) -> Tensor:
        """The mean error on these rows, plus the penalty shared out over all the `rows` of the data."""
        return self.cross_entropy(self(x), y) + self.l2 / 2 / rows * self.linear.weight.square().sum()

    def fit(
        self,
        X: Data,
        y: Data,
        optimizer: optim.Optimizer,
        epochs: int | None = None,
        *,
        capture: bool = False,
        **options: Any,
    ) -> Self:
        """Descend for `epochs` passes over the data or, without them, until the gradient vanishes.

        Labels may be numbers or text. `capture` gives the same numbers sooner. The other options are
        `training.fit`'s `batch_size`, `progress` and `checkpoint`.
        """
        X, y = as_matrix(X, columns=self.in_features), self._targets(y)

        def step(x: Tensor, target: Tensor) -> Tensor:
            optimizer.zero_grad()
            loss = self.loss(x, target, len(X))
            loss.backward()
            optimizer.step()
            return loss

        step = tinygrad_edu.capture(step) if capture else step
        with Descent(self, optimizer, X, y, epochs, **{"tolerance": 1e-6, **options}) as descent:
            for x, target in descent:
                descent.add(step(x, target))
        return self

    def predict_proba(self, X: Data) -> Floats:
        """For each row of `X`, the probability of each class."""
        scores = tinygrad_edu.from_numpy(self.scores(X))
        if len(self.classes_) == 2:  # sigmoid(s) is softmax([0, s])
            scores = tinygrad_edu.cat([tinygrad_edu.zeros_like(scores), scores], dim=1)
        probabilities: Floats = scores.softmax(dim=1).numpy()
        return probabilities

    def predict(self, X: Data, threshold: float | None = None) -> NDArray[Any]:
        """The likeliest labels. With a `threshold`, the second of two classes if it is at least so likely."""
        probabilities = self.predict_proba(X)
        if threshold is not None and not (len(self.classes_) == 2 and 0 <= threshold <= 1):
            raise InputError("A threshold is a probability from 0 to 1, and needs exactly two classes.")
        chosen = probabilities.argmax(axis=1) if threshold is None else probabilities[:, 1] >= threshold
        return self.classes_[chosen.astype(np.intp)]

    @property
    def coef_(self) -> Floats:
        """A copy of the layer's weight: one row for two classes, and otherwise a row for each."""
        return np.array(self.linear.weight.tolist())

    @property
    def intercept_(self) -> Floats:
        """The layer's bias: the scores when every column is 0. Softmax ignores a shift, so they add up to 0."""
        bias = np.array(self.linear.state_dict()["bias"].tolist())
        return bias if len(bias) == 1 else bias - bias.mean()

    # ---- The labels

    labels: Tensor  # `classes_` as JSON, because a state dict holds only Tensors

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of `predict_proba`'s columns."""
        return np.array(json.loads(self.labels.numpy().tobytes()))

    def _targets(self, y: Data) -> NDArray[Any]:
        """Learn the labels, and give `y` as the loss takes it: a column of 0s and 1s, or class numbers."""
        classes, numbers = np.unique(as_labels(y), return_inverse=True)
        if len(classes) == 1:
            raise InputError(f"Every label is {classes.item()!r}. A classifier needs at least two classes.")
        if len(classes) != len(self.classes_):
            raise InputError(
                f"y has {len(classes)} classes, but the model was made for {len(self.classes_)}. "
                f"Write LogisticRegression({self.in_features}, classes={len(classes)})."
            )
        self.labels = _as_bytes(classes)
        return numbers[:, None].astype(np.float64) if len(classes) == 2 else numbers.astype(np.int64)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        """Take the weights, and the labels too, however long their names are."""
        report = super().load_state_dict({**state_dict, "labels": self.labels}, strict, assign)
        self.labels = state_dict.get("labels", self.labels).clone()
        return report


def _as_bytes(labels: NDArray[Any]) -> Tensor:
    text = json.dumps(labels.tolist(), default=str)
    return tinygrad_edu.tensor(list(text.encode()), dtype=tinygrad_edu.uint8)


def fit_by_lbfgs(model: LogisticRegression, X: Floats, y: Data) -> LogisticRegression:
    """Reach the same minimum by L-BFGS, which needs no learning rate and is not slowed by correlated columns."""
    x, target, rows = tinygrad_edu.tensor(X), tinygrad_edu.tensor(model._targets(y)), len(X)
    limits: dict[str, Any] = {"max_iter": 2000, "history_size": 30, "tolerance_grad": 1e-7 * rows}
    optimizer = optim.LBFGS(
        model.parameters(), tolerance_change=1e-12, line_search_fn="strong_wolfe", **limits
    )

    def closure() -> Tensor:
        optimizer.zero_grad()
        loss = model.loss(x, target, rows) * rows  # the sum, which L-BFGS's fixed thresholds suit
        loss.backward()
        return loss

    optimizer.step(closure)
    model.fitted = True
    return model


# ---- The commands: `train logistic` and `predict`


@dataclass
class Settings(recipe.DescentSettings):
    """Without --data, it tells malignant tumours from benign ones."""

    l2: float = option(1.0, "the penalty on the standardised features' weights", at_least=0, unless="search")
    positive: str | None = option(
        None, "the class that precision and recall score (default: the rarer of two)"
    )
    threshold: float | None = option(
        None, "with two classes, predict the positive one from this probability up", at_least=0, at_most=1
    )


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Standardise the columns, fit the classifier, and score it on the test part."""
    task = tabular.prepare(settings, run, tabular.Task.of(datasets.breast_cancer()), classify=True)
    X, y, positive = task.x_train, task.y_train, _positive_class(settings, task, run)
    l2 = recipe.choose_l2(_validation_loss, task, run) if settings.search else settings.l2
    model = LogisticRegression(X.shape[1], len(task.classes), l2)
    # The second derivative of the cross-entropy is p (1 - p), at most 1/4. Under softmax it is at most 1/2.
    curvature = 1 / 4 if len(task.classes) == 2 else 1 / 2
    optimizer = recipe.make_optimizer(model, X, settings, run, curvature=curvature, distance=1)
    if not recipe.descend(model, optimizer, task, settings, run, otherwise="L-BFGS"):
        fit_by_lbfgs(model, X, y)

    truth, predicted = task.y_test, Classifier(model, run.record).choose(model.predict_proba(task.x_test))
    recipe.report_weights(model.coef_, model.intercept_, task, run)
    run.plot("loss", plots.loss_curve, model.history)
    counts = metrics.confusion_matrix(truth, predicted, model.classes_)
    run.plot("confusion", plots.confusion_matrix, counts, task.classes)
    if X.shape[1] > 1 and len(task.classes) <= 10:
        run.plot("boundary", _boundary_of_best_pair, model, task)

    commonest = int(np.bincount(y).argmax())
    scores = {"test_accuracy": metrics.accuracy(truth, predicted)}
    scored = (
        (truth, predicted, "macro") if positive is None else (truth == positive, predicted == positive, None)
    )
    scores |= {
        f"test_{score.__name__}": score(*scored) for score in (metrics.precision, metrics.recall, metrics.f1)
    }
    scores["baseline_accuracy"] = float(np.mean(truth == commonest))
    if scores["test_accuracy"] <= scores["baseline_accuracy"]:
        recipe.report_defeat(f"always answering {task.classes[commonest]!r}", settings)
    whose = "the mean over all classes" if positive is None else f"for the class {task.classes[positive]!r}"
    print(printable(f"precision, recall and F1 are {whose} (see --positive)"))
    return scores


class Classifier(TableModel):
    """A run's model, which answers in the labels that it was trained on, at the run's threshold."""

    def __init__(self, model: LogisticRegression, record: Mapping[str, Any]) -> None:
        super().__init__(model, record)
        self.class_names, self.threshold = record["classes"], record["settings"].get("threshold")
        self.classes_ = np.array(record.get("labels") or _labels_of_first_release(record))
        self.positive = self.class_names.index(record.get("positive") or self.class_names[-1])

    def choose(self, probabilities: Floats) -> Any:
        """The number of the class for each row of probabilities."""
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        return np.where(probabilities[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)

    def predict(self, rows: Data) -> NDArray[Any]:
        """The label for each raw row."""
        return np.asarray(self.classes_[self.choose(self.predict_proba(rows))])


def _labels_of_first_release(record: Mapping[str, Any]) -> list[Any]:
    """It stored only the classes' names, also where the data had numbers."""
    names: list[Any] = record["classes"]
    if record["settings"]["data"] is None:
        return list(range(len(names)))
    numbers = [number(name, ".") for name in names]
    return names if None in numbers else numbers


def load(folder: Path) -> Classifier:
    """The model of a run, behind the encoder and the scaler that it was trained with."""
    record, weights = read_run(folder)
    model = LogisticRegression(len(record["features"]["names"]), len(record["classes"]))
    model.load_state_dict(weights)
    return Classifier(model, record)


def predict(model: Classifier, input: str | None, options: Options) -> dict[str, Any]:
    """The table's rows, each with its class and the probability of that class."""
    cells, rows = model.read(input, options.decimal)
    probabilities = model.predict_proba(rows)
    chosen = model.choose(probabilities)
    names, sureness = np.array(model.class_names)[chosen], probabilities[np.arange(len(chosen)), chosen]
    return beside(cells, prediction=names, probability=sureness.round(6))


def _positive_class(settings: Settings, task: tabular.Task, run: Run) -> int | None:
    """The class to look for: the one named, or the rarer of two, since to miss that one costs little accuracy."""
    classes, sizes = task.classes, np.bincount(task.y_train)
    if settings.threshold is not None and len(classes) > 2:
        raise InputError(f"--threshold needs two classes, but there are {len(classes)}. Leave it out.")
    if (name := settings.positive) is not None:
        matches = [name] if name in classes else [each for each in classes if tidy(each) == tidy(name)]
        if len(matches) != 1:
            raise InputError(f"There is no class {name!r} for --positive. Choose from {classes}.")
        positive = classes.index(matches[0])
    elif len(classes) == 2:
        positive = 0 if sizes[0] < sizes[1] else 1
    else:
        return None
    run.note(positive=classes[positive])
    return positive


def _quick_fit(x: Floats, y: Data, l2: float) -> LogisticRegression:
    return fit_by_lbfgs(LogisticRegression(x.shape[1], len(np.unique(y)), l2), x, y)


def _validation_loss(x: Floats, x_held: Floats, y: Data, y_held: Data, l2: float) -> float:
    right = _quick_fit(x, y, l2).predict_proba(x_held)[np.arange(len(y_held)), y_held]
    return float(-np.log(right + 1e-15).mean())


def _boundary_of_best_pair(model: LogisticRegression, task: tabular.Task) -> Any:
    """A plane shows two features, so this draws a model of only the two with the largest weights."""
    names = [name for name, _ in rank_features(model.coef_, task.names)[:2]]
    pair = [task.names.index(name) for name in names]
    x, y = task.x_train[:2000, pair], task.y_train[:2000]
    if len(np.unique(y)) == 1:  # so rare a class is not in the sample
        x, y = task.x_train[:, pair], task.y_train
    labels = [f"{name} (standardised)" for name in names]
    return plots.decision_boundary(_quick_fit(x, y, model.l2).predict, x, y, labels, task.classes)
