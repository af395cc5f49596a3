import pytest

import tinygrad_edu as tg
from tinygrad_edu import debug, nn


@pytest.fixture
def w():
    return tg.tensor([1.0, 2.0], requires_grad=True)


@pytest.fixture(params=["before backward", "after backward"])
def ask(request):
    def why(loss, tensor, **names):
        if request.param == "after backward" and loss.requires_grad:
            loss.backward()
        return debug.why_no_grad(loss, tensor, names=names)

    return why


@pytest.mark.parametrize(
    "cut, reason",
    [
        (lambda h: h.detach(), "detach()"),
        (lambda h: h.data, ".data"),
        (lambda h: h.detach().reshape(2, 1)[:, 0].exp(), "detach()"),
        (lambda h: h.detach().requires_grad_(), "detach()"),
    ],
)
@pytest.mark.parametrize("other_parameter", [True, False])
@pytest.mark.parametrize("still_held", [True, False])
def test_a_cut_is_named_with_its_line(ask, w, cut, reason, other_parameter, still_held):
    h = w * 2
    loss = (cut(h) * tg.ones(2, requires_grad=other_parameter)).sum()
    if not still_held:
        del h
    assert f"cut by {reason} at test_why_no_grad.py:{cut.__code__.co_firstlineno} " in ask(loss, w)


def test_only_the_guilty_cut_is_blamed(ask, w):
    other = tg.ones(2, requires_grad=True)
    innocent = other.detach()
    guilty = w.detach()
    answer = ask((other * innocent + other * guilty).sum(), w)
    assert "guilty = w.detach()" in answer and "innocent" not in answer


def test_no_grad_is_named_for_each_parameter_used_under_it(ask):
    body, head = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 3)), nn.Linear(3, 1)
    for parameter in body.parameters():
        with tg.no_grad():
            features = body(tg.ones(4, 2))
        answer = ask(head(features).sum(), parameter)
        assert "no_grad() at" in answer and "features = body(" in answer


def test_a_tensor_that_asks_for_no_gradient(ask, w):
    assert "requires_grad=False" in ask(w.sum(), tg.ones(2))
    assert "only floating-point" in ask(w.sum(), tg.arange(2))
    model = nn.Linear(2, 1).requires_grad_(False)
    assert "weight is frozen" in ask(model(w).sum(), model.weight, model=model)


def test_a_rebinding_update(ask):
    w = tg.ones(2, requires_grad=True)
    w = w - 0.1
    answer = ask(w.sum(), w)
    assert "not a leaf" in answer and "rebinding" in answer and "`w = w - 0.1`" in answer


def test_a_rebinding_of_a_leaf_made_elsewhere(ask, w):
    w = w - 0.1
    assert "rebinding" in ask(w.sum(), w)


@pytest.mark.parametrize("choose", [lambda h: h.argmax(), lambda h: h > 0, lambda h: h.long()])
def test_a_hard_choice(ask, w, choose):
    answer = ask(choose(w * 2).float().sum(), w)
    assert f"py:{choose.__code__.co_firstlineno} " in answer and "no slope" in answer


def test_a_rebinding_update_under_no_grad(ask, w):
    with tg.no_grad():
        w = w - 0.1
    answer = ask(w.sum(), w)
    assert "no_grad()" in answer and "rebind" in answer and "`w = w - 0.1`" in answer


def test_scaling_a_new_leaf(ask):
    w = tg.randn(2, requires_grad=True) * 0.1
    assert "That line makes a leaf" in ask(w.sum(), w)


def test_an_intermediate_needs_retain_grad(ask, w):
    h = w * 2
    assert "h.retain_grad()" in ask(h.sum(), h, h=h)


def test_a_name_rebound_after_the_loss(ask, w):
    loss = w.sum()
    w = tg.zeros(2, requires_grad=True)
    assert "after the loss was computed" in ask(loss, w)


def test_an_old_tensor_that_a_new_one_replaced(ask):
    w = tg.ones(2, requires_grad=True)
    held_by_optimizer = w
    w = tg.zeros(2, requires_grad=True)
    answer = ask(w.sum(), held_by_optimizer)
    assert "rebinding" in answer and "w = tg.zeros" in answer


def test_a_missing_path(ask):
    used, unused = nn.Linear(2, 2), nn.Linear(2, 2)
    answer = ask(used(tg.ones(1, 2)).sum(), unused.weight)
    assert "no path" in answer and "cut by" not in answer


def test_a_loss_made_anew_from_a_number(ask, w):
    loss = tg.tensor(w.sum().item(), requires_grad=True)
    assert ".item()" in ask(loss, w)


@pytest.mark.parametrize("parameter", ["0.weight", "0.bias", "2.weight"])
def test_dead_units_are_named_from_either_side(ask, parameter):
    model = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 3), nn.ReLU(), nn.Linear(3, 1))
    nn.init.constant_(model[0].bias, -100)
    nn.init.constant_(model[2].bias, 1)
    answer = ask(model(tg.randn(8, 2)).sum(), dict(model.named_parameters())[parameter], model=model)
    assert "dead" in answer and "Relu (layer 1)" in answer and "layer 3" not in answer


def test_a_dead_unit_in_a_handwritten_model(ask, w):
    assert "dead" in ask((w * 2 - 100).relu().sum(), w)


def test_a_mean_over_many_examples_is_not_blamed(w):
    loss = (-w * tg.ones(10_000, 2)).relu().mean()
    assert debug.why_no_grad(loss, w).count("It is lost") == 1


def test_one_dead_unit_among_live_ones(w):
    live = tg.ones(2, requires_grad=True)
    assert "dead units" in debug.why_no_grad(tg.stack([-w, live]).relu().sum(), w)


@pytest.mark.parametrize(
    "function, cause",
    [
        (lambda w: (w * 30).sigmoid(), "saturated"),
        (lambda w: (w * -30).sigmoid(), "saturated"),
        (lambda w: (w * 30).tanh(), "saturated"),
        (lambda w: w.clamp(max=0), "outside its limits"),
        (lambda w: w.round(), "staircase"),
    ],
)
def test_flat_ops(ask, w, function, cause):
    assert cause in ask(function(w).sum(), w)


def test_other_ways_to_lose_a_gradient(w):
    mask = tg.zeros(2)
    assert "product with mask, which is all zeros" in debug.why_no_grad((w * mask).sum(), w)
    assert "cancel" in debug.why_no_grad((w - w).sum(), w)
    assert "cancel" in debug.why_no_grad((w * tg.tensor([[1.0], [-1.0]])).sum(), w)
    h = w
    for _ in range(40):
        h = h / 2
    assert "vanishes little by little" in debug.why_no_grad(h.sum(), w)


def test_a_healthy_tensor_is_called_healthy(ask, w):
    assert "w does get a gradient: [2, 4]" in ask((w * w).sum(), w, w=w)


def test_a_cleared_gradient(w):
    loss = (w * w).sum()
    loss.backward()
    w.grad = None
    assert "zero_grad()" in debug.why_no_grad(loss, w)
