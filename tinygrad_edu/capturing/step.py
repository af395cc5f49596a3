"""When to record a step, and when to replay it."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import threading
import types
import warnings
from collections.abc import Callable, Hashable, Iterator
from typing import Any, Generic, ParamSpec, TypeVar

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.more.around_apply import wrappers
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.around_backward import watchers
from tinygrad_edu.autograd.support.source import Source, user_source
from tinygrad_edu.capturing.program import first_difference
from tinygrad_edu.capturing.replay import Replay, flatten
from tinygrad_edu.capturing.surroundings import Surroundings
from tinygrad_edu.capturing.tape import CaptureError, Tape, refuse
from tinygrad_edu.tensor import Tensor

P = ParamSpec("P")
R = TypeVar("R")

MOST_FORMS, MOST_ALIKE = 64, 4  # forms of arguments that keep their programs, and programs for each
FIRST_CHECK, LONGEST_UNCHECKED = 8, 2048  # replays before the step is recorded again and compared
# Recording is slow, so a step that never settles does it rarely.
RECORDINGS_AT_ONCE = 32
CALLS_PER_RECORDING = 100
PATIENCE = 200  # calls in a row without a replay, after which the user is told


def capture(function: Callable[P, R]) -> CapturedStep[P, R]:
    """Record what a step does to its tensors, and from then on replay that without running its Python."""
    return CapturedStep(function)


class CapturedStep(Generic[P, R]):
    """A function that is replayed where it can be. `program` is the code that it last replayed."""

    def __init__(self, function: Callable[P, R]) -> None:
        if not callable(function):
            raise TypeError(
                f"capture takes a function, not a {type(function).__name__}. Write @capture above its def."
            )
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self._replays: dict[Hashable, list[Replay]] = {}
        self._latest: Replay | None = None
        self._lock = threading.Lock()
        self._allowance, self._eager_calls, self._restless_calls = float(RECORDINGS_AT_ONCE), 0, 0
        self._why_not = "it has not been called yet"

    @property
    def program(self) -> Any:
        """The forward pass, backward pass and update as Python. Print it."""
        if self._latest is None:
            raise CaptureError(f"This step has no program, because {self._why_not}.")
        return self._latest.program

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return capture, (self.function,)  # a copy records for itself

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        is_watched = door.onlookers or watchers or wrappers or mode.detect_anomaly
        if is_watched or not self._lock.acquire(blocking=False):
            # Somebody wants to see each op, or another thread is replaying.
            return self.function(*args, **kwargs)
        try:
            tensors: list[Tensor] = []
            key = (
                flatten((args, kwargs) if kwargs else args, tensors),
                mode.grad_enabled,
                dtypes.get_default_dtype(),
            )
            replay = None
            for candidate in self._replays.get(key, ()):
                if candidate.fits(tensors):
                    replay = candidate
                    break
            if replay is not None and replay.calls_left > 0:
                if replay is not self._latest:
                    self._switch_to(replay)
                self._eager_calls = 0
                self._allowance += 1 / CALLS_PER_RECORDING
                return replay.run(tensors)  # type: ignore[no-any-return]
            return self._run_eagerly(key, replay, tensors, args, kwargs)  # type: ignore[no-any-return]
        finally:
            self._lock.release()

    def _switch_to(self, replay: Replay) -> None:
        if self._latest is not None:
            self._latest.let_go()
        self._latest = replay

    def _run_eagerly(
        self, key: Hashable, earlier: Replay | None, tensors: list[Tensor], args: Any, kwargs: Any
    ) -> Any:
        self._eager_calls += 1
        if self._eager_calls == PATIENCE:
            warnings.warn(f"This captured step is not being replayed, because {self._why_not}.", stacklevel=3)
        self._allowance = min(self._allowance + 1 / CALLS_PER_RECORDING, RECORDINGS_AT_ONCE)
        if earlier is not None and earlier.must_run_eagerly:
            self._why_not = earlier.must_run_eagerly
            return self.function(*args, **kwargs)
        if earlier is None:
            self._why_not = "its arguments, or the variables and settings that it uses, keep changing"
            if self._allowance < 1:
                return self.function(*args, **kwargs)
            self._allowance -= 1

        result, replay = self._record(tensors, args, kwargs, needs_program=not (earlier and earlier.allowed))
        if replay is None:
            return result
        if earlier is None:
            self._keep(key, replay)
        elif line := first_difference(earlier.lines, replay.lines):
            self._replays[key].remove(earlier)
            refuse(
                "it did not do what it did when it was last recorded, so it depends on a value that Python computes "
                "or reads from a tensor. Pass that value in as a tensor, draw random numbers with torch.rand and its "
                "kin, and call .item() outside the step."
                + " Earlier replays may have used the old value."
                * bool(earlier.allowed),
                line.source,
            )
        else:
            earlier.allow(min(4 * earlier.allowed or FIRST_CHECK, LONGEST_UNCHECKED))
        return result

    def _keep(self, key: Hashable, replay: Replay) -> None:
        alike = self._replays.pop(key, [])
        self._replays[key] = [replay, *alike[: MOST_ALIKE - 1]]
        if len(self._replays) > MOST_FORMS:
            del self._replays[next(iter(self._replays))]

    def _record(
        self, tensors: list[Tensor], args: Any, kwargs: Any, needs_program: bool
    ) -> tuple[Any, Replay | None]:
        """Run the step for real, with a tape at the door. There is no Replay if this call was not a typical one."""
        named = list(_leaves(_by_name(self.function, args, kwargs)))
        objects = {name: value for name, value in named if not isinstance(value, Tensor)}
        surroundings = Surroundings({"step": self.function, **objects})
        inputs = {value: name for name, value in named if isinstance(value, Tensor)}
        inputs |= {x: _shortened(path) for x, path in surroundings.tensors.items() if x not in inputs}
        tape, output = Tape(inputs), _Output(sys.stdout)
        door.onlookers.append(tape)
        try:
            with contextlib.redirect_stdout(output):
                result = self.function(*args, **kwargs)
        finally:
            door.onlookers.remove(tape)

        change = surroundings.changed_by_step() or (output.source and ("sys.stdout", output.source))
        if [id(value) for _, value in _leaves(_by_name(self.function, args, kwargs))] != [
            id(x) for _, x in named
        ]:
            change = "a list or dict among its arguments", None
        replay = Replay(tape, tensors, surroundings, result)
        if needs_program and not replay.must_run_eagerly:
            replay.write_program(getattr(self, "__name__", "step"), len(tensors))
            self._switch_to(replay)
        replay.forget_values()
        self._why_not = replay.must_run_eagerly or self._why_not
        self._restless_calls = self._restless_calls + 1 if change else 0
        if change and self._restless_calls > 1 and (tape.has_hooks or surroundings.has_hooks):
            self._why_not = f"a hook changes `{change[0]}`"
        elif (
            change and self._restless_calls > 2
        ):  # a first call may make an optimizer's state, or a lazy layer
            refuse(
                f"at each call the step changes or draws from `{change[0]}`, and a replay runs no Python. "
                "Do that outside the step, and return from the step any tensors that are needed.",
                change[1],
            )
        return result, None if change or not tape.is_finite else replay


class _Output:
    """Stands in for sys.stdout, to notice a print."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.source: Source | None = None

    def write(self, text: str) -> Any:
        # A debugger may print.
        if not self.source and not sys._getframe(1).f_globals.get("__name__", "").endswith(("db", "cmd")):
            self.source = user_source()
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _by_name(function: Any, args: Any, kwargs: Any) -> dict[str, Any]:
    code = getattr(inspect.unwrap(getattr(function, "forward", function)), "__code__", None)
    names = (
        code.co_varnames[inspect.ismethod(getattr(function, "forward", function)) : code.co_argcount]
        if code
        else ()
    )
    return {names[at] if at < len(names) else f"arg{at}": value for at, value in enumerate(args)} | dict(
        kwargs
    )


def _leaves(values: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items() if isinstance(values, dict) else enumerate(values):
        if isinstance(value, dict | tuple | list):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _shortened(path: str) -> str:
    """`model.fc1.weight` as `fc1.weight`."""
    parts = path.split(".")
    return ".".join(parts[1:] if len(parts) > 2 or parts[0] in ("self", "step") else parts)
