"""Linear regression: the plane X w + b with the least squared error, by gradient descent or in closed form.

From w = 0, each step goes against the gradient of the mean squared error, which is 2 X.T (X w + b - y) / rows:

    model = LinearRegression(X.shape[1])
    optimizer = optim.SGD(model.parameters(), lr=0.1)
    model.fit(X, y, optimizer)

One learning rate suits all the weights only if the columns are of like scale, so standardise them first:
X = data.StandardScaler().fit_transform(X)
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

import tinygrad_edu
from tinygrad_edu import Tensor, optim, plots
from tinygrad_edu.data import StandardScaler, as_matrix, as_vector, check_same_length, datasets
from tinygrad_edu.data.checks import Data, Floats
from tinygrad_edu.nn import functional as F
from tinygrad_edu.training import Run, metrics, option, recipe, tabular
from tinygrad_edu.training.descent import Descent
from tinygrad_edu.training.record import read_run
from tinygrad_edu.training.regression import Regression, least_squares, zero_layer
from tinygrad_edu.training.table_model import Options, TableModel, beside


class LinearRegression(Regression):
    """Minimises mean((X w + b - y)^2) + l2 * |w|^2 / rows. `l2` is the `alpha` of scikit-learn's Ridge."""

    def __init__(self, in_features: int, l2: float = 0.0, *, decorrelate: bool = False) -> None:
        super().__init__(l2, decorrelate)
        self.linear = zero_layer(in_features, 1)
        for name in "target_mean", "noise":  # for predict_proba
            self.register_buffer(name, tinygrad_edu.zeros((), dtype=tinygrad_edu.float64))

    def forward(self, x: Tensor) -> Tensor:
        """One prediction for each row of `x`."""
        scores: Tensor = self.linear(x.double())
        return scores.squeeze(-1)

    def loss(self, x: Tensor, y: Tensor, rows: int) -> Tensor:
        """The mean error on these rows, plus the penalty shared out over all the `rows` of the data."""
        return F.mse_loss(self(x), y) + self.l2 / rows * self.linear.weight.square().sum()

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

        `capture` gives the same numbers sooner. The other options are `training.fit`'s `batch_size`, `progress`
        and `checkpoint`.
        """
        X, y = as_matrix(X, columns=self.in_features), as_vector(y)
        flat = 1e-8 * y.std() + 1e-12 * abs(y.mean())  # the gradient is in the target's units

        def step(x: Tensor, target: Tensor) -> Tensor:
            optimizer.zero_grad()
            loss = self.loss(x, target, len(X))
            loss.backward()
            optimizer.step()
            return loss

        step = tinygrad_edu.capture(step) if capture else step
        with Descent(self, optimizer, X, y, epochs, **{"tolerance": flat, **options}) as descent:
            for x, target in descent:
                descent.add(step(x, target))
        return self._measure_noise(X, y)

    def fit_closed_form(self, X: Data, y: Data) -> Self:
        """Solve the normal equations on centred data: w = pinv(X.T X + l2 I) X.T y."""
        X, y = as_matrix(X, columns=self.in_features), as_vector(y)
        check_same_length(X=X, y=y)
        centre = StandardScaler().fit(X).mean
        weight = least_squares(X - centre, y - y.mean(), self.l2)
        bias = y.mean() - centre @ weight
        self.linear.load_state_dict(
            {"weight": tinygrad_edu.tensor(weight[None]), "bias": tinygrad_edu.tensor(bias[None])}
        )
        self.fitted = True
        return self._measure_noise(X, y)

    def predict(self, X: Data) -> Floats:
        """One number for each row of `X`."""
        return self.scores(X)

    def predict_proba(self, X: Data, threshold: float | None = None) -> Floats:
        """The chances of a target below and above `threshold` (by default the mean), if errors are normal."""
        margin = self.predict(X) - (self.target_mean.item() if threshold is None else threshold)
        spread = max(self.noise.item(), 1e-100) * math.sqrt(2)
        above = (1 + tinygrad_edu.from_numpy(margin / spread).erf().numpy()) / 2
        return np.column_stack([1 - above, above])

    @property
    def coef_(self) -> Floats:
        """A copy of the layer's weight: one number for each column."""
        return np.array(self.linear.weight.tolist()[0])

    @property
    def intercept_(self) -> float:
        """The layer's bias: the prediction when every column is 0."""
        return float(self.linear.state_dict()["bias"])

    def _measure_noise(self, X: Floats, y: Floats) -> Self:
        self.target_mean.fill_(y.mean())
        self.noise.fill_(metrics.rmse(y, self.predict(X)))
        return self

    target_mean: Tensor
    noise: Tensor  # the standard deviation of the training errors


# ---- The commands: `train linear` and `predict`


@dataclass
class Settings(recipe.DescentSettings):
    """Without --data, it predicts an iris's petal width from its other three measurements."""

    l2: float = option(0.0, "the penalty on the standardised features' weights", at_least=0, unless="search")


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Standardise the columns, fit by descent, and compare with the closed form and with the mean."""
    task = tabular.prepare(settings, run, _petal_width(), classify=False)
    X, y = task.x_train, task.y_train
    l2 = recipe.choose_l2(_validation_error, task, run) if settings.search else settings.l2
    model = LinearRegression(X.shape[1], l2)
    exact = LinearRegression(X.shape[1], l2).fit_closed_form(X, y)
    # The second derivative of a squared error is 2. Adam's steps are in the target's units.
    optimizer = recipe.make_optimizer(
        model, X, settings, run, curvature=2, distance=math.hypot(y.mean(), y.std())
    )
    if not recipe.descend(model, optimizer, task, settings, run, otherwise="the closed form"):
        model.load_state_dict(exact.state_dict())

    predicted = model.predict(task.x_test)
    recipe.report_weights(model.coef_, model.intercept_, task, run)
    run.plot("loss", plots.loss_curve, model.history)
    run.plot("predicted", plots.predicted_against_true, task.y_test, predicted, task.target)
    scores = {
        "test_rmse": metrics.rmse(task.y_test, predicted),
        "test_mae": metrics.mae(task.y_test, predicted),
        "test_r2": metrics.r2(task.y_test, predicted),
        "baseline_rmse": metrics.rmse(task.y_test, np.full(len(predicted), y.mean())),
        "closed_form_rmse": metrics.rmse(task.y_test, exact.predict(task.x_test)),
        "closed_form_weight_gap": float(np.abs(model.coef_ - exact.coef_).max()),
    }
    if scores["test_rmse"] > scores["baseline_rmse"]:
        recipe.report_defeat("always predicting the training mean", settings)
    return scores


def load(folder: Path) -> TableModel:
    """The model of a run, behind the encoder and the scaler that it was trained with."""
    record, weights = read_run(folder)
    model = LinearRegression(len(record["features"]["names"]))
    model.load_state_dict(weights)
    return TableModel(model, record)


def predict(model: TableModel, input: str | None, options: Options) -> dict[str, Any]:
    """The table's rows, each with its prediction."""
    cells, rows = model.read(input, options.decimal)
    return beside(cells, prediction=model.predict(rows))


def _validation_error(x: Floats, x_held: Floats, y: Floats, y_held: Floats, l2: float) -> float:
    return metrics.rmse(y_held, LinearRegression(x.shape[1], l2).fit_closed_form(x, y).predict(x_held))


def _petal_width() -> tabular.Task:
    iris = datasets.iris()
    train, test, names = iris.x_train, iris.x_test, iris.feature_names
    return tabular.Task(train[:, :3], train[:, 3], test[:, :3], test[:, 3], names[:3], names[3])
