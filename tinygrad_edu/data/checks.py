"""Turning arrays, lists, Tensors and DataFrames into checked NumPy arrays."""

from __future__ import annotations

from collections.abc import Sequence, Sized
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.errors import InputError

Data: TypeAlias = Any  # an array, a list, a Tensor, a DataFrame or a Series
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

LARGEST = 1e150  # the square of anything much larger overflows


def as_array(data: Data, name: str = "the data") -> NDArray[Any]:
    """`data` as an ndarray of whatever type it holds."""
    try:
        return np.asarray(data.detach() if is_tensor(data) else data)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give every row as many values.") from None


def as_numbers(data: Data, name: str = "the data", *, allow_missing: bool = False) -> Floats:
    """`data` as float64 of any shape, with no infinity and, unless allowed, no NaN."""
    array = as_array(data, name)
    if array.dtype == object and hasattr(data, "isna"):  # pandas has a missing value of its own
        array = np.where(data.isna(), np.nan, array)
    if array.dtype.kind in "cmM":
        raise InputError(f"{name} holds {array.dtype} values. Convert them to real numbers.")
    try:
        numbers = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers ({error}). TableEncoder encodes text columns.") from None
    if numbers.size == 0:
        raise InputError(f"{name} is empty: its shape is {numbers.shape}.")
    bad = np.isinf(numbers) if allow_missing else ~np.isfinite(numbers)
    if bad.any():
        position = [int(index) for index in np.unravel_index(bad.argmax(), bad.shape)]
        raise InputError(
            f"{name}{position} is {numbers[tuple(position)]}. Drop such rows, or fill NaN with MedianFiller."
        )
    return numbers


def as_matrix(
    data: Data, name: str = "X", *, columns: int | None = None, allow_missing: bool = False
) -> Floats:
    """`data` as a float64 matrix with a row per example. A flat list is one column."""
    matrix = as_numbers(data, name, allow_missing=allow_missing)
    if matrix.ndim not in (1, 2):
        raise InputError(f"{name} has shape {matrix.shape}. Reshape it to (examples, features).")
    if matrix.ndim == 1 and columns not in (None, 1):
        raise InputError(f"{name} is flat, but {columns} columns are expected. Write one example as [row].")
    matrix = matrix.reshape(len(matrix), -1)
    if columns not in (None, matrix.shape[1]):
        raise InputError(f"{name} has {matrix.shape[1]} columns, but {columns} are expected.")
    if (matrix > LARGEST).any() or (matrix < -LARGEST).any():
        raise InputError(
            f"{name} has values beyond +-{LARGEST}, which are too large to square. Scale them down."
        )
    return matrix


def as_vector(data: Data, name: str = "y") -> Floats:
    """`data` as one float64 number per example."""
    return _flat(as_numbers(data, name), name)


def as_labels(data: Data, name: str = "y") -> NDArray[Any]:
    """`data` as one class label per example: numbers, booleans or text, and none missing."""
    labels = _flat(as_array(data, name), name)
    if labels.dtype.kind == "U" and isinstance(data, list):  # NumPy has turned any NaN into "nan"
        labels = np.array(data, dtype=object).reshape(-1)
    if labels.dtype == object:
        if all(isinstance(label, str) for label in labels):
            return labels.astype(str)
        if any(isinstance(label, str) for label in labels):
            raise InputError(f"{name} mixes text with numbers or missing values. Give every row a label.")
        return as_vector(data, name)
    if labels.dtype.kind == "f" or labels.size == 0:
        as_numbers(labels, name)
    return labels


def check_same_length(**parts: Sized) -> int:
    """The number of rows in each of the named `parts`, which must agree."""
    lengths = {name: len(part) for name, part in parts.items()}
    if len(set(lengths.values())) != 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"The numbers of rows differ: {found}. Each needs one row per example.")
    return next(iter(lengths.values()))


def column_names(data: Data, count: int, given: Sequence[str] | None = None) -> list[str]:
    """Names for `count` columns: those `given`, else a DataFrame's own, else x0, x1 and so on."""
    names = given if given is not None else getattr(data, "columns", [f"x{i}" for i in range(count)])
    if len(names) != count:
        raise InputError(f"There are {len(names)} names for {count} columns. Give one name for each.")
    return [str(name) for name in names]


def _flat(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} has shape {array.shape}, but must have one value per example.")
    return array.reshape(-1)
