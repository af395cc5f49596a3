"""Grid search, with the same result on one core, in a process pool or on a Dask cluster."""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

from tinygrad_edu.errors import InputError
from tinygrad_edu.generator import manual_seed
from tinygrad_edu.random import get_rng_state, set_rng_state
from tinygrad_edu.training.divergence import DivergenceError

# Threads share the random generator, so trials in one process take turns.
_TURN = threading.RLock()


@dataclass(frozen=True)
class Search:
    """The best settings and their score, and every trial in grid order. A diverged trial scores NaN."""

    best: dict[str, Any]
    score: float
    trials: list[tuple[dict[str, Any], float]]


def grid_search(
    evaluate: Callable[..., float],
    grid: Mapping[str, Iterable[Any]],
    *data: Any,
    executor: Executor | None = None,
    maximize: bool = False,
    seed: int = 0,
) -> Search:
    """Call `evaluate(*data, **settings)` for every combination in `grid`, and keep the lowest score.

    `evaluate` trains a new model and scores it on validation data. Each trial starts from
    `manual_seed(seed)`, and a tie goes to the earlier one. A process pool needs a module-level function.
    """
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"The grid needs a list of values for {name!r}, such as [{values!r}].")
    combinations = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    if not combinations:
        raise InputError("The grid has an empty list. Give every setting at least one value.")

    trials = [partial(_trial, evaluate, data, settings, seed) for settings in combinations]
    if executor is None:
        scores = [trial() for trial in trials]
    else:
        futures = [executor.submit(trial) for trial in trials]
        try:
            scores = [future.result() for future in futures]
        finally:  # after an error or Ctrl-C, the rest need not run
            for future in futures:
                future.cancel()

    finished = [index for index, score in enumerate(scores) if math.isfinite(score)]
    if not finished:
        raise InputError("Every trial diverged, or scored NaN or infinity. Add lower learning rates.")
    best = (max if maximize else min)(finished, key=scores.__getitem__)
    return Search(combinations[best], scores[best], list(zip(combinations, scores, strict=True)))


def _trial(
    evaluate: Callable[..., float], data: tuple[Any, ...], settings: dict[str, Any], seed: int
) -> float:
    with _TURN:
        callers_state = get_rng_state()
        manual_seed(seed)
        try:
            return float(evaluate(*data, **settings))
        except DivergenceError:
            return math.nan
        finally:
            set_rng_state(callers_state)
