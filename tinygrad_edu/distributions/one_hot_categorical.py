"""A Categorical whose outcome is a row with a single 1."""

from __future__ import annotations

from tinygrad_edu.distributions import constraints
from tinygrad_edu.distributions.multinomial import Multinomial
from tinygrad_edu.ops.creation import eye
from tinygrad_edu.tensor import Tensor


class OneHotCategorical(Multinomial):
    """Draws one-hot rows, which are the counts after a single draw."""

    has_enumerate_support = True

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        super().__init__(1, probs, logits, validate_args)

    @property
    def support(self) -> constraints.Constraint:
        """Rows with a single 1."""
        return constraints.one_hot

    @property
    def mode(self) -> Tensor:
        return self._rows()[self._categorical.mode]

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return self._categorical.log_prob(value.argmax(-1))

    def entropy(self) -> Tensor:
        return self._categorical.entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._for_each_in_batch(self._rows(), expand)

    def _rows(self) -> Tensor:
        return eye(self._event_shape[0], dtype=self.probs.dtype)
