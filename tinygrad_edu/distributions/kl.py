"""The Kullback-Leibler divergence: KL(p, q) is the mean of log p(x) - log q(x), for x drawn from p."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import product
from typing import Any

from tinygrad_edu.distributions.bernoulli import Bernoulli, CoinTosses
from tinygrad_edu.distributions.beta import Beta
from tinygrad_edu.distributions.binomial import Binomial
from tinygrad_edu.distributions.categorical import Categorical
from tinygrad_edu.distributions.distribution import Distribution
from tinygrad_edu.distributions.exponential import Exponential
from tinygrad_edu.distributions.independent import Independent
from tinygrad_edu.distributions.multivariate_normal import MultivariateNormal
from tinygrad_edu.distributions.normal import Normal
from tinygrad_edu.distributions.one_hot_categorical import OneHotCategorical
from tinygrad_edu.distributions.poisson import Poisson
from tinygrad_edu.distributions.uniform import Uniform
from tinygrad_edu.nn.functional import logsigmoid
from tinygrad_edu.tensor import Tensor

Formula = Callable[[Any, Any], Tensor]
_FORMULAS: dict[tuple[type, type], Formula] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[Formula], Formula]:
    """A decorator that gives `kl_divergence` its formula for a pair of classes."""

    def register(formula: Formula) -> Formula:
        _FORMULAS[type_p, type_q] = formula
        return formula

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """KL(p, q) for each distribution in the batch."""
    for pair in product(type(p).__mro__, type(q).__mro__):
        if pair in _FORMULAS:
            return _FORMULAS[pair](p, q)
    raise NotImplementedError(
        f"No formula for KL({type(p).__name__}, {type(q).__name__}). Add one with register_kl."
    )


@register_kl(Normal, Normal)
def _normals(p: Normal, q: Normal) -> Tensor:
    ratio, shift = p.scale / q.scale, (p.loc - q.loc) / q.scale
    return (ratio**2 + shift**2 - 1) / 2 - ratio.log()


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normals(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"the event shapes differ: {list(p.event_shape)} and {list(q.event_shape)}")
    spread, shift = q._whitened_square(p._factor), q._whitened_square((p.loc - q.loc).unsqueeze(-1))
    return (spread + shift) / 2 + q._log_normalizer() - p.entropy()


def _outcome(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    """One outcome's share, p * log(p / q): nothing where p is 0, and otherwise infinite where q is 0."""
    return (p * log_ratio.masked_fill(p == 0, 0)).masked_fill((q == 0) & (p != 0), math.inf)


@register_kl(Categorical, Categorical)
def _categoricals(p: Categorical, q: Categorical) -> Tensor:
    return _outcome(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(OneHotCategorical, OneHotCategorical)
def _one_hots(p: OneHotCategorical, q: OneHotCategorical) -> Tensor:
    return _categoricals(p._categorical, q._categorical)


@register_kl(Bernoulli, Bernoulli)
def _bernoullis(p: CoinTosses, q: CoinTosses) -> Tensor:
    heads = _outcome(p.probs, q.probs, logsigmoid(p.logits) - logsigmoid(q.logits))
    tails = _outcome(1 - p.probs, 1 - q.probs, logsigmoid(-p.logits) - logsigmoid(-q.logits))
    return heads + tails


@register_kl(Binomial, Binomial)
def _binomials(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError("No formula for KL between Binomials where q has the larger total_count")
    return (p.total_count * _bernoullis(p, q)).masked_fill(p.total_count > q.total_count, math.inf)


@register_kl(Poisson, Poisson)
def _poissons(p: Poisson, q: Poisson) -> Tensor:
    return p.rate * (p.rate.log() - q.rate.log()) - p.rate + q.rate


@register_kl(Beta, Beta)
def _betas(p: Beta, q: Beta) -> Tensor:
    return p._mean_log_density(p) - p._mean_log_density(q)


@register_kl(Uniform, Uniform)
def _uniforms(p: Uniform, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).masked_fill((p.low < q.low) | (p.high > q.high), math.inf)


@register_kl(Exponential, Exponential)
def _exponentials(p: Exponential, q: Exponential) -> Tensor:
    ratio = q.rate / p.rate
    return ratio - 1 - ratio.log()


@register_kl(Independent, Independent)
def _independents(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("the two must reinterpret the same number of dimensions")
    return p._sum_event(kl_divergence(p.base_dist, q.base_dist))
