"""Whole PyTorch programs, run unchanged under both frameworks, must print the same things."""

import json
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PROGRAMS = sorted(path.name for path in (HERE / "course").glob("*.py") if path.name != "figures.py")
NUMBER = re.compile(r"(-?\d+\.\d*(?:e[-+]?\d+)?)")  # whole numbers count as text, and must be equal


def run_course(library, *launcher):
    command = [sys.executable, *launcher, str(HERE / "run_course.py"), *PROGRAMS]
    done = subprocess.run(command, capture_output=True, text=True, cwd=HERE.parents[2])
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["library"] == library
    return report["results"]


@pytest.fixture(scope="module")
def ours():
    return run_course("tinygrad_edu", "-m", "tinygrad_edu", "run")


@pytest.fixture(scope="module")
def theirs():
    if find_spec("torch") is None:
        pytest.skip("PyTorch is not installed")
    return run_course("torch")


def test_programs_run_without_a_mistake_warning(ours):
    assert len(ours) >= 10
    assert not "\n".join(result["failure"] or "" for result in ours.values()).strip()
    assert all(result["printed"] for result in ours.values())


def test_programs_print_pytorchs_numbers(ours, theirs):
    for name in PROGRAMS:
        assert theirs[name]["failure"] is None, theirs[name]["failure"]
        got, wanted = (NUMBER.split(side[name]["printed"]) for side in (ours, theirs))
        assert got[::2] == wanted[::2], name
        for mine, pytorchs in zip(got[1::2], wanted[1::2], strict=True):
            decimals = len(pytorchs.partition(".")[2])
            last_digit = 0 if "e" in pytorchs or decimals < 3 else 1.01 * 10**-decimals
            assert float(mine) == pytest.approx(float(pytorchs), rel=1e-4, abs=last_digit), name
