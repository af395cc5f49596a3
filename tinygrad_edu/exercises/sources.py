"""An exercise's source file, from which the student's copy, the teacher's copy and the checks all come."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from tinygrad_edu.errors import InputError

COURSE = Path(__file__).with_name("course")

_FILE_NAME = re.compile(r"\d+[a-z]?_\w+\.py", re.ASCII)
_SOLUTION = re.compile(
    r"^([ \t]*)#+ *BEGIN SOLUTION\b.*\n((?:.*\n)*?)[ \t]*#+ *END SOLUTION\b.*\n", re.M | re.I
)
_MARKER = re.compile(r"#+ *(BEGIN|END) SOLUTION\b", re.I)
_CHECKS = re.compile(r"^# CHECKS\b", re.M)


@dataclass(frozen=True)
class Exercise:
    """One exercise, as read from its source file."""

    path: Path
    title: str
    task: str  # everything above the line `# CHECKS`
    checks: str  # and the rest
    hints: dict[str, str]  # for each check, by its function's name, in order

    @property
    def name(self) -> str:
        """Such as `05_matmul`."""
        return self.path.stem

    @property
    def number(self) -> str:
        """Such as `05`."""
        return self.name.partition("_")[0]

    def unsolved(self) -> str:
        """The student's copy."""
        return _SOLUTION.sub(r"\1raise NotImplementedError  # replace this line with your code\n", self.task)

    def solved(self) -> str:
        """The teacher's copy."""
        return _SOLUTION.sub(r"\2", self.task)

    def grader(self) -> str:
        """The source with its checks but without its solutions."""
        return f"{self.unsolved()}\n\n{self.checks}"


def read_exercise(path: Path) -> Exercise:
    """Read a source file, and refuse one that would give a broken exercise or leak its solution."""
    if not _FILE_NAME.fullmatch(path.name):
        raise InputError(f"{path}: name an exercise with its number first, as in 16_dropout.py")
    try:
        text = decode_source(path.read_bytes())
        tree = ast.parse(text)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not valid Python in UTF-8: {error}") from None
    if not (description := ast.get_docstring(tree)):
        raise InputError(f"{path}: start with a docstring, whose first line is the title")
    if not (divide := _CHECKS.search(text)):
        raise InputError(f"{path}: put the line `# CHECKS` between the task and its checks")
    task, checks = text[: divide.start()].rstrip() + "\n", text[divide.start() :]
    if len(_MARKER.findall(text)) != 2 * len(_SOLUTION.findall(task)):
        raise InputError(f"{path}: each `# BEGIN SOLUTION` needs one `# END SOLUTION`, on lines of their own")
    hints = {
        node.name: " ".join((ast.get_docstring(node) or "").split())
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
        and node.name.startswith("check_")
        and node.lineno > task.count("\n")
    }
    if not hints or not all(hints.values()):
        raise InputError(f"{path}: write functions `check_...(student)`, each with its hint as its docstring")
    return Exercise(path.resolve(), description.splitlines()[0].rstrip("."), task, checks, hints)


def read_folder(folder: Path) -> list[Exercise]:
    """The exercises in a folder: its Python files, but for those whose names start with _ or a dot."""
    paths = sorted(path for path in folder.glob("*.py") if not path.name.startswith(("_", ".")))
    if not paths:
        raise InputError(f"{folder} is not a folder of exercise sources, such as 16_dropout.py")
    return [read_exercise(path) for path in paths]


def find_exercises(added: Path | None = None, only: list[str] | None = None) -> list[Exercise]:
    """The built-in exercises and a teacher's, in order. `only` picks some by number or by name."""
    found = {exercise.name: exercise for exercise in read_folder(COURSE)}
    for exercise in read_folder(added) if added else ():
        if found.setdefault(exercise.name, exercise) is not exercise:
            raise InputError(f"{exercise.path} has the name of a built-in exercise. Give it another.")
    exercises = sorted(found.values(), key=lambda each: (int(re.split(r"\D", each.name)[0]), each.name))
    for choice in only or ():
        if not any(_is_called(exercise, choice) for exercise in exercises):
            numbers = ", ".join(exercise.number for exercise in exercises)
            raise InputError(f"there is no exercise {choice!r}. Choose from {numbers}.")
    return [each for each in exercises if not only or any(_is_called(each, choice) for choice in only)]


def _is_called(exercise: Exercise, choice: str) -> bool:
    return choice.removesuffix(".py").lstrip("0") in (exercise.number.lstrip("0"), exercise.name.lstrip("0"))
