"""Marking a class: a row of marks and a feedback file for each student, and what the class found hard."""

from __future__ import annotations

import csv
import io
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from tinygrad_edu.errors import InputError
from tinygrad_edu.exercises.grading import Grader
from tinygrad_edu.exercises.handout import ADDED_CHECKS, CONTENTS, handed_out
from tinygrad_edu.exercises.report import Report
from tinygrad_edu.exercises.sources import Exercise
from tinygrad_edu.exercises.submissions import Submission, is_clutter, open_submission
from tinygrad_edu.exercises.syllabus import choose, find_exercises
from tinygrad_edu.files import atomic_write

Marked = list[tuple[Submission, Report]]

# What a spreadsheet would run as a formula, or rewrite as a number or a date: 007, 1e5, 3-4, 20270104000123.
_NOT_TEXT = re.compile(r"\s*[=+@-]|[\t\r]|(0\d+|\d{12,}|\d+([-/.,:eE]\d+)+)$")


def mark_class(
    submissions: Path,
    marks: Path,
    feedback: Path,
    weeks: Sequence[int],
    only: Sequence[str],
    added: Path | None,
    grader: Grader,
    say: Callable[[str], None],
) -> None:
    """Grade each folder or zip file in `submissions`, and write the marks and the feedback."""
    known = find_exercises(added)
    chosen = choose(known, weeks, only)
    entries = _entries(submissions, outputs=(marks, feedback))
    if marks.is_dir() or not marks.parent.is_dir():
        raise InputError(f"cannot write {marks}: name a file in a folder that exists")
    if marks.is_file():
        open(marks, "ab").close()  # if a spreadsheet has it locked, say so before the work and not after
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        students = [open_submission(name, path, known, Path(scratch)) for name, path in entries.items()]
        if handed_out(known, submissions) and (
            (submissions / CONTENTS).exists() or not any(student.given for student in students)
        ):
            raise InputError(
                f"{submissions} is one student's work. Use `check`, or give the folder above it."
            )
        if not added and any(os.path.isdir(student.folder / ADDED_CHECKS) for student in students):
            say("Some folders have added exercises. These are marked only if you give your sources to --add.")
        exercises = chosen or _set_to_the_class(known, students, say)
        feedback.mkdir(parents=True, exist_ok=True)
        results = grader.grade_all([(each, student.folder) for student in students for each in exercises])
        marked = []
        for student in students:
            report = Report(
                student.folder, list(zip(exercises, islice(results, len(exercises)), strict=True))
            )
            marked.append((student, report))
            problem = f"About your submission: {student.problem}.\n\n" if student.problem else ""
            _write(feedback / _file_name(student.name), f"{problem}{report.text(feedback=True)}\n", "utf-8")
            say(
                _printable(
                    f"{report.points:7g}/{report.max_points:g}  {student.name}  {student.problem}".rstrip()
                )
            )
    _write(marks, _table(exercises, marked), "utf-8-sig")  # without the mark, Excel misreads accents
    say(f"{_hardest(marked)}\nWrote {marks}, and a file for each student in {feedback}")


def _entries(submissions: Path, outputs: Sequence[Path]) -> dict[str, Path]:
    if not submissions.is_dir():
        raise InputError(
            f"{submissions} is not a folder. Give one with a folder or zip file for each student."
        )
    ours = [path.resolve() for path in outputs]
    paths = [path for path in sorted(submissions.iterdir()) if not is_clutter(path.name)]
    names = {path: path.name if path.is_dir() else path.stem for path in paths if path.resolve() not in ours}
    if not names:
        raise InputError(f"{submissions} is empty. Put a folder or zip file there for each student.")
    repeats = Counter(each.casefold() for path, name in names.items() for each in {name, path.name})
    return {name if repeats[name.casefold()] == 1 else path.name: path for path, name in names.items()}


def _set_to_the_class(
    known: list[Exercise], students: list[Submission], say: Callable[[str], None]
) -> list[Exercise]:
    """What at least half the class was handed, so that no one student's folder changes everybody's total."""
    given = [student.given for student in students if student.given]
    if not given:
        raise InputError(
            "no submission has a file with an exercise's name. For your own exercises, give --add."
        )
    counts = Counter(each.name for found in given for each in found)
    exercises = [each for each in known if 2 * counts[each.name] >= len(given)] or [
        each for each in known if counts[each.name]
    ]
    if left_out := [each.number for each in known if counts[each.name] and each not in exercises]:
        say(
            f"Not marked, as under half the class has them: {' '.join(left_out)}. Choose with --week or --only."
        )
    return exercises


def _table(exercises: list[Exercise], marked: Marked) -> str:
    text = io.StringIO()
    rows = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    rows.writerow(
        ["student", "points", "max_points", "percent", *(each.name for each in exercises), "problems"]
    )
    for student, report in marked:
        percent = round(100 * report.points / report.max_points, 1) if report.max_points else 0
        points = [result.points(exercise) for exercise, result in report.graded]
        troubles = [
            f"{exercise.name}: {result.first.status}"
            for exercise, result in report.graded
            if result.first.status in ("missing", "timeout", "error")
        ]
        problems = _as_text(student.problem or "; ".join(troubles))
        rows.writerow([_as_text(student.name), report.points, report.max_points, percent, *points, problems])
    return text.getvalue()


def _as_text(cell: str) -> str:
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell


def _file_name(student: str) -> str:
    """File systems allow 255 bytes, which a student's name may have used up."""
    name = os.fsencode(student)
    return f"{student}.txt" if len(name) <= 200 else f"{student[:50]} {zlib.crc32(name):x}.txt"


def _hardest(marked: Marked) -> str:
    """Only each file's first failure counts, since the later ones often follow from it."""
    hints: dict[tuple[str, str], Counter[str]] = {}
    for _, report in marked:
        for exercise, result in report.graded:
            if result.first.check:
                hints.setdefault((exercise.name, result.first.check), Counter())[result.first.hint] += 1
    lines = [f"\nThe checks that most of the {len(marked)} students failed:"] if hints else []
    for (name, check), given in sorted(hints.items(), key=lambda item: -item[1].total())[:10]:
        lines.append(f"{given.total():5}  {name}: {check}")
        lines += [f"{count:10} x {hint}" for hint, count in given.most_common(2)]
    return "".join(f"{line}\n" for line in lines)


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in name)


def _write(path: Path, text: str, encoding: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode(encoding, "replace"))  # a file's name need not be valid Unicode
