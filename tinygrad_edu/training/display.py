"""Numbers and users' text, made fit to print."""

from __future__ import annotations

import csv
import io
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

_TYPOGRAPHY = "\xa0\u202f\u3000\u200c\u200d"  # spaces and joiners, which Python counts as unprintable
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def show(value: Any) -> str:
    """A value on one line, as for a cell of a table."""
    if isinstance(value, float):
        return f"{value:.4f}" if 0.1 <= abs(value) < 1e9 else f"{value:.4g}"
    return "-" if value is None else printable(str(value), keep="")


def printable(text: str, keep: str = "\n\t") -> str:
    """Text with control characters, which could steer a terminal, and those it cannot show, spelled out."""
    text = "".join(c if c.isprintable() or c in keep + _TYPOGRAPHY else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def as_csv(columns: Mapping[str, Iterable[Any]]) -> str:
    """Named columns as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    rows = [columns.keys(), *zip(*columns.values(), strict=True)]
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return "" if value != value else value  # NaN is an empty cell
