"""A distribution over probabilities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu.autograd.function import Function, once_differentiable
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.distributions import constraints
from tinygrad_edu.distributions.distribution import Distribution
from tinygrad_edu.distributions.utils import broadcast_all
from tinygrad_edu.generator import default_generator
from tinygrad_edu.ops.more.special import Polygamma
from tinygrad_edu.tensor import Tensor


class Beta(Distribution):
    """Its density is in proportion to x**(a - 1) * (1 - x)**(b - 1), for a = concentration1 and b = concentration0."""

    arg_constraints = {"concentration1": constraints.positive, "concentration0": constraints.positive}
    support = constraints.unit_interval
    has_rsample = True

    def __init__(
        self,
        concentration1: Tensor | float,
        concentration0: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        self.concentration1, self.concentration0 = broadcast_all(concentration1, concentration0)
        super().__init__(self.concentration1.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration1 / (self.concentration1 + self.concentration0)

    @property
    def mode(self) -> Tensor:
        a, b = (self.concentration1 - 1).clamp(min=0), (self.concentration0 - 1).clamp(min=0)
        peaks_at_both_ends = (self.concentration1 < 1) & (self.concentration0 < 1)
        return (a / (a + b)).masked_fill(peaks_at_both_ends, 1)

    @property
    def variance(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return a * b / ((a + b) ** 2 * (a + b + 1))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        sample: Tensor = BetaSample.apply(
            self.concentration1.expand(shape), self.concentration0.expand(shape)
        )
        return sample

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        a, b = self.concentration1, self.concentration0
        return (a - 1).xlogy(value) + (b - 1).xlogy(1 - value) - self._log_normalizer()

    def entropy(self) -> Tensor:
        return -self._mean_log_density(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"  # as in PyTorch

    def _log_normalizer(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return a.lgamma() + b.lgamma() - (a + b).lgamma()

    def _mean_log_density(self, of: Beta) -> Tensor:
        """The mean of `of.log_prob(x)`, for x drawn from this distribution."""
        a, b = self.concentration1, self.concentration0
        log_x, log_rest = a.digamma() - (a + b).digamma(), b.digamma() - (a + b).digamma()
        return (of.concentration1 - 1) * log_x + (of.concentration0 - 1) * log_rest - of._log_normalizer()


class BetaSample(Function):
    """A sample x that moves with a and b so that cdf(x) stays put: dx/da = -(d cdf / da) / density."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Tensor:
        x = door.compute(_draw, a, b)
        ctx.save_for_backward(x, a, b)
        return x

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        return tuple(
            grad * slope.type_as(grad) for slope in door.compute_several(_slopes, *ctx.saved_tensors)
        )


def _draw(a: Array, b: Array) -> Array:
    """The first one's share of two gamma samples, kept just inside (0, 1)."""
    shapes, limits = np.stack([a, b], -1), np.finfo(a.dtype)
    gammas = np.fromiter(map(_gamma, map(float, shapes.flat)), float).reshape(shapes.shape)
    gammas = np.maximum(gammas, np.finfo(float).tiny)
    return np.clip((gammas[..., 0] / gammas.sum(-1)).astype(a.dtype), limits.tiny, 1 - limits.epsneg)


def _gamma(shape: float) -> float:
    """One sample by the method of Marsaglia and Tsang (2000), which uses the generator as PyTorch does."""
    if not shape >= 1:
        if not shape > 0:
            return math.nan
        return float((1 - default_generator.uniform(1).item()) ** (1 / shape)) * _gamma(shape + 1)
    d = shape - 1 / 3
    while True:
        z = default_generator.normal(1, np.dtype(float)).item()
        v: float = (1 + z / math.sqrt(9 * d)) ** 3
        if v > 0 and not math.log(1 - default_generator.uniform(1).item()) >= z * z / 2 + d * (
            1 - v + math.log(v)
        ):
            return d * v


def _slopes(x: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """dx/da and dx/db, from cdf(x) = density(x) * x * (1 - x) * fraction(x, a, b) / a."""
    x, a, b = (each.astype(float) for each in (x, a, b))
    mirrored = x > (a + 1) / (a + b + 2)  # there the fraction converges slowly, and that of 1 - x quickly
    x, a, b = np.where(mirrored, 1 - x, x), np.where(mirrored, b, a), np.where(mirrored, a, b)
    digamma, fraction, h = Polygamma(0).forward, _fraction(x, a, b), 1e-6
    by_a = (_fraction(x, a * (1 + h), b) - _fraction(x, a * (1 - h), b)) / (2 * h * a)
    by_b = (_fraction(x, a, b * (1 + h)) - _fraction(x, a, b * (1 - h))) / (2 * h * b)
    by_a += fraction * (np.log(x) - 1 / a - digamma(a) + digamma(a + b))
    by_b += fraction * (np.log1p(-x) - digamma(b) + digamma(a + b))
    scale = x * (1 - x) / a
    return scale * np.where(mirrored, by_b, -by_a), scale * np.where(mirrored, by_a, -by_b)


def _fraction(x: Array, a: Array, b: Array) -> Array:
    """The continued fraction of the incomplete beta function, from its tail up."""
    tail = 1
    for m in reversed(range(30 + 2 * int(np.sqrt(np.minimum(a, b).max(initial=0))))):
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        tail = 1 + odd / (1 + even / tail)
    return 1 / tail
