"""Finding the work in what a student handed in: a folder or a zip file, however it is nested or renamed."""

from __future__ import annotations

import os
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from tinygrad_edu.exercises.handout import handed_out
from tinygrad_edu.exercises.sources import LARGEST_ANSWER, Exercise

MAX_BYTES, MAX_FILES, MAX_ZIPS = 200 * 2**20, 20_000, 20
_NOT_WORK = ("__MACOSX", "__pycache__", "checks", "node_modules", "site-packages", "venv")

# What downloading or saving does to a name: `ann_17_NAME-1.py`, `NAME (2).py`, `NAME copy.py`, `NAME.py.txt`.
_RENAMED = r"(.*[ _-])?({})([ -]*(\(\d+\)|\d+|copy))*\.py(\.py|\.txt)?"


class Submission(NamedTuple):
    """Where the work is, and which exercises it has. If there is a `problem`, the folder may be an empty one."""

    name: str
    folder: Path
    given: list[Exercise]
    problem: str = ""


class _Unusable(Exception):
    pass


def is_clutter(name: str) -> bool:
    """What operating systems and tools leave beside people's files."""
    return name.startswith(".") or name in (*_NOT_WORK, "Thumbs.db", "desktop.ini")


def open_submission(name: str, path: Path, exercises: list[Exercise], scratch: Path) -> Submission:
    """Take the folder with the most work, and what it lacks from the others. Only `scratch` is written to."""
    try:
        return Submission(name, *_gather(_python_files(path, exercises, scratch), exercises, scratch))
    except (_Unusable, OSError) as error:
        return Submission(name, Path(mkdtemp(dir=scratch)), [], str(error))


def _gather(files: list[Path], exercises: list[Exercise], scratch: Path) -> tuple[Path, list[Exercise], str]:
    copies = {each: found for each in exercises if (found := _copies_of(each, files))}
    if not copies:
        raise _Unusable("it has no Python file with an exercise's name")
    started = {each: [file for file in copies[each] if not each.is_untouched(file)] for each in copies}
    folders = dict.fromkeys(file.parent for found in copies.values() for file in found)
    folder = max(
        folders, key=lambda at: sum(at in (file.parent for file in found) for found in started.values())
    )

    moves, remarks = {}, []
    for exercise, found in copies.items():
        home = exercise.file_in(folder)
        versions = started[exercise] or found
        taken = home if home in versions else max(versions, key=lambda file: file.parent == folder)
        if taken != home:
            older = exercise.released and exercise.released.name in taken.name and not home.exists()
            moves[f"{exercise.released.name}.py" if exercise.released and older else home.name] = taken
        if len({_contents(file) for file in started[exercise]}) > 1:
            remarks.append(f"{taken.parent.name}/{taken.name}")
    if moves:
        folder = _copied(folder, moves, scratch)
    marked = ", ".join(remarks[:3]) + (f" and {len(remarks) - 3} more" if len(remarks) > 3 else "")
    return (
        folder,
        handed_out(exercises, folder),
        marked and f"of several versions, these were marked: {marked}",
    )


def _copies_of(exercise: Exercise, files: list[Path]) -> list[Path]:
    names = [exercise.name, *([exercise.released.name] if exercise.released else [])]
    pattern = re.compile(_RENAMED.format("|".join(names)), re.I)
    return [file for file in files if pattern.fullmatch(file.name)]


def _contents(file: Path) -> bytes:
    with open(file, "rb") as opened:
        return opened.read(LARGEST_ANSWER)


def _copied(folder: Path, moves: dict[str, Path], scratch: Path) -> Path:
    """The folder as it should have been: its own files, and each of `moves` under its proper name."""
    files = {str(file.relative_to(folder)): file for file in _files_in(folder) if file.suffix != ".zip"}
    files |= moves
    if sum(file.stat().st_size for file in files.values()) > MAX_BYTES:
        raise _Unusable(f"its exercises are misplaced or renamed, among over {MAX_BYTES >> 20} MiB of files")
    copy = Path(mkdtemp(dir=scratch))
    for name, file in files.items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy / name)
    return copy


def _python_files(path: Path, exercises: list[Exercise], scratch: Path) -> list[Path]:
    """Zip files inside are opened too, until some work is found."""
    found: list[Path] = []
    waiting, troubles, room = [path], [], MAX_BYTES
    for _ in range(MAX_ZIPS):
        if not waiting:
            break
        try:
            place = waiting.pop(0)
            if not place.is_dir():
                place, size = _unpacked(place, scratch, room)
                room -= size
            files = list(_files_in(place))
        except _Unusable as trouble:
            troubles.append(trouble)
            continue
        found += [file for file in files if ".py" in file.name.lower()]
        if any(not each.is_untouched(file) for each in exercises for file in _copies_of(each, found)):
            break
        waiting += [file for file in files if file.suffix.lower() == ".zip"]
    if troubles and not found:
        raise troubles[0]
    return found


def _files_in(top: Path) -> Iterator[Path]:
    seen = 0
    for folder, inner, names in os.walk(top):
        inner[:] = sorted(name for name in inner if not is_clutter(name))
        if (seen := seen + len(names) + len(inner)) > MAX_FILES:
            raise _Unusable(f"it has over {MAX_FILES} files")
        yield from filter(
            Path.is_file, (Path(folder, name) for name in sorted(names) if not is_clutter(name))
        )


def _unpacked(path: Path, scratch: Path, room: int) -> tuple[Path, int]:
    if not path.is_file() or not zipfile.is_zipfile(path):
        raise _Unusable(f"{path.name} is neither a folder nor a whole zip file")
    folder = Path(mkdtemp(dir=scratch), path.stem.strip(". ") or "work")
    folder.mkdir()
    try:
        with zipfile.ZipFile(path) as archive:
            wanted = []
            for member in archive.infolist():
                member.filename = member.filename.replace("\\", "/")  # as some Windows tools write them
                if not any(map(is_clutter, Path(member.filename).parts)) and not member.is_dir():
                    wanted.append(member)
            if len(wanted) > MAX_FILES or (size := sum(member.file_size for member in wanted)) > room:
                raise _Unusable(f"{path.name} unpacks to over {MAX_BYTES >> 20} MiB or {MAX_FILES} files")
            archive.extractall(folder, wanted)
    except _Unusable:
        raise
    except Exception as error:  # each way of compressing or encrypting has its own errors
        reason = "it needs a password" if "password" in str(error) else error
        raise _Unusable(f"{path.name} cannot be unpacked: {reason}") from None
    return folder, size
