"""The course's exercises with a teacher's own, and choosing among them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from tinygrad_edu.errors import InputError
from tinygrad_edu.exercises.sources import COURSE, Exercise, read_exercise


@cache
def built_in(name: str) -> Exercise:
    """One of the course's exercises."""
    return read_exercise(COURSE / f"{name}.py")


def find_exercises(added: Path | None = None) -> list[Exercise]:
    """The course's exercises and those in a teacher's folder, in order."""
    course = [built_in(path.stem) for path in sorted(COURSE.glob("week*.py"))]
    own = read_folder(added) if added else []
    taken = {name for each in course for name in (each.name, each.released and each.released.name)}
    for exercise in own:
        if exercise.name in taken:
            raise InputError(f"{exercise.path} has the name of a built-in exercise. Give it another.")
    follows = {each.released.name[:2]: each.name for each in course if each.released}

    def place(exercise: Exercise) -> tuple[str, float, str]:
        if exercise.week is not None:
            return exercise.name, -math.inf, ""
        number = int(re.split(r"\D", exercise.name)[0])
        return follows.get(f"{number:02}", "~"), number, exercise.name

    return sorted(course + own, key=place)


def read_folder(folder: Path) -> list[Exercise]:
    """The exercises in a folder: its Python files, but for those whose names start with _ or a dot."""
    paths = sorted(path for path in folder.glob("*.py") if not path.name.startswith(("_", ".")))
    if not paths and not any(folder.glob("*.ipynb")) and not any(folder.glob("week*.md")):
        raise InputError(f"{folder} is not a folder of exercise sources, such as 16_gelu.py, or of lessons")
    return [read_exercise(path) for path in paths]


def choose(exercises: list[Exercise], weeks: Iterable[int], only: Iterable[str | int]) -> list[Exercise]:
    """Those in any of these weeks, and those that `only` gives by number or by name."""
    chosen = [exercise for choice in only for exercise in _called(str(choice), exercises)]
    for week in weeks:
        if not (in_week := [exercise for exercise in exercises if exercise.week == week]):
            last = max(exercise.week or 0 for exercise in exercises)
            raise InputError(f"there are no exercises for week {week}. The weeks run from 1 to {last}.")
        chosen += in_week
    return [exercise for exercise in exercises if exercise in chosen]


def _called(choice: str, exercises: list[Exercise]) -> list[Exercise]:
    def names(exercise: Exercise) -> set[str]:
        whole = [exercise.name, *([exercise.released.name] if exercise.released else [])]
        return {_plain(part) for name in whole for part in (name, *name.split("_", 1))}

    found = [exercise for exercise in exercises if _plain(choice) in names(exercise)]
    if not found:
        raise InputError(
            f"there is no exercise {choice!r}. Give a number such as 2b, or a name such as matmul."
        )
    return [exercise for exercise in found if not exercise.built_in] or found


def _plain(name: str) -> str:
    return name.lower().removesuffix(".py").removeprefix("week").lstrip("0")
