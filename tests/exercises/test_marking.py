"""Marking a class, a teacher's own exercises, and Gradescope's file."""

import csv
import json
import shutil
import sys
from pathlib import Path

import pytest

from tinygrad_edu.exercises import check, hand_out
from tinygrad_edu.exercises.syllabus import built_in

MATMUL = built_in("week02b_matmul")
RIGHT, NAME = MATMUL.solved(), MATMUL.path.name
TRANSPOSED = RIGHT.replace(".swapaxes(-1, -2)", ".T")

PRICES = '''"""The average price."""


def average(path):
    # BEGIN SOLUTION
    prices = [float(line) for line in open(path)]
    return sum(prices) / max(len(prices), 1)
    # END SOLUTION


# CHECKS
FILES = ["data/prices.csv"]
POINTS = {"check_the_file": 2, "check_no_prices": 3}


def check_the_file(student):
    """Add up, and divide."""
    assert student.average("data/prices.csv") == 4


# HIDDEN CHECKS
def check_no_prices(student):
    """Think of the edges."""
    open("secret.csv", "w").close()
    assert student.average("secret.csv") == 0, "secret input"
'''


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def submit(student, text, name=NAME):
    (folder := Path("class", student)).mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def marks():
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def feedback(student):
    return " ".join(Path("marks_feedback", f"{student}.txt").read_text(encoding="utf-8").split())


def test_each_submission_spoils_only_its_own_row(exercises):
    submit("right/Desktop/work", RIGHT.replace("\n", "\r\n").encode("utf-8-sig"))
    shutil.make_archive("class/zipped", "zip", "class/right")
    submit("half", TRANSPOSED)
    submit(
        "half too",
        RIGHT.replace("grad @ b.swapaxes(-1, -2)", "grad @ b.T").replace("a.swapaxes(-1, -2)", "a.T"),
    )
    submit("blank", MATMUL.unsolved())
    submit(
        "endless",
        RIGHT.replace("    if grad_b.ndim", "    while grad_b.ndim > b.ndim: pass\n    if grad_b.ndim"),
    )
    submit("utf-16", RIGHT.encode("utf-16"))
    submit("missing", "", name="essay.txt")
    Path("class/cut.zip").write_bytes(Path("class/zipped.zip").read_bytes()[:100])
    Path("class", NAME).write_text(RIGHT)  # dropped beside the folders
    Path("class/.DS_Store").touch()

    status, out, err = exercises("grade", "class", "--csv", "marks.csv", "--timeout", 1)
    assert (status, err) == (0, "")
    rows = marks()
    assert {name: float(row["points"]) for name, row in rows.items()} == {
        **{"right": 10, "zipped": 10, "half": 5, "half too": 5, "endless": 7.5},
        **dict.fromkeys(["blank", "utf-16", "missing", "cut", MATMUL.name], 0),
    }
    assert {row["max_points"] for row in rows.values()} == {"10.0"} and rows["half"]["percent"] == "50.0"
    assert "timeout" in rows["endless"]["problems"] and "zip" in rows["cut"]["problems"]
    assert "still running after 1 seconds, at line" in feedback("endless")
    assert "saved as UTF-8" in feedback("utf-16") and "no Python file" in feedback("missing")
    assert ".T moves the batch axis" in feedback("half")
    assert "failed:\n    2  week02b_matmul: stacks\n         2 x On a stack" in out


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")
def test_memory_is_capped_and_waiting_is_ended(exercises):
    submit("hungry", RIGHT.replace("    return grad_a", "    np.empty(10**8)\n    return grad_a"))
    submit("asleep", f"import time; time.sleep(1000)\n{RIGHT}")
    submit("dozing", f"import time; time.sleep(0.6)\n{RIGHT}")  # like a process that waits for a busy machine
    exercises("grade", "class", "--memory", 700, "--timeout", 0.5, "--jobs", 3)
    assert "MemoryError" in feedback("hungry") and "huge array" in feedback("hungry")
    assert "timeout" in marks()["asleep"]["problems"] and marks()["dozing"]["points"] == "10.0"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
def test_names_stay_text_and_each_has_its_own_row(exercises):
    changed = ["=1+1", "+a", "-a", "@a", " =a", "007", "3-4", "1e5", "20270104000123"]
    kept = ['Zoë "Z", O\'Neil', "two\nlines", "李" * 85, "李" * 84, "20271234", "Ann", "ann", "a.zip.zip"]
    for name in changed + kept:
        submit(name, MATMUL.unsolved())
    Path("class/ann.zip").touch()
    status, out, _ = exercises("grade", "class")
    assert status == 0 and "two?lines" in out
    assert sorted(marks()) == sorted([*(f"'{name}" for name in changed), *kept, "ann.zip"])
    assert len(list(Path("marks_feedback").iterdir())) == len(marks())


def test_what_most_of_the_class_was_handed_is_marked(exercises):
    for name, only in (("ann", ["2a", "2b"]), ("bob", ["2a", "2b"]), ("eva", ["2a", "4c"])):
        hand_out(Path("class", name), only=only)
    Path("class", "bob", NAME).unlink()
    assert "under half the class has them: 4c" in exercises("grade", "class", "--csv", "class/marks.csv")[1]
    assert "marks" not in exercises("grade", "class", "--csv", "class/marks.csv")[1].partition("Wrote")[0]
    exercises("grade", "class")
    assert marks()["ann"]["max_points"] == "20.0" and marks()["bob"]["problems"] == "week02b_matmul: missing"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["nowhere"], "not a folder"),
        (["class/ann"], "one student's work"),
        (["class", "--csv", "nowhere/marks.csv"], "a folder that exists"),
        (["class", "--week", 13], "no exercises for week 13"),
        (["class", "--jobs", 0], "--jobs"),
        (["class", "--memory", 1], "--memory"),
    ],
)
def test_bad_options_are_refused_before_any_work(arguments, complaint, exercises):
    submit("ann", RIGHT)
    status, out, err = exercises("grade", *arguments)
    assert (status, out) == (2, "") and complaint in err and not Path("marks_feedback").exists()


@pytest.fixture
def prices():
    """A teacher's exercise, and a student who passes its open check but not its hidden one."""
    Path("mine/data").mkdir(parents=True)
    Path("mine/data/prices.csv").write_text("3\n5\n")
    Path("mine/16_prices.py").write_text(PRICES)
    hand_out("class/ann", only=[16], add="mine")
    assert not any(b"secret" in path.read_bytes() for path in Path("class").rglob("*.*"))
    submit(
        "ann", "def average(path):\n    return 4 if open(path).read() == '3\\n5\\n' else 1", "16_prices.py"
    )


def test_points_hidden_checks_and_data_files(prices, exercises):
    assert Path("class/ann/data/prices.csv").read_text() == "3\n5\n"
    assert repr(check(folder="class/ann")).endswith("1 of 1 passed, for 2 of 2 points.")
    Path("class/ann/data/prices.csv").write_text("the teacher's copy is the one that counts")
    assert "give --add" in exercises("grade", "class")[2]
    exercises("grade", "class", "--add", "mine")
    assert (marks()["ann"]["16_prices"], marks()["ann"]["max_points"]) == ("2.0", "5")
    assert "Think of the edges" in feedback("ann") and "secret" not in feedback("ann")


@pytest.mark.parametrize(
    ("task", "example", "status"), [("import scipy", "pass", "passed"), ("", "import scipy", "failed")]
)
def test_scipy_is_allowed_only_if_the_task_imports_it(task, example, status, prices):
    pytest.importorskip("scipy")
    text = PRICES.replace("\n\ndef average", f"\n{task}\ndef average")
    text = text.replace("# CHECKS", f"if __name__ == '__main__':\n    {example}\n# CHECKS")
    Path("mine/16_prices.py").write_text(text.replace("    prices =", "    import scipy\n    prices ="))
    hand_out("trial", only=[16], add="mine", solved=True)
    assert check(folder="trial").graded[0][1].first.status == status


def test_gradescopes_results(prices, exercises):
    shutil.make_archive("submission/work", "zip", "class")
    options = "--add", "mine", "--only", "2b", 16, "--gradescope", "results/results.json"
    assert exercises("check", "submission", *options)[0] == 1
    results = json.loads(Path("results/results.json").read_text())
    *missing, shown, hidden = results["tests"]
    assert results["score"] == sum(test["score"] for test in results["tests"]) == 2
    assert sum(test["max_score"] for test in missing) == 10 and "there is no file" in missing[0]["output"]
    assert (shown["status"], shown["visibility"], shown["max_score"]) == ("passed", "visible", 2)
    assert (hidden["status"], hidden["visibility"], hidden["max_score"]) == ("failed", "after_published", 3)

    exercises("check", "nothing", *options)
    assert "About your submission" in json.loads(Path("results/results.json").read_text())["output"]


def test_feedback_names_the_checks_that_were_not_run():
    digits = built_in("week04f_digits")
    submit("ann", digits.mistakes[0].answer, digits.path.name)
    assert "check failed: 95 percent on the digits" in check(folder="class/ann").text(feedback=True)
