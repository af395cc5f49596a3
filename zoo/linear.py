"""Linear regression, by gradient descent or in closed form.

model = LinearRegression(X.shape[1])
optimizer = optim.SGD(model.parameters(), lr=0.1)
model.fit(X, y, optimizer)
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

import tinygrad_edu
from tinygrad_edu import Tensor, nn, optim, plots
from tinygrad_edu.data import StandardScaler, as_matrix, as_vector, check_same_length, datasets
from tinygrad_edu.data.checks import Data, Floats
from tinygrad_edu.training import Run, metrics, option, tabular
from tinygrad_edu.zoo.affine import AffineModel


class LinearRegression(AffineModel):
    """Minimises |X w + b - y|^2 + l2 * |w|^2. `l2` is the `alpha` of scikit-learn's Ridge.

    `decorrelate=False` only rescales the columns, which shows how the optimizers cope with a narrow valley.
    """

    target_mean: Tensor
    target_scale: Tensor
    noise: Tensor  # the standard deviation of the training errors

    def __init__(self, in_features: int, l2: float = 0.0, *, decorrelate: bool = True) -> None:
        super().__init__(in_features, 1, l2, decorrelate)
        for name, value in ("target_mean", 0.0), ("target_scale", 1.0), ("noise", 1.0):
            self.register_buffer(name, tinygrad_edu.tensor(value, dtype=tinygrad_edu.float64))

    def forward(self, x: Tensor) -> Tensor:
        """One prediction for each row of `x`, in the target's units."""
        return super().forward(x).squeeze(-1) * self.target_scale + self.target_mean

    def fit(
        self, X: Data, y: Data, optimizer: optim.Optimizer, epochs: int | None = None, **options: Any
    ) -> Self:
        """Train until the weights settle, or for at most `epochs`. Other options go to `training.fit`."""
        features, targets = self._standardise(X, y)
        self._descend(
            (features, targets), nn.MSELoss(), self.l2 / len(features), optimizer, epochs, **options
        )
        return self._measure_noise(features, targets)

    def fit_closed_form(self, X: Data, y: Data) -> Self:
        """Solve the normal equations, w = pinv(X.T X + l2 I) X.T y, which is safe on collinear columns."""
        features, targets = self._standardise(X, y)
        basis = self.basis.numpy()  # the identity of the formula, in whitened coordinates, is basis.T basis
        curvature = features.T @ features + self.l2 * basis.T @ basis
        weight = np.linalg.pinv(curvature, rtol=1e-13, hermitian=True) @ (features.T @ targets)
        bias = tinygrad_edu.zeros(1)  # both sides are centred
        self.linear.load_state_dict({"weight": tinygrad_edu.from_numpy(weight.T), "bias": bias})
        return self._measure_noise(features, targets)

    def predict(self, X: Data) -> Floats:
        """One number for each row of `X`."""
        return self._scores(X)

    def predict_proba(self, X: Data, threshold: float | None = None) -> Floats:
        """The chances of a target below and above `threshold` (by default the mean), if errors are normal."""
        margin = self.predict(X) - (self.target_mean.item() if threshold is None else threshold)
        spread = max(self.noise.item(), 1e-12 * self.target_scale.item()) * math.sqrt(2)
        above = (1 + tinygrad_edu.from_numpy(margin / spread).erf().numpy()) / 2
        return np.column_stack([1 - above, above])

    @property
    def coef_(self) -> Floats:
        """The weight of each column, in the data's own units."""
        weights: Floats = self._weights()[0][0] * self.target_scale.item()
        return weights

    @property
    def intercept_(self) -> float:
        """The prediction when every column is 0."""
        return float(self._weights()[1][0] * self.target_scale.item() + self.target_mean.item())

    def _standardise(self, X: Data, y: Data) -> tuple[Floats, Floats]:
        X, y = as_matrix(X, columns=self.in_features), as_vector(y)[:, None]
        rows = check_same_length(X=X, y=y)
        scaler = StandardScaler().fit(y)
        self.target_mean.fill_(scaler.mean.item())
        self.target_scale.fill_(scaler.scale.item())
        return self._whiten(X, self.l2 / rows), scaler.transform(y)

    def _measure_noise(self, features: Floats, targets: Floats) -> Self:
        error = metrics.rmse(targets, self.linear(tinygrad_edu.from_numpy(features)))
        self.noise.fill_(error * self.target_scale.item())
        return self


@dataclass
class Settings(tabular.DescentSettings):
    """Without --data, it predicts an iris's petal width from its other three measurements."""

    l2: float = option(0.0, "the penalty on the weights of the standardised features", at_least=0)


OPTIMIZERS: dict[str, Callable[..., optim.Optimizer]] = {
    "sgd": partial(optim.SGD, lr=0.3),
    "momentum": partial(optim.Momentum, lr=0.3, nesterov=True),
    "adam": partial(optim.Adam, lr=0.05),
}


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Fit by descent, and compare with the closed form."""
    task = tabular.prepare(settings, run, _petal_width(), classify=False)
    width = task.x_train.shape[1]
    l2 = tabular.choose_l2(_validation_error, task, run) if settings.search else settings.l2
    model = LinearRegression(width, l2)
    run.keep(model)
    optimizer = settings.make_optimizer(model, OPTIMIZERS)
    model.fit(task.x_train, task.y_train, optimizer, **settings.fit_options(run))
    exact = LinearRegression(width, l2).fit_closed_form(task.x_train, task.y_train)

    predicted = model.predict(task.x_test)
    tabular.report_weights(model.coef_, model.intercept_, task, run)
    run.plot("loss", plots.loss_curve, model.history)
    run.plot("predicted", plots.predicted_against_true, task.y_test, predicted, task.target)
    return {
        "test_rmse": metrics.rmse(task.y_test, predicted),
        "test_mae": metrics.mae(task.y_test, predicted),
        "test_r2": metrics.r2(task.y_test, predicted),
        "closed_form_rmse": metrics.rmse(task.y_test, exact.predict(task.x_test)),
        "closed_form_weight_gap": float(np.abs(model.coef_ - exact.coef_).max()),
    }


def _validation_error(x: Floats, x_held: Floats, y: Floats, y_held: Floats, l2: float) -> float:
    return metrics.rmse(y_held, LinearRegression(x.shape[1], l2).fit_closed_form(x, y).predict(x_held))


def _petal_width() -> tabular.Task:
    iris = datasets.iris()
    train, test, names = iris.x_train, iris.x_test, iris.feature_names
    return tabular.Task(train[:, :3], train[:, 3], test[:, :3], test[:, 3], names[:3], names[3])
