"""What the lessons say of their results is true, and stays true when a student changes the seed."""

import sys

import numpy as np
import pytest

import tinygrad_edu as torch
from tinygrad_edu.exercises import pictures
from tinygrad_edu.exercises.lessons import cells
from tinygrad_edu.exercises.sources import COURSE

pytestmark = pytest.mark.course
each_seed = pytest.mark.parametrize("seed", range(3))


@pytest.fixture
def run(monkeypatch, capsys):
    """Gives a lesson's variables, and what it printed. The last cell, which grades, is left out."""
    monkeypatch.setattr(pictures, "_pyplot", lambda: None)
    monkeypatch.setitem(sys.modules, "pygraphviz", None)

    def run(week, seed, stop=False):
        (path,) = COURSE.glob(f"week{week:02}_*.md")
        text = path.read_text(encoding="utf-8").replace("STOP = False", f"STOP = {stop}")
        text = text.replace("manual_seed(0)", f"manual_seed({seed})").replace("_rng(0)", f"_rng({seed})")
        names = {"__name__": "__main__"}
        for kind, source in cells(text)[:-1]:
            if kind == "code":
                exec(source, names)
        return names, capsys.readouterr().out

    return run


def test_the_stop_opens_the_debugger_once(run, monkeypatch):
    stops = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: stops.append("stopped"))
    run(2, 0, stop=True)
    assert stops == ["stopped"]


@each_seed
def test_backpropagation(seed, run):
    got, printed = run(2, seed)
    assert np.allclose(got["nudged"], got["weights"].grad.numpy().ravel(), atol=1e-8)
    assert (got["row"].grad.tolist(), got["column"].grad.tolist()) == ([11, 22, 33], [[6], [60]])
    assert round(got["x"].grad[2].item(), 3) == 0.002
    assert all(part in printed for part in ("1000\n", "backpropagation: 1\n", "34", "6.0\n12.0\nFalse"))


@each_seed
def test_classification(seed, run):
    got, printed = run(3, seed)
    assert "[nan, nan, nan]" in printed and abs(got["losses"][0] - 2.3) < 0.1
    assert got["linear"].weight[0].reshape(8, 8)[3:5, 3:5].mean() < -0.3  # the hole in the 0
    eights, alarms = got["is_eight"].numpy(), [got["p"][:, 8].numpy() > level for level in (0.7, 0.3, 0.02)]
    assert np.all(np.diff([alarm[eights].mean() for alarm in alarms]) > 0)
    assert np.all(np.diff([eights[alarm].mean() for alarm in alarms]) < 0)
    one, two, bent = got["fitted"].values()
    assert max(one, two) < 0.6 and bent > 0.97
    assert torch.autograd.grad(got["loss"], got["z"])[0].tolist() == pytest.approx(
        [0.71, -0.74, 0.04], abs=0.005
    )


@each_seed
def test_training(seed, run):
    got, printed = run(4, seed)
    assert got["by_batch"][32] > got["by_batch"][1150] + 0.15
    assert np.allclose(*(got["walk"](got["optimizers"]["Adam"], scale) for scale in (1, 0.01)), atol=1e-3)
    (trained, validated), (trained_cured, validated_cured) = got["curves"].values()
    assert trained[-1] == 1 and validated.max() > validated[-1] + 0.08
    assert trained_cured[-1] < 0.9 and validated_cured[-1] > validated[-1] + 0.05
    assert got["shrinkage"]["Sigmoid"] > 2000 and got["shrinkage"]["ReLU"] < 10
    assert got["last_loss"]["Sigmoid"] > 2 and got["last_loss"]["ReLU"] < 0.1
    assert all(part in printed for part in ("cut by detach()", "128 of 128 units are dead", "zero_grad()"))


@each_seed
def test_convolution(seed, run):
    got, printed = run(5, seed)
    assert "then moving: True" in printed and "144 are not zero" in printed
    assert list(got["fields"].values()) == [3, 5, 8]
    mlp, cnn = got["scores"].values()
    assert min(mlp[0], cnn[0]) > 0.88 and max(mlp[-2], mlp[2]) < 0.2
    assert min(cnn[-2], cnn[2]) > cnn[0] - 0.02 and max(cnn[-1], cnn[1]) < cnn[0] - 0.02
    assert got["without"] > 3 * got["with_norm"] and got["found"]["train"] < got["found"]["eval"] - 0.05
    grads = torch.autograd.grad(got["loss"], [got["pixels"], got["weight"]])
    assert [grad.flatten().tolist() for grad in grads] == [[-1, 1, 1, 2], [8, 9]]


@each_seed
def test_recurrence(seed, run):
    got, _ = run(6, seed)
    bigram, rnn = map(np.array, got["at"].values())
    assert round(bigram.mean(), 1) == 1.4 and np.delete(rnn, [0, 10, 15, 24, 34]).max() < 0.1
    assert rnn[24] < 1.5 and abs(rnn[34] - rnn[0]) < 0.3
    plain, wild, lstm = got["kept"].values()
    assert plain < 1e-6 and wild > 1e4 and 0.1 < lstm < 10
    recalled = got["recalled"]
    assert (
        min(recalled["RNN", 3], recalled["LSTM", 3], recalled["LSTM", 60]) > 0.9 and recalled["RNN", 60] < 0.8
    )


@each_seed
def test_attention(seed, run):
    got, printed = run(7, seed)
    assert got["results"].round().flatten().tolist() == [10, 15, 40, 58] and "-400" in printed
    unscaled, scaled = got["largest"].values()
    assert unscaled[-1] > 0.85 and max(scaled) < 0.4
    assert torch.allclose(got["before"][[1, 0, 2, 3, 4]], got["after"], atol=1e-6)
    assert got["final"]["without"] < 0.1 and 0.13 < got["final"]["with the mask"] < 0.16
    assert got["sound"]["with the mask"] > 30 and got["sound"]["without"] < 25
    assert min(got["looked_at"][34, 1:4].sum(), got["looked_at"][24, 16:19].sum()) > 0.25


@each_seed
def test_reinforcement(seed, run):
    got, printed = run(12, seed)
    patient, _ = got["tables"].values()
    assert patient[-2:, 0].round(2).tolist() == [1, 4.78] and [way[0] for way in got["ways"].values()] == [
        ">",
        "<",
    ]
    assert got["earned"][0.1] > max(got["earned"][0], got["earned"][1]) + 0.08
    (network, returns), (blind, blind_returns) = got["fitted"].values()
    assert np.median(returns[-15:]) > 4 * np.mean(got["lengths"]) > 4 * np.median(blind_returns[-15:])
    worth = got["q_values"](network, got["grid"]).max(axis=-1)
    assert max(worth[0, 0], worth[-1, -1]) < 4 < 8 < worth[20, 20]
    assert np.percentile(got["q_values"](blind, got["states"]).max(axis=1), 1) > 10
    assert "-12" in printed and abs(got["first"][got["chosen"]].mean() - 1.5) < 0.1
    (_, real), (flattered, spoiled) = got["throws"].values()
    assert real > -0.07 and flattered > 100 and spoiled < -0.25
