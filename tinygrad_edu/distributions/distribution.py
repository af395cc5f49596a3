"""What all distributions share: their shapes, and the checking of parameters and values."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, Self

from tinygrad_edu.autograd.mode import no_grad
from tinygrad_edu.distributions.constraints import Constraint
from tinygrad_edu.size import Size
from tinygrad_edu.tensor import Tensor


class Distribution:
    """A batch of distributions. A sample has the shape `sample_shape + batch_shape + event_shape`.

    `event_shape` is that of one outcome, and `batch_shape` counts the separate distributions.
    """

    arg_constraints: Any = {}  # the Constraint on each parameter, by name
    support: Any = None  # the Constraint on values
    has_rsample: Any = False
    has_enumerate_support = False
    _validate_args = True

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            for name, constraint in self.arg_constraints.items():
                if name in self.__dict__:  # one that is worked out on demand needs no check
                    self._require(constraint, self.__dict__[name], f"parameter {name}")

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Choose whether distributions check their parameters and values. They do unless told not to."""
        if value not in (True, False):
            raise ValueError(f"expected True or False, not {value!r}")
        Distribution._validate_args = value

    @property
    def batch_shape(self) -> Size:
        """How many separate distributions there are."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one outcome."""
        return self._event_shape

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        """The likeliest value."""
        raise self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        """The expected squared distance from the mean."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The root of the variance."""
        return self.variance.sqrt()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw values, with no gradient."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw values as a function of the parameters and some noise, so that gradients flow through."""
        raise self._lacks("rsample")

    def log_prob(self, value: Tensor) -> Tensor:
        """The log of the probability, or of the density, at `value`."""
        raise self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of drawing no more than `value`."""
        raise self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of `cdf`."""
        raise self._lacks("icdf")

    def entropy(self) -> Tensor:
        """The expected value of -log_prob."""
        raise self._lacks("entropy")

    def perplexity(self) -> Tensor:
        """exp(entropy)"""
        return self.entropy().exp()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every possible value, along a new first dimension."""
        raise self._lacks("enumerate_support")

    def expand(self, batch_shape: Sequence[int]) -> Self:
        """The same distribution, repeated to fill a larger batch."""
        larger, rank = copy.copy(self), len(self._batch_shape)
        for name, part in vars(self).items():
            if isinstance(part, Tensor | Distribution):
                shape = part.shape if isinstance(part, Tensor) else part.batch_shape
                vars(larger)[name] = part.expand((*batch_shape, *shape[rank:]))
        larger._batch_shape = Size(batch_shape)
        return larger

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> tuple[int, ...]:
        return (*sample_shape, *self._batch_shape, *self._event_shape)

    def _for_each_in_batch(self, values: Tensor, expand: bool) -> Tensor:
        values = values.reshape(len(values), *[1] * len(self._batch_shape), *self._event_shape)
        return values.expand(self._extended_shape([len(values)])) if expand else values

    def _validate_sample(self, value: Tensor) -> None:
        if not self._validate_args:
            return
        if not isinstance(value, Tensor):
            raise ValueError(
                f"The value must be a Tensor, not {type(value).__name__}. Use torch.tensor(value)."
            )
        shape, expected, rank = value._array.shape, self._extended_shape(), len(self._event_shape)
        if shape != expected and (
            (rank and shape[-rank:] != self._event_shape)
            or any(a != b and 1 not in (a, b) for a, b in zip(shape[::-1], expected[::-1], strict=False))
        ):
            raise ValueError(
                f"A value of shape {list(shape)} does not fit {self}, which draws {list(expected)}."
            )
        if self.support is not None:
            self._require(self.support, value, "value argument")

    def _require(self, constraint: Constraint, value: Tensor, role: str) -> None:
        if not constraint.check(value).all():
            hint = " NaN usually means that training has diverged." if value.isnan().any() else ""
            raise ValueError(
                f"Expected {role} of distribution {type(self).__name__} to satisfy the constraint "
                f"{constraint}, but found invalid values.{hint}\n{value}"
            )

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {name}")

    def __repr__(self) -> str:
        given = {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}
        shown = (f"{name}: {value if value.numel() == 1 else value.shape}" for name, value in given.items())
        return f"{type(self).__name__}({', '.join(shown)})"
