"""What a worker does, wherever it runs: it answers each request with a pickled batch, or with what went wrong."""

from __future__ import annotations

import io
import itertools
import pickle
import random
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.generator import manual_seed
from tinygrad_edu.utils.data.batches import Batches
from tinygrad_edu.utils.data.dataset import IterableDataset

running = threading.local()


class RanDry:
    """The answer of a worker whose stream has ended."""


class Failure:
    """An exception in a worker, as its type and its traceback, which can pass between processes."""

    def __init__(self, error: Exception, worker: int) -> None:
        self.kind: type[Exception] = next(
            kind for kind in type(error).__mro__ if "<locals>" not in kind.__qualname__
        )
        self.message = (
            f"Caught {type(error).__name__} in DataLoader worker process {worker}.\n"
            f"Original {''.join(traceback.format_exception(error))}"
        )

    def error(self) -> BaseException:
        """The exception for the main program to raise."""
        try:
            return self.kind(_Plain(self.message))
        except Exception:  # it wants other arguments
            return RuntimeError(self.message)


class _Plain(str):
    def __repr__(self) -> str:  # a KeyError prints its message's repr, which would be one long line
        return str.__str__(self)


class Worker:
    """One of a DataLoader's workers, as `get_worker_info` describes it."""

    def __init__(
        self,
        id: int,
        num_workers: int,
        base_seed: int,
        batches: Batches,
        init_fn: Callable[[int], object] | None,
    ) -> None:
        self.id, self.num_workers, self.seed, self.dataset = id, num_workers, base_seed + id, batches.dataset
        self._batches, self._init_fn = batches, init_fn
        self._failed_start: Failure | None = None
        self._stream: Iterator[Any] | None = None
        self._position = 0

    def __repr__(self) -> str:
        return f"WorkerInfo(id={self.id}, num_workers={self.num_workers}, seed={self.seed}, dataset={self.dataset})"

    def start(self) -> None:
        """Seed our generator, Python's and NumPy's as PyTorch does, and call `worker_init_fn`."""
        high, low = divmod(self.seed - self.id, 2**32)
        manual_seed(self.seed)
        random.seed(self.seed)
        np.random.seed(np.random.SeedSequence([self.id, low, high, 0]).generate_state(4))
        try:
            if self._init_fn is not None:
                self._init_fn(self.id)
        except Exception as error:
            self._failed_start = Failure(error, self.id)

    def answer(self, request: Any) -> bytes:
        """The batch at some positions or, for a stream, the batch with this number in the pass."""
        fetch = self._streamed if isinstance(self.dataset, IterableDataset) else self._batches.at
        try:
            return _packed(self._failed_start or fetch(request))
        except Exception as error:
            return _packed(Failure(error, self.id))

    def _streamed(self, number: int) -> Any:
        if number == 0 or self._stream is None:
            self._stream, self._position = iter(()), 0  # which stays if the next line fails
            self._stream = self._batches.streamed()
        skipped, self._position = number - self._position, number + 1  # none, unless this worker took over
        for batch in itertools.islice(self._stream, skipped, None):
            return batch
        self._stream = iter(())  # some streams would start again
        return RanDry()


class _BatchPickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if is_tensor(obj) and not obj.is_leaf:
            raise RuntimeError(
                "A batch from a worker cannot carry a gradient back to the data set. "
                "Detach the data set's tensors, or use num_workers=0."
            )
        return NotImplemented


def _packed(batch: Any) -> bytes:
    file = io.BytesIO()
    try:
        _BatchPickler(file, protocol=5).dump(batch)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise TypeError(
            f"A worker's batch must be picklable ({error}). Define its classes at the top level, or use num_workers=0."
        ) from None
    return file.getvalue()


def get_worker_info() -> Worker | None:
    """The worker now loading data, with its `id`, `num_workers`, `seed` and `dataset`. Otherwise None."""
    return getattr(running, "worker", None)
