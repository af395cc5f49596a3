"""Experience replay: learning from old steps drawn at random, since consecutive ones are too alike."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu import Tensor, from_numpy


class Batch(NamedTuple):
    """Steps of experience, one a row. `rewards` and `terminated` (1.0 or 0.0) have the shape (N,)."""

    observations: Tensor
    actions: Tensor
    rewards: Tensor
    next_observations: Tensor
    terminated: Tensor


class ReplayBuffer:
    """The latest `capacity` steps. An action that is one integer is kept as int64, and all else as float32."""

    def __init__(self, capacity: int, seed: int | np.random.Generator | None = None) -> None:
        if capacity < 1:
            raise ValueError(f"A replay buffer needs a capacity of at least 1, not {capacity}")
        self.capacity = capacity
        self.added = 0
        self.rng = np.random.default_rng(seed)
        self.columns: list[np.ndarray[Any, Any]] = []

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(
        self, observation: Any, action: Any, reward: float, next_observation: Any, terminated: bool
    ) -> None:
        """Store one step, over the oldest once full.

        Pass `terminated`, not `terminated or truncated`: the state at a time limit still has a future.
        """
        step = observation, action, reward, next_observation, terminated
        if not self.columns:
            is_choice = np.ndim(action) == 0 and np.asarray(action).dtype.kind in "iu"
            dtypes = np.float32, np.int64 if is_choice else np.float32, np.float32, np.float32, np.float32
            for value, dtype in zip(step, dtypes, strict=True):
                self.columns.append(np.empty((self.capacity, *np.shape(value)), dtype))
        for column, value in zip(self.columns, step, strict=True):
            column[self.added % self.capacity] = value
        self.added += 1

    def sample(self, size: int) -> Batch:
        """`size` steps, drawn uniformly with replacement."""
        if not self.added:
            raise ValueError("The replay buffer is empty: add() a step before sampling")
        rows = self.rng.integers(len(self), size=size)
        return Batch(*(from_numpy(column.take(rows, axis=0)) for column in self.columns))
