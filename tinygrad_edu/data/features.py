"""New features made from old ones, each with a name."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tinygrad_edu.data.checks import (
    Data,
    Floats,
    Indices,
    as_array,
    as_matrix,
    as_vector,
    check_same_length,
    column_names,
)
from tinygrad_edu.errors import InputError

MAX_CELLS = 500_000_000  # 4 GB of float64


class Windows(NamedTuple):
    """Examples cut from a time series: inputs, labels, the inputs' names and each label's row."""

    X: Floats
    y: Floats
    names: list[str]
    rows: Indices


def sliding_windows(
    series: Data,
    window: int,
    target: int | str = 0,
    *,
    horizon: int = 1,
    times: Data = None,
    names: Sequence[str] | None = None,
) -> Windows:
    """Pair each run of `window` rows with the `target` column's value `horizon` rows later.

    Given each row's time in `times`, no example crosses a gap: a step that is longer than the usual one.
    """
    values = as_matrix(series, "series", allow_missing=True)
    names = column_names(series, values.shape[1], names)
    if window < 1 or horizon < 1:
        raise InputError(f"window and horizon must be at least 1, not {window} and {horizon}.")
    if target not in names and target not in range(-len(names), len(names)):
        raise InputError(f"There is no column {target!r}. Choose from {', '.join(names)}.")

    span = window + horizon - 1  # from an example's first row to its label
    starts = np.arange(len(values) - span)
    if times is not None and len(starts):
        check_same_length(series=values, times=times)
        gaps_so_far = np.concatenate([[0], np.cumsum(_gaps(times))])
        starts = starts[gaps_so_far[starts] == gaps_so_far[starts + span]]
    if not len(starts):
        raise InputError(f"The series has no unbroken run of {span + 1} rows. Use a shorter window.")

    check_size(len(starts), window * len(names), "Use a shorter window.")
    X = sliding_window_view(values, window, axis=0)[starts].reshape(len(starts), -1)
    y = values[starts + span, names.index(target) if isinstance(target, str) else target]
    lagged = [f"{name}[t-{lag}]" for name in names for lag in range(span, horizon - 1, -1)]
    return Windows(X, y, lagged, starts + span)


def polynomial_features(
    X: Data, degree: int = 2, *, interaction_only: bool = False, names: Sequence[str] | None = None
) -> tuple[Floats, list[str]]:
    """Every product of 1 to `degree` columns, and their names. `interaction_only` leaves out the powers."""
    matrix = as_matrix(X, allow_missing=True)
    rows, width = matrix.shape
    names = column_names(X, width, names)
    if degree < 1:
        raise InputError(f"degree must be at least 1, not {degree}.")
    if interaction_only:
        degree = min(degree, width)
        count = sum(math.comb(width, size) for size in range(1, degree + 1))
    else:
        count = math.comb(width + degree, degree) - 1
    check_size(max(rows, 500), count, "Lower the degree, or use fewer columns.")  # names take room too

    choose = combinations if interaction_only else combinations_with_replacement
    terms = [term for size in range(1, degree + 1) for term in choose(range(width), size)]
    position = {term: index for index, term in enumerate(terms)}
    products = np.empty((count, rows))
    products[:width] = matrix.T
    for term in terms[width:]:  # each is an earlier term times one more column
        np.multiply(products[position[term[:-1]]], products[term[-1]], out=products[position[term]])
    return products.T, [_term_name(term, names) for term in terms]


def check_size(rows: int, columns: int, fix: str) -> None:
    """Refuse a feature matrix of more than `MAX_CELLS` before it is allocated."""
    if rows * columns > MAX_CELLS:
        raise InputError(f"{columns:,} features would pass the limit of {MAX_CELLS:,} values in all. {fix}")


def _gaps(times: Data) -> NDArray[np.bool_]:
    moments = as_array(times, "times")
    steps = np.diff(as_vector(moments.astype(np.int64) if moments.dtype.kind == "M" else moments, "times"))
    if (steps <= 0).any():
        raise InputError(
            f"times[{np.argmax(steps <= 0) + 1}] is not after the one before. Sort the rows by time."
        )
    return np.greater(steps, 1.5 * np.median(steps))  # months differ a little in length


def _term_name(term: tuple[int, ...], names: Sequence[str]) -> str:
    return "*".join(names[i] if power == 1 else f"{names[i]}^{power}" for i, power in Counter(term).items())
