"""The warning itself, and how it is given: once, at the user's line."""

from __future__ import annotations

import re
import warnings
from contextvars import ContextVar
from typing import Any

from tinygrad_edu.autograd.support.source import Source, line_number, user_source


class MistakeWarning(UserWarning):
    """The program runs, but almost surely does not do what was meant."""


# For each warning given: its code object, and the filters then in force. A notebook cell that is run again has
# new code, and a `catch_warnings` block has new filters, so each of those hears the warning afresh.
_given: dict[tuple[str, int, int], tuple[Any, Any]] = {}


# While this holds a list, warnings go into it as (kind, message), however often they have been given.
collected: ContextVar[list[tuple[str, str]] | None] = ContextVar("collected", default=None)


def already_warned(kind: str, source: Source) -> bool:
    """Whether this kind of mistake has been reported for this place in the program."""
    entry = _given.get((kind, id(source[0]), source[1]))
    return entry is not None and entry[1] is warnings.filters


def warn_once(
    message: str, source: Source | None = None, *, kind: str = "", once_for: Source | None = None
) -> None:
    """Warn at `source`, by default the user's current line. The `warnings` filters decide what happens then."""
    source = source or user_source()
    once_for = once_for or source
    if (found := collected.get()) is not None:
        found.append((kind, message))
    elif not already_warned(kind, once_for):
        message = f"{message} {_how_to_silence(message)}"
        warnings.warn_explicit(message, MistakeWarning, source[0].co_filename, line_number(source))
        _given[kind, id(once_for[0]), once_for[1]] = once_for[0], warnings.filters


def warn_of_values(node: Any, message: str, kind: str) -> None:
    """Warn of what a loss was given, and leave the message with the values' node for `diagnose` to find."""
    if node is not None:
        node.storages[-1].misuse = message
    warn_once(message, kind=kind)


def _how_to_silence(message: str) -> str:
    """A filter for the messages that begin as this one does."""
    start = re.split(r"[^\w .']| at ", " ".join(message.split()[:4]))[0].strip()
    return f'If it is meant, silence this with warnings.filterwarnings("ignore", "{start}").'
