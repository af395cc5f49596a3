"""From a data set to batches: the work that a DataLoader does itself, or hands to its workers."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from tinygrad_edu.utils.data.collate import default_collate
from tinygrad_edu.utils.data.dataset import batch_in_one_step, samples_at
from tinygrad_edu.utils.data.sampler import BatchSampler


@dataclasses.dataclass(eq=False)
class Batches:
    """A data set, and how its samples are put together."""

    dataset: Any
    collate_fn: Callable[[Any], Any]
    batched: bool
    batch_size: int | None
    drop_last: bool

    def at(self, index: Any) -> Any:
        """The batch at a list of positions or, with batching off, the sample at one."""
        if not self.batched:
            return self.collate_fn(self.dataset[index])
        if self.collate_fn is default_collate and (batch := batch_in_one_step(self.dataset, index)):
            return batch
        return self.collate_fn(samples_at(self.dataset, index))

    def streamed(self) -> Iterator[Any]:
        """The batches of an IterableDataset."""
        stream = self.dataset
        groups = BatchSampler(stream, self.batch_size, self.drop_last) if self.batch_size else stream
        return map(self.collate_fn, groups)
