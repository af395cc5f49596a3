"""From an exception in a check to words for the student, and to a likeness with a known wrong answer."""

from __future__ import annotations

import linecache
import re
import traceback
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.exercises.expect import WrongNumbers
from tinygrad_edu.exercises.off_limits import CHECKS_FILE, OutOfTime, UsedTheLibrary
from tinygrad_edu.exercises.result import Failure, Status

EXIT_HINT = "Do not call exit() or quit(): return the answer."
LOAD_HINT = (
    "The file itself must run: valid Python, saved as UTF-8, with any experiments of your own under "
    '`if __name__ == "__main__":`.'
)
BROKEN_HINT = "The fault is in the exercise's checks. They must run, and must not call its solution."
TIME_HINT = "Look for a loop that never ends, or for work that is repeated many times over."
_MEMORY_HINT = "Look for a list that grows without end, or for broadcasting that makes a huge array."
_LIBRARY_HINT = "Write this one yourself. Compare with a library only in the example at the end of the file."
_FRAMEWORK_HINTS = {  # for the errors that habits from PyTorch give on a student's own framework
    "'Tensor' does not support ufuncs": "NumPy was given a Tensor. In your framework `p.data` is an array, "
    "and `p.grad` is a Tensor whose array is `p.grad.data`. Compute with Tensors alone, or with arrays alone.",
    "'(Tensor|Parameter)' object has no attribute": "Your Tensor has fewer methods than PyTorch's. Use those "
    "in week02d_tensor.py, such as reshape for view, and shape for size(). You may add your own there.",
}


class Symptom(NamedTuple):
    """How a check failed. Inputs are seeded, so one bug gives one symptom however it is spelled."""

    check: str
    words: str
    numbers: Array | None

    @classmethod
    def of(cls, error: BaseException, check: str) -> Symptom:
        """Wrong numbers are kept whole, to be compared within rounding."""
        if isinstance(error, WrongNumbers):
            return cls(check, error.what, error.got)
        return cls(check, re.sub(r"0x\w+", "", _last_line(error)), None)

    def is_like(self, other: Symptom | None) -> bool:
        """Whether both are the same failure."""
        if other is None or self[:2] != other[:2]:
            return False
        if self.numbers is None or other.numbers is None:
            return self.numbers is other.numbers
        return bool(np.allclose(self.numbers, other.numbers, rtol=1e-4, atol=1e-6, equal_nan=True))


def explain(error: BaseException, check: str, hint: str, path: Path) -> Failure:
    """Say what went wrong, and at which of the student's lines."""
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [(code, line) for code, line in frames if Path(code.co_filename).parent == path.parent]
    code, line = own[-1] if own else frames[-1]
    place = place_in(path, code.co_filename, line)
    status: Status = "error"
    message = _last_line(error)
    if isinstance(error, UsedTheLibrary):
        status, message, hint = "failed", str(error), _LIBRARY_HINT
    elif isinstance(error, OutOfTime):
        status, message, hint = "timeout", f"{error}, at {place}", TIME_HINT
    elif isinstance(error, AssertionError) and (not own or frames[-1][0].co_filename == CHECKS_FILE):
        status, message = "failed", str(error) or "the result is wrong"
    elif isinstance(error, NotImplementedError) and own and not error.args:
        status, message = "failed", f"{code.co_qualname} is not written yet ({place})"
    elif isinstance(error, NotImplementedError) and frames[-1][0].co_filename == CHECKS_FILE:
        hint = BROKEN_HINT
    elif isinstance(error, SyntaxError) and error.filename and Path(error.filename).parent == path.parent:
        message = f"{place_in(path, error.filename, error.lineno)}: {message}"
    elif own:
        message = f"{place} (`{linecache.getline(code.co_filename, line).strip()[:120]}`) raised {message}"
        hint = EXIT_HINT if isinstance(error, SystemExit) else hint
        if re.search(r"^(import|from) mytorch", "".join(linecache.getlines(str(path))), re.M):
            hint = next((text for sign, text in _FRAMEWORK_HINTS.items() if re.search(sign, message)), hint)
    elif hint not in (LOAD_HINT, BROKEN_HINT):
        message = f"the check could not use your code or what it returned. {message}"
    return Failure(
        status, _one_line(message), _MEMORY_HINT if isinstance(error, MemoryError) else hint, check
    )


def place_in(path: Path, file: str, line: int | None) -> str:
    """Such as `line 3`, with the name of the file if that is not the one being graded."""
    return f"line {line}" + ("" if Path(file).name == path.name else f" of {Path(file).name}")


def _last_line(error: BaseException) -> str:
    return next(text for text in traceback.format_exception_only(error) if not text.startswith(" "))


def _one_line(text: str, limit: int = 600) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text[:limit])
    return " ".join(printable.split()) + ("..." if len(text) > limit else "")
