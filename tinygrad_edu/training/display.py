"""Numbers and users' text, made fit to print."""

from __future__ import annotations

import sys
from typing import Any


def show(value: Any) -> str:
    """A value on one line, as for a cell of a table."""
    if isinstance(value, float):
        return f"{value:.4f}" if 0.1 <= abs(value) < 1e9 else f"{value:.4g}"
    return "-" if value is None else printable(str(value), keep="")


def printable(text: str, keep: str = "\n\t") -> str:
    """Text with control characters, which could steer a terminal, and those it cannot show, spelled out."""
    text = "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
