import csv
import io
import json
import signal
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu import zoo
from tinygrad_edu.__main__ import main
from tinygrad_edu.data import datasets, split_indices
from tinygrad_edu.training import Loop, recipe
from tinygrad_edu.zoo import kmeans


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
    assert record["features"]["names"] == ["City=Oslo", "City=Rome", "Size"]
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
        ("kmeans", houses().replace(",,", ",five,"), "line 9: 'five'"),
        ("linear --target price", None, "--data"),
        ("linear --target y --data absent.csv", None, "no file"),
        ("linear --l2 0 --search", None, "would override --l2"),
        ("logistic --positive cat", None, "no class 'cat'"),
        ("linear --target c0", ",".join(f"c{n}" for n in range(5000)) + "\n" + "1," * 5000, "the limit is"),
        ("linear --lr 50", None, "diverged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gives_one_line(train, capsys, command, text, message):
    train(command, text, status=2)
    said = capsys.readouterr().err.splitlines()
    assert said[-1].startswith("error:")
    assert message in said[-1]
    assert len(said) == 1 or text is None


@pytest.mark.parametrize(
    "command", ["linear --optimizer adam", "logistic --optimizer adam --batch-size 100 --epochs 20"]
)
def test_a_resumed_run_ends_with_the_same_weights(train, tmp_path, monkeypatch, command):
    whole, add, steps = train(command), Loop.add, iter(range(10**6))

    def interrupted(self, loss):
        add(self, loss)
        if next(steps) == 62:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Loop, "add", interrupted)
    train(command, status=130)
    assert main(["train", "--resume", "run1", "--no-plots"]) == 0
    assert json.loads((tmp_path / "run1/run.json").read_bytes())["metrics"] == whole["metrics"]
    unbroken, resumed = (tinygrad_edu.load(tmp_path / run / "weights.pt") for run in ("run0", "run1"))
    assert all(tinygrad_edu.equal(unbroken[name], resumed[name]) for name in unbroken)


def test_precision_and_recall_score_the_rarer_class_and_say_so(train, capsys):
    assert train("logistic")["metrics"]["test_recall"] == 34 / 38
    assert "class 'malignant'" in capsys.readouterr().out
    assert train("logistic --positive Benign")["metrics"]["test_recall"] == 1
    assert train("logistic --threshold 0.01")["metrics"]["test_recall"] > 34 / 38


@pytest.mark.parametrize(
    ("command", "solver"),
    [("linear --target price", "the closed form"), ("logistic --target kind", "L-BFGS")],
)
def test_slow_descent_is_finished_by_another_method_and_says_so(train, capsys, monkeypatch, command, solver):
    descended = train(command, houses())
    monkeypatch.setattr(recipe, "MAX_STEPS", 10)
    finished = train(command, houses())
    assert (descended["solver"], finished["solver"]) == ("momentum", solver)
    assert solver in capsys.readouterr().err
    assert np.allclose(finished["weights"], descended["weights"], atol=1e-3)


@pytest.mark.parametrize("options", ["--optimizer sgd", "--optimizer momentum", "--batch-size 2"])
def test_the_default_rate_is_safe_on_many_copies_of_one_column(train, options):
    lines = [",".join(f"c{n}" for n in range(200)), *(",".join([str(row % 9)] * 200) for row in range(30))]
    scores = train(f"linear --target c0 --epochs 100 {options}", "\n".join(lines))["metrics"]
    assert scores["test_rmse"] < scores["baseline_rmse"]


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_a_loss_to_the_baseline_is_said(train, capsys, model):
    noise = np.random.default_rng(0).normal(size=(50, 30))
    lines = [",".join(f"c{n}" for n in range(31))]
    lines += [",".join(map(str, [int(number % 10 == 0), *row])) for number, row in enumerate(noise)]
    train(f"{model} --target c0", "\n".join(lines))
    assert "does not beat its baseline" in capsys.readouterr().err


@pytest.fixture
def predict(capsys):
    def predict(text, status=0):
        Path("new.csv").write_text(text, encoding="utf-8")
        capsys.readouterr()
        assert main(["predict", "run0", "new.csv"]) == status
        printed = capsys.readouterr()
        return printed.err if status else list(csv.DictReader(io.StringIO(printed.out)))

    return predict


def test_predictions_are_in_the_users_units_from_columns_in_any_order(train, predict):
    record = train("linear --target price --drop kind", houses())
    rows = predict("Note;size;CITY\n=1+1;100,5;oslo\nx;50;Rome\ny;;Rome\n")
    expected = [301, 100, 2 * record["columns"]["Size"]]
    assert [float(row["prediction"]) for row in rows] == pytest.approx(expected, abs=5)
    assert rows[0]["Note"] == "'=1+1"
    model = zoo.load("run0")
    for raw in (
        "new.csv",
        {"Size": 100.5, "City": "Oslo"},
        [{"Size": 100.5, "City": "Oslo"}],
        [["Oslo", 100.5]],
    ):
        assert model.predict(raw)[0] == pytest.approx(float(rows[0]["prediction"]))


@pytest.mark.parametrize(("flat", "villa"), [("Flat", "=VILLA"), (-1, 7)])
def test_classes_come_back_as_the_users_labels(train, predict, flat, villa):
    train(
        "logistic --target kind --drop price",
        houses().replace("flat", str(flat)).replace("villa", str(villa)),
    )
    rows = predict("Size,City\n30,Oslo\n200,Rome\n")
    assert [row["prediction"] for row in rows] == [str(flat), str(villa).replace("=", "'=")]
    assert zoo.load("run0").predict("new.csv").tolist() == [flat, villa]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("City,Area\nOslo,3\n", "lacks: 'Size'"),
        ("City,Size\nParis,3\n", "'City' has the category 'Paris'"),
        ("City,Size\nOslo,big\n", "line 2: 'big' is not a number"),
        ("City,Size\nOslo,3 ft\n", "is in 'ft', but the model was trained on 'm'"),
    ],
)
def test_rows_that_the_model_cannot_take_are_named(train, predict, text, message):
    train("linear --target price", "City,Size,Price\n" + "".join(f"Oslo,{n} m,{n % 5}\n" for n in range(20)))
    assert message in predict(text, status=2)


def test_a_reloaded_run_scores_what_it_reported(train):
    tumours, reported = datasets.breast_cancer(), train("logistic")["metrics"]["test_accuracy"]
    assert np.mean(zoo.load("run0").predict(tumours.x_test) == tumours.y_test) == reported


def test_kmeans_gives_its_own_rows_their_clusters(train, predict):
    train("kmeans --clusters 3", houses())
    labels = tinygrad_edu.load("run0/weights.pt")["labels"].tolist()
    assert [int(row["prediction"]) for row in predict(houses())] == labels


def test_a_record_of_the_first_release_is_enough_to_predict(train, predict):
    record = train("logistic --target kind --drop price", houses().lower())
    added = "labels", "positive", "values", "units", "solver", "learning_rate"
    Path("run0/run.json").write_text(json.dumps({key: record[key] for key in record if key not in added}))
    assert [row["prediction"] for row in predict("Size,City\n30,Oslo\n200,NA\n")] == ["flat", "villa"]


def test_a_record_of_the_first_release_answers_in_numbers_where_the_data_did(train):
    tumours, numbered = datasets.breast_cancer(), houses().replace("flat", "-1").replace("villa", "7")
    records = train("logistic"), train("logistic --target kind --drop price", numbered)
    for run, record in enumerate(records):
        Path(f"run{run}/run.json").write_text(
            json.dumps({key: record[key] for key in record if key != "labels"})
        )
    assert np.mean(zoo.load("run0").predict(tumours.x_test) == tumours.y_test) > 0.9
    assert zoo.load("run1").predict({"Size": [30, 200], "City": ["Oslo", "Oslo"]}).tolist() == [-1, 7]


@pytest.mark.parametrize("call", [2, 40])  # within the first run, and within a later one
def test_kmeans_keeps_its_centres_on_sigterm(train, predict, capsys, monkeypatch, call):
    nearest, calls = kmeans.nearest_centre, iter(range(10**6))

    def interrupted(*arguments):
        if next(calls) == call:
            signal.raise_signal(signal.SIGTERM)
        return nearest(*arguments)

    monkeypatch.setattr(kmeans, "nearest_centre", interrupted)
    train("kmeans --clusters 3 --restarts 50", houses(), status=143)
    assert "--resume" not in capsys.readouterr().err
    assert {row["prediction"] for row in predict(houses())} == {"0", "1", "2"}
