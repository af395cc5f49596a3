"""Logistic regression: a sigmoid of one score for two classes, and a softmax of one score each for more.

model = LogisticRegression(X.shape[1])
optimizer = optim.Adam(model.parameters(), lr=0.1)
model.fit(X, y, optimizer)
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import tinygrad_edu
from tinygrad_edu import Tensor, nn, optim, plots
from tinygrad_edu.data import as_labels, as_matrix, check_same_length, datasets
from tinygrad_edu.data.checks import Data, Floats
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import Run, metrics, option, tabular
from tinygrad_edu.training.explain import rank_features
from tinygrad_edu.zoo.affine import AffineModel

# The loss's second derivative at a row is p (1 - p). This is its size for a fairly confident prediction.
CURVATURE = 1 / 32


class LogisticRegression(AffineModel):
    """Minimises the summed cross-entropy + l2 / 2 * |w|^2. `l2` is 1 / `C` of scikit-learn's model.

    Labels may be numbers or text.
    """

    labels: Tensor  # `classes_` as JSON, because a state dict holds only Tensors

    def __init__(
        self, in_features: int, classes: int = 2, l2: float = 1.0, *, decorrelate: bool = True
    ) -> None:
        if classes < 2:
            raise InputError(f"A classifier needs at least 2 classes, not {classes}.")
        super().__init__(in_features, 1 if classes == 2 else classes, l2, decorrelate)
        self.register_buffer("labels", _as_bytes(np.arange(classes)))

    def fit(
        self, X: Data, y: Data, optimizer: optim.Optimizer, epochs: int | None = None, **options: Any
    ) -> Self:
        """Train until the weights settle, or for at most `epochs`. Other options go to `training.fit`."""
        X, y = as_matrix(X, columns=self.in_features), as_labels(y)
        rows = check_same_length(X=X, y=y)
        classes, targets = np.unique(y, return_inverse=True)
        if len(classes) == 1:
            raise InputError(f"Every label is {classes.item()!r}. A classifier needs at least two classes.")
        if len(classes) != len(self.classes_):
            raise InputError(
                f"y has {len(classes)} classes, but the model was made for {len(self.classes_)}. "
                f"Write LogisticRegression({self.in_features}, classes={len(classes)})."
            )
        self.labels = _as_bytes(classes)
        features = self._whiten(X, self.l2 / rows / CURVATURE, gain=CURVATURE**-0.5)
        error: nn.Module
        if len(classes) == 2:
            data, error = (features, targets[:, None].astype(np.float64)), nn.BCEWithLogitsLoss()
        else:
            data, error = (features, targets.astype(np.int64)), nn.CrossEntropyLoss()
        self._descend(data, error, self.l2 / rows / 2, optimizer, epochs, **{"tolerance": 1e-10, **options})
        return self

    def predict_proba(self, X: Data) -> Floats:
        """For each row of `X`, the probability of each class."""
        scores = tinygrad_edu.from_numpy(self._scores(X))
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
        """The weights in the data's own units: one row for two classes, and otherwise a row for each."""
        return self._weights()[0]

    @property
    def intercept_(self) -> Floats:
        """The scores when every column is 0."""
        intercepts = self._weights()[1]
        return (
            intercepts if len(intercepts) == 1 else intercepts - intercepts.mean()
        )  # softmax ignores a shift

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of `predict_proba`'s columns."""
        return np.array(json.loads(self.labels.numpy().tobytes()))

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        """Take the weights, and the labels too, however long their names are."""
        report = super().load_state_dict({**state_dict, "labels": self.labels}, strict, assign)
        self.labels = state_dict.get("labels", self.labels).clone()
        return report


def _as_bytes(labels: NDArray[Any]) -> Tensor:
    return tinygrad_edu.tensor(
        list(json.dumps(labels.tolist(), default=str).encode()), dtype=tinygrad_edu.uint8
    )


@dataclass
class Settings(tabular.DescentSettings):
    """Without --data, it tells malignant tumours from benign ones."""

    l2: float = option(1.0, "the penalty on the weights of the standardised features", at_least=0)
    threshold: float | None = option(
        None, "with two classes, predict the second from this probability up", at_least=0, at_most=1
    )


OPTIMIZERS: dict[str, Callable[..., optim.Optimizer]] = {
    "sgd": partial(optim.SGD, lr=0.15),
    "momentum": partial(optim.Momentum, lr=0.1, momentum=0.98, nesterov=True),
    "adam": partial(optim.Adam, lr=0.3),
}


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Fit the classifier, and score it on the test part."""
    task = tabular.prepare(settings, run, tabular.Task.of(datasets.breast_cancer()), classify=True)
    if settings.threshold is not None and len(task.classes) > 2:
        raise InputError(f"--threshold needs two classes, but there are {len(task.classes)}. Leave it out.")
    l2 = tabular.choose_l2(_validation_loss, task, run) if settings.search else settings.l2
    model = LogisticRegression(task.x_train.shape[1], len(task.classes), l2)
    run.keep(model)
    model.fit(
        task.x_train, task.y_train, settings.make_optimizer(model, OPTIMIZERS), **settings.fit_options(run)
    )

    truth, predicted = task.y_test, model.predict(task.x_test, settings.threshold)
    tabular.report_weights(model.coef_, model.intercept_, task, run)
    run.plot("loss", plots.loss_curve, model.history)
    counts = metrics.confusion_matrix(truth, predicted, model.classes_)
    run.plot("confusion", plots.confusion_matrix, counts, task.classes)
    if task.x_train.shape[1] > 1 and len(task.classes) <= 10:
        run.plot("boundary", _boundary_of_best_pair, model, task)
    average: metrics.Average = "binary" if len(task.classes) == 2 else "macro"
    return {
        "test_accuracy": metrics.accuracy(truth, predicted),
        "test_precision": metrics.precision(truth, predicted, average),
        "test_recall": metrics.recall(truth, predicted, average),
        "test_f1": metrics.f1(truth, predicted, average),
    }


def _quick_fit(x: Floats, y: Data, l2: float) -> LogisticRegression:
    model = LogisticRegression(x.shape[1], len(np.unique(y)), l2)
    return model.fit(x, y, OPTIMIZERS["momentum"](model.parameters()), 1000, tolerance=1e-6)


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
