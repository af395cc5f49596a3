import copy
import pickle

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(5, 2))
        self.register_buffer("scratch", tg.zeros(1), persistent=False)

    def forward(self, x):
        return self.body(x)


def test_a_size_mismatch_names_the_layer_and_both_sizes():
    with pytest.raises(RuntimeError, match=r"expects 5 input features, but got 4.*layer 'body.2' of Net"):
        Net()(tg.zeros(1, 3))


def test_float64_input_gets_the_fix():
    with pytest.raises(RuntimeError, match=r"\.float\(\).*layer 'body.0'"):
        Net()(tg.zeros(1, 3).double())


def test_a_users_own_error_is_left_alone():
    class Fussy(nn.Module):
        def forward(self):
            raise ValueError("mine")

    with pytest.raises(ValueError, match=r"^mine$"):
        Fussy()()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_copies_are_independent_and_keep_ties(duplicate):
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    model[1].weight = model[0].weight
    twin = duplicate(model)
    assert twin[0].weight is twin[1].weight is next(twin.parameters())
    twin[0].bias = nn.Parameter(tg.ones(2))
    twin(tg.ones(1, 2)).sum().backward()
    assert twin[0].bias.grad is not None
    assert model[0].weight.grad is None
    assert not model[0].bias.equal(twin[0].bias)


def test_attributes_and_registries_stay_in_step():
    model, layer = Net(), nn.Tanh()
    model._modules["body"] = layer
    assert model.body is layer
    model._modules.pop("body")
    assert not hasattr(model, "body")
    model.scratch = nn.Parameter(tg.ones(1))
    assert (list(model._buffers), list(model.state_dict())) == ([], ["scratch"])
    with pytest.raises(TypeError, match="nn.Parameter or None expected"):
        model.scratch = tg.ones(1)
    del model.scratch
    assert not list(model.parameters())


def test_a_failed_load_changes_nothing():
    layer = nn.Linear(2, 2)
    before = layer.weight.clone()
    with pytest.raises(RuntimeError, match="size mismatch for bias"):
        layer.load_state_dict({"weight": tg.ones(2, 2), "bias": tg.ones(3)})
    assert layer.weight.equal(before)
    report = layer.load_state_dict({"weight": tg.ones(2, 2), "other": tg.ones(1)}, strict=False)
    assert report == (["bias"], ["other"])


def test_containers_behave_like_lists_and_dicts():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.Sigmoid()
    layers = nn.ModuleList([a, b])
    layers.insert(1, c)
    del layers[0]
    assert list(layers.named_children()) == [("0", c), ("1", b)]
    assert list(nn.Sequential(a, b, c)[1:].named_children()) == [("1", b), ("2", c)]
    table = nn.ModuleDict({"x": a})
    assert ("x" in table, table.pop("x"), len(table)) == (True, a, 0)
    assert list(nn.ParameterList([tg.ones(1), tg.ones(2)]).state_dict()) == ["0", "1"]


def test_hooks_see_and_replace_values():
    layer, seen = nn.Linear(2, 1, bias=False), []
    nn.init.ones_(layer.weight)
    layer.register_forward_pre_hook(lambda module, args: args[0] * 2)
    handle = layer.register_forward_hook(lambda module, args, out: out + 1)
    layer.register_full_backward_hook(lambda module, grad_in, grad_out: seen.extend([*grad_in, *grad_out]))
    out = layer(tg.ones(1, 2, requires_grad=True))
    (out * 3).sum().backward()
    assert (out.item(), [grad.tolist() for grad in seen]) == (5, [[[3, 3]], [[3]]])
    handle.remove()
    assert layer(tg.ones(1, 2)).item() == 4


def test_double_converts_in_place_for_an_existing_optimizer():
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    optimizer = tg.optim.Adam(model.parameters())
    model.double()(tg.randn(4, 2).double()).pow(3).sum().backward()
    optimizer.step()
    assert {value.dtype for value in model.state_dict().values()} == {tg.float64, tg.int64}
    assert optimizer.state[model[0].weight]["exp_avg"].dtype is tg.float64


def test_corners_that_random_programs_found():
    assert (tg.tensor([[tg.inf], [1.0]]) @ tg.zeros(1, 1))[0].isnan()
    with pytest.raises(RuntimeError, match="same dtype"):
        nn.PReLU()(tg.ones(2).double())
    scores = tg.zeros(2, 3, requires_grad=True)
    losses = nn.functional.cross_entropy(scores, tg.tensor([0, -100]), reduction="none")
    (grad,) = tg.autograd.grad(losses, scores, tg.tensor([1.0, tg.inf]))
    assert grad[1].tolist() == [0, 0, 0]


def test_the_layout_of_a_convolution_is_invisible():
    out = nn.Conv2d(1, 2, 3)(tg.randn(40, 1, 9, 9)).relu()
    values = out.tolist()
    assert out.is_contiguous()
    flat = out.view(40, -1)
    assert flat.view_as(out).tolist() == values
    assert out.detach().numpy().flags.c_contiguous
    flat.detach().zero_()
    assert not out.any()
