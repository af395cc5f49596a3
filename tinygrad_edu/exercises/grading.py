"""Grading each exercise in a process of its own, so that nothing in one file can spoil the others."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tinygrad_edu.exercises.result import Result
from tinygrad_edu.exercises.sources import Exercise

_START_UP_SECONDS = 60  # the worker times the student's code itself, so this is only a backstop
_LIBRARY_HOME = str(Path(__file__).resolve().parents[2])


def grade_all(exercises: list[Exercise], folder: Path, timeout: float) -> list[Result]:
    """Grade a student's folder, with one process for each core at a time."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda exercise: grade(exercise, folder, timeout), exercises))


def grade(exercise: Exercise, folder: Path, timeout: float) -> Result:
    """Grade one exercise, allowing the student's code `timeout` seconds."""
    path = folder.resolve() / exercise.path.name
    try:
        untouched = path.read_bytes().splitlines() == exercise.unsolved().encode().splitlines()
    except OSError as error:
        hint = "Give the file its name back, or run `exercises new` here again: it writes what is missing."
        return Result("missing", f"{path.name} cannot be read: {error.strerror}", hint)
    if untouched:
        hint = f"Open {path.name}, and replace each `raise NotImplementedError` with your code."
        return Result("not started", "the file is as it was handed out", hint)

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        report, stack = Path(scratch, ".report"), Path(scratch, ".stack")
        report.touch()
        stack.touch()
        _run_worker([exercise.path, path, report, stack, timeout], scratch, timeout + _START_UP_SECONDS)
        try:
            result = Result(**json.loads(report.read_bytes().splitlines()[-1]))
            stuck_at = stack.read_text(encoding="ascii", errors="replace")
        except (OSError, IndexError, TypeError, ValueError):
            return Result("error", "Python stopped without a report", f"Run `python {path.name}` to see why.")
    return _timed_out(result, stuck_at, path, timeout) if stuck_at else result


def _run_worker(arguments: list[object], scratch: str, timeout: float) -> None:
    search_path = os.pathsep.join(filter(None, [_LIBRARY_HOME, os.environ.get("PYTHONPATH")]))
    settings = {"PYTHONPATH": search_path, "PYTHONBREAKPOINT": "0", "PYTHONOPTIMIZE": "", "MPLBACKEND": "Agg"}
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(
            [sys.executable, "-P", "-m", "tinygrad_edu.exercises.worker", *map(str, arguments)],
            cwd=scratch,
            env={**os.environ, **settings, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=timeout,
        )


def _timed_out(result: Result, stack: str, path: Path, timeout: float) -> Result:
    line = re.search(rf'{re.escape(path.name)}", line (\d+)', stack)
    message = f"still running after {timeout:g} seconds" + (f", at line {line[1]}" if line else "")
    hint = "Look for a loop that never ends, or for work that is repeated many times over."
    return replace(result, status="timeout", message=message, hint=hint)
