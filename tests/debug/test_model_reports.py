import pytest

import tinygrad_edu as tg
from tinygrad_edu import debug, nn
from tinygrad_edu.errors import InputError


def mlp(activation=nn.ReLU):
    return nn.Sequential(nn.Linear(8, 32), activation(), nn.Linear(32, 32), activation(), nn.Linear(32, 3))


def loss_of(model, scale=1):
    return nn.functional.cross_entropy(model(tg.randn(64, 8) * scale), tg.randint(3, (64,)))


def messages(model, loss, kind):
    return [finding.message for finding in debug.diagnose(model, loss) if finding.kind == kind]


def test_summary_lists_shapes_and_counts():
    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(144, 10))
    model[0].requires_grad_(False)
    rows = [" ".join(line.split()) for line in debug.summary(model, tg.ones(2, 1, 8, 8)).splitlines()]
    assert rows[2:-2] == [
        "(input) [2, 1, 8, 8]",
        "0 Conv2d [2, 4, 6, 6] 40 frozen",
        "1 BatchNorm2d [2, 4, 6, 6] 8",
        "2 Flatten [2, 144]",
        "3 Linear [2, 10] 1,450",
        "(model) Sequential [2, 10]",
    ]
    assert rows[-1] == "1,498 parameters, 1,458 trainable"


def test_summary_of_loops_shared_weights_and_unused_layers():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.unused = nn.LSTMCell(2, 2), nn.Linear(5, 1)
            self.first, self.tied = nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False)
            self.tied.weight = self.first.weight

        def forward(self, x, length):
            for _ in range(length):
                x = self.cell(x)[0]
            return {"out": self.tied(self.first(x))}

    text = " ".join(debug.summary(Net(), tg.ones(1, 2), length=3).split())
    assert "cell LSTMCell [1, 2], [1, 2] 48 called 3 times" in text
    assert "tied Linear [1, 2] 4 shared" in text and "unused Linear not called 6" in text
    assert "Net out: [1, 2]" in text and "58 parameters" in text


def test_summary_leaves_no_trace_even_when_the_model_fails():
    class Noise(nn.Module):
        def forward(self, x):
            return x + tg.randn_like(x)

    model = nn.Sequential(nn.BatchNorm1d(3), Noise(), nn.Dropout().eval(), nn.Flatten(), nn.Linear(3, 1))
    random_state = tg.default_generator.get_state()
    debug.summary(model, tg.ones(1, 3))
    with pytest.raises(RuntimeError) as caught:
        debug.summary(model, tg.ones(1, 3, 2))
    assert "Flatten [1, 6] 4 Linear did not finish" in " ".join(caught.value.__notes__[-1].split())
    assert [layer.training for layer in model] == [True, True, False, True, True]
    assert model[0].num_batches_tracked == 0 and tg.is_grad_enabled()
    assert tg.equal(random_state, tg.default_generator.get_state())


def test_gradient_sizes_agree_before_and_after_backward():
    model = mlp()
    loss = loss_of(model)
    before = debug.gradient_sizes(model, loss)
    assert model[0].weight.grad is None
    loss.backward()
    assert before == pytest.approx(debug.gradient_sizes(model))
    assert before["0.weight"] == pytest.approx(model[0].weight.grad.square().mean().sqrt().item())


def test_the_plot_has_a_bar_for_each_gradient_and_marks_the_missing():
    pytest.importorskip("matplotlib")
    model = nn.ModuleDict({"used": mlp(), "$unused^^$": nn.Linear(1, 1, bias=False)})
    with pytest.raises(InputError, match="No parameter has a gradient"):
        debug.plot_gradients(model)
    loss = loss_of(model["used"])
    figure = debug.plot_gradients(model, loss)
    figure.draw_without_rendering()
    (axes,) = figure.axes
    assert [bar.get_width() for bar in axes.patches] == list(debug.gradient_sizes(model, loss).values())[:-1]
    assert axes.texts[-1].get_text() == " no gradient" and axes.get_xscale() == "log"


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh, nn.Sigmoid])
def test_a_healthy_model_has_no_findings_and_is_left_alone(activation):
    model = mlp(activation)
    loss = loss_of(model)
    assert str(debug.diagnose(model, loss)) == "Nothing found."
    assert model[0].weight.grad is None
    loss.backward()
    assert not debug.diagnose(model, loss)


def test_layers_left_in_training_mode():
    model = nn.Sequential(nn.Linear(8, 3), nn.BatchNorm1d(3), nn.Dropout(), nn.Dropout(0.0))
    with tg.no_grad():
        dropout, norm = messages(model, loss_of(model), "training mode")
    assert "Dropout is in training mode (2)" in dropout and "BatchNorm is in training mode (1)" in norm
    assert not debug.diagnose(model.eval(), loss_of(model))


def test_parts_cut_off_or_frozen():
    model = mlp()
    features = model[:2](tg.randn(16, 8)).detach()
    (message,) = messages(model, model[2:](features).sum(), "cut off")
    assert "0.weight and 0.bias" in message and "detach()" in message and "features = " in message
    assert "does not use" in messages(model, model[0](tg.ones(1, 8)).sum(), "cut off")[0]
    model[0].requires_grad_(False)
    assert [finding.kind for finding in debug.diagnose(model, loss_of(model))] == ["frozen"]


@pytest.mark.parametrize("after_backward", [False, True])
@pytest.mark.parametrize("dead", [24, 32])
def test_dead_units(after_backward, dead):
    model = mlp()
    model[0].bias.data[:dead] = -100
    loss = loss_of(model)
    if after_backward:
        loss.backward()
    assert f"{dead} of 32 units are dead" in messages(model, loss, "dead")[0]
    assert "layer 1" in messages(model, loss, "dead")[0]


def test_dead_channels():
    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU())
    model[0].bias.data[:3] = -100
    assert "3 of 4 units" in messages(model, model(tg.randn(2, 1, 8, 8)).sum(), "dead")[0]


@pytest.mark.parametrize("activation", [nn.Tanh, nn.Sigmoid])
def test_saturated_units(activation):
    model = mlp(activation)
    (message,) = messages(model, loss_of(model, scale=255), "saturated")
    assert "layer 1" in message and "after layer 0" in message
    loss = loss_of(model, scale=255)
    loss.backward()
    assert "Not checked for dead or saturated units: the " in str(debug.diagnose(model, loss))


def test_gradients_that_vanish_explode_or_are_not_finite():
    deep = nn.Sequential(*[layer for _ in range(12) for layer in (nn.Linear(8, 8), nn.Sigmoid())])
    deep.append(nn.Linear(8, 3))
    assert "0.weight" in messages(deep, loss_of(deep), "vanishing")[0]
    model = mlp()
    assert messages(model, loss_of(model) * 1e9, "exploding")
    assert messages(model, loss_of(model) * tg.nan, "not finite")
