"""The bell curve in several dimensions, which may be correlated."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Self

from tinygrad_edu import linalg
from tinygrad_edu.distributions import constraints
from tinygrad_edu.distributions.distribution import Distribution
from tinygrad_edu.distributions.normal import LOG_ROOT_TWO_PI
from tinygrad_edu.ops.views import broadcast_shapes
from tinygrad_edu.random import randn
from tinygrad_edu.size import Size
from tinygrad_edu.tensor import Tensor


class MultivariateNormal(Distribution):
    """Draws loc + L @ noise, where the lower triangle L is `scale_tril` and L @ L.T is the covariance."""

    arg_constraints = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        forms = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        given = [(name, matrix) for name, matrix in forms.items() if matrix is not None]
        if len(given) != 1:
            raise ValueError(f"Give exactly one of {', '.join(forms)}.")
        ((name, matrix),) = given
        if loc.ndim < 1 or matrix.ndim < 2:
            raise ValueError(f"loc needs at least 1 dimension, and {name} at least 2.")
        batch_shape = broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc = loc.expand(*batch_shape, -1)
        setattr(self, name, matrix)  # it is checked and factorised before it is repeated for the batch
        super().__init__(batch_shape, loc.shape[-1:], validate_args)
        setattr(self, name, self._for_batch(matrix))
        if scale_tril is None:
            matrix = linalg.cholesky(linalg.inv(matrix) if covariance_matrix is None else matrix)
        self._factor = matrix

    def _for_batch(self, matrix: Tensor) -> Tensor:
        return matrix.expand(*self._batch_shape, -1, -1)

    def expand(self, batch_shape: Sequence[int]) -> Self:
        larger = copy.copy(self)
        larger._batch_shape, larger.loc = Size(batch_shape), self.loc.expand(*batch_shape, -1)
        for name in vars(self).keys() & {"covariance_matrix", "precision_matrix", "scale_tril"}:
            setattr(larger, name, larger._for_batch(getattr(self, name)))
        return larger

    @cached_property
    def scale_tril(self) -> Tensor:
        """The lower triangle L."""
        return self._for_batch(self._factor)

    @cached_property
    def covariance_matrix(self) -> Tensor:
        """L @ L.T"""
        return self._for_batch(self._factor @ self._factor.mT)

    @cached_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        return self._for_batch(linalg.inv(self._factor @ self._factor.mT))

    @property
    def mean(self) -> Tensor:
        return self.loc

    mode = mean

    @property
    def variance(self) -> Tensor:
        return (self._factor**2).sum(-1).expand(self.loc.shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = randn(self._extended_shape(sample_shape), dtype=self.loc.dtype)
        return self.loc + (self._factor @ noise.unsqueeze(-1)).squeeze(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return -0.5 * self._whitened_square((value - self.loc).unsqueeze(-1)) - self._log_normalizer()

    def entropy(self) -> Tensor:
        return self._log_normalizer() + 0.5 * self._event_shape.numel()

    def _whitened_square(self, columns: Tensor) -> Tensor:
        """The sum of the squares of inv(L) @ columns."""
        return ((linalg.inv(self._factor.tril()) @ columns) ** 2).sum((-2, -1))

    def _log_normalizer(self) -> Tensor:
        return (self._factor.diagonal(0, -2, -1).log() + LOG_ROOT_TWO_PI).sum(-1).expand(self._batch_shape)
