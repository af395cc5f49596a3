"""Lessons run as they are handed out: the first two here, and all in `make course`, in Jupyter too."""

import json
import sys
from pathlib import Path

import pytest

import tinygrad_edu
from tinygrad_edu.exercises import hand_out, pictures
from tinygrad_edu.exercises.lessons import find_lessons
from tinygrad_edu.exercises.sources import week_of

NAMES = [lesson.stem for lesson in find_lessons()]
each_lesson = pytest.mark.parametrize("name", NAMES)


@each_lesson
def test_a_lesson_asks_for_predictions_and_names_its_exercises(name, tmp_path):
    hand_out(tmp_path, weeks=[week_of(name)])
    cells = json.loads((tmp_path / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]
    prose = "".join(line for cell in cells for line in cell["source"])
    assert prose.count("**Predict.**") == prose.count("<summary>Answer") >= 3
    assert [path.name for path in tmp_path.glob("week*.py") if f"`{path.name}`" not in prose] == []


@pytest.mark.parametrize(
    "name", [*NAMES[:2], *(pytest.param(name, marks=pytest.mark.course) for name in NAMES[2:])]
)
def test_a_lesson_runs_with_numpy_alone(name, tmp_path, monkeypatch, capsys, request):
    hand_out(tmp_path, weeks=[week_of(name)])
    monkeypatch.chdir(tmp_path)
    for extra in ("matplotlib", "matplotlib.pyplot", "pygraphviz", "PIL", "IPython"):
        monkeypatch.setitem(sys.modules, extra, None)
    pictures._pyplot.cache_clear()
    request.addfinalizer(pictures._pyplot.cache_clear)
    namespace = {"__name__": "__main__"}
    cells = json.loads(Path(f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]
    for number, cell in enumerate(cells):
        if cell["cell_type"] == "code":
            exec(compile("".join(cell["source"]), f"<cell {number}>", "exec"), namespace)
    assert capsys.readouterr().out.count("without its pictures") == 1


@pytest.mark.course
@each_lesson
def test_a_lesson_runs_in_jupyter(name, tmp_path, monkeypatch):
    for extra in ("ipykernel", "matplotlib"):
        pytest.importorskip(extra)
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    hand_out(tmp_path, weeks=[week_of(name)])
    monkeypatch.setenv("PYTHONPATH", str(Path(tinygrad_edu.__file__).parents[1]))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(tmp_path / f"{name}.ipynb", as_version=4)
    nbformat.validate(notebook)
    nbclient.NotebookClient(notebook, timeout=900, resources={"metadata": {"path": str(tmp_path)}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert [output["text"] for output in outputs if "Warning" in output.get("text", "")] == []
    assert "not started" in outputs[-1]["data"]["text/plain"]
