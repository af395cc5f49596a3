"""The process that runs one student file against its checks. `grading.py` starts it."""

from __future__ import annotations

import faulthandler
import json
import linecache
import os
import sys
import traceback
import types
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_edu.exercises.off_limits import OffLimits, UsedTheLibrary
from tinygrad_edu.exercises.result import Result, Status
from tinygrad_edu.exercises.sources import Exercise, read_exercise
from tinygrad_edu.generator import manual_seed

_EXITED = "Python was made to stop before the check had finished"
_EXIT_HINT = "Do not call exit() or quit(): return the answer."
_LOAD_HINT = (
    "The file itself must run: valid Python, saved as UTF-8, with any experiments of your own under "
    '`if __name__ == "__main__":`.'
)
_BROKEN_HINT = "The fault is in the exercise's checks. They must run, and must not call its solution."


class Student:
    """What a check is given: the names that the student's file defines."""

    def __init__(self, module: types.ModuleType, off_limits: OffLimits) -> None:
        self._module, self._off_limits = module, off_limits

    def __getattr__(self, name: str) -> Any:
        assert hasattr(self._module, name), f"the file no longer defines `{name}`: keep the names as given"
        return self._off_limits.own_work(getattr(self._module, name))


def run_checks(exercise: Exercise, path: Path) -> Iterator[Result]:
    """Before each stage, yield the result that stands if the process dies in it. The last is the verdict."""
    stage = Result("error", _EXITED, _BROKEN_HINT, "loading the checks")
    try:
        grader = vars(_load("exercise_checks", exercise.grader(), f"<checks of {exercise.name}>"))
        off_limits = OffLimits(grader.get("OFF_LIMITS", ()), path.parent)

        stage = Result("error", _EXITED, _LOAD_HINT, "loading the file")
        yield replace(stage, hint=_EXIT_HINT)
        student = Student(_load("student_work", path.read_bytes(), str(path)), off_limits)

        for passed, (name, hint) in enumerate(exercise.hints.items()):
            label = name.removeprefix("check_").replace("_", " ")
            stage = Result("error", _EXITED, hint, label, passed)
            yield replace(stage, hint=_EXIT_HINT)
            manual_seed(passed)
            with off_limits.watching(), np.errstate(all="ignore"):
                grader[name](student)
    except BaseException as error:  # exit() and quit() too
        yield _explained(error, stage, path)
    else:
        yield Result("passed", checks_passed=len(exercise.hints))


def _load(name: str, source: str | bytes, filename: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = filename
    exec(compile(source, filename, "exec", dont_inherit=True), vars(module))
    return module


def _explained(error: BaseException, stage: Result, path: Path) -> Result:
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [(code, line) for code, line in frames if code.co_filename == str(path)]
    status: Status = "error"
    message = next(text for text in traceback.format_exception_only(error) if not text.startswith(" "))
    hint = stage.hint
    if isinstance(error, UsedTheLibrary):
        status, message = "failed", str(error)
        hint = "Write this one yourself. Compare with the library only in the example at the end of the file."
    elif isinstance(error, AssertionError) and not own:
        status, message = "failed", str(error) or "the result is wrong"
    elif isinstance(error, NotImplementedError) and own and not error.args:
        status, message = "failed", f"{own[-1][0].co_qualname} is not written yet (line {own[-1][1]})"
    elif isinstance(error, NotImplementedError) and frames[-1][0].co_filename.startswith("<checks"):
        hint = _BROKEN_HINT
    elif isinstance(error, SyntaxError) and error.filename == str(path):
        message = f"line {error.lineno}: {message}"
    elif own:
        line = own[-1][1]
        message = f"line {line} (`{linecache.getline(str(path), line).strip()[:120]}`) raised {message}"
        hint = _EXIT_HINT if isinstance(error, SystemExit) else hint
    elif stage.hint not in (_LOAD_HINT, _BROKEN_HINT):
        message = f"the check could not use your code or what it returned. {message}"
    return replace(stage, status=status, message=_one_line(message), hint=hint)


def _one_line(text: str, limit: int = 600) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text[:limit])
    return " ".join(printable.split()) + ("..." if len(text) > limit else "")


def main(source: str, work: str, report: str, stack: str, timeout: str) -> None:
    """Add each result to the `report` file. If time runs out, leave the call stack in `stack` and stop."""
    sys.path.append(os.path.dirname(work))  # last, so that a student's own `random.py` shadows nothing
    with open(report, "wb", buffering=0) as results, open(stack, "wb") as stuck_at:
        for stage, result in enumerate(run_checks(read_exercise(Path(source)), Path(work))):
            results.write(f"{json.dumps(asdict(result))}\n".encode())
            if stage == 0:  # the library has loaded, and the student's time starts
                sys.dont_write_bytecode = True
                faulthandler.dump_traceback_later(float(timeout), exit=True, file=stuck_at)
        os._exit(0)  # without waiting for any thread that the student's code left running


if __name__ == "__main__":
    main(*sys.argv[1:])
