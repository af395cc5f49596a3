"""The number of heads in several tosses of a coin."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.distributions import constraints
from tinygrad_edu.distributions.bernoulli import CoinTosses
from tinygrad_edu.distributions.utils import broadcast_all, one_of
from tinygrad_edu.generator import default_generator
from tinygrad_edu.nn.functional import logsigmoid
from tinygrad_edu.ops.creation import arange
from tinygrad_edu.tensor import Tensor


class Binomial(CoinTosses):
    """Draws how many of `total_count` tosses succeed, where each does with probability `probs`."""

    arg_constraints = {
        "total_count": constraints.nonnegative_integer,
        "probs": constraints.unit_interval,
        "logits": constraints.real,
    }
    has_enumerate_support = True

    def __init__(
        self,
        total_count: Tensor | int = 1,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        count, given = broadcast_all(total_count, one_of(probs, logits))
        self.total_count = count.type_as(given)
        setattr(self, "probs" if logits is None else "logits", given)
        super().__init__(given.shape, validate_args=validate_args)

    @property
    def support(self) -> constraints.Constraint:
        """The counts from 0 to `total_count`."""
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> Tensor:
        return ((self.total_count + 1) * self.probs).floor().clamp(max=self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return door.compute(_draw, self.total_count.expand(shape), self.probs.detach().expand(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        n, k = self.total_count, value
        log_ways = (n + 1).lgamma() - (k + 1).lgamma() - (n - k + 1).lgamma()
        return log_ways + k * logsigmoid(self.logits) + (n - k) * logsigmoid(-self.logits)

    def entropy(self) -> Tensor:
        log_p = self.log_prob(self.enumerate_support(expand=False))
        return -(log_p.exp() * log_p).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        most = int(self.total_count.max())
        if (self.total_count != most).any():
            raise NotImplementedError("the values cannot be listed unless every total_count is the same")
        return self._for_each_in_batch(arange(most + 1, dtype=self.total_count.dtype), expand)


def _draw(counts: Array, chances: Array) -> Array:
    drawn = map(_heads, map(float, counts.flat), map(float, chances.flat))
    return np.fromiter(drawn, chances.dtype, chances.size).reshape(chances.shape)


def _heads(n: float, p: float) -> float:
    """One sample, which uses the generator as PyTorch does."""
    if n <= 0 or not p > 0:
        return 0
    if p > 0.5:
        return n - _heads(n, 1 - p)
    if n * p >= 10:
        return _heads_by_rejection(n, p)
    heads = tosses = 0  # skip from one success to the next, until the tosses run out
    while (tosses := tosses + math.ceil(math.log(default_generator.uniform(1).item()) / math.log1p(-p))) <= n:
        heads += 1
    return heads


def _heads_by_rejection(n: float, p: float) -> float:
    """Hoermann's transformed rejection (1993)."""

    def log_height(k: int) -> float:
        return k * math.log(p / (1 - p)) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    spread, peak = math.sqrt(n * p * (1 - p)), log_height(math.floor((n + 1) * p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = (default_generator.uniform(2) - (0.5, 0)).tolist()
        margin = 0.5 - abs(u)
        k: int = math.floor((2 * a / margin + b) * u + n * p + 0.5)
        height = v * (2.83 + 5.1 / b) * spread / (a / margin**2 + b)
        if 0 <= k <= n and math.log(height) <= log_height(k) - peak:
            return k
