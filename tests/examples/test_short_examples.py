import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def run(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


def test_gradient_by_hand_equals_autograd():
    names = run("gradient_by_hand")
    for name in ("w1", "b1", "w2"):
        assert names[f"grad_{name}"].numpy() == pytest.approx(names[name].grad.numpy(), abs=1e-12)


def test_custom_layer_learns():
    names = run("custom_layer")
    assert names["accuracy"] > 0.9
    assert names["model"][0].log_width.abs().min() > 0


def test_custom_op_passes_gradcheck_both_ways(capsys):
    names = run("custom_op")
    assert capsys.readouterr().out.count("True") == 4
    operands = names["x"], names["y"]
    assert names["wave"](*operands).equal(names["WaveFunction"].apply(*operands))


def test_custom_optimizer_finds_the_weights():
    names = run("custom_optimizer")
    assert names["learned"] == pytest.approx([2, -3, 1], abs=0.02)
    assert "average" in names["optimizer"].state_dict()["state"][0]
