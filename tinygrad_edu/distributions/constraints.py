"""The values that a distribution's parameters and samples may take."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.tensor import Tensor


class Constraint:
    """A set of values: its name for messages, and a test of membership on plain arrays."""

    def __init__(self, name: str, holds: Callable[[Array], Array]) -> None:
        self.name, self.holds = name, holds

    def check(self, value: Tensor) -> Tensor:
        """True where `value` is in the set."""
        return door.compute(self.holds, value)

    def __repr__(self) -> str:
        return self.name


def interval(lower_bound: Tensor | float, upper_bound: Tensor | float) -> Constraint:
    """The numbers between two bounds, both included."""
    low, high = (x._array if isinstance(x, Tensor) else x for x in (lower_bound, upper_bound))
    return Constraint("Interval()", lambda x: (low <= x) & (x <= high))


def less_than(upper_bound: Tensor) -> Constraint:
    """The numbers below a bound."""
    return Constraint("LessThan()", lambda x: x < upper_bound._array)


def greater_than(lower_bound: Tensor) -> Constraint:
    """The numbers above a bound."""
    return Constraint("GreaterThan()", lambda x: x > lower_bound._array)


def integer_interval(lower_bound: int, upper_bound: Tensor | int) -> Constraint:
    """The whole numbers between two bounds, both included."""

    def holds(x: Array) -> Array:
        inside = interval(lower_bound, upper_bound).holds(x)
        return inside & (np.floor(x) == x) if x.dtype.kind == "f" else inside

    return Constraint(f"IntegerInterval(lower_bound={lower_bound}, upper_bound={upper_bound})", holds)


def multinomial(total_count: int) -> Constraint:
    """Rows of counts that add up to no more than a total."""
    return Constraint("Multinomial()", lambda x: (x >= 0).all(-1) & (x.sum(-1) <= total_count))


def _is_positive_definite(x: Array) -> Array:
    symmetric = np.isclose(x, x.mT, atol=1e-6).all((-2, -1))
    return (np.linalg.eigvalsh(x) > 0).all(-1) if symmetric.all() else symmetric


real = Constraint("Real()", lambda x: x == x)
real_vector = Constraint("IndependentConstraint(Real(), 1)", lambda x: (x == x).all(-1))
positive = Constraint("GreaterThan(lower_bound=0.0)", lambda x: x > 0)
nonnegative = Constraint("GreaterThanEq(lower_bound=0.0)", lambda x: x >= 0)
nonnegative_integer = Constraint("IntegerGreaterThan(lower_bound=0)", lambda x: (x >= 0) & (x % 1 == 0))
unit_interval = Constraint("Interval(lower_bound=0.0, upper_bound=1.0)", interval(0, 1).holds)
boolean = Constraint("Boolean()", lambda x: (x == 0) | (x == 1))
simplex = Constraint("Simplex()", lambda x: (x >= 0).all(-1) & (abs(x.sum(-1) - 1) < 1e-6))
one_hot = Constraint("OneHot()", lambda x: boolean.holds(x).all(-1) & (x.sum(-1) == 1))
positive_definite = Constraint("PositiveDefinite()", _is_positive_definite)
lower_cholesky = Constraint(
    "LowerCholesky()", lambda x: (np.tril(x) == x).all((-2, -1)) & (x.diagonal(0, -2, -1) > 0).all(-1)
)
