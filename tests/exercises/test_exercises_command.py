import io
import json
import os
import re
import sys
from pathlib import Path

import pytest

from tinygrad_edu.__main__ import main
from tinygrad_edu.exercises.syllabus import find_exercises

TEACHING = Path(__file__).resolve().parents[2] / "docs" / "teaching.md"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def prepend(folder, number, text):
    (path,) = folder.glob(f"week{number}_*.py")
    path.write_bytes(text.encode() + b"\n" + path.read_bytes())


def test_the_teachers_copy_passes_and_grading_leaves_no_trace(exercises, tmp_path):
    folder = tmp_path / "week 1" / os.fsdecode("élève".encode())
    assert exercises("new", folder, "--solved", "--week", 1)[0] == 0
    (folder / "random.py").write_text("raise SystemExit")  # it must not shadow the standard library's
    before = contents(folder)
    status, out, _ = exercises("check", folder, "--timeout", 120)
    assert status == 0 and "4 of 4 passed, for 40 of 40 points" in out, out
    assert contents(folder) == before


def test_new_work_fails_with_a_hint_for_each(exercises, check, tmp_path):
    exercises("new", tmp_path)
    (tmp_path / "week02b_matmul.py").unlink()
    status, rows = check(tmp_path)
    assert status == 1 and len(rows) == len(find_exercises())
    assert all(row["hint"] and not row["passed"] for row in rows.values())
    assert rows.pop("02b")["status"] == "missing"
    assert {row["status"] for row in rows.values()} == {"not started"}


def test_existing_work_is_never_overwritten(exercises, tmp_path):
    exercises("new", tmp_path)
    (tmp_path / "week01a_numerical_gradient.py").write_text("my work")
    (tmp_path / "README.md").write_text("my notes")
    before = contents(tmp_path)
    (tmp_path / "week04c_adam.py").unlink()
    for options in ([], ["--solved"]):
        status, out, _ = exercises("new", tmp_path, *options)
        assert status == 0 and "already there" in out
        assert contents(tmp_path) == before


def test_unruly_code_fails_its_own_exercise_alone(exercises, check, tmp_path):
    exercises("new", tmp_path, "--solved")
    prepend(tmp_path, "01a", "import sys; sys.exit(0)")
    prepend(tmp_path, "01b", "def broken(:")
    prepend(tmp_path, "02a", "import os; os._exit(0)")
    prepend(tmp_path, "02b", "input()")
    prepend(tmp_path, "02c", "raise ValueError('\\x1b[2J\\n' * 10**6)")
    noisy = "import os, threading; os.write(1, b'{' * 10**6); os.write(2, b'!'); breakpoint()"
    prepend(tmp_path, "03a", f"\ufeff{noisy}; threading.Timer(1000, print).start()\r")
    status, rows = check(tmp_path, "--only", "1a", "1b", "2a", "2b", "2c", "3a", "--timeout", 120)
    assert status == 1 and rows.pop("03a")["passed"]
    assert all(row["status"] == "error" and row["hint"] for row in rows.values())
    assert "line 1" in rows["01a"]["message"] and "exit()" in rows["01a"]["hint"]
    assert rows["01b"]["message"].startswith("line 1: SyntaxError")
    assert "EOFError" in rows["02b"]["message"]
    assert rows["02c"]["message"].isprintable() and len(rows["02c"]["message"]) < 1000


@pytest.mark.parametrize("endless", ["while True: print('flood' * 1000)", "sum(range(10**15))"])
def test_code_that_hangs_is_stopped_at_its_line(endless, exercises, check, tmp_path):
    exercises("new", tmp_path, "--solved")
    prepend(tmp_path, "02b", endless)
    status, rows = check(tmp_path / "week02b_matmul.py", "--timeout", 0.5)
    assert status == 1 and list(rows) == ["02b"]
    assert (rows["02b"]["status"], rows["02b"]["message"]) == (
        "timeout",
        "still running after 0.5 seconds, at line 1",
    )


def test_a_failure_prints_on_an_ascii_console(exercises, tmp_path, monkeypatch):
    exercises("new", tmp_path, "--only", 5)
    prepend(tmp_path, "02b", "raise ValueError('梯度')")
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["exercises", "check", str(tmp_path), "--only", "02b"]) == 1
    assert b"\\u68af" in console.buffer.getvalue() and b"Hint:" in console.buffer.getvalue()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "required"),
        (["new"], "DIR"),
        (["new", "a_file"], "is a file"),
        (["new", "work", "--only", "99"], "no exercise '99'"),
        (["new", "work", "--add", "nowhere"], "not a folder of exercise sources"),
        (["check", "nowhere"], "no exercises in nowhere"),
        (["check", ".", "--timeout", "nan"], "--timeout"),
    ],
)
def test_bad_input_gets_one_line(arguments, complaint, exercises, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a_file").touch()
    status, out, err = exercises(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and complaint in err
    assert list(contents(tmp_path)) == ["a_file"]


@pytest.mark.parametrize("arguments", [["nowhere"], [".", "--week", "x"], [".", "--only", 99], [__file__]])
def test_json_is_printed_even_for_bad_input(arguments, exercises):
    status, out, _ = exercises("check", *arguments, "--json")
    assert status == 2 and json.loads(out)["error"] and json.loads(out)["exercises"] == []


def test_check_counts_what_was_handed_out(exercises, tmp_path):
    exercises("new", tmp_path, "--only", 4, 5, 6)
    assert "0 of 3 passed" in exercises("check", tmp_path)[1]
    exercises("new", tmp_path, "--week", 1)
    assert "0 of 7 passed" in exercises("check", tmp_path)[1]


@pytest.fixture
def source(tmp_path):
    """The exercise printed in the docs, saved where they say."""
    section = TEACHING.read_text(encoding="utf-8").partition("## Add an exercise")[2]
    path = tmp_path / re.search(r"`(\w+/\d+_\w+\.py)`", section)[1]
    path.parent.mkdir()
    path.write_text(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], encoding="utf-8")
    return path


def test_a_teacher_adds_an_exercise_as_the_docs_say(source, exercises, check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    section = TEACHING.read_text(encoding="utf-8").partition("## Add an exercise")[2].partition("\n## ")[0]
    commands = re.findall(r"^python -m tinygrad_edu exercises ([^#\n]*)", section, re.MULTILINE)
    assert [exercises(*command.split())[0] for command in commands] == [0, 0, 0]

    work, answer = Path("handout", source.name), Path("trial", source.name).read_text(encoding="utf-8")
    assert "0.01" not in answer and "np.where" in answer
    assert not any(b"np.where" in path.read_bytes() for path in Path("handout").rglob("16_*"))
    status, rows = check("handout")
    assert len(rows) == len(find_exercises()) + 1 and rows["16"]["status"] == "not started"

    # A student needs no option, and a teacher's --add overrides the checks that were handed out.
    work.write_text(answer.replace("grad * slope", "slope"), encoding="utf-8")
    assert "chain rule" in check(work)[1]["16"]["hint"]
    Path("handout", "checks", source.name).write_text('"""x"""\n# CHECKS\ndef check_x(student): "x"\n')
    assert check(work, "--add", source.parent)[0] == 1


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("# END SOLUTION", "", "END SOLUTION"),
        ("# BEGIN SOLUTION", "# BEGIN SOLUTOIN", "END SOLUTION"),
        ("# CHECKS", "", "# CHECKS"),
        ("def check_", "def test_", "check_"),
        ("import numpy", "import", "not valid Python"),
    ],
)
def test_a_faulty_source_is_refused_before_anything_is_written(
    old, new, complaint, source, exercises, tmp_path
):
    source.write_text(source.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    status, _, err = exercises("new", tmp_path / "work", "--add", source.parent)
    assert status == 2 and complaint in err and source.name in err
    assert not (tmp_path / "work").exists()


def test_a_function_in_the_task_is_no_check_whatever_its_name(source, exercises, tmp_path):
    text = source.read_text(encoding="utf-8").replace("leaky_relu_backward", "check_slope")
    source.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))  # as Notepad saves it
    exercises("new", tmp_path / "work", "--add", source.parent, "--solved")
    assert exercises("check", tmp_path / "work" / source.name)[0] == 0


def test_a_check_that_calls_the_solution_is_blamed(source, exercises, check, tmp_path):
    source.write_text(source.read_text(encoding="utf-8").replace("student.leaky", "leaky"), encoding="utf-8")
    exercises("new", tmp_path / "work", "--add", source.parent, "--solved")
    assert "must not call its solution" in check(tmp_path / "work" / source.name)[1]["16"]["hint"]
