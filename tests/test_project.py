"""Rules for the source as a whole: its layers, its docstrings and what gets installed."""

import ast
import configparser
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# From the bottom up. A module may import from its own layer and from those below.
LAYERS = [
    "",  # the engine: whatever is not named below
    "nn optim utils distributions serialization",
    "data training plots vision debug exercises compat rl",
    "zoo",
]
LAYER_OF = {part: level for level, parts in enumerate(LAYERS) for part in parts.split()}
# These reach up, to put the public names together. autograd does so only for PyTorch's old name, Variable.
ASSEMBLERS = {"tinygrad_edu", "tinygrad_edu.__main__", "tinygrad_edu.autograd"}


def module_name(path):
    parts = [
        part
        for part in path.relative_to(ROOT).with_suffix("").parts
        if part not in ("tinygrad_edu", "__init__")
    ]
    return ".".join(["tinygrad_edu", *parts])


PATHS = [
    path
    for folder in ("tinygrad_edu", "nn", "optim", "zoo")
    for path in sorted((ROOT / folder).rglob("*.py"))
]
TREES = {module_name(path): ast.parse(path.read_text(encoding="utf-8")) for path in PATHS}


def layer(name):
    return LAYER_OF.get((name + ".").split(".")[1], 0)


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down_the_layers():
    upward = [
        f"{name} imports {target}"
        for name, tree in TREES.items()
        for target in imports(tree)
        if target.startswith("tinygrad_edu.") and layer(target) > layer(name) and name not in ASSEMBLERS
    ]
    assert upward == []


def test_the_product_never_imports_pytorch():
    assert [
        name for name, tree in TREES.items() for target in imports(tree) if target.startswith("torch")
    ] == []


def test_every_module_and_public_name_has_a_docstring():
    missing = [name for name, tree in TREES.items() if not ast.get_docstring(tree)]
    missing += [
        f"{name}.{node.name}"
        for name, tree in TREES.items()
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
        and node.name[0] != "_"
        and not ast.get_docstring(node)
    ]
    assert missing == []


def test_setup_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg", encoding="utf-8")
    packages = {module_name(path) for path in PATHS if path.name == "__init__.py"}
    assert set(setup["options"]["packages"].split()) == packages
    assert {module_name(path.parent / "__init__.py") for path in PATHS} == packages


@pytest.mark.parametrize("statement", ["import tinygrad_edu", "from tinygrad_edu import nn, optim"])
def test_importing_loads_nothing_that_is_not_needed(statement):
    program = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True
    )
    unwanted = {"tqdm", "matplotlib", "numpy.random", "tinygrad_edu.zoo", "tinygrad_edu.debug"}
    assert unwanted.isdisjoint(loaded.stdout.split())
