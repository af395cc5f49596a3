"""Lessons are written in Markdown, and handed out as notebooks: each block of Python becomes a cell."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from tinygrad_edu.errors import InputError
from tinygrad_edu.exercises.sources import COURSE

_CODE = re.compile(r"^```python *\n(.*?)^``` *$", re.M | re.S)


def find_lessons(added: Path | None = None) -> list[Path]:
    """The course's lessons, and a teacher's: Markdown files named `week...`, and any notebooks."""
    lessons = {path.stem: path for path in COURSE.glob("week*.md")}
    for path in [*added.glob("week*.md"), *added.glob("*.ipynb")] if added else []:
        if not path.name.startswith(("_", ".")):
            lessons[path.stem] = path  # a teacher may replace one of ours
    return [lessons[name] for name in sorted(lessons)]


def cells(text: str) -> list[tuple[str, str]]:
    """The kind and the text of each cell."""
    pieces = [("code" if at % 2 else "markdown", piece.strip()) for at, piece in enumerate(_CODE.split(text))]
    return [(kind, piece) for kind, piece in pieces if piece]


def notebook(lesson: Path, solved: bool = False) -> str:
    """The lesson as the text of an `.ipynb` file."""
    try:
        text = lesson.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{lesson} is not UTF-8 text. Save it as UTF-8.") from None
    if not solved and re.search(r"# *BEGIN SOLUTION", text, re.I):
        raise InputError(f"{lesson} has a solution in it, and lessons go out whole. Start its name with _.")
    if lesson.suffix == ".ipynb":
        return text
    made = []
    for number, (kind, source) in enumerate(cells(text)):
        cell: dict[str, Any] = {"cell_type": kind, "id": f"cell-{number}", "metadata": {}}
        cell["source"] = source.splitlines(keepends=True)
        made.append(cell | {"execution_count": None, "outputs": []} if kind == "code" else cell)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
    return (
        json.dumps({"cells": made, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}, indent=1) + "\n"
    )
