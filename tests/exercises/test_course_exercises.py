"""Each exercise's solution, its blank and its likely wrong answers.

`make course` adds the checks that train, and the wrong answers of the weeks that use the library.
"""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import tinygrad_edu
from tinygrad_edu.exercises import hand_out
from tinygrad_edu.exercises.running import run_checks
from tinygrad_edu.exercises.syllabus import find_exercises

EXERCISES = find_exercises()
each_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("solved")
    hand_out(folder, solved=True)
    return folder


def grade(exercise, text, folder):
    path = folder / exercise.path.name
    path.write_text(text, encoding="utf-8")
    return run_checks(exercise, path, supervisor=lambda result, seconds: None)


@each_exercise
def test_the_solution_passes(exercise, solved):
    quick = replace(exercise, checks=tuple(check for check in exercise.checks if check.seconds is None))
    result = grade(quick, exercise.solved(), solved)
    assert (result.failures, result.note) == ([], "") and len(result.passed) >= 3


@pytest.mark.course
@each_exercise
def test_the_solution_reaches_its_target_and_its_example_runs(exercise, solved):
    result = grade(exercise, exercise.solved(), solved)
    assert (result.failures, result.note, result.points(exercise)) == ([], "", exercise.points)
    settings = {"PYTHONPATH": str(Path(tinygrad_edu.__file__).parents[1]), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, solved / exercise.path.name]
    example = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert (example.returncode, example.stderr) == (0, "") and example.stdout


@each_exercise
def test_the_blank_earns_nothing_and_gives_nothing_away(exercise, tmp_path):
    blank = exercise.unsolved()
    result = grade(replace(exercise, mistakes=()), blank, tmp_path)
    assert not result.passed and "is not written yet" in result.first.message
    assert "SOLUTION" not in blank + exercise.solved() and "check_" not in blank


@pytest.mark.filterwarnings("ignore::tinygrad_edu.MistakeWarning")
@pytest.mark.parametrize(
    "exercise",
    [pytest.param(each, id=each.name, marks=[pytest.mark.course] * (each.week > 7)) for each in EXERCISES],
)
def test_each_likely_wrong_answer_gets_its_own_hint(exercise, tmp_path):
    hints = [mistake.hint for mistake in exercise.mistakes]
    assert len(set(hints)) == len(hints) >= 4
    for mistake in exercise.mistakes:
        result = grade(exercise, mistake.answer, tmp_path)
        assert result.first.hint == mistake.hint and result.points(exercise) < exercise.points, result
