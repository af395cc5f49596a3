import csv
import dataclasses
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tinygrad_edu import zoo
from tinygrad_edu.__main__ import main
from tinygrad_edu.data import datasets
from tinygrad_edu.data.image_files import read_images
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import baselines

COLOURS = {"=red": (200, 30, 30), "grün": (30, 200, 30), "train": (30, 30, 200)}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pillow():
    return pytest.importorskip("PIL.Image")


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr()

    return run


def train(*arguments, out="run"):
    assert main(["train", *map(str, arguments), "--out", out, "--no-plots"]) == 0
    return json.loads(Path(out, "run.json").read_bytes())


def rows_of(shown):
    return list(csv.DictReader(io.StringIO(shown.out)))


def write_classes(pillow, folder, count=8):
    rng = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        Path(folder, name).mkdir(parents=True)
        for number in range(count):
            pixels = colour + rng.integers(0, 50, (*rng.integers(10, 40, 2), 3))
            pillow.fromarray(pixels.astype(np.uint8)).save(
                f"{folder}/{name}/{number}.{['png', 'JPG'][number % 2]}"
            )
        Path(folder, name, "._0.png").write_text("left by macOS")
        Path(folder, name, "Thumbs.db").write_text("left by Windows")


@pytest.mark.parametrize("model", ["cnn", "rnn"])
def test_a_folder_of_pictures_in_colour_and_mixed_sizes(pillow, command, model):
    write_classes(pillow, "pictures")
    record = train(model, "--data", "pictures", "--epochs", 10, "--image-size", 8)
    assert record["metrics"]["test_accuracy"] == 1
    shutil.move("pictures", "moved")
    rows = rows_of(command("predict", "run", "moved"))
    assert len(rows) == 24
    assert all(row["prediction"].lstrip("'") == Path(row["file"]).parent.name for row in rows)
    assert rows[0]["prediction"] == "'=red"
    assert zoo.load("run").predict(np.full((8, 8, 3), COLOURS["grün"])).tolist() == ["grün"]
    opened = [pillow.new("RGB", (50, 20), COLOURS["grün"]), pillow.open("moved/train/0.png")]
    assert zoo.load("run").predict(opened).tolist() == ["grün", "train"]
    assert zoo.load("run").predict(opened[0]).tolist() == ["grün"]
    rows = rows_of(command("predict", "run", "moved/train/0.png", "moved/grün/1.JPG"))
    assert [row["prediction"] for row in rows] == ["train", "grün"]


@pytest.mark.parametrize("count", [20, 200])  # fewer images than pixels, and more
def test_the_pca_baseline_is_scikit_learns(count):
    decomposition = pytest.importorskip("sklearn.decomposition")
    data = dataclasses.replace(digits := datasets.images(), x_train=digits.x_train[:count])
    training, test = (x.reshape(-1, 64) / 16 for x in (data.x_train, data.x_test))
    pca = decomposition.PCA(5, svd_solver="full").fit(training)
    error = np.square(pca.inverse_transform(pca.transform(test)) - test).mean()
    assert baselines.pca_mse(data, 5) == pytest.approx(error)


def test_folders_called_train_and_val_are_the_two_parts(pillow):
    write_classes(pillow, "pictures/train", 3)
    write_classes(pillow, "pictures/val", 2)
    data = datasets.images("pictures")
    assert data.class_names == list(COLOURS) and data.shape == (3, 32, 32)
    assert data.y_train.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2] and len(data.y_test) == 6


def test_a_picture_is_read_the_same_however_it_was_saved(pillow):
    pixels = np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4)
    picture, turned = pillow.fromarray(pixels), pillow.Exif()
    turned[0x0112] = 6
    picture.rotate(90, expand=True).save("phone.png", exif=turned)
    picture.convert("P").save("palette.gif")
    picture.convert("RGBA").save("alpha.png")
    pillow.fromarray(pixels.astype(np.uint16) * 257).save("deep.png")
    pillow.fromarray(np.dstack([0 * pixels, 255 - pixels])).save("ink.png")
    assert (read_images(sorted(Path().iterdir()), (1, 3, 4)) == pixels).all()


def test_unusable_folders(pillow, command):
    write_classes(pillow, "pictures", 2)
    assert "two or more classes" in command("train", "cnn", "--data", "pictures/train", status=2).err
    Path("pictures/train/0.png").write_bytes(Path("pictures/train/0.png").read_bytes()[:100])
    assert "0.png is damaged" in command("train", "cnn", "--data", "pictures", status=2).err
    assert "without --data" in command("train", "cnn", "--image-size", 9, status=2).err


def test_a_loaded_classifier_gives_the_recorded_accuracy_on_raw_pixels():
    record, digits = train("rnn", "--epochs", 2, "--hidden", 16), datasets.digits()
    del record["images"]  # as the first release wrote it
    Path("run/run.json").write_text(json.dumps(record))
    model = zoo.load("run")
    for raw in digits.x_test, digits.x_test.reshape(-1, 8, 8).astype(np.uint8), digits.x_test / 16:
        assert (model.predict(raw) == digits.y_test).mean() == record["metrics"]["test_accuracy"]
    assert model(digits.x_test[0]).shape == (1, 10)
    for raw, words in (np.zeros((9, 9)), "shape"), (np.full((8, 8), 255), "0 to 16"):
        with pytest.raises(InputError, match=words):
            model.predict(raw)


def test_a_digit_drawn_in_black_on_white_is_turned_round(pillow, command):
    train("rnn", "--epochs", 2, "--hidden", 16)
    pixels = (datasets.images().x_test[0, 0] / 16 * 255).astype(np.uint8)
    pillow.fromarray(pixels).save("a.png")
    pillow.fromarray(255 - pixels).save("b.png")
    shown = command("predict", "run", ".")
    first, second = rows_of(shown)
    assert first | {"file": ""} == second | {"file": ""} and "Inverted 1" in shown.err
    assert "does not exist" in command("predict", "run", "c.png", status=2).err
    assert "Give a picture" in command("predict", "run", status=2).err


@pytest.mark.parametrize(
    "model",
    [
        "gan --steps 2 --samples 5 --judge-epochs 1",
        "diffusion --epochs 1 --hidden 4 --timesteps 3 --samples 5 --judge-epochs 1",
        "autoencoder --variational --epochs 1 --hidden 4",
    ],
)
def test_generators_draw(command, model):
    train(*model.split())
    assert zoo.load("run").sample(3).shape == (3, 1, 8, 8)
    pytest.importorskip("matplotlib")
    assert command("predict", "run", "--count", 2).out == "saved in samples-1.png\n"
    assert "exists" in command("predict", "run", "--out", "samples-1.png", status=2).err


def test_an_autoencoder_gives_each_pictures_error_and_code(pillow, command):
    write_classes(pillow, "pictures", 2)
    train("autoencoder", "--data", "pictures", "--image-size", 4, "--latent", 2, "--epochs", 1)
    (row,) = rows_of(command("predict", "run", "pictures/grün/0.png"))
    model = zoo.load("run")
    error = (model(row["file"]) - model.images.prepare(row["file"])).square().mean().item()
    assert list(row) == ["file", "prediction", "code_1", "code_2"]
    assert float(row["prediction"]) == pytest.approx(error)


@pytest.mark.parametrize("model", ["char-rnn --hidden 4", "gpt --width 4 --layers 1"])
def test_language_models_go_on_from_a_prompt(command, model):
    Path("names.txt").write_text("anna\nbo\n" * 30)
    train(*model.split(), "--data", "names.txt", "--epochs", 1, "--sample-length", 0)
    Path("names.txt").unlink()
    first, again, other = (
        command("predict", "run", "an", "--sample-length", 40, "--seed", n).out for n in "001"
    )
    assert first == again != other and all(line.startswith("an") for line in first.splitlines())
    assert "lacks" in command("predict", "run", "z", status=2).err


@pytest.mark.parametrize(
    ("model", "baseline"),
    [("autoencoder --hidden 2", "PCA"), ("char-rnn --hidden 2 --data text.txt", "counting pairs")],
)
def test_a_model_that_loses_to_its_baseline_says_so(command, model, baseline):
    Path("text.txt").write_text("abc" * 100)
    shown = command("train", *model.split(), "--epochs", 1, "--lr", 1e-9, "--no-plots")
    assert f"no better than {baseline}" in shown.err


def test_a_run_without_its_weights_or_with_anothers_is_refused(command):
    train("rnn", "--epochs", 1, "--hidden", 2)
    train("rnn", "--epochs", 1, "--hidden", 3, out="other")
    shutil.move("other/weights.pt", "run/weights.pt")
    assert "different runs" in command("predict", "run", "x.png", status=2).err
    assert "no weights.pt" in command("predict", "other", "x.png", status=2).err
