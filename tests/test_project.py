"""Rules for the source as a whole: its layers, its docstrings and what gets installed."""

import ast
import configparser
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# From the bottom up. A module may import from its own layer and from those below. The longest name that fits counts.
LAYERS = [
    "autograd.op autograd.engine ops.arithmetic",  # the first read
    "kernels dtypes size devices errors extras files module_paths progress",
    "autograd",
    "ops generator random printing linalg",
    "tensor mistakes",
    "nn optim utils distributions serialization",
    "data training plots vision debug capturing exercises compat rl",
    "zoo site",
]
LAYER_OF = {f"tinygrad_edu.{part}": level for level, parts in enumerate(LAYERS) for part in parts.split()}
ASSEMBLERS = {"tinygrad_edu", "tinygrad_edu.__main__"}  # these reach up, to put the public names together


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
    return LAYER_OF[max((part for part in LAYER_OF if f"{name}.".startswith(f"{part}.")), key=len)]


def imports(node):
    """What is imported when the program runs, and not only for a type checker."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    typing_only = isinstance(node, ast.If) and ast.unparse(node.test) in (
        "TYPE_CHECKING",
        "_typing.TYPE_CHECKING",
    )
    for child in node.orelse if typing_only else ast.iter_child_nodes(node):
        yield from imports(child)


def imported_modules(name):
    found = {target if target in TREES else target.rpartition(".")[0] for target in imports(TREES[name])}
    return found & TREES.keys() - ASSEMBLERS - {name}


def test_imports_point_down_the_layers():
    upward = [
        f"{name} imports {target}"
        for name in TREES.keys() - ASSEMBLERS
        for target in imported_modules(name)
        if layer(target) > layer(name)
    ]
    assert upward == []


def test_there_is_no_import_cycle():
    graphlib.TopologicalSorter(
        {name: imported_modules(name) for name in TREES}
    ).prepare()  # raises on a cycle


def test_kernels_know_nothing_of_tensors():
    used = {target for name in TREES if ".kernels" in name for target in imported_modules(name)}
    assert [target for target in used if ".kernels" not in target] == []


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
