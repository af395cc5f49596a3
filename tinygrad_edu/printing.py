"""How tensors print. The layout is PyTorch's, to the character."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

_DEFAULTS = {"precision": 4, "threshold": 1000, "edgeitems": 3, "linewidth": 80, "sci_mode": None}
_PROFILES: dict[str, dict[str, Any]] = {
    "default": _DEFAULTS,
    "short": _DEFAULTS | {"precision": 2, "edgeitems": 2},
    "full": _DEFAULTS | {"threshold": float("inf")},
}
_options: dict[str, Any] = dict(_DEFAULTS)
_OPENING = "tensor("
Result = TypeVar("Result")


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Choose the digits shown, the size above which a tensor is abridged, and the width of a line."""
    given = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    _options.update(_PROFILES.get(profile or "", {}), sci_mode=sci_mode)
    _options.update({name: value for name, value in given.items() if value is not None})


def format_tensor(tensor: Tensor) -> str:
    """The text of `repr(tensor)`."""
    array, notes = door.read(np.ndarray.view, tensor), []
    implied = [dtypes.get_default_dtype()]
    if array.size:
        implied += [dtypes.int64, dtypes.bool_]
    abridged_away = array.size > _options["threshold"] and not _options["edgeitems"]
    if abridged_away or (not array.size and array.ndim != 1):
        notes.append(f"size={array.shape}")
    if tensor.dtype not in implied:
        notes.append(f"dtype={tensor.dtype}")
    if tensor.grad_fn is not None:
        notes.append(f"grad_fn=<{tensor.grad_fn.name()}>")
    elif tensor.requires_grad:
        notes.append("requires_grad=True")

    return format_array(array, notes)


def printed_as(function: str) -> Callable[[type[Result]], type[Result]]:
    """Have a named tuple print as PyTorch's result of this function does."""

    def text(result: Any) -> str:
        fields = ",\n".join(f"{name}={value!r}" for name, value in result._asdict().items())
        return f"torch.return_types.{function}(\n{fields})"

    def decorate(kind: type[Result]) -> type[Result]:
        kind.__repr__ = text  # type: ignore[method-assign]
        return kind

    return decorate


def format_array(array: Array, notes: list[str]) -> str:
    """`tensor(...)` around these numbers, with notes such as the dtype after them."""
    text = _OPENING + (_body(array) if array.size else "[]")
    used = len(text) - text.rfind("\n") + 1
    for note in notes:
        fits = used + len(note) + 2 <= _options["linewidth"]
        text += ", " + note if fits else ",\n" + " " * len(_OPENING) + note
        used = used + len(note) + 2 if fits else len(_OPENING) + len(note)
    return text + ")"


def _body(array: Array) -> str:
    edge, gaps = _options["edgeitems"], [False] * array.ndim
    if array.size > _options["threshold"]:
        for axis, length in enumerate(array.shape):
            if length > 2 * edge:
                gaps[axis] = True
                array = array.take([*range(edge), *range(length - edge, length)], axis)
    spell, width = _number_format(array)

    def nested(part: Array, axis: int) -> str:
        if part.ndim == 0:
            return spell(part.item()).rjust(width)
        indent = len(_OPENING) + axis
        items = [nested(item, axis + 1) for item in part]
        if gaps[axis]:
            items.insert(edge, " ..." if part.ndim == 1 and edge else "...")
        if part.ndim == 1:
            per_line = max(1, (_options["linewidth"] - indent) // (width + 2))
            items = [", ".join(items[start : start + per_line]) for start in range(0, len(items), per_line)]
        return "[" + ("," + "\n" * max(part.ndim - 1, 1) + " " * (indent + 1)).join(items) + "]"

    return nested(array, 0)


def _number_format(array: Array) -> tuple[Callable[[Any], str], int]:
    """One way of spelling that suits all these numbers, and the width that they need."""
    if array.dtype.kind == "c":
        (real, left), (imag, right) = _number_format(array.real), _number_format(array.imag)
        return lambda z: f"{real(z.real).rjust(left)}+{imag(z.imag)}j".replace("+-", "-"), left + right + 1
    if array.dtype.kind != "f":
        return str, max((len(str(value)) for value in array.ravel().tolist()), default=1)
    telling = array[np.isfinite(array) & (array != 0)].astype(np.float64)
    whole, scientific = bool((telling == np.ceil(telling)).all()), _options["sci_mode"]
    if scientific is None and telling.size:
        smallest, largest = float(np.abs(telling).min()), float(np.abs(telling).max())
        scientific = largest / smallest > 1000 or largest > 1e8 or smallest < 1e-4

    def spell(value: float) -> str:
        if scientific and telling.size:
            return f"{value:.{_options['precision']}e}"
        return f"{value:#.0f}" if whole else f"{value:.{_options['precision']}f}"

    return spell, max((len(spell(value)) for value in telling.tolist()), default=1)
