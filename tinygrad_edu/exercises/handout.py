"""Writing the folder that a student works in, and finding out later what was put there."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from tinygrad_edu.errors import InputError
from tinygrad_edu.exercises.lessons import find_lessons, notebook
from tinygrad_edu.exercises.sources import COURSE, Exercise, week_of
from tinygrad_edu.exercises.syllabus import choose, find_exercises
from tinygrad_edu.files import atomic_write, write_text

ADDED_CHECKS = "checks"  # the subfolder that lets a student check the exercises that a teacher added
CONTENTS = "handed_out.txt"  # the exercises' names, one a line, so that a lost file counts as missing


def hand_out(
    folder: str | os.PathLike[str],
    *,
    weeks: Iterable[int] = (),
    only: Iterable[str | int] = (),
    add: str | os.PathLike[str] | None = None,
    solved: bool = False,
) -> dict[str, bool]:
    """Write lessons and exercises into `folder`: all, or some `weeks`, or `only` some exercises.

    `add` is a folder of a teacher's own. No hidden check is ever written, and no solution unless `solved`.
    Nothing is overwritten. The result says, for each file's name, whether it was written now.
    """
    folder, added, weeks, only = Path(folder), Path(add) if add else None, list(weeks), list(only)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the exercises.")
    if added and added.resolve() == folder.resolve():
        raise InputError(f"{folder} holds your sources, with their solutions. Hand out into another folder.")
    exercises, lessons = find_exercises(added), find_lessons(added)
    if weeks or only:
        lessons = [lesson for lesson in lessons if week_of(lesson.name) in weeks]
        to_set = {each.week for each in exercises}
        lesson_alone = {week_of(lesson.name) for lesson in lessons} - to_set
        exercises = choose(exercises, set(weeks) - lesson_alone, only)

    files = {name: (COURSE / name).read_bytes() for name in ("README.md", "mytorch.py")}
    files |= {f"{lesson.stem}.ipynb": notebook(lesson, solved).encode() for lesson in lessons}
    for exercise in exercises:
        files[exercise.file_in(folder).name] = (exercise.solved() if solved else exercise.unsolved()).encode()
        if not exercise.built_in:
            files[f"{ADDED_CHECKS}/{exercise.path.name}"] = _open_checks(exercise).encode()
        for name in exercise.files:
            files[name] = (exercise.path.parent / name).read_bytes()
            if not exercise.built_in:
                files[f"{ADDED_CHECKS}/{name}"] = files[name]

    written = {name: _write_new(folder / name, content) for name, content in sorted(files.items())}
    names = sorted(_listed(folder) | {exercise.name for exercise in exercises})
    write_text(folder / CONTENTS, "".join(f"{name}\n" for name in names))
    return written


def handed_out(exercises: list[Exercise], folder: Path) -> list[Exercise]:
    """Those of the exercises that are in a student's folder, or that once were."""
    listed = _listed(folder)
    return [each for each in exercises if each.name in listed or os.path.lexists(each.file_in(folder))]


def _listed(folder: Path) -> set[str]:
    path = folder / CONTENTS
    return set(path.read_text(encoding="utf-8-sig", errors="replace").split()) if path.is_file() else set()


def _open_checks(exercise: Exercise) -> str:
    """The settings may name hidden checks, so they are given again for the open ones. The last stands."""
    shown = [check for check in exercise.checks if not check.hidden]
    if not shown:
        raise InputError(f"{exercise.path}: leave at least one check above `# HIDDEN CHECKS`, for students")
    if len(shown) == len(exercise.checks):
        return exercise.grader(hidden=False)
    points = {check.name: check.points for check in shown}
    slow = {check.name: check.seconds for check in shown if check.seconds is not None}
    return f"{exercise.grader(hidden=False)}\n\nPOINTS = {points}\nSLOW = {slow}\n"


def _write_new(path: Path, content: bytes) -> bool:
    if os.path.lexists(path):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(content)
    return True
