"""The `compare` command: runs side by side, one to a column."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tinygrad_edu.errors import InputError, Parser
from tinygrad_edu.training.display import show
from tinygrad_edu.training.record import RECORD, read_record


def compare(paths: Sequence[str | os.PathLike[str]], everything: bool = False) -> str:
    """A table of the runs' metrics, under the settings in which they differ (or under `everything`)."""
    paths, records = zip(*_readable(paths), strict=True)
    facts = [_facts(record) for record in records]
    rows = [["run", *(show(os.fspath(path)) for path in paths)]]
    rows += [row for row in _rows(facts) if everything or row[0] == "model" or len(set(row[1:])) > 1]
    rows += _rows([record["metrics"] for record in records])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _readable(paths: Sequence[str | os.PathLike[str]]) -> list[tuple[Any, dict[str, Any]]]:
    """Each run with its record. One that cannot be read is named and left out, unless none can be."""
    runs, problems = [], []
    for path in paths:
        try:
            runs.append((path, read_record(path)))
        except (InputError, OSError) as problem:
            problems.append(str(problem))
    if not runs:
        raise InputError(" ".join(problems[:3]) or "Name at least one run.")
    for words in problems:
        print("Left out:", show(words), file=sys.stderr)
    return runs


def _facts(record: dict[str, Any]) -> dict[str, Any]:
    hashes = {key: str(record.get(key) or "-")[:10] for key in ("data_hash", "git_commit")}
    settings = {key: "-" if value is None else str(value) for key, value in record["settings"].items()}
    return {key: record[key] for key in ("model", "status", "seed")} | settings | hashes


def _rows(columns: list[dict[str, Any]]) -> list[list[str]]:
    keys = dict.fromkeys(key for column in columns for key in column)
    return [[show(key), *(show(column.get(key)) for column in columns)] for key in keys]


def _runs_in(path: Path) -> list[Path]:
    """A run itself, or the runs in a folder of them, with cnn-2 before cnn-10."""
    inside = [] if (path / RECORD).exists() else [file.parent for file in path.glob(f"*/{RECORD}")]
    return sorted(inside, key=lambda run: (run.name.rstrip("0123456789"), len(run.name), run.name)) or [path]


def main(argv: Sequence[str]) -> int:
    """Print the table for the runs that the arguments name."""
    parser = Parser("python -m tinygrad_edu compare", description="Set runs side by side.")
    parser.add_argument(
        "runs", nargs="*", type=Path, metavar="DIR", help="a run, or a folder of runs (default: runs)"
    )
    parser.add_argument("--all", action="store_true", help="also show the settings that the runs share")
    arguments = parser.parse_intermixed_args(argv)
    if not arguments.runs and not Path("runs").is_dir():
        raise InputError("There is no runs folder here. Name the runs to compare, or make one with `train`.")
    print(
        compare([run for path in arguments.runs or [Path("runs")] for run in _runs_in(path)], arguments.all)
    )
    return 0
