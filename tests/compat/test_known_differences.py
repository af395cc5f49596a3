"""The tables in docs/pytorch.md must be true, of us and of PyTorch."""

import functools
import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "pytorch.md").read_text(encoding="utf-8")
LIBRARIES = ["tinygrad_edu", "torch"]


def rows(heading):
    """The cells of each table row in a section, without the header rows."""
    section = re.split(r"^## ", PAGE.partition(f"\n## {heading}\n")[2], flags=re.MULTILINE)[0]
    lines = [line[2:-2].split(" | ") for line in section.splitlines() if line.startswith("| ")]
    found = [cells for cells in lines if cells[0] not in ("Namespace", "What")]
    assert found, heading
    return found


def names(heading):
    return [
        f"{space.strip('`')}.{name}" for space, cell in rows(heading) for name in re.findall("`(.*?)`", cell)
    ]


def exists(library, name):
    try:
        functools.reduce(getattr, name.split(".")[1:], importlib.import_module(library))
    except AttributeError:
        return False
    return True


def test_listed_names_exist_and_missing_names_do_not():
    listed = names("What is supported") + names("Accepted, with no effect")
    assert [name for name in listed if not exists("tinygrad_edu", name)] == []
    assert [name for name in names("Not provided") if exists("tinygrad_edu", name)] == []


def test_all_the_names_are_pytorchs(torch):
    for module in (
        "torch.nn.utils.prune",
        "torch.utils.checkpoint",
    ):  # PyTorch does not import them by itself
        importlib.import_module(module)
    listed = names("What is supported") + names("Accepted, with no effect") + names("Not provided")
    assert [name for name in listed if not exists("torch", name)] == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("row", rows("Known differences"), ids=lambda row: row[0])
def test_each_difference_is_as_described(row, library, tmp_path, monkeypatch):
    t = pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    _, example, *outcomes = (cell.strip("`") for cell in row)
    assert outcomes[0] != outcomes[1]
    scope = {"torch": t, "nn": t.nn, "F": t.nn.functional, "np": np, "inspect": inspect, "pytest": pytest}
    scope |= {"x": t.ones(2, 2), "w": t.ones(2, requires_grad=True)}
    setup, _, question = example.rpartition("; ")
    try:
        exec(setup, scope)
        seen = ["Works", repr(eval(question, scope))]
    except Exception as error:
        seen = [type(error).__name__]
    assert outcomes[LIBRARIES.index(library)] in seen
