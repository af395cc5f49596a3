"""Reporting the first infinity or NaN of a replay. NumPy calls back at each, so looking costs nothing until then."""

from __future__ import annotations

import contextvars
import copy
import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.failures import NUMPY_OBJECTS, asks_for_infinity, find_blowup, quietly
from tinygrad_edu.autograd.support.source import describe, user_source
from tinygrad_edu.capturing.tape import Variable
from tinygrad_edu.mistakes.nonfinite import explain_blowup
from tinygrad_edu.mistakes.warning import already_warned, warn_once

# The lines of the running program at which NumPy has objected, each with the values that it was given.
_objections = contextvars.ContextVar[Any]("objections")


def _note(*error: object) -> None:
    frame: Any = sys._getframe()
    while "__lines__" not in frame.f_globals:
        frame = frame.f_back
    _objections.set(noted := _objections.get({}))
    if (line := frame.f_globals["__lines__"].get(frame.f_lineno)) and line not in noted:
        noted[line] = _values(line.arguments, frame)


def _values(variables: Any, frame: Any) -> list[Array]:
    return [frame.f_locals.get(x.name) if isinstance(x, Variable) else x for x in variables]


class _Suspects:
    """The objections that NumPy would have made, where it makes none. The program keeps all its values there."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def items(self) -> Iterator[tuple[Any, list[Array]]]:
        for line in self._frame.f_globals["__lines__"].values():
            if line.kind in ("forward", "backward") and not asks_for_infinity(line.function):
                arguments = _values(line.arguments, self._frame)
                passed_on = _worst(arguments) if line.kind == "backward" else 0  # `check_loss` looks closer
                if _worst(_values(line.results, self._frame)) > passed_on:
                    yield line, arguments


def _worst(values: list[Array]) -> int:
    """2 if they hold a NaN, or else 1 if they hold an infinity, or else 0."""
    arrays = [x for x in values if isinstance(x, np.ndarray | np.floating | float)]
    return max((0 if np.isfinite(x).all() else 1 + bool(np.isnan(x).any()) for x in arrays), default=0)


def _watching() -> contextvars.Context:
    context = quietly()
    context.run(np.seterr, all="call", under="ignore")
    context.run(np.seterrcall, _note)
    return context


watching = _watching().copy  # a program runs in one of these


def check_loss(loss: Array) -> None:
    """Before a backward pass: if the loss is not finite, warn at the line that began it."""
    if not NUMPY_OBJECTS:
        _objections.set(_Suspects(sys._getframe(1)))
    if math.isfinite(loss.item() if loss.size == 1 else loss.sum()) or np.isfinite(loss).all():
        return
    call = user_source()
    for line, arrays in _objections.get({}).items() if not already_warned("nonfinite", call) else ():
        if line.kind == "forward":
            out = np.asarray(quietly().run(copy.copy(line.function).forward, *map(copy.copy, arrays)))
            if blowup := find_blowup(type(line.function).__name__, arrays, out):
                return warn_once(
                    *explain_blowup(blowup._replace(source=line.source), "the loss"),
                    kind="nonfinite",
                    once_for=call,
                )
    return warn_once(
        "The loss of this captured step is infinite or NaN, and it was given such a value in its data or its "
        "parameters. Check the inputs with .isfinite().all(). If they are finite, lower the learning rate.",
        kind="nonfinite",
    )


def check_gradients(context: contextvars.Context, gradients: list[Array]) -> None:
    """After a replay in which NumPy objected: if a gradient is not finite, warn at the derivative behind it."""
    objections = context.get(_objections, {})
    context.run(_objections.set, {})  # or a cycle through the frames would keep all the step's values
    if all(np.isfinite(gradient).all() for gradient in gradients):
        return
    if lines := [line for line, _ in objections.items() if line.kind == "backward"]:
        warn_once(
            f"The derivative of {type(lines[0].function).__name__} at {describe(lines[0].source)} is infinite "
            "or NaN, and that reached a gradient. Run the step without capture to see for which values.",
            lines[0].source,
            kind="nonfinite",
            once_for=user_source(),
        )
