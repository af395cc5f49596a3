import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as torch
from tinygrad_edu.vision import models

pillow = pytest.importorskip("PIL.Image")


def test_transfer_trains_every_layer_and_saves_the_classes(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    for name, color in (("red", [200, 0, 0]), ("blue", [0, 0, 200])):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number in range(6):
            pixels = color + rng.integers(50, size=(20 + number, 30, 3))
            pillow.fromarray(pixels.astype(np.uint8)).save(tmp_path / "photos" / name / f"{number}.png")
    monkeypatch.chdir(tmp_path)
    torch.save(start := models.resnet18().state_dict(), "start.pth")
    monkeypatch.setattr(
        sys, "argv", ["", "photos", "--weights", "start.pth", "--size", "16", "--epochs", "1"]
    )
    example = str(Path(__file__).parents[2] / "examples/transfer.py")
    runpy.run_path(example)
    assert capsys.readouterr().out.count("on 3 held-out images") == 2

    saved, model = torch.load("transfer.pt"), models.resnet18(num_classes=2)
    model.load_state_dict(saved["model"])
    assert saved["classes"] == ["blue", "red"]
    assert 0 < (model.conv1.weight - start["conv1.weight"]).abs().max() < 1e-3
    with pytest.raises(SystemExit):
        runpy.run_path(example)
    assert "exists already" in capsys.readouterr().err
