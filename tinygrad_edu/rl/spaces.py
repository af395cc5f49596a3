"""Spaces: which observations and actions an environment has, and whether an agent can use them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinygrad_edu.errors import InputError

Vector = NDArray[np.float32]


class Space:
    """A set of values that can be sampled."""

    def __init__(self) -> None:
        self.seed()

    def seed(self, seed: int | None = None) -> None:
        """Make `sample` repeatable."""
        self.np_random = np.random.default_rng(seed)


class Discrete(Space):
    """The `n` whole numbers from `start` upwards."""

    shape = ()

    def __init__(self, n: int, start: int = 0) -> None:
        super().__init__()
        self.n, self.start = n, start

    def sample(self) -> int:
        """One of the numbers, each as likely as the next."""
        return self.start + int(self.np_random.integers(self.n))

    def contains(self, value: Any) -> bool:
        """Whether `value` is one of the numbers."""
        value = np.asarray(value)
        return value.shape == () and value.dtype.kind in "iu" and 0 <= int(value) - self.start < self.n

    def __repr__(self) -> str:
        return f"Discrete({self.n}, start={self.start})" if self.start else f"Discrete({self.n})"


class Box(Space):
    """The float32 arrays that lie between `low` and `high`, element by element."""

    dtype = np.dtype(np.float32)

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        super().__init__()
        self.low, self.high = np.array(np.broadcast_arrays(low, high), self.dtype, ndmin=2)
        self.shape = self.low.shape

    def sample(self) -> Vector:
        """A random element: uniform between finite bounds, and otherwise a normal draw kept in bounds."""
        bounded = np.isfinite(self.low) & np.isfinite(self.high)
        value = np.empty(self.shape, self.dtype)
        value[~bounded] = self.np_random.normal(size=np.count_nonzero(~bounded))
        value[bounded] = self.np_random.uniform(self.low[bounded], self.high[bounded])
        return np.clip(value, self.low, self.high)

    def contains(self, value: Any) -> bool:
        """Whether `value` has the box's shape and lies within its bounds."""
        value = np.asarray(value)
        return value.shape == self.shape and bool(np.all((self.low <= value) & (value <= self.high)))

    def __repr__(self) -> str:
        return f"Box({self.low}, {self.high}, {self.shape}, float32)"


def observation_size(space: Any) -> int:
    """The length of an observation. Anything but a vector is refused."""
    if not _is_a(space, "Box") or len(space.shape) != 1:
        raise InputError(
            f"The observation space is {_describe(space)}, but this agent needs a one-dimensional Box. "
            "Choose another environment, or wrap this one in gymnasium.wrappers.FlattenObservation."
        )
    return int(space.shape[0])


def discrete_actions(space: Any) -> range:
    """The actions to choose between. Anything but a Discrete space is refused."""
    if not _is_a(space, "Discrete"):
        raise InputError(
            f"The action space is {_describe(space)}, but this agent needs a Discrete one. "
            "For a Box of continuous actions, use ddpg."
        )
    return range(int(space.start), int(space.start + space.n))


def action_bounds(space: Any) -> tuple[Vector, Vector]:
    """The lowest and highest action. Anything but a bounded vector of real numbers is refused."""
    if not _is_a(space, "Box") or len(space.shape) != 1 or space.dtype.kind != "f":
        raise InputError(
            f"The action space is {_describe(space)}, but this agent needs a one-dimensional Box of floats. "
            "For Discrete actions, use dqn."
        )
    if not np.isfinite([space.low, space.high]).all():
        raise InputError(
            f"The action space is {_describe(space)}, which is unbounded. Give it a finite low and high."
        )
    return space.low, space.high


def _is_a(space: Any, kind: str) -> bool:
    # By name, so that Gymnasium's spaces pass without Gymnasium being imported.
    return any(base.__name__ == kind for base in type(space).__mro__)


def _describe(space: Any) -> str:
    text = " ".join(repr(space).split())
    return text if len(text) <= 80 else f"a {type(space).__name__} of shape {space.shape}"
