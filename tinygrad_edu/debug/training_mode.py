"""Following results of Dropout and BatchNorm in training mode, to see which are used as a test and not to train."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType

import numpy as np

from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import Passage
from tinygrad_edu.autograd.support.source import Source, is_library_file, user_source
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.suspicions import EFFECTS, Finding, has_modes
from tinygrad_edu.mistakes.advice import running_modules
from tinygrad_edu.nn import Module
from tinygrad_edu.nn.functional.support.reduction import Loss
from tinygrad_edu.tensor import Tensor


@dataclass(eq=False)
class _Call:
    """One route by which the program runs a model whose Dropout or BatchNorm is active."""

    family: str
    source: Source
    after_training: bool
    scored: bool = False  # a result went into a loss, a comparison or an argmax
    trained: bool = False  # a result went into a backward pass


class TrainingModeUses:
    """Marks each array with the calls that it was computed from."""

    def __init__(self) -> None:
        self._calls: dict[tuple[object, ...], _Call] = {}
        self._marks: dict[int, tuple[weakref.ref[Array], frozenset[_Call]]] = {}  # by the id of the array
        self._ignoring_eval: dict[Source, None] = {}
        self._has_trained = False

    def passing(self, name: str, passage: Passage) -> None:
        """Hand the operands' marks on to the result."""
        arrays = [array for array in passage.arrays if isinstance(array, np.ndarray)]
        calls = frozenset[_Call]().union(*map(self._marks_on, arrays))
        result = passage.result
        if name in ("_dropout_mask", "BatchNorm"):
            calls |= self._active_layer("BatchNorm" if name == "BatchNorm" else "Dropout")
        elif (
            name in ("Pow", "Abs")
            or isinstance(passage.function, Loss)
            or getattr(result, "dtype", None) in (np.bool_, np.int64)
        ):
            for call in calls:
                call.scored = True
        for array in (arrays[:1] if passage.kind == "write" else [result]) if calls else ():
            if isinstance(array, np.ndarray):
                key = id(owner := _owner(array))
                self._marks[key] = weakref.ref(owner, lambda _, key=key: self._marks.pop(key, None)), calls  # type: ignore[misc]

    def after_pass(self, loss: Tensor) -> None:
        """All that went into this loss was for training."""
        self._has_trained = True
        for call in self._marks_on(loss._array):
            call.trained = True

    def findings(self) -> Iterator[Finding]:
        """The calls that never led to training."""
        for call in self._calls.values():
            if not call.trained and (call.scored or (call.family == "Dropout" and call.after_training)):
                yield Finding(
                    "training mode",
                    f"The model is run at {graph.quote(call.source)} with {call.family} in training mode, where "
                    f"{EFFECTS[call.family]}, but nothing is trained on the result. Call model.eval() before you "
                    "validate, test or predict, and model.train() afterwards.",
                )
        for source in self._ignoring_eval:
            yield Finding(
                "training mode",
                f"The dropout at {graph.quote(source)} stays on after eval(). Give it training=self.training, "
                "or use an nn.Dropout that is made in __init__.",
            )

    def _marks_on(self, array: Array) -> frozenset[_Call]:
        return self._marks.get(id(_owner(array)), (None, frozenset()))[1]

    def _active_layer(self, family: str) -> set[_Call]:
        running = running_modules()
        if not running or (family == "BatchNorm" and not has_modes(running[-1], family)):
            return set()
        if family == "Dropout" and not running[0].training:
            if not running[-1].training or not any(running[-1] is each for each in running[0].modules()):
                self._ignoring_eval[user_source()] = None
            return set()  # or else this layer was switched on by itself, as for Monte Carlo dropout
        route = _route_to_model()
        key = family, mode.grad_enabled, *route
        return {self._calls.setdefault(key, _Call(family, route[0], self._has_trained))} if route else set()


def _owner(array: Array) -> Array:
    return array.base if isinstance(array.base, np.ndarray) else array


def _route_to_model() -> list[Source]:
    """The user's lines that led to the outermost running module, innermost first."""
    route: list[Source] = []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code is Module.__call__.__code__:
            route.clear()
        elif not is_library_file[frame.f_code.co_filename]:
            route.append((frame.f_code, frame.f_lasti))
        frame = frame.f_back
    return route
