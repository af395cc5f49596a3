"""`python -m tinygrad_edu exercises new|check|grade`."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from tinygrad_edu.errors import InputError, Parser
from tinygrad_edu.exercises.checking import check_folder
from tinygrad_edu.exercises.grading import Grader
from tinygrad_edu.exercises.handout import ADDED_CHECKS, hand_out
from tinygrad_edu.exercises.marking import mark_class
from tinygrad_edu.exercises.report import Report
from tinygrad_edu.exercises.submissions import open_submission
from tinygrad_edu.exercises.syllabus import choose, find_exercises
from tinygrad_edu.files import write_text


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="python -m tinygrad_edu exercises", description="Hand out, check or mark the course."
    )
    actions = parser.add_subparsers(dest="action", required=True)
    new = actions.add_parser(
        "new", help="write lessons and exercises into a folder, never over an existing file"
    )
    new.add_argument("folder", type=Path, metavar="DIR")
    new.add_argument("--solved", action="store_true", help="write the teacher's copy, with the solutions")
    check = actions.add_parser("check", help="grade a folder; the exit status is 1 until everything passes")
    check.add_argument("folder", type=Path, metavar="DIR", help="the folder, or one file in it")
    check.add_argument("--json", action="store_true", help="print the results as JSON")
    check.add_argument("--gradescope", type=Path, metavar="FILE", help="also write Gradescope's results.json")
    grade = actions.add_parser("grade", help="mark a class")
    grade.add_argument(
        "folder", type=Path, metavar="SUBMISSIONS", help="has a folder or zip for each student"
    )
    grade.add_argument(
        "--csv", type=Path, default=Path("marks.csv"), metavar="FILE", help="default marks.csv"
    )
    grade.add_argument(
        "--feedback", type=Path, metavar="DIR", help="default marks_feedback, beside the marks"
    )
    for action in (new, check, grade):
        action.add_argument("--week", nargs="+", type=int, default=[], metavar="N", help="just these weeks")
        action.add_argument(
            "--only", nargs="+", default=[], metavar="N", help="just these, such as 2b or matmul"
        )
        action.add_argument("--add", type=Path, metavar="SOURCES", help="a folder of your own exercises")
    for action in (check, grade):
        for option, kind, default, unit, purpose in (
            ("--timeout", float, Grader.timeout, "SECONDS", "for each check; those that train get more"),
            ("--memory", int, Grader.megabytes, "MB", "for each file, on Linux"),
            ("--jobs", int, Grader.processes, "N", "files graded at once"),
        ):
            action.add_argument(
                option, type=kind, default=default, metavar=unit, help=f"{purpose} ({default:g})"
            )
    return parser


def main(argv: Sequence[str]) -> int:
    """Run one of the three actions, and return the exit status."""
    try:
        options = _parser().parse_args(argv)
        return {"new": _new, "check": _check, "grade": _grade}[options.action](options)
    except (InputError, OSError) as error:
        if "--json" in argv:
            nothing = Report(Path(), []).as_json()
            print(json.dumps({"error": " ".join(str(error).splitlines()), **nothing}, indent=2))
        raise


def _new(options: argparse.Namespace) -> int:
    written = hand_out(
        options.folder, weeks=options.week, only=options.only, add=options.add, solved=options.solved
    )
    for name, is_new in written.items():
        if not name.startswith(f"{ADDED_CHECKS}/"):
            _say(f"{'wrote' if is_new else 'kept '}  {name}")
    if not all(written.values()):
        _say("\nThose marked `kept` were already there, and are unchanged.")
    _say(f"\nStart with {options.folder / 'README.md'}")
    return 0


def _check(options: argparse.Namespace) -> int:
    grader = _grader(options)
    if options.gradescope:
        report = _for_gradescope(options, grader)
    else:
        report = check_folder(options.folder, options.week, options.only, options.add, grader)
    _say(json.dumps(report.as_json(), indent=2) if options.json else report.text())
    return 0 if report.passed == report.total else 1


def _for_gradescope(options: argparse.Namespace, grader: Grader) -> Report:
    """Marks count here, so nothing in the submission decides what is graded, or by which checks."""
    known = find_exercises(options.add)
    exercises = choose(known, options.week, options.only) or known
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        work = open_submission("", options.folder, known, Path(scratch))
        results = grader.grade_all([(exercise, work.folder) for exercise in exercises])
        report = Report(work.folder, list(zip(exercises, results, strict=True)))
    options.gradescope.parent.mkdir(parents=True, exist_ok=True)
    problem = work.problem and f"About your submission: {work.problem}."
    write_text(options.gradescope, json.dumps(report.for_gradescope(problem), indent=2))
    return report


def _grade(options: argparse.Namespace) -> int:
    grader = _grader(options)
    feedback = options.feedback or options.csv.parent / f"{options.csv.stem}_feedback"
    mark_class(options.folder, options.csv, feedback, options.week, options.only, options.add, grader, _say)
    return 0


def _grader(options: argparse.Namespace) -> Grader:
    if options.jobs < 1 and options.jobs != Grader.processes:
        raise InputError(f"--jobs must be at least 1, not {options.jobs}")
    return Grader(options.timeout, options.memory, options.jobs)


def _say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"  # a student's message may not fit the console's alphabet
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
