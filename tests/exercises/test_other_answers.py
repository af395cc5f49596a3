"""Right answers that are not the solution's must pass too. Each file in other_answers/ redefines parts of one."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tinygrad_edu.exercises.running import run_checks
from tinygrad_edu.exercises.syllabus import built_in

ANSWERS = sorted(Path(__file__).with_name("other_answers").glob("week*.py"))
ON_THE_LIBRARY = [path for path in ANSWERS if path.name > "week08"]  # test_own_framework.py trains the rest
each_answer = pytest.mark.parametrize("answer", ANSWERS, ids=lambda path: path.stem)


def failures(exercise, additions, folder):
    path = folder / exercise.path.name
    path.write_text(f"{exercise.solved()}\n\n{additions}", encoding="utf-8")
    return run_checks(exercise, path, supervisor=lambda result, seconds: None).failures


@each_answer
def test_another_right_answer_passes(answer, tmp_path):
    exercise = built_in(answer.stem)
    quick = replace(exercise, checks=tuple(check for check in exercise.checks if check.seconds is None))
    assert failures(quick, answer.read_text(encoding="utf-8"), tmp_path) == []


@pytest.mark.course
@pytest.mark.parametrize("answer", ON_THE_LIBRARY, ids=lambda path: path.stem)
def test_another_right_answer_reaches_the_target(answer, tmp_path):
    assert failures(built_in(answer.stem), answer.read_text(encoding="utf-8"), tmp_path) == []


def test_an_import_inside_a_function_is_no_use_of_the_library(tmp_path, monkeypatch):
    # Every import passes our module finder, and NumPy makes some of its own on first use.
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    importing = (
        "def inertia(x, centres, solved=inertia):\n    import colorsys\n    return solved(x, centres)\n"
    )
    assert failures(built_in("week08a_kmeans"), importing, tmp_path) == []
