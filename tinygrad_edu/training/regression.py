"""What the zoo's two regressions share beside the model: checks, the formula for least squares, and old weights."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

import tinygrad_edu
from tinygrad_edu import nn
from tinygrad_edu.data.checks import Data, Floats, as_matrix
from tinygrad_edu.errors import InputError
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training.history import History


def zero_layer(in_features: int, out_features: int) -> nn.Linear:
    """A linear layer in float64 that starts from zero. The loss is a bowl, so there is no symmetry to break."""
    if in_features < 1:
        raise InputError(f"The model needs at least 1 feature, not {in_features}.")
    layer = nn.Linear(in_features, out_features, dtype=tinygrad_edu.float64)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Regression(nn.Module):
    """A model that is one layer, `linear`, with a penalty `l2` on its weights."""

    linear: nn.Linear

    def __init__(self, l2: float, decorrelate: bool = False) -> None:
        super().__init__()
        if not 0 <= l2 < np.inf:
            raise InputError(f"l2 must be 0 or more, not {l2}.")
        if decorrelate:
            raise InputError("The columns are used as given. Leave out decorrelate, and use StandardScaler.")
        self.l2, self.history, self.fitted = l2, History(), False

    @property
    def in_features(self) -> int:
        """How many columns the model takes."""
        return self.linear.in_features

    def scores(self, X: Data) -> Floats:
        """The layer's output for the rows of `X`, once it has been trained: by `fit`, or by a loop of yours."""
        if not self.fitted and not any(parameter.any() for parameter in self.parameters()):
            raise RuntimeError(f"This {type(self).__name__} has not been trained. Call its fit first.")
        with tinygrad_edu.no_grad():
            scores: Floats = self(tinygrad_edu.tensor(as_matrix(X, columns=self.in_features))).numpy()
        return scores

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        """Take the weights, also as the first release stored them."""
        return super().load_state_dict(_in_plain_coordinates(state_dict), strict, assign)


def _in_plain_coordinates(state: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """The first release computed linear((x - center) @ basis) * target_scale + target_mean: itself one layer."""
    if "basis" not in state:
        return state
    state = dict(state)
    scale = state.pop("target_scale", 1.0)
    weight = state["linear.weight"] @ state.pop("basis").T * scale
    bias = state["linear.bias"] * scale + state.get("target_mean", 0.0) - weight @ state.pop("center")
    return state | {"linear.weight": weight, "linear.bias": bias}


def least_squares(X: Floats, y: Floats, l2: float) -> Floats:
    """w = pinv(X.T X + l2 I) X.T y. Forming X.T X would lose half of the digits, so this uses the SVD of X."""
    if len(X) > X.shape[1]:  # the same problem in as few rows as there are columns
        triangle = np.asarray(np.linalg.qr(np.column_stack([X, y]), mode="r"))
        X, y = triangle[:-1, :-1], triangle[:-1, -1]
    lengths = np.linalg.norm(X, axis=0)
    rank = np.linalg.matrix_rank(X / np.where(lengths, lengths, 1), rtol=1e-10)  # whatever the columns' units
    order = np.argsort(-lengths)  # with the long columns first, the short ones keep their digits
    U, s, Vt = np.linalg.svd(X[:, order], full_matrices=False)
    U, s, Vt = U[:, :rank], s[:rank], Vt[:rank]
    weights: Floats = Vt.T @ (s / (s**2 + l2) * (U.T @ y))
    return weights[np.argsort(order)]
