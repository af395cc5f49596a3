import importlib
import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from tinygrad_edu.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
DAYS = [(month, day) for month in (1, 2) for day in range(8, 15)]
HEADER = "date,station,item," + ",".join(map(str, range(24)))


def weather(hours, seed):
    """PM2.5 follows the wind of the hour before, which persistence cannot know."""
    wind = np.random.default_rng(seed).integers(0, 9, hours + 1)
    return {"PM2.5": 50 - 5 * wind[:-1], "RAINFALL": ["NR"] * hours, "WIND_SPEED": wind[1:]}


def training_text():
    readings, lines = weather(24 * len(DAYS), 0), [HEADER]
    for index, (month, day) in enumerate(DAYS):
        for item, values in readings.items():
            lines.append(f"2014/{month}/{day},Town,{item}," + ",".join(map(str, values[24 * index :][:24])))
    return "\n".join(lines) + "\n"


TRAIN = training_text()


@pytest.fixture
def pm25(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module("pm25")
    monkeypatch.setattr(module, "GRID", {"pace": (0.3, 500), "l2": (0, 100)})
    return module


def saved(text, name="train.csv"):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return Path(name)


def with_cells(*cells, line=2):
    lines = [row.split(",") for row in TRAIN.splitlines()]
    lines[line - 1][3 : 3 + len(cells)] = cells
    return "\n".join(map(",".join, lines))


SAVED_AS = {
    "big5": TRAIN.replace("date,station,item", "日期,測站,測項").replace("Town", "豐原").encode("big5"),
    "no station": "\ufeff" + TRAIN.replace("station,", "").replace("Town,", "").replace("2014", "yyyy"),
    "a station called Station": TRAIN.replace("Town", "Station"),
    "named hours": TRAIN.replace("Town", "Station").replace(HEADER, re.sub(r"(\d+)", r"h\1", HEADER)),
    "no header": TRAIN.split("\n", 1)[1],
    "title, case and semicolons": "Air quality\n\n" + TRAIN.lower().replace(",", "; ").replace("\n", "\r\n"),
    "sorted as text": "\n".join([HEADER, *sorted(TRAIN.splitlines()[1:])]),
    "row numbers": "\n".join(f"{n - 1 if n else ''},{line}" for n, line in enumerate(TRAIN.splitlines())),
    "day first": re.sub(r"2014/(\d+)/(\d+)", r"\2.\1.2014", TRAIN),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_resaved_copies_give_the_same_readings(pm25, form):
    series, hours, items = pm25.read_series(saved(SAVED_AS[form]))
    expected = weather(24 * len(DAYS), 0)
    assert items == list(expected)
    assert np.array_equal(series.T, [expected["PM2.5"], np.zeros(len(series)), expected["WIND_SPEED"]])
    assert np.flatnonzero(np.diff(hours) != 1).tolist() == [7 * 24 - 1]


def test_flagged_blank_negative_and_absent_readings_are_missing(pm25):
    text = with_cells("12#", "3.5*", "7x", "1A", "", "-1", "4").rsplit(",", 1)[0]
    series, _, _ = pm25.read_series(saved(text))
    assert np.argwhere(np.isnan(series)).tolist() == [*([hour, 0] for hour in range(6)), [len(series) - 1, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_cells("1o", line=4), "line 4: '1o' is not a reading"),
        (TRAIN.rsplit("\n", 2)[0], "has no 'WIND_SPEED' row"),
        (TRAIN + TRAIN.splitlines()[1], "line 44: .* a second 'PM2.5' row"),
        (TRAIN.replace("2014/2/9", "soon"), "line 26: .*'soon'"),
        (re.sub(r"2014/(\d+)/(\d+)", r"\1/\2/2014", "\n".join(TRAIN.splitlines()[:7])), "just one way"),
        (TRAIN.replace("PM2.5", "PM10"), "no PM2.5 rows"),
        (TRAIN.replace("NR,NR\n", "NR\n", 1), "line 3: the row has 26"),
    ],
)
def test_damaged_files_are_named(pm25, text, message):
    with pytest.raises(InputError, match=message):
        pm25.read_series(saved(text))


def test_windows_skip_gaps_and_missing_labels_and_never_look_ahead(pm25):
    X, y, names = pm25.examples(*pm25.read_series(saved(with_cells("1", "2", "-1", "4", "5"))), window=2)
    assert len(y) == 2 * (7 * 24 - 2) - 1
    assert names[:2] == ["PM2.5[t-2]", "PM2.5[t-1]"]
    assert (X[:2, :2].tolist(), y[:2].tolist()) == ([[2, 2], [4, 4]], [4, 5])


def test_the_whole_homework(pm25):
    ids, rows, answers = ["id_0", "=id_1"], [], ["id,value"]
    for seed, key in enumerate(ids):
        readings = weather(4, seed + 1)
        rows += [",".join(map(str, [key, item, *values[:3]])) for item, values in readings.items()]
        answers.append(f"{key},{readings['PM2.5'][3]}")
    saved(TRAIN), saved("\n".join(rows), "test.csv"), saved("\n".join(answers), "answers.csv")
    command = "train.csv --window 2 --predict test.csv --answers answers.csv --out run --no-plots"
    pm25.main(command.split())

    record = json.loads(Path("run/run.json").read_bytes())
    assert record["metrics"]["test_rmse"] < 0.1 < 10 < record["metrics"]["persistence_rmse"]
    assert record["metrics"]["submission_rmse"] < 0.1
    assert record["submission"]["window"] == 3
    assert record["ranking"][0][0] == "WIND_SPEED[t-1]"
    lines = Path("run/submission.csv").read_text(encoding="utf-8").splitlines()
    assert [line.split(",")[0] for line in lines] == ["id", "id_0", "'=id_1"]


@pytest.mark.parametrize(
    "line", [5, 32]
)  # in the early part of the training windows, and in the validation part
def test_spikes_in_training_do_not_spoil_the_forecast(pm25, capsys, line):
    saved(with_cells(*["919"] * 4, line=line))
    pm25.main(["train.csv", "--window", "2", "--out", "run", "--no-plots"])
    assert json.loads(Path("run/run.json").read_bytes())["metrics"]["test_rmse"] < 0.1
    assert "left out 6 training window(s)" in capsys.readouterr().err


def test_a_loss_to_persistence_is_said(pm25, capsys):
    saved(re.sub(r"(2/1[2-4],Town,PM2.5).*", r"\1" + ",30" * 24, TRAIN))
    pm25.main(["train.csv", "--window", "2", "--out", "run", "--no-plots"])
    assert "does not beat its baseline" in capsys.readouterr().err


def test_iqr_leaves_the_scored_labels_alone(pm25):
    saved(with_cells(*["9"] * 23, "900", line=41))  # the very last label
    pm25.main(["train.csv", "--window", "2", "--iqr", "--out", "run", "--no-plots"])
    assert json.loads(Path("run/run.json").read_bytes())["metrics"]["test_rmse"] > 850 / np.sqrt(66)


def test_the_script_gives_one_line_for_a_missing_file(pm25, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["pm25.py", "absent.csv"])
    with pytest.raises(SystemExit, match="error: There is no file"):
        runpy.run_path(str(EXAMPLES / "pm25.py"), run_name="__main__")


def test_the_optimizer_example_reaches_one_answer_three_ways(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["regression_optimizers.py"])
    runpy.run_path(str(EXAMPLES / "regression_optimizers.py"))
    printed = capsys.readouterr().out
    for pattern, count in (r"weights .*", 4), (r"loss .*", 3):
        found = re.findall(pattern, printed)
        assert found == found[:1] * count != []
