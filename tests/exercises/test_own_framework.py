"""The framework that a student builds: how its files join up, being stuck, and checking it from a notebook."""

import os
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu.exercises import check, hand_out
from tinygrad_edu.exercises.running import framework_parts
from tinygrad_edu.exercises.syllabus import built_in

HOME = str(Path(tinygrad_edu.__file__).parents[1])


@pytest.fixture(autouse=True)
def solved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", HOME, prepend=os.pathsep)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    hand_out(".", weeks=range(2, 8), solved=True)


def edit(number, old, new):
    (path,) = Path().glob(f"week0{number}_*.py")
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def result(number, **options):
    return check(number, **options).graded[0][1]


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_it_is_well_under_a_thousand_lines():
    texts = [built_in(part).solved().partition("\nif __name__")[0] for part in framework_parts()]
    code = [text.split('"""', 2)[2] for text in texts]  # without the task
    assert sum(bool(line.strip()) for text in code for line in text.splitlines()) < 850


def test_a_later_week_runs_on_the_students_own_files():
    edit("2d", "    out = Tensor(data)\n", "    out = Tensor(data)\n    out.mine = True\n")
    edit("7b", "        return fused", "        assert (x + 1).mine\n        return fused")
    assert (result("7b").failures, result("7b").note) == ([], "")


@pytest.mark.parametrize(
    ("old", "new", "trouble"),
    [
        ("grad * b.data", "grad * a.data", "but should be"),
        ("def mul(", "def mul((", "of week02e_arithmetic.py: SyntaxError"),
        (
            "    return record(a.data * b.data",
            "    while True: pass\n    return record(a.data * b.data",
            "still running",
        ),
        (
            "    return record(a.data * b.data",
            "    raise NotImplementedError\n    return record(a.data * b.data",
            "mul is not written yet",
        ),
    ],
    ids=["wrong", "broken", "endless", "unfinished"],
)
def test_a_fault_in_one_week_costs_nothing_in_the_next(old, new, trouble):
    edit("2e", old, new)
    later = result("7b", timeout=1 if "while" in new else 60)
    assert not later.failures and "a fault in another file" in later.note and trouble in later.note


def test_a_worker_says_in_which_earlier_file_it_hung(exercises):
    edit("2b", "    grad_a =", "    while True: pass\n    grad_a =")
    status, out, _ = exercises("check", "week03c_linear.py", "--timeout", 0.5)
    assert status == 0 and "at line 19 of week02b_matmul.py" in " ".join(out.split()), out


def test_a_fault_in_both_gets_the_hint_for_the_later_one():
    edit("2e", "grad * b.data", "grad * a.data")
    edit("7b", "Parameter(torch.ones(width))", "Parameter(torch.zeros(width))")
    assert "Start it at ones" in result("7b").first.hint


def test_files_that_are_blank_lost_or_given_up_are_stood_in_for():
    Path("week02d_tensor.py").unlink()
    Path("week02f_shapes.py").write_text(built_in("week02f_shapes").unsolved(), encoding="utf-8")
    assert result("7b").note == "The course's version stood in for 2d, 2f."
    edit("3b", "class Module:", "class Module(:")
    mytorch = Path("mytorch.py")
    mytorch.write_text(
        mytorch.read_text(encoding="utf-8").replace("int] = []", "int] = [3]"), encoding="utf-8"
    )
    assert "1.22" in run("week07b_layer_norm.py").stdout


@pytest.mark.parametrize(
    ("number", "old", "new", "hint"),
    [
        ("4a", "p -= self.lr", "p.data -= self.lr", "`p.grad.data`"),
        ("4a", "p -= self.lr", "p.data = p.data - self.lr", "`p.grad.data`"),
        ("4c", "v_hat.sqrt()", "__import__('numpy').sqrt(v_hat)", "`p.grad.data`"),
        ("7a", "x.reshape(batch, steps, heads", "x.view(batch, steps, heads", "reshape for view"),
    ],
)
def test_a_habit_from_pytorch_is_explained(number, old, new, hint):
    edit(number, old, new)
    assert hint in str(result(number).first)


@pytest.mark.parametrize(
    "borrowed",
    [
        "from scipy.special import softmax",
        "def softmax(x):\n    import torch\n    return torch.tensor(x).softmax(1).numpy()",
        "import importlib\nsoftmax = lambda x: importlib.import_module('scipy.special').softmax(x, 1)",
        "from helper import softmax",
    ],
    ids=["scipy", "torch", "by name", "in another file"],
)
def test_another_librarys_answer_does_not_pass(borrowed):
    if "importlib" in borrowed:
        pytest.importorskip("scipy.special")
    Path("helper.py").write_text("from scipy.special import softmax")
    edit("3a", "\nif __name__", f"\n{borrowed}\nif __name__")
    assert "off limits" in result("3a").first.message


def test_check_needs_no_thread_or_process_and_leaves_the_notebook_as_it_was(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", None)
    monkeypatch.setattr(subprocess, "Popen", None)
    monkeypatch.setitem(sys.modules, "mytorch", mine := object())
    before = os.getcwd(), list(sys.path), np.random.get_state()[1].tolist(), sys.gettrace(), sys.stdout
    assert repr(check(week=2)).endswith("6 of 6 passed, for 60 of 60 points.")
    assert before == (os.getcwd(), sys.path, np.random.get_state()[1].tolist(), sys.gettrace(), sys.stdout)
    assert sys.modules["mytorch"] is mine
    edit("2b", "grad_b.sum(", "grad_b.mean(")
    assert check("2b").passed == 0


def test_a_notebook_runs_the_files_as_they_now_are():
    pytest.importorskip("IPython")
    cells = [
        "%run week02e_arithmetic.py",
        "edit('week02e_arithmetic.py', 'a.data - b.data', 'a.data + b.data')",
        "%run week02e_arithmetic.py",
        "import mytorch; print(mytorch.ones(2).sum())",
        "edit('week02f_shapes.py', 'kept = x.data.sum', 'kept = 10 * x.data.sum')",
        "import mytorch; print(mytorch.ones(2).sum())",
    ]
    program = f"""
from pathlib import Path
from IPython import InteractiveShell
from traitlets.config import Config
edit = lambda name, old, new: Path(name).write_text(Path(name).read_text().replace(old, new)) and None
shell = InteractiveShell.instance(config=Config(HistoryManager={{"enabled": False}}), ipython_dir=".")
shell.push({{"edit": edit}})
for cell in {cells}: shell.run_cell(cell)
"""
    out = run("-c", program).stdout
    assert "-18." in out and "42." in out and out.endswith("tensor(2.)\ntensor(20.)\n"), out


@pytest.mark.course
@pytest.mark.parametrize("engine", ["tinygrad_edu", "torch"])
def test_week_7s_model_file_runs_on_the_other_engines(engine):
    if not find_spec(engine):
        pytest.skip(f"{engine} is not installed")
    edit("7c", "\nimport mytorch as torch", f"\nimport {engine} as torch; torch.manual_seed(0)")
    example = run("week07c_gpt.py")
    stories = ["kim has a teal fox. the fox likes kim", "leo has a gold hen. the hen likes leo"]
    assert (example.stdout.splitlines(), example.stderr) == (stories, "")


@pytest.mark.course
def test_a_framework_written_another_way_throughout_reaches_every_target(exercises):
    for other in Path(__file__).with_name("other_answers").glob("week0[2-7]*.py"):
        edit(other.name[5:7], "\nif __name__", f"\n{other.read_text(encoding='utf-8')}\nif __name__")
    status, out, _ = exercises("check", ".")
    assert status == 0 and "Note:" not in out, out
