"""The three files of the first read are a whole autograd engine, with the rest of the package absent."""

import shutil
import subprocess
import sys
from pathlib import Path

import tinygrad_edu

PROGRAM = """
import sys

import numpy as np

from tinygrad_edu.autograd.engine import BackwardPass
from tinygrad_edu.autograd.op import Op, Value, tick
from tinygrad_edu.ops.arithmetic import Add, Div, Mul


class Leaf(Op):
    def __init__(self, shape):
        self.number, self.shape, self.needs_grad, self.saved = tick(), shape, (), []

    def backward(self, grad):
        self.grad = grad


w = Value(np.array(2.0), Leaf(()))
y = Mul().apply(w, Value(np.array([1.0, 2.0, 3.0])))
loss = Div().apply(Add().apply(Mul().apply(y, y), y), 2)
BackwardPass(loss._node, np.ones(3)).run()
print(w._node.grad, *sorted(name for name in sys.modules if name.count(".") == 2 and "tinygrad" in name))
"""


def test_they_differentiate_on_their_own(tmp_path):
    for name in ("autograd/op.py", "autograd/engine.py", "ops/arithmetic.py"):
        copy = tmp_path / "tinygrad_edu" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(tinygrad_edu.__file__).parent / name, copy)
        (copy.parent / "__init__.py").touch()
    (tmp_path / "tinygrad_edu" / "__init__.py").touch()
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == [
        "31.0",
        *(f"tinygrad_edu.{name}" for name in ("autograd.engine", "autograd.op", "ops.arithmetic")),
    ], done.stderr
