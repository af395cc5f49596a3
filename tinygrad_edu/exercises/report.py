"""One student's results: as text, as JSON, and as Gradescope reads them."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tinygrad_edu.exercises.result import Failure, Result
from tinygrad_edu.exercises.sources import Exercise

_INDENT = " " * 13


@dataclass(frozen=True, repr=False)
class Report:
    """The results for one folder. A notebook shows it as text."""

    folder: Path
    graded: list[tuple[Exercise, Result]]

    @property
    def passed(self) -> int:
        """How many exercises passed every check."""
        return sum(not result.failures for _, result in self.graded)

    @property
    def total(self) -> int:
        """How many were graded."""
        return len(self.graded)

    @property
    def points(self) -> float:
        """The points earned, with partial credit."""
        return round(sum((result.points(exercise) for exercise, result in self.graded), 0.0), 2)

    @property
    def max_points(self) -> float:
        """The points on offer."""
        return round(sum(exercise.points for exercise, _ in self.graded), 2)

    def __repr__(self) -> str:
        return self.text()

    def text(self, feedback: bool = False) -> str:
        """Each file with its first failure. As `feedback`, with all its failures, and hidden inputs left out."""
        lines = []
        for exercise, result in self.graded:
            score = f"{result.points(exercise):g}/{exercise.points:g}"
            name = exercise.file_in(self.folder).name
            lines.append(f"{result.first.status:13}{name:32}{score:>7}  {exercise.title}")
            for failure in result.failures if feedback else result.failures[:1]:
                hidden = feedback and exercise.hides(failure.check)
                lines += _lines(failure._replace(message="a hidden check failed") if hidden else failure)
            tried = {*result.passed, *(failure.check for failure in result.failures)}
            waiting = [check.label for check in exercise.checks if check.label not in tried]
            if feedback and 0 < len(waiting) < len(exercise.checks):
                lines.append(_indented(f"Not run, because an earlier check failed: {', '.join(waiting)}."))
            if result.note:
                lines.append(_indented(f"Note: {result.note}"))
        lines.append(
            f"\n{self.passed} of {self.total} passed, for {self.points:g} of {self.max_points:g} points."
        )
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        """What `check --json` prints."""
        totals = {key: getattr(self, key) for key in ("passed", "total", "points", "max_points")}
        return totals | {"exercises": [self._row(*pair) for pair in self.graded]}

    def _row(self, exercise: Exercise, result: Result) -> dict[str, Any]:
        labels = [check.label for check in exercise.checks]
        return {
            "name": exercise.file_in(self.folder).stem,
            "title": exercise.title,
            "passed": not result.failures,
            **result.first._asdict(),
            "checks_passed": next(
                (at for at, label in enumerate(labels) if label not in result.passed), len(labels)
            ),
            "points": result.points(exercise),
            "max_points": exercise.points,
            "note": result.note,
        }

    def for_gradescope(self, problem: str = "") -> dict[str, Any]:
        """A test for each check. Gradescope keeps the hidden ones back until marks are published."""
        tests = []
        for exercise, result in self.graded:
            labels = [check.label for check in exercise.checks]
            failures = {failure.check: failure for failure in result.failures}
            for check in exercise.checks:
                passed = check.label in result.passed
                if failure := failures.get(
                    check.label, None if result.first.check in labels else result.first
                ):
                    output = f"{failure.message}\nHint: {failure.hint}"
                else:
                    output = "Not run, because an earlier check failed."
                tests.append({
                    "name": f"{exercise.name}: {check.label}",
                    "score": round(check.points, 6) if passed else 0,
                    "max_score": round(check.points, 6),
                    "status": "passed" if passed else "failed",
                    "output": "" if passed else output,
                    "visibility": "after_published" if check.hidden else "visible",
                })  # fmt: skip
        notes = [f"{exercise.name}: {result.note}" for exercise, result in self.graded if result.note]
        output = "\n".join(filter(None, [problem, *notes]))
        formats = {"output_format": "text", "test_output_format": "text"}
        return {"score": self.points, "output": output, **formats, "tests": tests}


def _lines(failure: Failure) -> list[str]:
    if failure.status == "not started":
        return []
    said = f"{failure.check}: {failure.message}" if failure.check else failure.message
    return [_indented(said), _indented(f"Hint: {failure.hint}")]


def _indented(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, 87), _INDENT)
