"""Collating: turning a list of samples into one batch."""

from __future__ import annotations

import copy
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.ops.creation import as_tensor, from_numpy, tensor
from tinygrad_edu.ops.join import stack


def default_collate(batch: Any) -> Any:
    """Stack samples along a new first dimension. Tuples, lists and dicts are collated field by field."""
    first = batch[0]
    if is_tensor(first):
        return stack(batch)
    if isinstance(first, np.ndarray):
        if len({(getattr(sample, "shape", None), getattr(sample, "dtype", None)) for sample in batch}) == 1:
            return from_numpy(np.array(batch, order="C"))
        return stack([as_tensor(sample) for sample in batch])
    if isinstance(first, int | np.number | np.bool_):
        return tensor(batch)
    if isinstance(first, float):
        return tensor(batch, dtype=dtypes.float64)
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, Mapping):
        return _like(first, [default_collate([sample[key] for sample in batch]) for key in first])
    if isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(
                f"each element in list of batch should be of equal size, but the sizes are "
                f"{sorted(lengths)}. Pad them in a collate_fn."
            )
        return _like(first, [default_collate(field) for field in zip(*batch, strict=True)])
    hint = " Give the data set transform=ToTensor()." if type(first).__module__.startswith("PIL.") else ""
    raise TypeError(
        "default_collate: batch must contain tensors, numpy arrays, numbers, dicts or lists; "
        f"found {type(first)}.{hint}"
    )


def default_convert(data: Any) -> Any:
    """Turn the NumPy values in one sample into tensors. Used when `batch_size` is None."""
    if isinstance(data, np.ndarray | np.generic) and data.dtype.kind not in "SUO":
        return as_tensor(data)
    if isinstance(data, Mapping | Sequence) and not isinstance(data, str | bytes):
        fields = data.values() if isinstance(data, Mapping) else data
        return _like(data, [default_convert(field) for field in fields])
    return data


def _like(container: Any, fields: list[Any]) -> Any:
    """New fields in the same kind of container. As in PyTorch, a plain tuple becomes a list."""
    if isinstance(container, Mapping):
        result = copy.copy(container) if isinstance(container, MutableMapping) else {}
        result.update(dict(zip(container, fields, strict=True)))
        return result
    return type(container)(*fields) if hasattr(container, "_fields") else fields
