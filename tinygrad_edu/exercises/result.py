"""What grading one file comes to."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tinygrad_edu.exercises.sources import Exercise

Status = Literal["passed", "failed", "error", "timeout", "not started", "missing"]


class Failure(NamedTuple):
    """One thing that went wrong."""

    status: Status
    message: str = ""  # what went wrong
    hint: str = ""  # what to try
    check: str = ""  # the label of the check that it went wrong in


@dataclass(frozen=True)
class Result:
    """The checks that a file passed, by label, and its failures in order."""

    passed: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    note: str = ""  # about the earlier files of the student's framework

    @property
    def first(self) -> Failure:
        """The failure to mend first, or else a blank one whose status is `passed`."""
        return self.failures[0] if self.failures else Failure("passed")

    def points(self, exercise: Exercise) -> float:
        """Each check that passed earns its share."""
        return round(sum((check.points for check in exercise.checks if check.label in self.passed), 0.0), 2)
