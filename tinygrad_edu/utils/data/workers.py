"""What `num_workers` means here.

PyTorch loads batches in worker processes, each with random generators of its own. Here the workers take
turns in the one process, so a breakpoint in `__getitem__` works. Each still has its own generators, so
random augmentation gives PyTorch's numbers and leaves the program's own stream alone.
"""

from __future__ import annotations

import random
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu.generator import Generator, default_generator

_running = threading.local()


class Worker:
    """One of a DataLoader's workers, as `get_worker_info` describes it."""

    def __init__(self, id: int, num_workers: int, base_seed: int, dataset: Any) -> None:
        self.id, self.num_workers, self.seed, self.dataset = id, num_workers, base_seed + id, dataset
        numpy_seed = np.random.SeedSequence([id, base_seed % 2**32, base_seed >> 32, 0]).generate_state(4)
        self._ours = vars(Generator().manual_seed(self.seed))
        self._python = random.Random(self.seed).getstate()
        self._numpy: Any = np.random.RandomState(numpy_seed).get_state(legacy=False)

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call `function` as this worker."""
        outer, _running.worker = get_worker_info(), self
        self._swap_generators()
        try:
            return function(*args)
        finally:
            self._swap_generators()
            _running.worker = outer

    def _swap_generators(self) -> None:
        theirs = vars(default_generator), random.getstate(), np.random.get_state(legacy=False)
        default_generator.__dict__ = self._ours
        random.setstate(self._python)
        twister = self._numpy["state"]
        if "key" in twister:
            twister["key"] = twister["key"].tolist()  # NumPy reads a list several times faster than an array
        np.random.set_state(self._numpy)
        self._ours, self._python, self._numpy = theirs


def get_worker_info() -> Worker | None:
    """The worker now loading data, with its `id`, `num_workers`, `seed` and `dataset`. Otherwise None."""
    return getattr(_running, "worker", None)
