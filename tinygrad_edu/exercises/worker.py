"""The process that runs one student file against its checks. `grading.py` starts it."""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from tinygrad_edu.exercises.result import Result
from tinygrad_edu.exercises.running import PATIENCE, run_checks
from tinygrad_edu.exercises.sources import read_exercise

_LARGEST_FILE = 100 * 2**20


def main(
    source: str, work: str, report: str, stack: str, timeout: str, megabytes: str, framework: str
) -> None:
    """Add each result to the `report` file. If time runs out, leave the call stack in `stack` and stop."""
    if sys.platform != "win32":
        import resource

        for kind, limit in (resource.RLIMIT_AS, int(megabytes) << 20), (resource.RLIMIT_FSIZE, _LARGEST_FILE):
            with suppress(ValueError, OSError):  # macOS caps no memory, and a tighter cap may be set already
                resource.setrlimit(kind, (limit, limit))

    with open(report, "wb", buffering=0) as results, open(stack, "wb") as stuck_at:
        if sys.platform != "win32":
            faulthandler.register(signal.SIGPROF, stuck_at, chain=True)  # on to the default, which is to stop

        def supervisor(result: Result, seconds: float) -> None:
            results.write(f"{json.dumps([asdict(result), seconds])}\n".encode())
            faulthandler.dump_traceback_later(PATIENCE * seconds, exit=True, file=stuck_at)
            if sys.platform != "win32":
                signal.setitimer(signal.ITIMER_PROF, seconds)

        exercise = read_exercise(Path(source))
        supervisor(run_checks(exercise, Path(work), float(timeout), framework == "own", supervisor), 60)
        os._exit(0)  # without waiting for any thread that the student's code left running


if __name__ == "__main__":
    main(*sys.argv[1:])
