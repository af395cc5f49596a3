from pathlib import Path

import pytest

import tinygrad_edu

TOUR = Path(__file__).parents[2] / "docs" / "tour.ipynb"


def test_the_notebook_runs_and_shows_what_it_promises(tmp_path, monkeypatch):
    for extra in ("ipykernel", "matplotlib", "pygraphviz"):
        pytest.importorskip(extra)
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("PYTHONPATH", str(Path(tinygrad_edu.__file__).parent.parent))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(TOUR, as_version=4)
    nbformat.validate(notebook)
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(tmp_path)}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pictures = [kind for output in outputs for kind in output.get("data", {}) if kind != "text/plain"]
    assert pictures == ["image/svg+xml", "text/html", "image/svg+xml", "image/png"]
    text = "\n".join(output.get("text") or output["data"]["text/plain"] for output in outputs)
    for promised in (
        "error = w * x + b - y",
        "sum over branches",
        "w.grad = tensor(-40.) and b.grad = tensor(-18.)",
        "82 parameters",
        "cut by detach()",
        "16 of 16 units are dead",
    ):
        assert promised in text
    assert text.count("MistakeWarning") == 1
