import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.module_paths import MOVED


@pytest.mark.parametrize("path", [*MOVED, "cuda.amp", "backends.cudnn"])
def test_each_path_gives_the_one_module_of_its_file(path):
    if path.startswith("vision.") or "._" in path:  # these are only ever imported
        importlib.import_module(f"tinygrad_edu.{path}")
    by_attribute = eval(f"tg.{path}", {"tg": tg})
    assert (
        importlib.import_module(f"tinygrad_edu.{path}") is by_attribute is sys.modules[by_attribute.__name__]
    )
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("tinygrad_edu")]
    assert {module for module in modules if module.__file__ == by_attribute.__file__} == {by_attribute}


def test_the_paths_are_pytorchs(torch):
    for path in filter(lambda path: not path.startswith("vision."), MOVED):
        importlib.import_module(f"torch.{path}")


def test_a_class_is_found_where_pytorch_keeps_it(torch):
    for name in filter(lambda name: name[0].isupper() and hasattr(torch.nn, name), dir(nn)):
        home = getattr(torch.nn, name).__module__.replace("torch", "tinygrad_edu")
        if name != "DataParallel":
            assert getattr(importlib.import_module(home), name) is getattr(nn, name)


def test_instance_norm_is_no_batch_norm(t):
    layers = t.nn.BatchNorm1d(1), t.nn.InstanceNorm2d(1)
    assert [isinstance(layer, t.nn.modules.batchnorm._BatchNorm) for layer in layers] == [True, False]


@pytest.mark.parametrize(("library", "source"), [("lightning", ""), ("other", "import torch.fx")])
def test_a_library_that_needs_the_real_pytorch_says_so(tmp_path, library, source):
    (packages := tmp_path / "site-packages").mkdir()
    (packages / f"{library}.py").write_text(source)
    (program := tmp_path / "program.py").write_text(
        f"import sys; sys.path.insert(0, sys.argv[1]); import {library}"
    )
    command = [sys.executable, "-m", "tinygrad_edu", "run", program, packages]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert f"{library} is built on PyTorch's internals" in done.stderr.splitlines()[-1]
