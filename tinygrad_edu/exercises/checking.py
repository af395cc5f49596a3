"""Checking one student's folder, from a notebook or for the command line."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tinygrad_edu.errors import InputError
from tinygrad_edu.exercises.grading import DEFAULT_SECONDS, Grader
from tinygrad_edu.exercises.handout import ADDED_CHECKS, handed_out
from tinygrad_edu.exercises.report import Report
from tinygrad_edu.exercises.sources import FILE_NAME
from tinygrad_edu.exercises.syllabus import choose, find_exercises


def check(
    *only: str | int,
    week: int | None = None,
    folder: str | os.PathLike[str] = ".",
    timeout: float = DEFAULT_SECONDS,
) -> Report:
    """Grade the saved files from a notebook cell: `check()`, `check(week=2)` or `check("2b")`.

    It starts no thread or process, so it works in a browser too.
    """
    if len(only) == 1 and Path(str(only[0])).is_dir():  # as on the command line
        folder, only = str(only[0]), ()
    return check_folder(
        Path(folder), [] if week is None else [week], only, None, Grader(timeout, processes=0)
    )


def check_folder(
    folder: Path, weeks: Sequence[int], only: Sequence[str | int], added: Path | None, grader: Grader
) -> Report:
    """Grade what was handed out into a folder, or a choice of it, or one file."""
    if folder.is_file():
        if folder.suffix.lower() != ".py":
            raise InputError(
                f"{folder} is not a Python file. Give an exercise or its folder, and unpack a zip first."
            )
        folder, only = folder.parent, [folder.name]
    if not added and any(FILE_NAME.fullmatch(path.name) for path in (folder / ADDED_CHECKS).glob("*.py")):
        added = folder / ADDED_CHECKS
    exercises = find_exercises(added)
    if not (given := handed_out(exercises, folder)):
        raise InputError(f"there are no exercises in {folder}. Write them with `exercises new` first.")
    if weeks or only:
        in_weeks = choose(exercises, weeks, [])
        given = [each for each in in_weeks if each in given] or in_weeks
        given = choose(exercises, [], [*only, *(each.name for each in given)])
    # Release 0.1 had another order.
    if not any(each.file_in(folder).name.startswith("week") for each in given):
        given.sort(key=lambda each: int(re.split(r"\D", each.file_in(folder).name)[0]))
    results = grader.grade_all([(exercise, folder) for exercise in given])
    return Report(folder, list(zip(given, results, strict=True)))
