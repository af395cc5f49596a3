"""Each program in tools/ must print what PyTorch 2.13 printed, which is kept beside it: `python x.py > x.txt`."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NUMBER = re.compile(r"(-?\d+\.\d*(?:e[-+]?\d+)?)")  # whole numbers count as text, and must be equal
NEEDS = {"libraries": ["torchinfo", "torchmetrics", "torchviz"]}


@pytest.mark.parametrize("program", sorted(HERE.glob("tools/*.py")), ids=lambda path: path.stem)
def test_it_prints_what_pytorch_does(program):
    if not all(map(find_spec, NEEDS.get(program.stem, ()))):
        pytest.skip(f"it needs {NEEDS[program.stem]}")
    command = [sys.executable, "-X", "utf8", "-m", "tinygrad_edu", "run", program]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=HERE.parents[2])
    assert done.returncode == 0 and "MistakeWarning" not in done.stderr, done.stderr
    got, wanted = map(NUMBER.split, (done.stdout, program.with_suffix(".txt").read_text(encoding="utf-8")))
    assert "#".join(got[::2]).split() == "#".join(wanted[::2]).split()
    assert list(map(float, got[1::2])) == pytest.approx(list(map(float, wanted[1::2])), rel=2e-3, abs=2e-4)
