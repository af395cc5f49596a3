"""What happens when NumPy objects to an op: shapes that do not fit, or a result that is not finite."""

from __future__ import annotations

import contextvars
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.autograd.support.source import Source, user_source

_objected = contextvars.ContextVar[bool]("objected")


def _numpy_context(reaction: Any) -> contextvars.Context:
    context = contextvars.Context()
    context.run(np.seterr, all=reaction, under="ignore")
    context.run(np.seterrcall, lambda *error: _objected.set(True))
    context.run(np.setbufsize, 2048)  # by default, broadcasting copies rows that are long enough as they are
    return context


# `quietly().run(f, x)` is `with np.errstate(all="ignore"): f(x)`, at a tenth of the cost and with nothing for a
# debugger to step through. Under `noting`, making an infinity or NaN adds a second variable to the context.
quietly = _numpy_context("ignore").copy
noting: Callable[[], Any] = _numpy_context("call").copy
((_numpy_errors, _note_errors),) = noting().items()

NUMPY_OBJECTS = sys.platform != "emscripten"  # WebAssembly has no floating-point exceptions


class _Looking(list[None]):
    """`noting()` where NumPy never objects: it looks at the result, and grows as that context would."""

    def run(self, forward: Any, *arrays: Any) -> Any:
        out = quietly().run(forward, *arrays)
        if not _surely_finite(out) and not asks_for_infinity(forward.__self__):
            self += None, None
        return out


def _surely_finite(out: Any) -> bool:
    if type(out) is not np.ndarray:
        return math.isfinite(out)
    return out.dtype.kind != "f" or math.isfinite(np.add.reduce(out, None))


def asks_for_infinity(op: Any) -> bool:
    """Whether an op was set up with one, as a mask or a padding may be. Copying that in is no cause for objection."""
    return any(isinstance(value, float) and not math.isfinite(value) for value in vars(op).values())


if not NUMPY_OBJECTS:
    noting = _Looking


def noting_within(context: contextvars.Context) -> contextvars.Context:
    """A user's context, changed to treat NumPy's errors as `noting` does."""
    context.run(_numpy_errors.set, _note_errors)
    return context


def has_objected(context: contextvars.Context) -> bool:
    """Whether NumPy has made an infinity or NaN in such a context, or would not say."""
    return _objected in context or not NUMPY_OBJECTS


class Blowup(NamedTuple):
    """An op that made an infinity or NaN, with the first element at which it did."""

    op: str
    source: Source
    operands: list[float]  # empty where the element cannot be matched to one element of each operand
    result: float


def find_blowup(op: str, arrays: Sequence[Any], out: Any) -> Blowup | None:
    """Infinities and NaNs are legal values. But if one reaches the loss, the user will ask where it began."""
    operands = [np.asarray(array) for array in arrays if isinstance(array, np.ndarray | int | float)]
    aligned = all(fits_into(operand.shape, out.shape) for operand in operands)
    if aligned:
        operands = [np.broadcast_to(operand, out.shape) for operand in operands]
    for is_bad in (lambda x: ~np.isfinite(x), np.isnan):  # finite to not finite, or else infinite to NaN
        new = is_bad(out)
        if not new.any():
            break
        for operand in operands:
            new = new & ~(is_bad(operand) if aligned else is_bad(operand).any())
        if new.any():
            first = int(new.argmax())
            values = [float(operand.flat[first]) for operand in operands] if aligned else []
            return Blowup(op, user_source(), values, float(out.flat[first]))
    return None


def fits_into(shape: Sequence[int], target: Sequence[int]) -> bool:
    """Whether `shape` broadcasts to exactly `target`."""
    added = len(target) - len(shape)
    if added < 0:
        return False
    for axis, size in enumerate(shape, added):
        if size != 1 and size != target[axis]:
            return False
    return True


def shape_error(op: str, arrays: Sequence[Any], problem: Exception) -> RuntimeError:
    """NumPy's ValueError as the RuntimeError that PyTorch raises."""
    shapes = [array.shape for array in arrays if isinstance(array, np.ndarray)]
    listed = " and ".join(str(list(shape)) for shape in shapes)
    if "broadcast together" in str(problem):
        rank = max(map(len, shapes))
        for dim in reversed(range(rank)):
            sizes = [shape[dim - rank] for shape in shapes if len(shape) >= rank - dim]
            if len(clash := list(dict.fromkeys(size for size in sizes if size != 1))) > 1:
                return RuntimeError(
                    f"The size of tensor a ({clash[0]}) must match the size of tensor b ({clash[1]}) at "
                    f"non-singleton dimension {dim}. {op} got shapes {listed}: lined up from the right, "
                    "their sizes must be equal or 1."
                )
    return RuntimeError(f"{op} cannot work on shapes {listed}: {problem}" if shapes else str(problem))
