"""DataLoader: serves a data set in batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic

from tinygrad_edu.generator import Generator
from tinygrad_edu.utils.data.batches import Batches
from tinygrad_edu.utils.data.collate import default_collate, default_convert
from tinygrad_edu.utils.data.dataset import IterableDataset, Sample
from tinygrad_edu.utils.data.sampler import BatchSampler, RandomSampler, SequentialSampler, draw_seed
from tinygrad_edu.utils.data.workers.worker import Worker, get_worker_info

if TYPE_CHECKING:
    from tinygrad_edu.utils.data.workers.crew import Crew

__all__ = ["DataLoader", "default_collate", "default_convert", "get_worker_info"]

_FIXED = ("dataset", "batch_size", "sampler", "batch_sampler", "drop_last", "persistent_workers")


class DataLoader(Generic[Sample]):
    """`for inputs, labels in DataLoader(dataset, batch_size=32, shuffle=True)` makes one pass over the data.

    The sampler picks the positions for a batch, the data set gives those samples, and `collate_fn` stacks
    them. With `num_workers`, that many workers do so ahead of time, each on its own copy of the data set.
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
        self.multiprocessing_context, self.in_order = multiprocessing_context, in_order
        self._crew: Crew | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and "_crew" in vars(self):
            raise ValueError(f"{name} cannot be changed once a DataLoader is made. Make a new DataLoader.")
        super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self._order())

    def __iter__(self) -> Iterator[Any]:
        batched = self.batch_sampler is not None
        batches = Batches(self.dataset, self.collate_fn, batched, self.batch_size, self.drop_last)
        order = None if isinstance(self.dataset, IterableDataset) else iter(self._order())
        if self.num_workers:
            return _Pass(self, self._workers_for(batches).begin(order))
        draw_seed(self.generator)  # PyTorch draws the workers' seed even when there are none
        return _Pass(self, batches.streamed() if order is None else map(batches.at, order))

    def _order(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def _workers_for(self, batches: Batches) -> Crew:
        from tinygrad_edu.utils.data.workers.crew import Crew, can_fork  # most programs need no processes

        if self._crew is not None and self._crew.members:
            return self._crew
        seed, count = draw_seed(self.generator), self.num_workers
        workers = [Worker(number, count, seed, batches, self.worker_init_fn) for number in range(count)]
        fork = can_fork(self.multiprocessing_context)
        crew = Crew(workers, fork, self.prefetch_factor or 2, self.timeout, self.persistent_workers)
        self._crew = crew if self.persistent_workers else None
        return crew


class _Pass(Iterator[Any]):
    """The batches of one pass. Unlike a plain iterator it has a length, which progress bars look for."""

    def __init__(self, loader: DataLoader[Any], batches: Iterator[Any]) -> None:
        self._loader, self._batches = loader, batches

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._loader)
