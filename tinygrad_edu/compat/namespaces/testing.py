"""`torch.testing`: comparing results in tests."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.ops.creation import tensor
from tinygrad_edu.tensor import Tensor

# (rtol, atol). Other dtypes must match exactly.
_TOLERANCES = {dtypes.float16: (1e-3, 1e-5), dtypes.float32: (1.3e-6, 1e-5), dtypes.float64: (1e-7, 1e-7)}


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Assert that |actual - expected| <= atol + rtol * |expected|, for tensors or lists and dicts of them."""
    if (rtol is None) != (atol is None):
        raise ValueError("give both 'rtol' and 'atol', or neither")

    def difference(got: Any, wanted: Any) -> str | None:
        if isinstance(got, Mapping) and isinstance(wanted, Mapping):
            if got.keys() != wanted.keys():
                return f"The keys of the mappings do not match: {list(got)} != {list(wanted)}."
            keys = list(got)
        elif all(isinstance(side, Sequence) and not isinstance(side, str) for side in (got, wanted)):
            if len(got) != len(wanted):
                return f"The lengths of the sequences do not match: {len(got)} != {len(wanted)}."
            keys = list(range(len(got)))
        elif got is None and wanted is None:
            return None
        else:
            return between_tensors(*_as_tensors(got, wanted, allow_subclasses))
        for key in keys:
            if found := difference(got[key], wanted[key]):
                return f"{found}\nThe failure occurred for item [{key!r}]"
        return None

    def between_tensors(got: Tensor, wanted: Tensor) -> str | None:
        checks = [("shape", got.shape, wanted.shape)]
        checks += [("dtype", got.dtype, wanted.dtype)] * check_dtype  # type: ignore[list-item]
        checks += [("stride()", got.stride(), wanted.stride())] * check_stride
        for name, left, right in checks:
            if left != right:
                return f"The values for attribute '{name}' do not match: {left} != {right}."
        if rtol is not None and atol is not None:
            return _mismatch(got, wanted, rtol, atol, equal_nan)
        loosest = max(_TOLERANCES.get(side.dtype, (0.0, 0.0)) for side in (got, wanted))
        return _mismatch(got, wanted, *loosest, equal_nan)

    if message := difference(actual, expected):
        raise AssertionError(msg(message) if callable(msg) else msg or message)


def _as_tensors(got: Any, wanted: Any, allow_subclasses: bool) -> tuple[Tensor, Tensor]:
    if isinstance(got, int | float | np.generic) and isinstance(wanted, int | float | np.generic):
        return tensor(got, dtype=dtypes.float64), tensor(wanted, dtype=dtypes.float64)
    related = isinstance(got, type(wanted)) or isinstance(wanted, type(got))
    if not isinstance(got, Tensor | np.ndarray) or not (
        related if allow_subclasses else type(got) is type(wanted)
    ):
        raise TypeError(f"cannot compare a {type(got).__name__} with a {type(wanted).__name__}")
    return (got, wanted) if isinstance(got, Tensor) else (tensor(got), tensor(wanted))


def _mismatch(got: Tensor, wanted: Tensor, rtol: float, atol: float, equal_nan: bool) -> str | None:
    a, b = got.numpy(force=True), wanted.numpy(force=True)
    wrong = ~np.isclose(a, b, rtol, atol, equal_nan) if rtol or atol or a.dtype.kind == "f" else a != b
    if not wrong.any():
        return None
    with np.errstate(invalid="ignore"):
        gaps = np.where(wrong, np.abs(a.astype(np.float64) - b), -1)
    worst = tuple(map(int, np.unravel_index(gaps.argmax(), gaps.shape)))
    return (
        f"Tensor-likes are not close!\n\nMismatched elements: {wrong.sum()} / {wrong.size}\n"
        f"Greatest absolute difference: {gaps[worst]:g} at index {worst}, where {a[worst]} should be "
        f"{b[worst]} (allowed: {atol:g} + {rtol:g} * |expected|)"
    )
