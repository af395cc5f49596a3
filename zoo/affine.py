"""What linear and logistic regression share: one linear layer, an L2 penalty, and descent to the minimum."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

import tinygrad_edu
from tinygrad_edu import Tensor, nn, optim, training
from tinygrad_edu.data.checks import Data, Floats, as_matrix
from tinygrad_edu.data.whitening import whitening
from tinygrad_edu.errors import InputError
from tinygrad_edu.training.loop import Loss

MAX_FEATURES = 4096  # whitening needs a square matrix of this size
MAX_EPOCHS = 20_000


class AffineModel(nn.Module):
    """scores = linear((x - center) @ basis), in float64.

    `fit` sets `center` and `basis` so that the layer sees whitened features, which lets one learning rate
    suit any data. The penalty, and `coef_`, are on the weights of the columns as they were given.
    """

    center: Tensor
    basis: Tensor

    def __init__(self, in_features: int, out_features: int, l2: float, decorrelate: bool) -> None:
        super().__init__()
        if not 1 <= in_features <= MAX_FEATURES:
            raise InputError(f"The model takes 1 to {MAX_FEATURES} features, not {in_features}.")
        if not 0 <= l2 < np.inf:
            raise InputError(f"l2 must be 0 or more, not {l2}.")
        self.in_features, self.l2, self.decorrelate = in_features, l2, decorrelate
        self.linear = nn.Linear(in_features, out_features, dtype=tinygrad_edu.float64)
        for parameter in self.linear.parameters():
            nn.init.zeros_(parameter)  # the loss is a bowl, so there is no symmetry to break
        self.register_buffer("center", tinygrad_edu.from_numpy(np.zeros(in_features)))
        self.register_buffer("basis", tinygrad_edu.from_numpy(np.eye(in_features)))
        self.history = training.History()

    def forward(self, x: Tensor) -> Tensor:
        """One row of scores for each row of `x`."""
        scores: Tensor = self.linear((x - self.center) @ self.basis)
        return scores

    def _weights(self) -> tuple[Floats, Floats]:
        """W and b, such that scores = X @ W.T + b."""
        layer = self.linear.state_dict()
        weights = layer["weight"].numpy() @ self.basis.numpy().T
        return weights, layer["bias"].numpy() - weights @ self.center.numpy()

    def _scores(self, X: Data) -> Floats:
        with tinygrad_edu.no_grad():
            scores: Floats = self(tinygrad_edu.tensor(as_matrix(X, columns=self.in_features))).numpy()
        return scores

    def _whiten(self, X: Floats, ridge: float, gain: float = 1.0) -> Floats:
        """Choose the coordinates, and return `X` in them."""
        if len(X) < 2:
            raise InputError("One row is too few to fit a model. Give X a row for each example.")
        center, basis = whitening(X, ridge, self.decorrelate)
        basis *= gain
        self.center, self.basis = tinygrad_edu.from_numpy(center), tinygrad_edu.from_numpy(basis)
        return (X - center) @ basis

    def _descend(
        self,
        data: tuple[Floats, Any],
        error: Loss,
        penalty: float,
        optimizer: optim.Optimizer,
        epochs: int | None,
        tolerance: float = 1e-15,
        **options: Any,
    ) -> None:
        """Lower error + penalty * |W|^2 until ten epochs change it by at most `tolerance`."""
        groups = getattr(optimizer, "param_groups", [])
        if not any(parameter is self.linear.weight for group in groups for parameter in group["params"]):
            raise InputError(
                "The optimizer must be made for this model: optim.SGD(model.parameters(), lr=0.1)."
            )
        if "validation" in options:  # the loop would be given it in the wrong coordinates
            raise InputError(
                "A regression trains to its minimum, with no validation. Choose l2 by grid_search."
            )
        rates = [group["lr"] for group in groups]
        in_batches = (options.get("batch_size") or np.inf) < len(data[0])
        span = 2 if in_batches else 50
        to_columns = self.basis.T * penalty**0.5

        def loss(scores: Tensor, targets: Tensor) -> Tensor:
            value = error(scores, targets)
            return value + (self.linear.weight @ to_columns).square().sum() if penalty else value

        def settle(history: training.History) -> bool:
            losses = history.train_loss
            # At a fixed rate, Adam and mini-batches circle the minimum for ever, so slow down when stuck.
            if len(losses) % span == 0 and len(losses) > span and "scheduler" not in options:
                stuck = max(losses[-span:]) >= max(losses[-2 * span : -span])
                for group in groups:
                    group["lr"] /= 2 if stuck else 1
            level = len(losses) >= 10 and max(losses[-10:]) - min(losses[-10:]) <= tolerance
            return level or (in_batches and groups[0]["lr"] < rates[0] / 1000)

        options = {"stop": settle, "progress": False, **options}
        try:
            limit = MAX_EPOCHS if epochs is None else epochs
            self.history = training.fit(self.linear, loss, optimizer, data, epochs=limit, **options)
        finally:
            for group, rate in zip(groups, rates, strict=True):
                group["lr"] = rate
        if epochs is None and not self.history.stopped_early:
            advice = "Raise the learning rate or l2, or use Momentum."
            warnings.warn(f"The weights were still moving after {MAX_EPOCHS} epochs. {advice}", stacklevel=3)
