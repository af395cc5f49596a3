"""DataLoader: serves a data set in batches."""

from __future__ import annotations

import copy
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic

from tinygrad_edu.generator import Generator
from tinygrad_edu.utils.data.collate import default_collate, default_convert
from tinygrad_edu.utils.data.dataset import IterableDataset, Sample, batch_in_one_step, samples_at
from tinygrad_edu.utils.data.sampler import BatchSampler, RandomSampler, SequentialSampler, draw_seed
from tinygrad_edu.utils.data.workers import Worker, get_worker_info

__all__ = ["DataLoader", "default_collate", "default_convert", "get_worker_info"]

_FIXED = ("dataset", "batch_size", "sampler", "batch_sampler", "drop_last", "persistent_workers")


class DataLoader(Generic[Sample]):
    """`for inputs, labels in DataLoader(dataset, batch_size=32, shuffle=True)` makes one pass over the data.

    The sampler picks the positions for a batch, the data set gives those samples, and `collate_fn` stacks
    them. Workers run in this process (see `workers.py`). The options that tune processes and GPU memory
    are accepted, and change nothing.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        is_stream = isinstance(dataset, IterableDataset)
        if min(num_workers, timeout, prefetch_factor or 0) < 0:
            raise ValueError("num_workers, timeout and prefetch_factor cannot be negative")
        if not num_workers and (prefetch_factor is not None or persistent_workers or multiprocessing_context):
            raise ValueError(
                "prefetch_factor, persistent_workers and multiprocessing_context need num_workers > 0"
            )
        if is_stream and (shuffle or sampler is not None or batch_sampler is not None):
            raise ValueError("an IterableDataset sets its own order: leave out shuffle and any sampler")
        if shuffle and sampler is not None:
            raise ValueError("sampler option is mutually exclusive with shuffle: the sampler sets the order")
        if batch_sampler is not None and (batch_size != 1 or shuffle or sampler is not None or drop_last):
            raise ValueError(
                "batch_sampler is mutually exclusive with batch_size, shuffle, sampler and drop_last"
            )
        if batch_size is None and drop_last:
            raise ValueError("drop_last needs a batch_size")

        if shuffle:
            sampler = RandomSampler(dataset, generator=generator)
        elif sampler is None:
            sampler = dataset if is_stream else SequentialSampler(dataset)  # a stream is its own order
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)

        self.dataset, self.sampler, self.batch_sampler = dataset, sampler, batch_sampler
        self.batch_size, self.drop_last, self.generator = batch_size, drop_last, generator
        self.collate_fn = collate_fn or (default_convert if batch_sampler is None else default_collate)
        self.num_workers, self.worker_init_fn = num_workers, worker_init_fn
        self.persistent_workers, self.pin_memory, self.timeout = persistent_workers, pin_memory, timeout
        self.prefetch_factor = 2 if num_workers and prefetch_factor is None else prefetch_factor
        self._workers: list[Worker] = []

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and "_workers" in vars(self):
            raise ValueError(f"{name} cannot be changed once a DataLoader is made. Make a new DataLoader.")
        super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self._order())

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self.dataset, IterableDataset):
            workers = self._start_workers()
            return _Pass(self, self._take_turns(workers) if workers else self._read_stream(self.dataset))
        order = iter(self._order())
        if not (workers := self._start_workers()):
            return _Pass(self, map(self._fetch, order))
        first = list(itertools.islice(order, 1))  # PyTorch's workers start at once, which draws the shuffle
        turns, indices = itertools.cycle(workers), itertools.chain(first, order)
        return _Pass(self, map(Worker.run, turns, itertools.repeat(self._fetch), indices))

    def _order(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def _fetch(self, index: Any) -> Any:
        """The batch at a list of positions or, with batching off, the sample at one."""
        if self.batch_sampler is None:
            return self.collate_fn(self.dataset[index])
        if self.collate_fn is default_collate and (batch := batch_in_one_step(self.dataset, index)):
            return batch
        return self.collate_fn(samples_at(self.dataset, index))

    def _read_stream(self, stream: Iterable[Any]) -> Iterator[Any]:
        groups = BatchSampler(stream, self.batch_size, self.drop_last) if self.batch_size else stream
        return map(self.collate_fn, groups)

    def _take_turns(self, workers: list[Worker]) -> Iterator[Any]:
        """Each worker reads its own copy of the stream. They give a batch each in turn, until all run dry."""
        waiting = deque((worker, worker.run(self._read_stream, worker.dataset)) for worker in workers)
        while waiting:
            worker, batches = waiting.popleft()
            for batch in worker.run(list, itertools.islice(batches, 1)):
                waiting.append((worker, batches))
                yield batch

    def _start_workers(self) -> list[Worker]:
        if self._workers:
            return self._workers
        base_seed = draw_seed(self.generator)  # PyTorch draws it even when there are no workers
        workers = []
        for number in range(self.num_workers):
            dataset = copy.copy(self.dataset) if isinstance(self.dataset, IterableDataset) else self.dataset
            workers.append(worker := Worker(number, self.num_workers, base_seed, dataset))
            if self.worker_init_fn is not None:
                worker.run(self.worker_init_fn, number)
        self._workers = workers if self.persistent_workers else []
        return workers


class _Pass(Iterator[Any]):
    """The batches of one pass. Unlike a plain iterator it has a length, which progress bars look for."""

    def __init__(self, loader: DataLoader[Any], batches: Iterator[Any]) -> None:
        self._loader, self._batches = loader, batches

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._loader)
