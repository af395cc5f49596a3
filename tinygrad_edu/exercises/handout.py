"""Writing the folder that a student works in."""

from __future__ import annotations

import os
from pathlib import Path

from tinygrad_edu.errors import InputError
from tinygrad_edu.exercises.sources import COURSE, Exercise
from tinygrad_edu.files import write_text

ADDED_CHECKS = "checks"  # the subfolder that lets a student check the exercises that a teacher added

_README = """\
# Exercises

Each file stands alone, and starts with its task. Replace each `raise NotImplementedError` with your code.
Then, from this folder:

```sh
python -m tinygrad_edu exercises check .
python -m tinygrad_edu exercises check {first}
python {first}
```

The first line grades everything (add `--only 1 2 3` if you were set only some), and the second one file.
The third runs the small example at the end of a file: use it to see your `print` and `breakpoint()` calls,
which are silent during grading.

Write the answers yourself: calling the library's finished version does not pass. To start an exercise
again, rename your file and run `python -m tinygrad_edu exercises new .`, which writes only what is missing.
"""


def write_handout(exercises: list[Exercise], folder: Path, solved: bool) -> list[Exercise]:
    """Write the files that `folder` lacks, and return the exercises that were already there."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the exercises.")
    _write_new(folder / "README.md", _README.format(first=exercises[0].path.name))
    kept = []
    for exercise in exercises:
        if not _write_new(folder / exercise.path.name, exercise.solved() if solved else exercise.unsolved()):
            kept.append(exercise)
        if exercise.path.parent != COURSE.resolve():
            _write_new(folder / ADDED_CHECKS / exercise.path.name, exercise.grader())
    return kept


def _write_new(path: Path, text: str) -> bool:
    if os.path.lexists(path):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, text)
    return True
