"""Samplers: the order in which a DataLoader visits a data set."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

from tinygrad_edu import dtypes
from tinygrad_edu.generator import Generator, default_generator
from tinygrad_edu.ops.creation import as_tensor
from tinygrad_edu.random import multinomial

Index = TypeVar("Index", covariant=True)


class Sampler(Generic[Index]):
    """An order of samples. A subclass writes `__iter__`, which yields positions."""

    def __iter__(self) -> Iterator[Index]:
        raise NotImplementedError(f"{type(self).__name__} needs an __iter__ method")


class SequentialSampler(Sampler[int]):
    """0, 1, 2, ..."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """A new shuffle on every pass, or independent draws if `replacement` is True."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source = data_source
        self.replacement = _flag("replacement", replacement, TypeError)
        self.generator = generator
        self._num_samples = num_samples
        if num_samples is None and not len(data_source):
            raise ValueError("the data set is empty (num_samples=0), so there is nothing to shuffle")
        _positive("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        """How many positions one pass yields."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size, source = len(self.data_source), self.generator or Generator().manual_seed(draw_seed())
        # Drawing in the same portions as PyTorch leaves a shared generator in the same state.
        for count in _portions(self.num_samples, 32 if self.replacement else size):
            if self.replacement:
                yield from source.integers(count, 0, size).tolist()
            elif count or self.generator:
                yield from source.permutation(size)[:count]

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given positions, newly shuffled on every pass."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices = indices
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        for position in (self.generator or default_generator).permutation(len(self.indices)):
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Draws position i with a chance in proportion to `weights[i]`, which can balance uneven classes."""

    def __init__(
        self, weights: Any, num_samples: int, replacement: bool = True, generator: Generator | None = None
    ) -> None:
        self.num_samples = _positive("num_samples", num_samples)
        self.replacement = _flag("replacement", replacement)
        self.generator = generator
        self.weights = as_tensor(weights, dtypes.float64)
        if self.weights.ndim != 1:
            raise ValueError(
                f"weights should be one number a sample, not of shape {list(self.weights.shape)}"
            )

    def __iter__(self) -> Iterator[int]:
        source, portion = self.generator or default_generator, max(len(self.weights), 2**16)
        if self.num_samples <= portion or not self.replacement:
            yield from multinomial(
                self.weights, self.num_samples, self.replacement, generator=source
            ).tolist()
            return
        source = _set_aside(source, self.num_samples)
        for count in _portions(self.num_samples, portion):
            yield from multinomial(self.weights, portion, True, generator=source).tolist()[:count]

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[Any]]):
    """Groups what `sampler` yields into lists of `batch_size`. `drop_last` leaves out a short last one."""

    def __init__(self, sampler: Iterable[Any], batch_size: int, drop_last: bool) -> None:
        self.sampler: Any = sampler
        self.batch_size = _positive("batch_size", batch_size)
        self.drop_last = _flag("drop_last", drop_last)

    def __iter__(self) -> Iterator[list[Any]]:
        stream = iter(self.sampler)
        while batch := list(itertools.islice(stream, self.batch_size)):
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch
            if len(batch) < self.batch_size:  # asked once more, some streams would start again
                return

    def __len__(self) -> int:
        whole, rest = divmod(len(self.sampler), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)


def draw_seed(generator: Generator | None = None) -> int:
    """A seed for another generator, from this one or from the default one."""
    return int((generator or default_generator).double_words(1)[0]) % 2**63


def _portions(total: int, size: int) -> Iterator[int]:
    """`size` as often as it fits into `total`, and then what is left, which may be 0."""
    while total >= size:
        yield size
        total -= size
    yield total


def _set_aside(source: Generator, count: int) -> Generator:
    """A generator of the next `count` draws of `source`, which moves on as if it had made them all at once."""
    if count > 10**8:  # more than PyTorch can hold, so there is nothing to agree with
        return Generator().manual_seed(draw_seed(source))
    aside = copy.deepcopy(source)
    for portion in _portions(count, 2**16):
        source.double_words(portion)
    return aside


def _positive(name: str, value: int) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{name} should be a positive integer value, but got {name}={value!r}")
    return value


def _flag(name: str, value: bool, error: type[Exception] = ValueError) -> bool:
    if not isinstance(value, bool):
        raise error(f"{name} should be True or False, but got {name}={value!r}")
    return value
