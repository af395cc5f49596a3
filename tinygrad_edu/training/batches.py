"""Cutting arrays into batches."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.dtypes import get_default_dtype
from tinygrad_edu.errors import InputError
from tinygrad_edu.ops.creation import from_numpy
from tinygrad_edu.random import randint, randperm
from tinygrad_edu.tensor import Tensor

# Arrays (inputs, targets), or anything that yields such tuples of Tensors, as a DataLoader does.
Data: TypeAlias = tuple[Any, ...] | Iterable[Sequence[Tensor]]


class Batches:
    """The rows of some arrays, as tuples of Tensors. Each pass over it is one epoch.

    Without a `batch_size` there is one batch of everything. `prepare` is given the arrays of each batch and
    returns those to use instead: the place to scale or augment, with no copy of the whole data set.
    """

    def __init__(
        self,
        *arrays: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        prepare: Callable[..., Sequence[Array]] | None = None,
    ) -> None:
        self.arrays = [
            array.detach().numpy() if is_tensor(array) else np.asarray(array, order="C") for array in arrays
        ]
        lengths = [len(array) if array.ndim else 0 for array in self.arrays]
        if len(set(lengths)) != 1 or not lengths[0]:
            raise InputError(
                f"Inputs and targets need the same number of rows, at least 1, but have {lengths}."
            )
        if batch_size is not None and batch_size < 1:
            raise InputError(f"batch_size must be at least 1, not {batch_size}.")
        self.rows, self.shuffle, self.prepare = lengths[0], shuffle, prepare
        self.batch_size = batch_size
        self.count = math.ceil(self.rows / (batch_size or self.rows))

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        order = randperm(self.rows).numpy() if self.shuffle and self.count > 1 else None
        for number in range(self.count):
            # Rows are shared out evenly. A last batch of a row or two would give one very noisy step.
            span = slice(number * self.rows // self.count, (number + 1) * self.rows // self.count)
            batch = [array[span if order is None else order[span]] for array in self.arrays]
            yield tuple(map(from_numpy, self.prepare(*batch) if self.prepare else batch))


class RandomBatches(Batches):
    """`count` batches whose rows are drawn with replacement, for training that is counted in steps."""

    def __init__(self, *arrays: Any, batch_size: int, count: int) -> None:
        super().__init__(*arrays, batch_size=batch_size)
        self.count, self._size = count, (batch_size,)

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        for _ in range(self.count):
            rows = randint(self.rows, self._size).numpy()
            yield tuple(from_numpy(array[rows]) for array in self.arrays)


def as_batches(
    data: Data, model: Any, batch_size: int | None, shuffle: bool = False
) -> Iterable[Sequence[Tensor]]:
    """Arrays, or a TensorDataset, in batches with floats of the model's type. Batches pass through."""
    if hasattr(data, "shape"):
        raise InputError("Give the data as a pair, (inputs, targets), or as a DataLoader.")
    arrays: Any = getattr(data, "tensors", data)
    if not (
        isinstance(arrays, tuple) or (isinstance(arrays, list) and arrays and hasattr(arrays[0], "shape"))
    ):
        if batch_size is not None and shuffle:
            raise InputError(
                "batch_size is for data given as arrays. A DataLoader has its own: set it there."
            )
        return data
    weights = next(iter(model.parameters()), None)
    floats = (get_default_dtype() if weights is None else weights.dtype).numpy

    def cast(*batch: Array) -> list[Array]:
        return [array.astype(floats, copy=False) if array.dtype.kind == "f" else array for array in batch]

    return Batches(*arrays, batch_size=batch_size, shuffle=shuffle, prepare=cast)
