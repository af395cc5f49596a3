"""Data sets: anything with `len(dataset)` and `dataset[i]`, and ways to combine and split them."""

from __future__ import annotations

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.generator import Generator, default_generator

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

Sample = TypeVar("Sample", covariant=True)


class Dataset(Generic[Sample]):
    """Samples that can be fetched by position. A subclass writes `__getitem__` and `__len__`."""

    def __getitem__(self, index: Any) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} needs a __getitem__(self, index) method")

    def __add__(self, other: Dataset[Sample]) -> Dataset[Sample]:
        return ConcatDataset([self, other])

    def _collated_rows(self, rows: Array) -> Any:
        """`default_collate([self[i] for i in rows])` made in one step, or None if there is no such way."""
        return None


def samples_at(dataset: Any, indices: Iterable[Any]) -> Any:
    """The samples at these positions, through the data set's `__getitems__` if it has one."""
    several = getattr(dataset, "__getitems__", None)
    return several(indices) if several else [dataset[index] for index in indices]


def batch_in_one_step(dataset: Any, indices: Any) -> Any:
    """The collated samples at these positions, if the data set can skip fetching each. Otherwise None."""
    if not isinstance(dataset, Dataset) or type(dataset)._collated_rows is Dataset._collated_rows:
        return None
    if not _fetches_like_its_shortcut(type(dataset)):
        return None
    rows = np.asarray(indices)
    return dataset._collated_rows(rows) if rows.ndim == 1 and rows.dtype.kind == "i" else None


def _fetches_like_its_shortcut(kind: type) -> bool:
    """False if a subclass has changed how samples are fetched, which the shortcut would bypass."""
    for ancestor in kind.__mro__:
        defined = vars(ancestor)
        if "_collated_rows" in defined or "__getitem__" in defined or "__getitems__" in defined:
            break
    return "_collated_rows" in defined


class IterableDataset(Dataset[Sample], Iterable[Sample]):
    """Samples that arrive as a stream. A subclass writes `__iter__`."""

    def __add__(self, other: Dataset[Sample]) -> Dataset[Sample]:
        return ChainDataset([self, other])


class TensorDataset(Dataset[tuple["Tensor", ...]]):
    """Sample i is row i of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        for tensor in tensors:
            if not is_tensor(tensor):
                raise TypeError(
                    f"TensorDataset takes tensors, not {type(tensor).__name__}. Use torch.tensor(data)."
                )
        if len(set(lengths := [tensor.size(0) for tensor in tensors])) > 1:
            raise AssertionError(f"Size mismatch between tensors: they have {lengths} rows")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return len(self.tensors[0])

    def _collated_rows(self, rows: Array) -> Any:
        return [tensor[rows] for tensor in self.tensors]


class Subset(Dataset[Sample]):
    """The samples of `dataset` at the positions `indices`."""

    def __init__(self, dataset: Dataset[Sample], indices: Sequence[int] | Tensor) -> None:
        self.dataset = dataset
        self.indices = indices
        kind = type(self)
        if kind.__getitem__ is not Subset.__getitem__ and kind.__getitems__ is Subset.__getitems__:
            raise NotImplementedError(
                f"A DataLoader would bypass {kind.__name__}.__getitem__. Also define "
                "__getitems__(self, indices), returning [self[i] for i in indices]."
            )

    def __getitem__(self, idx: Any) -> Sample:
        return self.dataset[[self.indices[i] for i in idx] if isinstance(idx, list) else self.indices[idx]]

    def __getitems__(self, indices: Iterable[int]) -> Any:
        return samples_at(self.dataset, [self.indices[i] for i in indices])

    def __len__(self) -> int:
        return len(self.indices)

    def _collated_rows(self, rows: Array) -> Any:
        indices = self.indices
        chosen = indices[rows] if is_tensor(indices) else [indices[row] for row in rows.tolist()]
        return batch_in_one_step(self.dataset, chosen)


class ConcatDataset(Dataset[Sample]):
    """Several data sets, end to end."""

    def __init__(self, datasets: Iterable[Dataset[Sample]]) -> None:
        self.datasets: list[Any] = list(datasets)
        if not self.datasets or any(isinstance(part, IterableDataset) for part in self.datasets):
            raise AssertionError("ConcatDataset needs at least one data set. For streams, use ChainDataset.")
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> Any:
        if idx < -len(self):
            raise ValueError(f"index {idx} is out of range for {len(self)} samples")
        position = idx + len(self) if idx < 0 else idx
        part = bisect.bisect_right(self.cumulative_sizes, position)
        return self.datasets[part][position - self.cumulative_sizes[part - 1] if part else position]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class StackDataset(Dataset[Any]):
    """Several data sets side by side. A sample is a tuple, or a dict if they are given by keyword."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        lengths = {len(part) for part in (*args, *kwargs.values())}
        if len(lengths) != 1 or (args and kwargs):
            raise ValueError("StackDataset takes data sets of one length, all by position or all by keyword")
        self.datasets = args or kwargs
        self._length = lengths.pop()

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.datasets, dict):
            return {name: part[index] for name, part in self.datasets.items()}
        return tuple(part[index] for part in self.datasets)

    def __len__(self) -> int:
        return self._length


class ChainDataset(IterableDataset[Any]):
    """Several streams, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def __iter__(self) -> Iterator[Any]:
        for part in self.datasets:
            if not isinstance(part, IterableDataset):
                raise AssertionError("ChainDataset joins IterableDatasets. For others, use ConcatDataset.")
            yield from part

    def __len__(self) -> int:
        return sum(map(len, self.datasets))


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = default_generator
) -> list[Subset[Any]]:
    """Deal a data set at random into parts of these lengths, or of these fractions if they sum to 1."""
    total, sizes = len(dataset), list[Any](lengths)
    if math.isclose(sum(sizes), 1) and sum(sizes) <= 1:
        sizes = _sizes_from_fractions(sizes, total)
    if sum(sizes) != total or min(sizes, default=0) < 0:
        raise ValueError(
            f"Sum of input lengths does not equal the length of the input dataset: {list(lengths)} cannot "
            f"split {total} samples. Give counts that sum to {total}, or fractions that sum to 1."
        )
    order = (generator or default_generator).permutation(total)
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [Subset(dataset, order[start:end]) for start, end in bounds]


def _sizes_from_fractions(fractions: list[float], total: int) -> list[int]:
    sizes = [math.floor(total * fraction) for fraction in fractions]
    for leftover in range(total - sum(sizes)):
        sizes[leftover % len(sizes)] += 1
    if 0 in sizes:
        warnings.warn(f"Part {sizes.index(0)} of this split of {total} samples is empty", stacklevel=3)
    return sizes
