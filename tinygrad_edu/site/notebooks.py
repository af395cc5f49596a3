"""Building the course: the students' folder, inside JupyterLite."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from tinygrad_edu import extras
from tinygrad_edu.exercises.handout import write_handout
from tinygrad_edu.exercises.sources import find_exercises
from tinygrad_edu.site.runtime import FOR_NOTEBOOKS, run_tool

_PACKAGES = {  # the extra `site`, by the name of each one's module
    "jupyterlite_core": "jupyterlite-core==0.8.8",
    "jupyterlite_pyodide_kernel": "jupyterlite-pyodide-kernel==0.8.8",
    "jupyter_server": "jupyter_server",
}
_SETTINGS = {
    "appName": "tinygrad_edu",
    "litePluginSettings": {
        "@jupyterlite/pyodide-kernel-extension:kernel": {
            "pyodideUrl": "./../python/start.mjs",
            "disablePyPIFallback": True,
            "loadPyodideOptions": {"packages": FOR_NOTEBOOKS},
        }
    },
    "settingsOverrides": {
        "@jupyterlab/docmanager-extension:plugin": {
            "autosaveInterval": 2
        },  # seconds; nobody saves before a reload
    },
}


def require_jupyterlite() -> None:
    """Say how to install all that is missing, before anything is fetched."""
    for module in _PACKAGES:
        extras.require(module, " ".join(_PACKAGES.values()))


def write_contents(folder: Path, added: Path | None) -> None:
    """The files that a student starts with."""
    write_handout(find_exercises(added), folder, False)


def write_jupyterlite(contents: Path, output: Path) -> None:
    """JupyterLite, with these files, on the Python in the folder beside `output`."""
    settings = contents.with_name("lite")
    settings.mkdir()
    config = {"jupyter-lite-schema-version": 0, "jupyter-config-data": _SETTINGS}
    (settings / "jupyter-lite.json").write_text(json.dumps(config), encoding="utf-8")
    options = ["--apps=lab", "--no-sourcemaps", "--no-unused-shared-packages"]
    command = [sys.executable, "-m", "jupyterlite_core", "build", *options]
    run_tool([*command, f"--contents={contents}", f"--output-dir={output}"], settings, "build JupyterLite")
