"""Writing a file so that a crash or a full disk never leaves half of it."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DRAFT = ".tinygrad_edu.part"
_crowded: set[tuple[int, Path]] = set()  # folders that take long to list, which each process sweeps only once


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` only once it has been written whole."""
    target = Path(path)
    if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
        with open(target, "wb") as file:
            yield file
        return
    target = target.resolve()  # write through a link, not over it
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist")
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file is read-only. Choose another name", os.fspath(path))
    _sweep(target.parent)
    with _draft_of(target) as draft:
        with open(draft, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_write(path) as file:
        file.write(text.encode("utf-8"))


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """A new, empty file beside the target, which is locked for as long as its writer lives."""
    with ExitStack() as stack:
        while True:
            draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}{_DRAFT}")
            stack.callback(draft.unlink, missing_ok=True)
            file = stack.enter_context(open(draft, "xb"))
            if not _lock(file, wait=True):
                file.close()  # Windows cannot rename an open file
            if draft.exists():  # or else another writer swept it away before it was locked
                break
        yield draft


def _sweep(folder: Path) -> None:
    """Delete the drafts of writers that were killed. Where there are no locks, that is those an hour old."""
    if (os.getpid(), folder) in _crowded:
        return
    with suppress(OSError):
        names = os.listdir(folder)
        if len(names) > 200:
            _crowded.add((os.getpid(), folder))
        for draft in (folder / name for name in names if name.endswith(_DRAFT)):
            with suppress(OSError):
                with open(draft, "r+b") as file:
                    if _lock(file, wait=False):
                        draft.unlink()
                if time.time() - draft.stat().st_mtime > 3600:
                    draft.unlink()


def _lock(file: BinaryIO, wait: bool) -> bool:
    """Lock a file until it is closed. False where there are no locks; BlockingIOError if another has it."""
    if sys.platform in ("win32", "emscripten"):
        return False
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        raise
    except OSError:
        return False
    return True
