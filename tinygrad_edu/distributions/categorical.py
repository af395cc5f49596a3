"""The choice of one among n: a class, a character or an action."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.distributions import constraints
from tinygrad_edu.distributions.distribution import Distribution
from tinygrad_edu.distributions.utils import clamp_probs, one_of
from tinygrad_edu.mistakes.loss_inputs import check_logits, check_probs
from tinygrad_edu.ops.creation import arange, full
from tinygrad_edu.ops.operands import floating
from tinygrad_edu.random import multinomial
from tinygrad_edu.tensor import Tensor


class Categorical(Distribution):
    """Draws 0 to n - 1, given n weights (`probs`) or n scores (`logits`) along the last dimension."""

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}
    has_enumerate_support = True

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        given = one_of(probs, logits)
        if given.dim() < 1:
            raise ValueError("`probs` or `logits` must have a dimension, with one number for each choice.")
        if logits is None:
            check_probs("Categorical", given)
            self.probs = given / given.sum(-1, keepdim=True)
        else:
            check_logits("Categorical", given)
            self.logits = named("SubBackward0", floating(given).log_softmax(-1))
        *batch_shape, self._choices = given._array.shape
        super().__init__(batch_shape, validate_args=validate_args)

    @cached_property
    def probs(self) -> Tensor:
        """The probability of each choice."""
        return self.logits.softmax(-1)

    @cached_property
    def logits(self) -> Tensor:
        """The log of the probability of each choice."""
        return clamp_probs(self.probs).log()

    @property
    def param_shape(self) -> Sequence[int]:
        """The shape of `probs`."""
        return self.probs.shape

    @property
    def support(self) -> constraints.Constraint:
        """The whole numbers from 0 to n - 1."""
        return constraints.integer_interval(0, self._choices - 1)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    @property
    def mean(self) -> Tensor:
        """NaN, since the choices are labels and not amounts."""
        return full(self._batch_shape, math.nan, dtype=self.probs.dtype)

    variance = mean

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        rows = self.probs.detach().reshape(-1, self._choices)
        picks = multinomial(rows, math.prod(sample_shape), replacement=True)
        return door.compute(
            lambda picks, shape: picks.T.reshape(shape), picks, self._extended_shape(sample_shape)
        )

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        logits, picks = self.logits, value.long().clone()
        if picks.shape != self._batch_shape:
            # Each value looks in its own row. Expanding the rows would make their gradient as large as both together.
            starts = arange(0, logits.numel(), self._choices).reshape(self._batch_shape)
            return logits.take(starts + picks).unsqueeze(-1).squeeze(-1)
        return logits.gather(-1, picks.unsqueeze(-1)).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=float(np.finfo(self.logits._array.dtype).min))  # so 0 * log 0 = 0
        return -(self.probs * finite).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._for_each_in_batch(arange(self._choices), expand)
