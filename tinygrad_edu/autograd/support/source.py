"""Which line of the user's program is running."""

from __future__ import annotations

import linecache
import os
import sys
from types import CodeType

# A code object and a bytecode offset. Turning that into a line number is slow, and waits until it is asked for.
Source = tuple[CodeType, int]

_PACKAGE = os.path.normcase(__file__).rsplit(os.sep, 3)[0]
_LIBRARY_FOLDERS = tuple(  # a checkout keeps nn/ and optim/ beside the package
    folder + os.sep
    for folder in [_PACKAGE]
    + [os.path.join(os.path.dirname(_PACKAGE), name) for name in ("nn", "optim")]
    * (not os.path.isdir(os.path.join(_PACKAGE, "nn")))
)
_ZOO = os.path.join(_PACKAGE, "zoo") + os.sep  # its models are written as a user's would be


class _LibraryFiles(dict[str, bool]):
    def __missing__(self, filename: str) -> bool:
        path = os.path.normcase(filename)  # on Windows, pdb gives paths in lower case
        self[filename] = path.startswith(_LIBRARY_FOLDERS) and not path.startswith(_ZOO)
        return self[filename]


is_library_file = _LibraryFiles()


def user_source() -> Source:
    """The innermost line on the call stack that is not the library's own."""
    frame = sys._getframe(2)
    while is_library_file[frame.f_code.co_filename] and (caller := frame.f_back):
        frame = caller
    return frame.f_code, frame.f_lasti


def line_number(source: Source) -> int:
    """The number of that line in its file."""
    code, offset = source
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    return next(lines, None) or code.co_firstlineno


def location(source: Source) -> str:
    """`file:line`."""
    return f"{source[0].co_filename}:{line_number(source)}"


def line_text(source: Source) -> str:
    """The text of the line, or '' if its file cannot be read."""
    return linecache.getline(source[0].co_filename, line_number(source)).strip()


def describe(source: Source) -> str:
    """`file:line`, followed by the line's text, for a message."""
    text = line_text(source)
    return f"{location(source)} (`{text}`)" if text else location(source)
