"""Noticing when an answer only passes the work on to the library's finished version."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any


class UsedTheLibrary(Exception):
    """The student's code used something that the exercise asks them to write."""

    def __init__(self, name: str) -> None:
        super().__init__(f"this uses the library's {name}, which is off limits in this exercise")


class OffLimits:
    """An exercise's `OFF_LIMITS`: functions, classes, and names of whole modules or packages."""

    def __init__(self, entries: Iterable[Any], student_folder: Path) -> None:
        self.folder = str(student_folder)
        self.packages = tuple(f"{entry}." for entry in entries if isinstance(entry, str))
        self.objects = [entry for entry in entries if not isinstance(entry, str)]
        self.names = {
            inspect.unwrap(function).__code__: entry.__name__
            for entry in self.objects
            for function in (vars(entry).values() if inspect.isclass(entry) else [entry])
            if inspect.isfunction(function)
        }
        self.used: str | None = None

    def own_work(self, value: Any) -> Any:
        """Refuse another name for something that is off limits, or a subclass of it."""
        for origin in value.__mro__ if inspect.isclass(value) else [value] if callable(value) else []:
            if origin in self.objects or f"{getattr(origin, '__module__', '')}.".startswith(self.packages):
                raise UsedTheLibrary(getattr(origin, "__name__", "code"))
        return value

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Refuse calls that come from the student's code. The checks themselves may call anything."""
        outer = sys.gettrace()
        sys.settrace(self._note_call)
        try:
            yield
        finally:
            sys.settrace(outer)
            if self.used:
                raise UsedTheLibrary(self.used)

    def _note_call(self, frame: FrameType, event: str, argument: Any) -> None:
        name = self.names.get(frame.f_code)
        if name is None and f"{frame.f_globals.get('__name__')}.".startswith(self.packages):
            name = frame.f_globals["__name__"]
        caller = frame.f_back
        while name and caller and not self.used:
            if os.path.dirname(caller.f_code.co_filename) == self.folder:
                self.used = name
            caller = caller.f_back
