"""Building the course: the students' folder, inside JupyterLite."""

from __future__ import annotations

import json
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from tinygrad_edu import extras
from tinygrad_edu.errors import InputError
from tinygrad_edu.exercises.handout import hand_out
from tinygrad_edu.exercises.lessons import find_lessons, notebook
from tinygrad_edu.exercises.sources import week_of
from tinygrad_edu.site.runtime import FOR_NOTEBOOKS, WEB, run_tool

PUBLIC = "public"  # the subfolder of a teacher's sources for data and whatever else goes out as it is

_ANSWERS_IN_NAME = re.compile(r"(?<!re)solution|solved|(?<![a-z])(answers|soln?s?)(?![a-z])", re.I)
_ANSWERS_IN_TEXT = re.compile(  # the marks of our own sources, and of nbgrader's and Otter's
    rb"(?i:BEGIN (SOLUTION|HIDDEN TESTS?))|# *(SOLUTION|HIDDEN)\b"
)

_PACKAGES = {  # the extra `site`, by the name of each one's module
    "jupyterlite_core": "jupyterlite-core==0.8.8",
    "jupyterlite_pyodide_kernel": "jupyterlite-pyodide-kernel==0.8.8",
    "jupyter_server": "jupyter_server",
}
_SETTINGS = {
    "appName": "tinygrad_edu",
    "exposeAppInBrowser": True,  # for course.js
    # The open tabs are not stored: restoring them races with opening the file that a link names. Files are.
    "enableMemoryStorage": True,
    "workspacesStorageDrivers": ["memoryStorageDriver"],
    "litePluginSettings": {
        "@jupyterlite/pyodide-kernel-extension:kernel": {
            "pyodideUrl": "./../python/start.mjs",
            "disablePyPIFallback": True,
            "loadPyodideOptions": {"packages": FOR_NOTEBOOKS},
        }
    },
    "settingsOverrides": {
        "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 2},  # nobody saves before a reload
        "@jupyterlab/filebrowser-extension:browser": {"showLastModifiedColumn": False},  # names need the room
    },
}


def require_jupyterlite() -> None:
    """Say how to install all that is missing, before anything is fetched."""
    for module in _PACKAGES:
        extras.require(module, " ".join(_PACKAGES.values()))


def write_contents(folder: Path, added: Path | None, weeks: Sequence[int] = ()) -> None:
    """The files that a student starts with. Of a teacher's own, only what is plainly meant for students."""
    for lesson in find_lessons(added):
        if _ANSWERS_IN_NAME.search(lesson.stem) or _ANSWERS_IN_TEXT.search(lesson.read_bytes()):
            raise InputError(
                f"{lesson} seems to hold solutions or hidden tests, and anyone can read a site. Start its name "
                f"with _ to leave it out. To publish it all the same, move it into {lesson.parent / PUBLIC}."
            )
    hand_out(folder, add=added, weeks=weeks)
    _write_start_page(folder)
    if added and (added / PUBLIC).is_dir():
        shutil.copytree(added / PUBLIC, folder, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    for path in sorted(added.glob("[!._]*")) if added else ():
        if path.name != PUBLIC and not any(
            (folder / name).exists() for name in (path.name, f"{path.stem}.ipynb")
        ):
            print(
                f"Left out: {path.name}" + ("" if weeks else f" (what is in {PUBLIC}/ is published as it is)")
            )


def _write_start_page(folder: Path) -> None:
    names = sorted(path.name for path in folder.glob("*.ipynb"))
    titles = [re.sub(r"[\W_]+", "\N{NO-BREAK SPACE}", name.removesuffix(".ipynb")) for name in names]
    titles = [re.sub(r"^week0?(\d+)\b", "Week\N{NO-BREAK SPACE}\\1:", title) for title in titles]
    links = " · ".join(f"[{title}]({quote(name)})" for title, name in zip(titles, names, strict=True))
    first = min((week for path in folder.glob("week*.py") if (week := week_of(path.name))), default=None)
    text = (WEB / "start.md").read_text(encoding="utf-8").replace("@WEEK@", str(first))
    (source := folder.with_name("start.md")).write_text(text.replace("@LESSONS@", links), encoding="utf-8")
    if not (page := folder / "start.ipynb").exists():  # a teacher may have their own
        page.write_text(notebook(source), encoding="utf-8")


def write_jupyterlite(contents: Path, output: Path) -> None:
    """JupyterLite, with these files, on the Python in the folder beside `output`."""
    settings = contents.with_name("lite")
    settings.mkdir()
    config = {"jupyter-lite-schema-version": 0, "jupyter-config-data": _SETTINGS}
    (settings / "jupyter-lite.json").write_text(json.dumps(config), encoding="utf-8")
    options = ["--apps=lab", "--no-sourcemaps", "--no-unused-shared-packages"]
    command = [sys.executable, "-m", "jupyterlite_core", "build", *options]
    run_tool([*command, f"--contents={contents}", f"--output-dir={output}"], settings, "build JupyterLite")
    shutil.copy(WEB / "course.js", output)
    page = output / "lab" / "index.html"
    script = '<script type="module" src="../course.js"></script>'
    page.write_text(page.read_text(encoding="utf-8").replace("</head>", f"{script}</head>"), encoding="utf-8")
