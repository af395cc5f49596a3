import json
import signal

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu import optim
from tinygrad_edu.__main__ import main
from tinygrad_edu.data import split_indices


def houses(rows=80):
    rng, lines = np.random.default_rng(0), ["Id,Owner,City,Size,Price,Kind"]
    for row in range(rows):
        city, size = rng.choice(["Oslo", "Rome"]), rng.integers(30, 200)
        price = 2 * size + 100 * (city == "Oslo") + rng.normal()
        shown = "" if row == 7 else size
        lines.append(f"{row},p{row},{city},{shown},{price:.2f},{'villa' if size > 110 else 'flat'}")
    return "\n".join(lines) + "\n"


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def train(command, text=None, status=0, plots=False):
        out = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        arguments = ["train", *command.split(), "--out", str(out), *([] if plots else ["--no-plots"])]
        if text is not None:
            (tmp_path / "table.csv").write_text(text, encoding="utf-8")
            arguments += ["--data", "table.csv"]
        assert main(arguments) == status
        return json.loads((out / "run.json").read_bytes()) if status != 2 else None

    return train


def test_the_embedded_tasks_reach_their_figures(train):
    linear = train("linear")["metrics"]
    assert linear["test_r2"] > 0.9
    assert linear["closed_form_weight_gap"] < 1e-6
    assert train("logistic --seed 5")["metrics"]["test_accuracy"] >= 0.96
    assert train("kmeans")["metrics"]["inertia"] < 1.01 * 1_165_200  # scikit-learn's, with ten restarts


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("linear --target price", {"loss", "predicted", "weights"}),
        ("logistic --target kind", {"loss", "confusion", "boundary", "weights"}),
        ("kmeans", {"centroids"}),
    ],
)
def test_each_run_saves_the_plots_that_fit(train, tmp_path, command, names):
    pytest.importorskip("matplotlib")
    train(command, houses(), plots=True)
    assert {path.stem for path in tmp_path.glob("run0/*.png")} == names


def test_a_users_table_is_prepared_from_its_training_rows(train, capsys):
    record = train("linear --target PRICE --drop kind", houses() + "80,p,Oslo,50,NA,flat\n")
    assert record["features"]["names"] == ["City=oslo", "City=rome", "Size"]
    sizes = np.array([float(line.split(",")[3] or "nan") for line in houses().splitlines()[1:]])
    assert record["columns"]["Size"] == np.nanmedian(sizes[split_indices(80)[0]])
    assert record["metrics"]["test_r2"] > 0.9
    said = capsys.readouterr().err
    assert all(words in said for words in ("Left out 'Id'", "Left out 'Owner'", "Left out 1 row"))


def test_a_resaved_table_gives_the_same_result(train):
    resaved = "\ufeffHouses\n\n" + houses().upper().replace(",", " ; ").replace(".", ",")
    clean, other = (train("logistic --target kind", text) for text in (houses(), resaved))
    assert (other["metrics"], other["data_hash"]) == (clean["metrics"], clean["data_hash"])
    assert clean["metrics"]["test_accuracy"] > 0.9


def test_kmeans_counts_its_clusters_from_the_target(train):
    record = train("kmeans --target kind --drop city", houses())
    assert len(record["cluster_sizes"]) == 2
    assert record["metrics"]["purity"] > 0.8


@pytest.mark.parametrize("command", ["linear --target price", "logistic --target kind"])
def test_search_keeps_the_best_penalty(train, command):
    record = train(f"{command} --search", houses())
    assert record["chosen"] == min(record["trials"], key=lambda trial: trial[1])[0]


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("linear", houses(), "with --target"),
        ("linear --target cost", houses(), "no column 'cost'"),
        ("linear --target city", houses(), "holds text"),
        ("linear --target price --drop price", houses(), "--target and --drop"),
        ("logistic --target price", houses(), "too many to be classes"),
        ("logistic --target kind", houses().replace("villa", "flat"), "only one"),
        ("linear --target price", houses(4), "too few rows"),
        ("linear --target y", "y\n" + "1\n2\n" * 9, "no other column"),
        ("kmeans --clusters 9", houses(5), "too few"),
        ("kmeans", houses().replace("\n5,", "\nfive,"), "line 7: 'five'"),
        ("linear --target price", None, "--data"),
        ("linear --target y --data absent.csv", None, "no file"),
        ("linear --lr 50", None, "diverged"),
    ],
)
def test_bad_input_gives_one_line(train, capsys, command, text, message):
    train(command, text, status=2)
    said = capsys.readouterr().err.splitlines()
    assert said[-1].startswith("error:")
    assert message in said[-1]
    assert len(said) == 1 or message == "diverged"


@pytest.mark.parametrize(
    "command", ["linear --optimizer adam", "logistic --optimizer adam --batch-size 100 --epochs 20"]
)
def test_a_resumed_run_ends_with_the_same_weights(train, tmp_path, monkeypatch, command):
    whole, step, steps = train(command), optim.Adam.step, iter(range(10**6))

    def interrupted(self):
        step(self)
        if next(steps) == 62:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(optim.Adam, "step", interrupted)
    train(command, status=130)
    assert main(["train", "--resume", "run1", "--no-plots"]) == 0
    assert json.loads((tmp_path / "run1/run.json").read_bytes())["metrics"] == whole["metrics"]
    unbroken, resumed = (tinygrad_edu.load(tmp_path / run / "weights.pt") for run in ("run0", "run1"))
    assert all(tinygrad_edu.equal(unbroken[name], resumed[name]) for name in unbroken)
