"""Grading files, each in a process of its own where there are any, so that none can spoil the others."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tinygrad_edu.errors import InputError
from tinygrad_edu.exercises.failures import TIME_HINT, place_in
from tinygrad_edu.exercises.result import Failure, Result
from tinygrad_edu.exercises.running import PATIENCE, USUAL_SECONDS, framework_parts, run_checks
from tinygrad_edu.exercises.sources import FILE_NAME, LARGEST_ANSWER, Exercise
from tinygrad_edu.exercises.syllabus import built_in

IN_A_BROWSER = sys.platform in ("emscripten", "wasi")
DEFAULT_SECONDS = 3 * USUAL_SECONDS if IN_A_BROWSER else USUAL_SECONDS
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_LIBRARY_HOME = str(Path(__file__).resolve().parents[2])


@dataclass(frozen=True)
class Grader:
    """The conditions that files are graded under."""

    timeout: float = DEFAULT_SECONDS  # for each ordinary check. A slow one's allowance grows in step
    megabytes: int = 2048
    processes: int = 0 if IN_A_BROWSER else min(_CORES, 8)  # with 0, all runs in this one

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= 3600:
            raise InputError(f"--timeout must be above 0 and at most 3600 seconds, not {self.timeout:g}")
        if not 500 <= self.megabytes <= 10**7:
            raise InputError(f"--memory is in megabytes, from 500 up, and not {self.megabytes}")

    def grade_all(self, jobs: Sequence[tuple[Exercise, Path]]) -> Iterator[Result]:
        """Grade each exercise in the folder that it is paired with, and give the results in order."""
        if not self.processes:
            yield from (self.grade(*job) for job in jobs)
            return
        with futures.ThreadPoolExecutor(self.processes) as pool:
            yield from pool.map(lambda job: self.grade(*job), jobs)

    def grade(self, exercise: Exercise, folder: Path) -> Result:
        """Grade on the student's own framework and, if that fails, on the course's. The better one counts."""
        path = exercise.file_in(folder.resolve())
        if not os.path.isfile(path):
            hint = (
                "Give the file its name back, or run `exercises new` here again: it writes what is missing."
            )
            return Result([], [Failure("missing", f"there is no file {path.name}", hint)])
        if not os.access(path, os.R_OK) or path.stat().st_size > LARGEST_ANSWER:
            hint = "Hand in plain, readable Python, with any data in a file of its own."
            return Result([], [Failure("error", f"{path.name} cannot be read, or is over 1 MiB", hint)])
        if exercise.is_untouched(path):
            hint = f"Open {path.name}, and replace each `raise NotImplementedError` with your code."
            return Result([], [Failure("not started", "the file is as it was handed out", hint)])

        own = self._run(exercise, path, own_framework=True)
        if not own.failures or not _rests_on_own_work(exercise, path):
            return own
        helped = self._run(exercise, path, own_framework=False)
        if len(helped.passed) > len(own.passed):
            trouble = next((each for each in own.failures if each.check in helped.passed), own.first)
            note = "This was graded on the course's framework, as yours has a fault in another file"
            return replace(
                helped, note=note + ("." if exercise.hides(trouble.check) else f": {trouble.message}")
            )
        return own if len(helped.passed) < len(own.passed) else replace(helped, note=own.note)

    def _run(self, exercise: Exercise, path: Path, own_framework: bool) -> Result:
        if not self.processes:
            return run_checks(exercise, path, self.timeout, own_framework)
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            report, stack = Path(scratch, ".report"), Path(scratch, ".stack")
            framework = "own" if own_framework else "course"
            allowed = sum(check.seconds or USUAL_SECONDS for check in exercise.checks) / USUAL_SECONDS + 1
            backstop = PATIENCE * (allowed * self.timeout + 120)  # the worker times each check itself
            _run_worker(
                [exercise.path, path, report, stack, self.timeout, self.megabytes, framework],
                scratch,
                backstop,
            )
            try:
                fields, seconds = json.loads(report.read_bytes().splitlines()[-1])
                result = Result(
                    fields["passed"], [Failure(*each) for each in fields["failures"]], fields["note"]
                )
                stuck_at = stack.read_text(encoding="ascii", errors="replace")
            except (OSError, LookupError, TypeError, ValueError):
                hint = f"Run `python {path.name}` to see why."
                return Result([], [Failure("error", "Python stopped without a report", hint)])
        if not stuck_at or not result.failures:
            return result
        message = f"still running after {seconds:g} seconds"
        if found := re.search(rf'[\\/]({FILE_NAME.pattern})", line (?P<line>\d+)', stuck_at):
            message += f", at {place_in(path, found[1], int(found['line']))}"
        *earlier, last = result.failures
        return replace(result, failures=[*earlier, Failure("timeout", message, TIME_HINT, last.check)])


def _rests_on_own_work(exercise: Exercise, path: Path) -> bool:
    others = [path.with_name(f"{part}.py") for part in framework_parts() if part != exercise.name]
    readable = (file for file in others if os.path.isfile(file) and os.access(file, os.R_OK))
    uses_framework = re.search(r"^(import|from) mytorch", exercise.task, re.M) is not None
    return uses_framework and any(not built_in(file.stem).is_untouched(file) for file in readable)


def _run_worker(arguments: list[object], scratch: str, timeout: float) -> None:
    search_path = os.pathsep.join(filter(None, [_LIBRARY_HOME, os.environ.get("PYTHONPATH")]))
    settings = {"PYTHONPATH": search_path, "PYTHONOPTIMIZE": "", "MPLBACKEND": "Agg", "TMPDIR": scratch}
    settings |= {f"{name}_THREADS": "1" for name in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")}
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "tinygrad_edu.exercises.worker", *map(str, arguments)],
        cwd=scratch,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as worker:
        with suppress(subprocess.TimeoutExpired):
            worker.wait(timeout)
        worker.kill()
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):  # whatever the student's code started
                os.killpg(worker.pid, signal.SIGKILL)
