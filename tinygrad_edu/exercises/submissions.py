"""Finding the work in what a student handed in: a folder or a zip file, however deeply it is nested."""

from __future__ import annotations

import os
import zipfile
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from tinygrad_edu.exercises.sources import Exercise

MAX_BYTES, MAX_FILES, MAX_ZIP_DEPTH = 200 * 2**20, 20_000, 2
_NOT_WORK = ("__MACOSX", "__pycache__", "checks", "node_modules", "site-packages", "venv")


class Submission(NamedTuple):
    """Where the work is. If there is a `problem`, the folder may be an empty one."""

    name: str
    folder: Path
    problem: str = ""


class _Unusable(Exception):
    pass


def is_clutter(name: str) -> bool:
    """What operating systems and tools leave beside people's files."""
    return name.startswith(".") or name in (*_NOT_WORK, "Thumbs.db", "desktop.ini")


def open_submission(name: str, path: Path, exercises: list[Exercise], scratch: Path) -> Submission:
    """Take the folder in which the most exercises are started. Zip files are unpacked into `scratch`."""
    try:
        folders = _folders(path, scratch, MAX_ZIP_DEPTH)
        counts = {folder: _progress(folder, exercises) for folder in folders}
        best = max(folders, key=lambda folder: counts[folder])
        if not counts[best][1]:
            raise _Unusable("it has no file with an exercise's name")
    except (_Unusable, OSError) as error:
        return Submission(name, Path(mkdtemp(dir=scratch)), str(error))
    rivals = [folder for folder in folders if counts[folder][0]]
    return Submission(
        name, best, f"it has work in {len(rivals)} folders, and `{best.name}` was marked" * (len(rivals) > 1)
    )


def _progress(folder: Path, exercises: list[Exercise]) -> tuple[int, int]:
    files = [(each, each.file_in(folder)) for each in exercises if each.file_in(folder).is_file()]
    return sum(path.stat().st_size > 2**20 or not each.is_untouched(path) for each, path in files), len(files)


def _folders(path: Path, scratch: Path, zips_left: int) -> list[Path]:
    if not path.is_dir():
        path, zips_left = _unpacked(path, scratch), zips_left - 1
    folders, zips, seen = [], [], 0
    for folder, inner, files in os.walk(path):
        inner[:] = sorted(name for name in inner if not is_clutter(name))
        if (seen := seen + len(files) + len(inner)) > MAX_FILES:
            raise _Unusable(f"it has over {MAX_FILES} files")
        if any(name.endswith(".py") for name in files):
            folders.append(Path(folder))
        zips += [
            Path(folder, name)
            for name in sorted(files)
            if name.lower().endswith(".zip") and not is_clutter(name)
        ]
    if not folders and zips_left:
        folders = [folder for inner_zip in zips[:5] for folder in _folders(inner_zip, scratch, zips_left)]
    return folders or [path]


def _unpacked(path: Path, scratch: Path) -> Path:
    if not path.is_file() or not zipfile.is_zipfile(path):
        raise _Unusable(f"{path.name} is neither a folder nor a whole zip file")
    folder = Path(mkdtemp(dir=scratch), "work")
    folder.mkdir()
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                member.filename = member.filename.replace("\\", "/")  # as some Windows tools write them
            wanted = [
                member
                for member in archive.infolist()
                if not any(map(is_clutter, Path(member.filename).parts))
            ]
            if len(wanted) > MAX_FILES or sum(member.file_size for member in wanted) > MAX_BYTES:
                raise _Unusable(f"{path.name} unpacks to over {MAX_BYTES >> 20} MiB or {MAX_FILES} files")
            archive.extractall(folder, wanted)
    except _Unusable:
        raise
    except Exception as error:  # each way of compressing or encrypting has its own errors
        reason = "it needs a password" if "password" in str(error) else error
        raise _Unusable(f"{path.name} cannot be unpacked: {reason}") from None
    return folder
