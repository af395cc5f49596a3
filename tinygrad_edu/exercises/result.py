"""The verdict on one exercise."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "error", "timeout", "not started", "missing"]


@dataclass(frozen=True)
class Result:
    """How far a student's file got. Checks run in order, and stop at the first that fails."""

    status: Status
    message: str = ""  # what went wrong
    hint: str = ""  # what to try
    check: str = ""  # the check that it went wrong in
    checks_passed: int = 0
