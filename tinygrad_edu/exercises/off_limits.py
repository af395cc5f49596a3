"""Watching a student's code as it runs: for work passed on to a finished library, and for the time."""

from __future__ import annotations

import builtins
import dis
import inspect
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

# Off limits in every exercise whose own task, above its example, does not import them.
OTHER_LIBRARIES = "autograd cv2 jax keras mygrad scipy skimage sklearn sympy tensorflow torch torchvision"
CHECKS_FILE = "<checks>"
_IMPORTER = "<frozen importlib._bootstrap>"  # it asks our module finder about every import


class UsedTheLibrary(Exception):
    """The student's code used something that the exercise asks them to write."""

    def __init__(self, name: str) -> None:
        super().__init__(f"this uses {name}, which is off limits in this exercise")


class OutOfTime(BaseException):
    """Raised inside the student's code, where no `except Exception` will catch it."""


@lru_cache(1000)
def _spins(code: CodeType) -> bool:
    """Whether it has a loop like `while True: pass`, in which Python 3.11 never reports a new line."""
    return any(
        step.opname == "JUMP_BACKWARD" and step.argval == step.offset for step in dis.get_instructions(code)
    )


class OffLimits:
    """An exercise's `OFF_LIMITS`: functions, classes, and names of whole modules or packages."""

    def __init__(self, entries: Iterable[Any], task: str, student_folder: Path) -> None:
        self.folder = str(student_folder)
        imported = re.findall(r"^\s*(?:import|from) +(\w+)", task.partition("\nif __name__")[0], re.M)
        self.others = tuple(f"{name}." for name in OTHER_LIBRARIES.split() if name not in imported)
        self.packages = self.others + tuple(f"{entry}." for entry in entries if isinstance(entry, str))
        self.objects = [entry for entry in entries if not isinstance(entry, str)]
        self.names: dict[CodeType, str] = {
            inspect.unwrap(function).__code__: f"the library's {entry.__name__}"
            for entry in self.objects
            for function in (vars(entry).values() if inspect.isclass(entry) else [entry])
            if inspect.isfunction(function)
        }
        self.files: dict[str, tuple[str, bool]] = {}  # its name if forbidden, and if it is the student's
        self.used = ""

    def own_work(self, value: Any) -> Any:
        """Refuse another name for something that is off limits, or a subclass of it."""
        for origin in value.__mro__ if inspect.isclass(value) else [value] if callable(value) else []:
            if origin in self.objects or f"{getattr(origin, '__module__', '')}.".startswith(self.packages):
                raise UsedTheLibrary(f"the library's {getattr(origin, '__name__', 'code')}")
        return value

    @contextmanager
    def watching(self, seconds: float | None, loading: bool = False) -> Iterator[None]:
        """Refuse calls that come from the student's code, and stop it after `seconds`.

        The checks themselves may call anything. While `loading` a file may use our library, to compare with.
        """
        deadline = time.monotonic() + (seconds or 0)
        files, names, real_import, outer = self.files, self.names, builtins.__import__, sys.gettrace()

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            if event in ("line", "opcode") and time.monotonic() > deadline:
                raise OutOfTime(f"still running after {seconds:g} seconds")
            return on_line

        def on_call(frame: FrameType, event: str, argument: Any) -> Any:
            code = frame.f_code
            name, is_students = files.get(code.co_filename) or self._sort_file(frame)
            if is_students:
                frame.f_trace_opcodes = bool(seconds) and _spins(code)
                return on_line if seconds else None
            name = name or (names.get(code, "") if names else "")
            if name and not self.used and (not loading or f"{name}.".startswith(self.others)):
                self._note_call(name, frame)
            return None

        def guarded_import(name: str, *arguments: Any, **keywords: Any) -> Any:
            caller = sys._getframe(1).f_code.co_filename  # compiled functions make no call that can be traced
            if f"{name}.".startswith(self.others) and os.path.dirname(caller) == self.folder:
                self.used = name
                raise UsedTheLibrary(name)
            return real_import(name, *arguments, **keywords)

        self.used = ""
        builtins.__import__ = guarded_import
        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(outer)
            builtins.__import__ = real_import
            if self.used:
                raise UsedTheLibrary(self.used)

    def _sort_file(self, frame: FrameType) -> tuple[str, bool]:
        path, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        generated = path.startswith("<")  # such as "<string>", which many modules share
        forbidden = f"{module}.".startswith(self.packages) and not module.startswith("tinygrad_edu.exercises")
        self.files[path] = module if forbidden and not generated else "", os.path.dirname(path) == self.folder
        return self.files[path]

    def _note_call(self, name: str, frame: FrameType) -> None:
        caller = frame.f_back
        while caller and caller.f_code.co_filename not in (CHECKS_FILE, _IMPORTER):
            if self.files.get(caller.f_code.co_filename, ("", False))[1]:
                self.used = name
                return
            caller = caller.f_back
