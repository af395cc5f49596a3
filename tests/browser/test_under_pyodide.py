"""The library's own tests, on the site's Python, in Node."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def python(site, tmp_path_factory):
    """Runs `python ARGUMENTS` under Pyodide, in a folder that has the tests and pytest, which is pure Python."""
    folder, needless = tmp_path_factory.mktemp("pyodide"), shutil.ignore_patterns("__pycache__", "browser")
    for name in ("tests", "benchmarks"):
        shutil.copytree(ROOT / name, folder / name, ignore=needless)
    shutil.copytree(ROOT / "tests" / "browser" / "inside", folder / "tests" / "inside", ignore=needless)
    shutil.copy(ROOT / "setup.cfg", folder)
    shutil.copy(importlib.util.find_spec("py").origin, folder)
    for name in ("pytest", "_pytest", "iniconfig", "packaging", "pluggy"):
        shutil.copytree(Path(importlib.util.find_spec(name).origin).parent, folder / name, ignore=needless)

    def run(*arguments):
        command = ["node", Path(__file__).with_name("in_node.mjs"), site, folder, *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1800)
        assert done.returncode == 0, (done.stdout + done.stderr)[-20_000:]
        return done.stdout + done.stderr

    return run


def test_the_engine_the_layers_and_the_optimizers(python, capsys):
    paths = ["autograd", "kernels", "mistakes", "nn", "ops", "optim"]
    paths += ["capturing/test_capture.py", "site/test_first_nan.py", "inside/checks.py"]
    options = ["-q", "--tb=short", "--capture=sys", "-p", "no:faulthandler", "-p", "no:cacheprovider"]
    options += ["-p", "inside.no_threads"]
    # There tracemalloc also counts LAPACK's own workspace, which for this case is most of the memory.
    options += ["-k", "not (test_memory_is and linalg.det)"]
    summary = python("-m", "pytest", *options, *(f"tests/{path}" for path in paths)).splitlines()[-1]
    assert " passed" in summary
    with capsys.disabled():
        print(f"\nUnder Pyodide: {summary}")
