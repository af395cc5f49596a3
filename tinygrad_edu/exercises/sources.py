"""An exercise's source file, from which the student's copy, the teacher's copy and the checks all come."""

from __future__ import annotations

import ast
import codecs
import math
import re
import zlib
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from tinygrad_edu.errors import InputError
from tinygrad_edu.exercises.released import RELEASED, Released

COURSE = Path(__file__).resolve().with_name("course")
FILE_NAME = re.compile(r"(week\d\d[a-z]|\d+[a-z]?)_\w+\.py", re.ASCII)
LARGEST_ANSWER = 2**20

_SOLUTION = re.compile(
    r"^([ \t]*)#+ *BEGIN SOLUTION\b.*\n((?:.*\n)*?)[ \t]*#+ *END SOLUTION\b.*\n", re.M | re.I
)
_MARKER = re.compile(r"#+ *(BEGIN|END) SOLUTION\b", re.I)
_CHECKS = re.compile(r"^# CHECKS\b", re.M)
_HIDDEN = re.compile(r"^#+ *(HIDDEN[ _]CHECKS?|HIDDEN)\W*$", re.M | re.I)
_MISTAKES = re.compile(r"^#+ *MISTAKES\W*$", re.M | re.I)


class Check(NamedTuple):
    """A function `check_...(student)`."""

    name: str
    hint: str
    points: float
    hidden: bool
    seconds: float | None  # what a slow check is allowed. It runs only if all before it have passed

    @property
    def label(self) -> str:
        """Such as `a shared matrix`."""
        return self.name.removeprefix("check_").replace("_", " ")


class Mistake(NamedTuple):
    """A likely wrong answer. A student whose code fails just as this does is given its hint."""

    answer: str
    hint: str


@dataclass(frozen=True)
class Exercise:
    """One exercise, as read from its source file."""

    path: Path
    title: str
    task: str  # everything above the line `# CHECKS`
    open_code: str  # from there to `# HIDDEN CHECKS`
    hidden_code: str
    checks: tuple[Check, ...]
    mistakes: tuple[Mistake, ...]
    files: tuple[str, ...]  # data to hand out, which lies beside the source

    @property
    def name(self) -> str:
        """Such as `week02b_matmul`."""
        return self.path.stem

    @property
    def number(self) -> str:
        """Such as `2b`."""
        return self.name.partition("_")[0].removeprefix("week").lstrip("0")

    @property
    def week(self) -> int | None:
        """A teacher's exercise need not have one."""
        return week_of(self.name)

    @property
    def points(self) -> float:
        """What it is marked out of."""
        return round(sum(check.points for check in self.checks), 2)

    @property
    def built_in(self) -> bool:
        """Whether it is part of the course, and not a teacher's own."""
        return self.path.parent == COURSE

    @property
    def released(self) -> Released | None:
        """What it was in release 0.1."""
        return RELEASED.get(self.name)

    def hides(self, label: str) -> bool:
        """Whether the check with this label is a hidden one."""
        return any(check.hidden and check.label == label for check in self.checks)

    def unsolved(self) -> str:
        """The student's copy."""
        return _SOLUTION.sub(r"\1raise NotImplementedError  # replace this line with your code\n", self.task)

    def solved(self) -> str:
        """The teacher's copy."""
        return _SOLUTION.sub(r"\2", self.task)

    def grader(self, hidden: bool) -> str:
        """The source with its checks, but with neither its solutions nor its mistakes."""
        return f"{self.unsolved()}\n\n{self.open_code}{self.hidden_code if hidden else ''}".rstrip() + "\n"

    def file_in(self, folder: Path) -> Path:
        """Where a student's answer is, or should be."""
        path = folder / self.path.name
        if self.released and not path.exists() and (older := folder / f"{self.released.name}.py").exists():
            return older
        return path

    def is_untouched(self, path: Path) -> bool:
        """Whether this file is as it was handed out, but for comments and what an editor does on saving."""
        if path.stat().st_size > LARGEST_ANSWER:
            return False
        text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        if self.released and zlib.crc32(b"".join(text.splitlines())) == self.released.blank:
            return True
        return _code_lines(text) == _code_lines(self.unsolved().encode())


def _code_lines(text: bytes) -> list[bytes]:
    return [line for line in map(bytes.strip, text.splitlines()) if line and not line.startswith(b"#")]


def week_of(name: str) -> int | None:
    """The 2 of `week02b_matmul`."""
    return int(found[1]) if (found := re.match(r"week(\d\d)", name)) else None


def read_exercise(path: Path) -> Exercise:
    """Read a source file, and refuse one that would give a broken exercise or leak its solution."""
    if not FILE_NAME.fullmatch(path.name):
        raise InputError(
            f"{path}: name an exercise with its number first, as in 16_gelu.py or week03f_gelu.py. "
            "Start the name of any other Python file here with _"
        )
    try:
        text = decode_source(path.read_bytes())
        tree = ast.parse(text)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not valid Python in UTF-8: {error}") from None
    if not (description := ast.get_docstring(tree)):
        raise InputError(f"{path}: start with a docstring, whose first line is the title")
    task, rest = _cut(text, _CHECKS)
    if not rest:
        raise InputError(f"{path}: put the line `# CHECKS` between the task and its checks")
    if len(_MARKER.findall(text)) != 2 * len(_SOLUTION.findall(task)):
        raise InputError(f"{path}: each `# BEGIN SOLUTION` needs one `# END SOLUTION`, on lines of their own")
    if _HIDDEN.search(task) or _MISTAKES.search(task):
        raise InputError(f"{path}: `# HIDDEN CHECKS` and `# MISTAKES` go below the line `# CHECKS`")
    code, mistakes = _cut(rest, _MISTAKES)
    open_code, hidden_code = _cut(code, _HIDDEN)

    below = [node for node in tree.body if node.lineno > task.count("\n")]
    settings = _settings(path, below)
    checks = _checks(path, below, settings, last_open_line=(task + open_code).count("\n") + 1)
    task = task.rstrip() + "\n"
    return Exercise(
        path.resolve(),
        description.splitlines()[0].rstrip(". "),
        task,
        open_code,
        hidden_code,
        checks,
        _mistakes(path, mistakes, _SOLUTION.sub(r"\2", task)),
        _files(path, settings.get("FILES", [])),
    )


def _cut(text: str, divider: re.Pattern[str]) -> tuple[str, str]:
    at = found.start() if (found := divider.search(text)) else len(text)
    return text[:at], text[at:]


def _settings(path: Path, statements: list[ast.stmt]) -> dict[str, Any]:
    settings = {}
    for node in statements:
        if isinstance(node, ast.Assign) and (name := ast.unparse(node.targets[0])) in (
            "POINTS",
            "SLOW",
            "FILES",
        ):
            try:
                settings[name] = ast.literal_eval(node.value)
            except ValueError:
                raise InputError(f"{path}: write {name} out in plain numbers and strings") from None
    return settings


def _checks(
    path: Path, statements: list[ast.stmt], settings: dict[str, Any], last_open_line: int
) -> tuple[Check, ...]:
    functions = {
        node.name: node
        for node in statements
        if isinstance(node, ast.FunctionDef) and node.name.startswith("check_")
    }
    hints = {name: " ".join((ast.get_docstring(node) or "").split()) for name, node in functions.items()}
    if not hints or not all(hints.values()):
        raise InputError(f"{path}: write functions `check_...(student)`, each with its hint as its docstring")
    points, slow = settings.get("POINTS", 10), settings.get("SLOW", {})
    if isinstance(points, int | float):
        points = dict.fromkeys(functions, points / len(functions))
    for setting, table in (("POINTS", points), ("SLOW", slow)):
        if not isinstance(table, dict) or not all(map(_is_amount, table.values())):
            raise InputError(f'{path}: {setting} takes numbers from 0 up, as in {{"{next(iter(hints))}": 5}}')
        for unknown in table.keys() - functions.keys():
            raise InputError(f"{path}: {setting} names {unknown!r}, which is not one of its checks")
    return tuple(
        Check(name, hints[name], points.get(name, 1), node.lineno > last_open_line, slow.get(name))
        for name, node in functions.items()
    )


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < math.inf


def _mistakes(path: Path, text: str, solution: str) -> tuple[Mistake, ...]:
    """Each paragraph of comments has lines `right => wrong`, which edit the solution, and then the hint."""
    mistakes = []
    for paragraph in filter(str.strip, re.split(r"\n\s*\n", text.partition("\n")[2])):
        answer, hint = solution, []
        for line in paragraph.strip().splitlines():
            if not line.startswith("#"):
                raise InputError(f"{path}: only comments may follow `# MISTAKES`, so put it last")
            right, arrow, wrong = (part.strip().replace("\\n", "\n") for part in line[1:].partition("=>"))
            if not arrow:
                hint.append(right)
            elif right and right in answer:
                answer = answer.replace(right, wrong)
            else:
                raise InputError(f"{path}: a mistake replaces `{right}`, which is not in the solution")
        if answer == solution or not hint:
            raise InputError(f"{path}: each mistake needs a line `# right => wrong`, and a hint below it")
        mistakes.append(Mistake(answer, " ".join(hint)))
    return tuple(mistakes)


def _files(path: Path, names: Any) -> tuple[str, ...]:
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f'{path}: FILES is a list of names, such as ["prices.csv"]')
    for name in names:
        if PurePath(name).anchor or ".." in PurePath(name).parts or not (path.parent / name).is_file():
            raise InputError(f"{path}: FILES names {name}, which is not a file in that folder or below it")
        if FILE_NAME.fullmatch(PurePath(name).name):
            raise InputError(f"{path}: FILES names {name}, which would hand out a solution")
    return tuple(names)
