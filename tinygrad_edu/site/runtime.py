"""The site's own Python: Pyodide, Graphviz and the wheels, in one folder that needs no other host."""

from __future__ import annotations

import hashlib
import importlib.resources
import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import tinygrad_edu
from tinygrad_edu.errors import InputError
from tinygrad_edu.site.on_demand import ON_DEMAND

WEB = Path(__file__).with_name("web")  # its package.json pins what comes from npm
DISTRIBUTION = "https://cdn.jsdelivr.net/pyodide/v{version}/full/"  # Pyodide's own, for what the site lacks
LOCK = "pyodide-lock.json"
OURS = "tinygrad-edu"
FOR_NOTEBOOKS = ["comm", "ipython", "jedi", "micropip"]

# Any other wheel is taken at the version in Pyodide's lock file. The index has no WebAssembly build of its NumPy.
_VERSIONS = {"numpy": "2.6.0", "comm": "0.2.3", "ipython-pygments-lexers": "1.1.1"}
_ALSO_NEEDS = {OURS: ["numpy", "tqdm"], "ipython": ["ipython-pygments-lexers"]}
_PYODIDE_FILES = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip"]
_NEVER_RUN = re.compile(r"/tests/|\.(pyi|pxd|a|h)$|^jedi/third_party/django-stubs/")


def run_tool(command: Sequence[str | Path], folder: Path, purpose: str) -> None:
    """Run a program in `folder`, and show what it printed only if it fails."""
    if not (program := shutil.which(command[0])):
        raise InputError(
            f"Building the site needs {command[0]}. Install Node.js 20 or later: https://nodejs.org"
        )
    done = subprocess.run(
        [program, *command[1:]],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        print((done.stdout + done.stderr)[-3000:], file=sys.stderr)
        raise InputError(f"Could not {purpose}, for the reason above. The site was not changed.")


def fetch_from_npm(workshop: Path) -> None:
    """Copy `web/` to a new folder, and install its pinned packages there."""
    shutil.copytree(WEB, workshop)
    run_tool(
        ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], workshop, "fetch the packages from npm"
    )


def write_runtime(workshop: Path, folder: Path) -> list[Path]:
    """Fill `folder`, and return the files that starting Python fetches."""
    pyodide = workshop / "node_modules" / "pyodide"
    folder.mkdir(parents=True)
    for name in _PYODIDE_FILES:
        shutil.copy(pyodide / name, folder)
    shutil.copy(workshop / "node_modules" / "@viz-js" / "viz" / "dist" / "viz.js", folder / "viz.mjs")
    shutil.copy(workshop / "start.mjs", folder)

    lock = json.loads((pyodide / LOCK).read_bytes())
    packages = lock["packages"]
    distribution = DISTRIBUTION.format(**json.loads((pyodide / "package.json").read_bytes()))
    for entry in packages.values():
        entry["file_name"] = distribution + entry["file_name"]
    for name in set(ON_DEMAND.values()):
        packages[name]["imports"] = []  # or else a notebook would fetch them itself, and fail aloud each time
    for name, version in {**_VERSIONS, OURS: tinygrad_edu.__version__}.items():
        blank = {"name": name, "install_dir": "site", "package_type": "package", "imports": [], "depends": []}
        packages.setdefault(name, blank)["version"] = version
    for name, more in _ALSO_NEEDS.items():
        packages[name]["depends"] += more

    names = _with_dependencies([OURS, *FOR_NOTEBOOKS], packages) - {OURS}
    for wheel in _download(
        [f"{name}=={packages[name]['version']}" for name in sorted(names)], lock, workshop
    ):
        _add_wheel(wheel.name, _files_in(wheel), folder, packages)
    _add_wheel(f"tinygrad_edu-{tinygrad_edu.__version__}-py3-none-any.whl", _our_files(), folder, packages)
    (folder / LOCK).write_text(json.dumps(lock), encoding="utf-8")
    first = [packages[name]["file_name"] for name in _with_dependencies([OURS], packages)]
    return [folder / name for name in ("pyodide.asm.wasm", "python_stdlib.zip", LOCK, *first)]


def _key(name: str) -> str:
    return name.lower().replace("_", "-")


def _with_dependencies(names: Iterable[str], packages: dict[str, Any]) -> set[str]:
    found = set(map(_key, names))
    return found.union(*(_with_dependencies(packages[name]["depends"], packages) for name in found))


def _download(pins: list[str], lock: dict[str, Any], workshop: Path) -> list[Path]:
    target = [
        f"--python-version={lock['info']['python']}",
        f"--platform=pyemscripten_{lock['info']['abi_version']}_wasm32",
    ]
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--dest=wheels"]
    run_tool([*pip, *target, *pins], workshop, "fetch the wheels with pip")
    return sorted((workshop / "wheels").glob("*.whl"))


def _files_in(wheel: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if name.startswith("jedi/third_party/typeshed/") or not _NEVER_RUN.search(name):
                yield name, archive.read(name)


def _our_files() -> Iterator[tuple[str, bytes]]:
    """This very copy of the package, in the shape that it has when installed."""
    for package in ("tinygrad_edu", "tinygrad_edu.nn", "tinygrad_edu.optim", "tinygrad_edu.zoo"):
        root = Path(str(importlib.resources.files(package)))
        for path in sorted(root.rglob("*")):
            parts = path.relative_to(root).parts
            if (
                path.is_file()
                and WEB not in path.parents
                and not any(p.startswith((".", "__pycache__")) for p in parts)
            ):
                yield "/".join([*package.split("."), *parts]), path.read_bytes()
    version = tinygrad_edu.__version__
    yield (
        f"tinygrad_edu-{version}.dist-info/METADATA",
        f"Metadata-Version: 2.1\nName: {OURS}\nVersion: {version}\n".encode(),
    )


def _add_wheel(name: str, files: Iterable[tuple[str, bytes]], folder: Path, packages: dict[str, Any]) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, data in dict(files).items():
            undated = zipfile.ZipInfo(path)  # so that two builds agree
            archive.writestr(undated, data, zipfile.ZIP_DEFLATED)
    digest = hashlib.sha256(content.getvalue()).hexdigest()
    project, version, tags = name.split("-", 2)
    name = f"{project}-{version}-0{digest[:8]}-{tags}"  # so that no cache gives an older site's wheel
    (folder / name).write_bytes(content.getvalue())
    packages[_key(project)].update(file_name=name, sha256=digest, unvendored_tests=False)
