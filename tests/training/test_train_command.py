import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as te
from tinygrad_edu import optim, zoo
from tinygrad_edu.__main__ import main
from tinygrad_edu.data import datasets
from tinygrad_edu.training import Loop, Run, baselines, predict
from tinygrad_edu.training.catalog import MODELS
from tinygrad_edu.training.record import data_hash
from tinygrad_edu.training.text import PADDING, TextTask, characters

NAMES = [first + last for first in ("an", "be", "jo", "ma", "zoë") for last in ("a", "la", "na", "rie") * 9]
TINY = ["rnn", "--epochs", "1", "--hidden", "4", "--batch-size", "500"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(*arguments, out="out"):
    assert main(["train", *map(str, arguments), "--out", out, "--no-plots"]) == 0
    return json.loads(Path(out, "run.json").read_bytes())


def weights(folder):
    return {name: value.tolist() for name, value in te.load(Path(folder, "weights.pt")).items()}


def refused(capsys, arguments, cause):
    capsys.readouterr()
    assert main(list(map(str, arguments))) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ") and cause in line


def test_cnn_learns_and_its_saved_weights_give_the_recorded_accuracy(capsys):
    record = train("cnn", "--epochs", 3)
    accuracy, shown = record["metrics"]["test_accuracy"], capsys.readouterr()
    assert accuracy > 0.95 and f"test accuracy: {accuracy:.4f}" in shown.out and "100%" in shown.err
    assert record["status"] == "finished" and record["settings"]["lr"] == 0.01
    assert sorted(file.name for file in Path("out").iterdir()) == ["run.json", "weights.pt"]
    model, data = zoo.CNN(), datasets.images()
    model.load_state_dict(te.load("out/weights.pt"))
    assert (predict(model, data.scaled(data.x_test)).argmax(1).numpy() == data.y_test).mean() == accuracy


@pytest.mark.parametrize("cell", ["rnn", "lstm", "gru"])
def test_rnn_learns(cell):
    metrics = train("rnn", "--cell", cell, "--hidden", 32, "--epochs", 5, "--lr", 0.03, "--validation", 0.1)[
        "metrics"
    ]
    assert metrics["test_accuracy"] > 0.7 and metrics["validation_accuracy"] > 0.7


@pytest.mark.parametrize("kind", [[], ["--variational"]])
def test_autoencoder_beats_pca(kind):
    metrics = train("autoencoder", "--epochs", 12, "--hidden", 256, *kind)["metrics"]
    assert metrics["test_mse"] < metrics["pca_mse"]


def test_pca_mse_is_scikit_learns():
    data = datasets.digits()
    pca = pytest.importorskip("sklearn.decomposition").PCA(8).fit(data.x_train / 16)
    expected = np.mean((pca.inverse_transform(pca.transform(data.x_test / 16)) - data.x_test / 16) ** 2)
    assert baselines.pca_mse(datasets.images(), 8) == pytest.approx(expected)


@pytest.mark.parametrize("model", ["cnn", "rnn"])
def test_idx_folder(idx_folder, model):
    record = train(model, "--data", idx_folder(), "--epochs", 10, "--batch-size", 20, "--jitter", 0)
    assert record["metrics"]["test_accuracy"] > 0.9


def test_char_rnn_learns_names_however_the_file_is_saved():
    Path("a.txt").write_bytes("\n".join(NAMES).encode())
    Path("b.txt").write_bytes(("\r\n" + " \r\n\r\n".join(NAMES) + "\r\n").encode("utf-8-sig"))
    options = "--hidden", 24, "--lr", 0.05, "--prompt", "zo", "--temperature", 0.3, "--sample-length", 40
    first, second = (train("char-rnn", "--data", f"{name}.txt", *options, out=name) for name in "ab")
    assert first["metrics"] == second["metrics"] and first["data_hash"] == second["data_hash"]
    assert 0.45 < first["metrics"]["test_nll"] < 0.8  # twenty equally likely names hold 0.58 nats a character
    sample = Path("a/sample.txt").read_text("utf-8").split()
    assert len(sample) > 3 and all(name in NAMES and name.startswith("zo") for name in sample)


def test_char_rnn_on_its_default_text():
    record = train(
        "char-rnn", "--epochs", 1, "--hidden", 8, "--batch-size", 200, "--context", 16, "--lr", 0.1
    )
    assert record["held_out"] == "text" and record["metrics"]["test_nll"] < 3


@pytest.mark.parametrize(
    "text", ["\n".join(NAMES) + "\n", "".join(map(chr, range(200, 1203)))], ids=["lines", "text"]
)
def test_each_character_is_predicted_once_in_just_one_part(text):
    task = TextTask(text, context=4)
    parts = task.training, task.validation, task.test
    targets = [
        task.alphabet[n] for part in parts for _, y in part for n in y.flatten().tolist() if n != PADDING
    ]
    assert sorted(targets) == sorted(text) and sum(map(characters, parts)) == len(text)


def test_the_same_seed_gives_the_same_record_and_weights():
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(*TINY, "--seed", seed, out=out)
    assert Path("a/run.json").read_bytes() == Path("b/run.json").read_bytes()
    assert weights("a") == weights("b") != weights("c")


def test_data_hash_sees_values_shapes_and_boundaries():
    x = np.arange(6.0)
    variants = [
        (x,),
        (x + 1,),
        (x.reshape(2, 3),),
        (x[:3], x[3:]),
        ("text",),
        ("",),
        (np.array(["a"], object),),
    ]
    assert len({data_hash(*data) for data in variants}) == len(variants)
    assert data_hash(x.reshape(2, 3)) == data_hash(np.asfortranarray(x.reshape(2, 3)))


def test_a_run_never_overwrites_another(capsys):
    for _ in range(2):
        assert main(["train", *TINY, "--no-plots"]) == 0
    assert sorted(folder.name for folder in Path("runs").iterdir()) == ["rnn-1", "rnn-2"]
    before = Path("runs/rnn-1/run.json").read_bytes()
    refused(capsys, ["train", *TINY, "--seed", 5, "--out", "runs/rnn-1"], "never overwritten")
    assert Path("runs/rnn-1/run.json").read_bytes() == before
    with Run("unfinished", {}, out="busy"):
        refused(capsys, ["train", *TINY, "--out", "busy"], "never overwritten")


def interrupt(monkeypatch, arguments, at_step, number=signal.SIGINT):
    steps, add = [], Loop.add

    def step_then_ctrl_c(*losses, **curves):
        add(*losses, **curves)
        steps.append(1)
        if len(steps) == at_step:
            signal.raise_signal(number)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "add", step_then_ctrl_c)
        assert main(["train", *map(str, arguments), "--out", "broken", "--no-plots"]) == 128 + number


@pytest.mark.parametrize(
    "model",
    [
        "cnn --epochs 2 --dropout 0.2",
        "rnn --epochs 2",
        "autoencoder --epochs 2 --variational",
        "char-rnn --epochs 2 --hidden 8 --sample-length 5",
        "gpt --epochs 2 --width 8 --layers 1 --sample-length 5",
        "gan --steps 8 --samples 5 --judge-epochs 1",
        "diffusion --epochs 3 --hidden 8 --timesteps 5 --samples 5 --judge-epochs 1",
    ],
)
def test_a_resumed_run_ends_as_an_unbroken_one(model, idx_folder, monkeypatch, capsys, ctrl_c):
    Path("names.txt").write_text("\n".join(NAMES), "utf-8")
    data = "names.txt" if "--sample-length" in model else idx_folder(size=(6, 6))
    arguments = [*model.split(), "--data", data, "--batch-size", 20, "--seed", 3]
    interrupt(monkeypatch, arguments, at_step=4)
    assert "--resume" in capsys.readouterr().err and weights("broken")
    assert json.loads(Path("broken/run.json").read_bytes())["status"] == "interrupted"
    unbroken = train(*arguments)
    monkeypatch.chdir("broken")
    assert main(["train", "--resume", ".", "--no-plots"]) == 0
    assert weights(".") == weights("../out") and json.loads(Path("run.json").read_bytes()) == unbroken


def test_a_run_that_the_first_release_began_on_indented_lines_goes_on(monkeypatch, ctrl_c):
    Path("list.txt").write_text("anna\nbert\n" * 200)  # as that release read it
    interrupt(monkeypatch, ["char-rnn", "--data", "list.txt", "--epochs", 1, "--hidden", 8], at_step=1)
    Path("list.txt").write_text("  anna\n  bert\n" * 200)
    assert main(["train", "--resume", "broken", "--no-plots"]) == 0


def test_sigterm_saves_as_ctrl_c_does(monkeypatch):
    interrupt(monkeypatch, TINY, at_step=1, number=signal.SIGTERM)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    assert main(["train", "--resume", "broken", "--no-plots"]) == 0
    train(*TINY)
    assert weights("broken") == weights("out")


def test_a_run_that_is_going_cannot_be_resumed(monkeypatch, capsys, ctrl_c):
    interrupt(monkeypatch, TINY, at_step=1)
    with Run("rnn", {}, out="broken", resume=True) as run:
        refused(capsys, ["train", "--resume", "broken"], "still going")
        assert run.checkpoint.exists()


def test_an_interrupt_before_the_checkpoint_is_read_keeps_the_weights(monkeypatch, ctrl_c):
    interrupt(monkeypatch, TINY, at_step=1)
    before = weights("broken")
    monkeypatch.setattr(optim.AdamW, "__init__", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    assert main(["train", "--resume", "broken"]) == 130
    assert weights("broken") == before


def test_no_resume_is_offered_without_a_checkpoint(monkeypatch, capsys, ctrl_c):
    monkeypatch.setattr(datasets, "images", lambda *_: signal.raise_signal(signal.SIGINT))
    assert main(["train", *TINY, "--out", "out"]) == 130
    assert main(["train", *TINY, "--out", "out"]) == 2
    assert "resume" not in capsys.readouterr().err


def test_a_plot_that_cannot_be_written_loses_nothing(capsys):
    pytest.importorskip("matplotlib")
    Path("out/loss.png").mkdir(parents=True)
    assert main(["train", *TINY, "--out", "out"]) == 0
    assert "loss.png was not drawn" in capsys.readouterr().err and Path("out/confusion.png").is_file()
    assert json.loads(Path("out/run.json").read_bytes())["metrics"] and weights("out")


def test_bars_obey_tqdm_disable_and_need_no_thread(tmp_path):
    program = (
        "import threading; threading.Thread.start = None; from tinygrad_edu.progress import progress_bar; "
        "list(progress_bar(range(3), shown=True))"
    )
    for setting, shows in ({"TQDM_DISABLE": "1"}, False), ({}, True):
        environment = {k: v for k, v in os.environ.items() if k != "TQDM_DISABLE"} | setting
        command = [sys.executable, "-W", "error", "-c", program]
        done = subprocess.run(command, capture_output=True, env=environment, cwd=Path(te.__file__).parents[1])
        assert done.returncode == 0 and bool(done.stderr) == shows


def test_compare_goes_on_past_a_damaged_record(capsys):
    for score in range(3):
        with Run("mine", {}) as run:
            run.finish({"score": score})
    Path("runs/mine-2/run.json").write_text("{")
    assert main(["compare"]) == 0
    shown = capsys.readouterr()
    assert shown.out.splitlines()[-1].split() == ["score", "0", "2"] and "mine-2" in shown.err


def test_resuming_refuses_any_change_and_loses_nothing(idx_folder, monkeypatch, capsys, ctrl_c):
    folder, resume = idx_folder(size=(6, 6)), ["--resume", "broken", "--no-plots"]
    interrupt(monkeypatch, ["rnn", "--data", folder, "--epochs", 3], at_step=1)
    refused(capsys, ["train", "cnn", *resume], "a run of rnn")
    refused(capsys, ["train", "rnn", *resume, "--epochs", 4], "--epochs 3")
    refused(capsys, ["train", "rnn", *resume, "--out", "elsewhere"], "stays in its folder")
    folder.rename("moved")
    idx_folder(size=(6, 6), rows=30)
    refused(capsys, ["train", "rnn", *resume], "data has changed")
    folder.rename("other")
    Path("moved").rename(folder)
    whole = Path("broken/checkpoint.pt").read_bytes()
    Path("broken/checkpoint.pt").write_bytes(whole[: len(whole) // 2])
    refused(capsys, ["train", "rnn", *resume], "checkpoint.pt")
    Path("broken/checkpoint.pt").write_bytes(whole)
    for _ in range(2):
        assert main(["train", "rnn", *resume, "--epochs", "3"]) == 0
    assert "already finished" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Name the model"),
        ("transformer", "no model 'transformer'"),
        ("cnn --epoch 3", "unrecognized"),
        ("cnn --epochs three", "invalid int"),
        ("cnn --epochs 0", "at least 1"),
        ("cnn --lr nan", "finite"),
        ("cnn --seed -1", "at least 0"),
        ("cnn --validation 0.00001", "too few rows"),
        ("autoencoder --noise 0.2", "without --variational"),
        ("gpt --heads 5", "multiple"),
        ("rnn --cell tree", "invalid choice"),
        ("cnn --data absent", "does not exist"),
        ("cnn --resume absent", "no run.json"),
        ("cnn --out latin.txt", "is a file"),
        ("char-rnn --data absent", "does not exist"),
        ("char-rnn --data latin.txt", "not UTF-8"),
        ("char-rnn --data wide.txt", "UTF-16"),
        ("char-rnn --data empty.txt", "too short"),
        ("char-rnn --prompt \x07", "lacks"),
    ],
)
def test_bad_input_gives_one_line_and_leaves_no_run(capsys, arguments, cause):
    for name, content in {
        "latin": "é".encode("latin-1"),
        "wide": "a".encode("utf-16-le"),
        "empty": b"",
    }.items():
        Path(f"{name}.txt").write_bytes(content)
    refused(capsys, ["train", *arguments.split()], cause)
    assert not list(Path().glob("runs/*"))


def test_unusable_images(idx_folder, capsys):
    refused(capsys, ["train", "cnn", "--data", idx_folder("one", classes=1)], "two classes")
    refused(capsys, ["train", "cnn", "--data", idx_folder("thin", size=(3, 1))], "too small")


def test_a_diverging_run_says_why_and_records_it(capsys):
    assert main(["train", *TINY, "--lr", "1e9", "--out", "out"]) == 2
    assert "learning rate" in capsys.readouterr().err.splitlines()[-1]
    assert json.loads(Path("out/run.json").read_bytes())["status"] == "diverged"


def test_help_lists_every_model_with_its_options(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["train", "--help"])
    shown = capsys.readouterr().out
    assert all(f"options of {name}:" in shown for name in MODELS) and "--variational" in shown


def test_every_export_of_the_zoo_exists():
    assert all(getattr(zoo, name).__name__ == name for name in zoo.__all__)
    assert not hasattr(zoo, "Absent")


def test_without_matplotlib_a_run_succeeds_and_says_so_once(tmp_path):
    program = "import sys; sys.modules['matplotlib'] = None; from tinygrad_edu.__main__ import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "train", *TINY, "--out", str(tmp_path / "out")]
    done = subprocess.run(command, capture_output=True, cwd=Path(te.__file__).parents[1])
    assert done.returncode == 0 and done.stderr.count(b"pip install matplotlib") == 1


def test_compare_shows_metrics_and_the_settings_that_differ(capsys):
    for lr, score in ((0.1, 0.5), (0.25, float("nan"))):
        with Run("mine", {"lr": lr, "epochs": 7, "note": f"\x1b[2J{lr}"}) as run:
            run.finish({"test_accuracy": np.float32(score)})
    assert main(["compare"]) == 0
    shown = capsys.readouterr().out
    rows = {line.split()[0]: line.split()[1:] for line in shown.splitlines()}
    assert rows["lr"] == ["0.1", "0.25"] and rows["test_accuracy"] == ["0.5000", "-"]
    assert "epochs" not in rows and "\x1b" not in shown
    assert main(["compare", "runs/mine-1", "--all", "runs/mine-2/run.json"]) == 0
    assert "epochs" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "not the record"),
        ('{"format": 2}', "newer"),
    ],
    ids=["cut", "deep", "foreign", "newer"],
)
def test_compare_refuses_other_files(capsys, content, cause):
    Path("run.json").write_text(content)
    refused(capsys, ["compare", "."], cause)


def test_an_error_after_training_keeps_the_weights():
    with pytest.raises(ZeroDivisionError), Run("mine", {}, out="out") as run:
        run.keep({"weight": te.ones(1)})
        run.finish({"score": 1 / 0})
    assert weights("out") == {"weight": [1.0]}
    assert json.loads(Path("out/run.json").read_bytes())["status"] == "failed"


def test_a_sample_prints_on_an_ascii_terminal(monkeypatch):
    Path("a.txt").write_text("\x1b\u4e2d" * 100, "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    train("char-rnn", "--data", "a.txt", "--epochs", 1, "--hidden", 2, "--sample-length", 50)
    shown = sys.stdout.buffer.getvalue()
    assert rb"\u4e2d" in shown and b"\x1b" not in shown
