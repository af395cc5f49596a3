"""Running one file against its checks, in this process."""

from __future__ import annotations

import builtins
import linecache
import os
import random
import runpy
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import cache
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from types import CodeType, ModuleType
from typing import Any

import numpy as np

import tinygrad_edu
from tinygrad_edu.exercises.failures import BROKEN_HINT, EXIT_HINT, LOAD_HINT, Symptom, explain
from tinygrad_edu.exercises.framework import NAMESPACES, Framework
from tinygrad_edu.exercises.off_limits import CHECKS_FILE, OffLimits
from tinygrad_edu.exercises.result import Failure, Result
from tinygrad_edu.exercises.sources import COURSE, FILE_NAME, Check, Exercise

USUAL_SECONDS = 10.0

# Where the system can, a worker counts processor time, so that a busy machine costs no marks. The clock is then
# only for code that waits, and is allowed this many times as long.
PATIENCE = 1 if sys.platform == "win32" else 6

_EXITED = "Python was made to stop before the check had finished"

# Told, before each stage, the result that stands if the process dies in it, and the seconds that it is allowed.
Supervisor = Callable[[Result, float], None]


class Student:
    """What a check is given: the names that the student's file defines, and as `torch` the framework that it uses."""

    def __init__(self, module: ModuleType, code: CodeType, off_limits: OffLimits | None = None) -> None:
        self._module, self._code, self._off_limits = module, code, off_limits
        on_their_own = any(name.partition(".")[0] == "mytorch" for name in code.co_names)
        self.torch = sys.modules["mytorch"] if on_their_own else tinygrad_edu

    def __getattr__(self, name: str) -> Any:
        assert hasattr(self._module, name), f"the file no longer defines `{name}`: keep the names as given"
        value = getattr(self._module, name)
        return self._off_limits.own_work(value) if self._off_limits else value


def on_the_library(student: Student) -> Any:
    """The student's file run again, with `mytorch` standing for tinygrad_edu."""
    own = {name: sys.modules[name] for name in NAMESPACES}
    library = tinygrad_edu, tinygrad_edu.nn, tinygrad_edu.nn.functional, tinygrad_edu.optim
    sys.modules.update(zip(NAMESPACES, library, strict=True))
    try:
        module = ModuleType("on_the_library")
        exec(student._code, vars(module))
    finally:
        sys.modules.update(own)
    return module


@cache
def framework_parts() -> dict[str, str]:
    """The course's table of which file defines what. A student's own mytorch.py plays no part in grading."""
    return dict(runpy.run_path(str(COURSE / "mytorch.py"))["PARTS"])


def run_checks(
    exercise: Exercise,
    path: Path,
    timeout: float = USUAL_SECONDS,
    own_framework: bool = True,
    supervisor: Supervisor | None = None,
) -> Result:
    """Run every check. With no supervisor to end the process, time is kept by tracing the student's lines."""
    passed: list[str] = []
    failures: list[Failure] = []
    symptoms: list[Symptom] = []

    @contextmanager
    def stage(label: str, hint: str, seconds: float) -> Iterator[float | None]:
        if supervisor:
            supervisor(Result(passed, [*failures, Failure("error", _EXITED, EXIT_HINT, label)]), seconds)
        try:
            yield None if supervisor else seconds
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # exit() and quit() too
            failures.append(explain(error, label, hint, path))
            symptoms.append(Symptom.of(error, label))

    with _kept_apart(exercise, path.parent):
        with stage("loading the checks", BROKEN_HINT, max(timeout, 60)):
            grader = _load_checks(exercise)
            off_limits = OffLimits(_off_limits(exercise, path, grader), exercise.unsolved(), path.parent)
        if failures:
            return Result(passed, failures)
        framework = _fresh_framework(path.parent if own_framework else None)
        with (
            stage("loading the file", LOAD_HINT, timeout) as seconds,
            off_limits.watching(seconds, loading=True),
        ):
            student = _load_answer(exercise, path.read_bytes(), str(path), framework, off_limits)
        if failures:
            return Result(passed, failures)

        for check in exercise.checks:
            if failures and (check.seconds is not None or failures[-1].status == "timeout"):
                continue
            allowed = timeout * (check.seconds or USUAL_SECONDS) / USUAL_SECONDS
            with stage(check.label, check.hint, allowed) as seconds:
                _seed(exercise, check)
                with off_limits.watching(seconds):
                    grader[check.name](student)
                passed.append(check.label)

    numbers = ", ".join(sorted(framework.borrowed))
    result = Result(passed, failures, f"The course's version stood in for {numbers}." if numbers else "")
    quick = [check.label for check in exercise.checks if check.seconds is None]
    if failures and failures[0].check in quick:
        if supervisor:
            supervisor(result, max(timeout, 60))
        for mistake in exercise.mistakes:
            if symptoms[0].is_like(_symptom_of(exercise, mistake.answer)):
                return replace(result, failures=[failures[0]._replace(hint=mistake.hint), *failures[1:]])
    return result


@cache
def _symptom_of(exercise: Exercise, answer: str) -> Symptom | None:
    """How one of the exercise's known wrong answers first fails."""
    with _kept_apart(exercise, exercise.path.parent):
        grader, label = _load_checks(exercise), "loading the file"
        try:
            student = _load_answer(exercise, answer, "<mistake>", _fresh_framework(None))
            for check in exercise.checks:
                if check.seconds is None:
                    label = check.label
                    _seed(exercise, check)
                    grader[check.name](student)
        except Exception as error:
            return Symptom.of(error, label)
    return None


def _off_limits(exercise: Exercise, path: Path, grader: dict[str, Any]) -> list[Any]:
    if exercise.released and exercise.released.off_limits and path.stem == exercise.released.name:
        return [attrgetter(name)(tinygrad_edu) for name in exercise.released.off_limits.split()]
    return list(grader.get("OFF_LIMITS", ()))


def _seed(exercise: Exercise, check: Check) -> None:
    seed = exercise.checks.index(check)
    tinygrad_edu.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)


def _fresh_framework(folder: Path | None) -> Framework:
    framework = Framework(framework_parts(), folder)
    framework.install(ModuleType("mytorch"))
    return framework


def _load_checks(exercise: Exercise) -> dict[str, Any]:
    _fresh_framework(None)  # the task comes first in that text, and may import mytorch
    module = sys.modules["exercise_checks"] = ModuleType("exercise_checks")
    module.__file__ = str(exercise.path)
    exec(_compiled_checks(exercise), vars(module))
    return vars(module)


@cache
def _compiled_checks(exercise: Exercise) -> CodeType:
    return compile(exercise.grader(hidden=True), CHECKS_FILE, "exec", dont_inherit=True, optimize=0)


def _load_answer(
    exercise: Exercise,
    text: str | bytes,
    filename: str,
    framework: Framework,
    limits: OffLimits | None = None,
) -> Student:
    code = compile(text, filename, "exec", dont_inherit=True)
    module = sys.modules["student_work"] = framework.modules[exercise.name] = ModuleType("student_work")
    module.__file__ = filename
    exec(code, vars(module))
    return Student(module, code, limits)


@contextmanager
def _kept_apart(exercise: Exercise, folder: Path) -> Iterator[None]:
    """An empty folder, no keyboard and no output. Afterwards a notebook finds everything as it left it."""

    def no_keyboard(prompt: object = "") -> str:
        raise EOFError("there is no keyboard during grading")

    def is_ours(name: str) -> bool:
        if name in (*NAMESPACES, "student_work", "exercise_checks") or FILE_NAME.fullmatch(f"{name}.py"):
            return True
        origin = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        return name != "__main__" and isinstance(origin, str) and origin.rpartition(os.sep)[0] == str(folder)

    def take_modules() -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if is_ours(name)}

    with ExitStack() as undo:
        scratch = Path(undo.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        for name in exercise.files:
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(exercise.path.parent / name, scratch / name)
        silence = undo.enter_context(open(os.devnull, "w", encoding="utf-8"))
        for context in (chdir(scratch), redirect_stdout(silence), redirect_stderr(silence)):
            undo.enter_context(context)
        undo.enter_context(np.errstate(all="ignore"))
        undo.enter_context(tinygrad_edu.enable_grad())
        for owner, name, value in (
            (builtins, "input", no_keyboard),
            (sys, "breakpointhook", lambda *arguments, **keywords: None),
            (sys, "dont_write_bytecode", True),
            (sys, "path", [*sys.path, str(folder)]),  # last, so that a student's `random.py` shadows nothing
        ):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        undo.callback(tinygrad_edu.set_rng_state, tinygrad_edu.get_rng_state())
        undo.callback(np.random.set_state, np.random.get_state())
        undo.callback(random.setstate, random.getstate())
        undo.callback(sys.modules.update, take_modules())
        undo.callback(take_modules)
        linecache.checkcache()
        yield
