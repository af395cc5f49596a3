"""Counts of repeated choices, such as the faces seen in ten rolls of a die."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tinygrad_edu.distributions import constraints
from tinygrad_edu.distributions.categorical import Categorical
from tinygrad_edu.distributions.distribution import Distribution
from tinygrad_edu.ops.views import broadcast_shapes
from tinygrad_edu.tensor import Tensor

_log_factorial = np.vectorize(lambda count: math.lgamma(count + 1), otypes=[float])


class Multinomial(Distribution):
    """How often each choice comes up in `total_count` draws from a Categorical."""

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError(f"total_count must be one int, not a {type(total_count).__name__}")
        self.total_count, self._categorical = total_count, Categorical(probs, logits, validate_args)
        super().__init__(self._categorical.batch_shape, (self._categorical._choices,), validate_args)

    @property
    def support(self) -> constraints.Constraint:
        """Rows of counts."""
        return constraints.multinomial(self.total_count)

    @property
    def probs(self) -> Tensor:
        """The probability of each choice."""
        return self._categorical.probs

    @property
    def logits(self) -> Tensor:
        """The log of the probability of each choice."""
        return self._categorical.logits

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        picks = self._categorical.sample((self.total_count, *sample_shape)).movedim(0, -1)
        counts = self.probs.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add(-1, picks, counts.new_ones(picks.shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        counts = value._array
        log_orderings = _log_factorial(counts.sum(-1)) - _log_factorial(counts).sum(-1)
        logits = self.logits.expand(broadcast_shapes(self.logits.shape, value.shape))
        logits = logits.masked_fill(value == 0, 0)  # so 0 * log 0 = 0
        return (value * logits).sum(-1) + logits.new_tensor(log_orderings)
