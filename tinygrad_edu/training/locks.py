"""Keeping a second process away from a run that is still going."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from tinygrad_edu.errors import InputError


@contextlib.contextmanager
def sole_use(path: Path) -> Iterator[None]:
    """Hold a lock on PATH.lock. The system lets go of it when the process ends, however that happens."""
    lock = path.with_name(f"{path.name}.lock")
    with open(lock, "ab") as file:
        if not _take(file.fileno()):
            raise InputError(f"{path} belongs to a run that is still going. Wait for it, or stop it first.")
        try:
            yield
        finally:
            file.close()
            with contextlib.suppress(OSError):
                lock.unlink()


def _take(descriptor: int) -> bool:
    if sys.platform == "emscripten":  # a browser has no locks
        return True
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:  # some network drives have no locks
        pass
    return True
