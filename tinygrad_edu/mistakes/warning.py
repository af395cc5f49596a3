"""The warning itself, and how it is raised: once, at the user's line."""

from __future__ import annotations

import warnings
from typing import Any

from tinygrad_edu.autograd.source import Source, line_number, user_source


class MistakeWarning(UserWarning):
    """The program runs, but almost surely does not do what was meant."""


_registries: dict[tuple[str, int, str], dict[Any, Any]] = {}
_first_texts: dict[tuple[str, int, str], str] = {}


def warn_once(message: str, source: Source | None = None) -> None:
    """Warn at `source`, or at the user's current line. The `warnings` filters decide what then happens."""
    source = source or user_source()
    filename, line = source[0].co_filename, line_number(source)
    warnings.warn_explicit(
        message, MistakeWarning, filename, line, registry=_registries.setdefault((filename, line, ""), {})
    )
