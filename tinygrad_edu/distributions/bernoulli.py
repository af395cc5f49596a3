"""The toss of a coin."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

from tinygrad_edu.distributions import constraints
from tinygrad_edu.distributions.distribution import Distribution
from tinygrad_edu.distributions.utils import broadcast_all, clamp_probs, one_of
from tinygrad_edu.nn.functional import binary_cross_entropy_with_logits
from tinygrad_edu.ops.creation import arange
from tinygrad_edu.random import rand
from tinygrad_edu.tensor import Tensor


class CoinTosses(Distribution):
    """A distribution of tosses of a coin, which is given by either `probs` or `logits`."""

    @cached_property
    def probs(self) -> Tensor:
        """The probability of 1."""
        return self.logits.sigmoid()

    @cached_property
    def logits(self) -> Tensor:
        """The log of the odds of 1."""
        p = clamp_probs(self.probs)
        return p.log() - (-p).log1p()

    @property
    def param_shape(self) -> Sequence[int]:
        """The shape of `probs`."""
        return self._batch_shape


class Bernoulli(CoinTosses):
    """Draws 1.0 with probability `probs`, which is sigmoid(`logits`), and otherwise 0.0."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.boolean
    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        (given,) = broadcast_all(one_of(probs, logits))
        if logits is None:
            self.probs = given
        else:
            self.logits = given
        super().__init__(given.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return (self.probs > 0.5).type_as(self.probs).masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        chance = rand(self._extended_shape(sample_shape), dtype=self.probs.dtype)
        return (chance < self.probs).type_as(chance)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        logits, value = broadcast_all(self.logits, value)
        return -binary_cross_entropy_with_logits(logits, value, reduction="none")

    def entropy(self) -> Tensor:
        return binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._for_each_in_batch(arange(2, dtype=self.probs.dtype), expand)
