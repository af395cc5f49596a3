"""`python -m tinygrad_edu exercises new DIR` and `python -m tinygrad_edu exercises check DIR`."""

from __future__ import annotations

import argparse
import json
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from tinygrad_edu.errors import InputError, Parser
from tinygrad_edu.exercises.grading import grade_all
from tinygrad_edu.exercises.handout import ADDED_CHECKS, write_handout
from tinygrad_edu.exercises.result import Result
from tinygrad_edu.exercises.sources import Exercise, find_exercises


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="python -m tinygrad_edu exercises", description="Write or grade the exercises.")
    actions = parser.add_subparsers(dest="action", required=True)
    new = actions.add_parser("new", help="write the exercises into a folder, never over an existing file")
    new.add_argument("folder", type=Path, metavar="DIR")
    new.add_argument("--solved", action="store_true", help="write the teacher's copy, with the solutions")
    check = actions.add_parser("check", help="grade a folder; the exit status is 1 until everything passes")
    check.add_argument("folder", type=Path, metavar="DIR", help="the folder, or one file in it")
    check.add_argument("--json", action="store_true", help="print the results as JSON")
    check.add_argument(
        "--timeout", type=float, default=10, metavar="SECONDS", help="for each file (default 10)"
    )
    for action in (new, check):
        action.add_argument("--only", nargs="+", metavar="N", help="just these exercises, by number")
        action.add_argument("--add", type=Path, metavar="SOURCES", help="a folder of your own exercises")
    return parser


def main(argv: Sequence[str]) -> int:
    """Write or grade the exercises, and return the exit status."""
    options = _parser().parse_args(argv)
    return _new(options) if options.action == "new" else _check(options)


def _new(options: argparse.Namespace) -> int:
    exercises = find_exercises(options.add, options.only)
    kept = write_handout(exercises, options.folder, options.solved)
    for exercise in exercises:
        _say(f"{'kept ' if exercise in kept else 'wrote'}  {exercise.path.name:28}{exercise.title}")
    if kept:
        _say(f"\n{len(kept)} of these were already there, and are unchanged.")
    _say(f"\nStart with {options.folder / 'README.md'}")
    return 0


def _check(options: argparse.Namespace) -> int:
    folder, only = options.folder, options.only
    if not 0 < options.timeout <= 3600:
        raise InputError(f"--timeout must be above 0 and at most 3600 seconds, not {options.timeout:g}")
    if folder.is_file():
        folder, only = folder.parent, [folder.name]
    handed_out = folder / ADDED_CHECKS
    exercises = find_exercises(
        options.add or (handed_out if any(handed_out.glob("[0-9]*.py")) else None), only
    )
    if not any((folder / exercise.path.name).exists() for exercise in find_exercises() + exercises):
        raise InputError(f"there are no exercises in {folder}. Write them with `exercises new` first.")

    graded = list(zip(exercises, grade_all(exercises, folder, options.timeout), strict=True))
    passed = sum(result.status == "passed" for _, result in graded)
    if options.json:
        rows = [
            {"name": each.name, "title": each.title, "passed": result.status == "passed", **asdict(result)}
            for each, result in graded
        ]
        print(json.dumps({"passed": passed, "total": len(graded), "exercises": rows}, indent=2))
    else:
        _say("\n".join(_describe(*pair) for pair in graded) + f"\n\n{passed} of {len(graded)} passed.")
    return 0 if passed == len(graded) else 1


def _describe(exercise: Exercise, result: Result) -> str:
    lines = [f"{result.status:13}{exercise.path.name:28}{exercise.title}"]
    if result.status not in ("passed", "not started"):
        lines.append(_indented(f"{result.check}: {result.message}" if result.check else result.message))
    if result.hint:
        lines.append(_indented(f"Hint: {result.hint}"))
    return "\n".join(lines)


def _indented(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, 87), " " * 13)


def _say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"  # a student's message may not fit the console's alphabet
    print(text.encode(encoding, "backslashreplace").decode(encoding))
