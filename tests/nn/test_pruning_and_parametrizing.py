"""Each program returns its numbers, which must be PyTorch's. Without PyTorch, its own assertions still hold."""

import copy
import importlib

import numpy as np
import pytest

import tinygrad_edu as ours

pytestmark = pytest.mark.filterwarnings("ignore:.*is deprecated")


def pruning_in_rounds(t, nn, prune):
    layer = nn.Conv2d(2, 6, 3)
    optimizer = t.optim.SGD(layer.parameters(), 0.1)
    prune.random_unstructured(layer, "weight", 0.25)
    prune.l1_unstructured(layer, "weight", 11)
    assert (layer.weight == 0).sum() == 27 + 11
    prune.ln_structured(layer, "weight", 0.5, n=2, dim=0)
    prune.random_structured(layer, "weight", 1, dim=-1)
    prune.l1_unstructured(layer, "bias", 2, importance_scores=t.arange(6.0))
    assert [len(hook) for hook in layer._forward_pre_hooks.values() if hook._tensor_name == "weight"] == [4]
    assert list(layer.state_dict()) == ["weight_orig", "bias_orig", "weight_mask", "bias_mask"]
    for _ in range(2):
        optimizer.zero_grad()
        layer(t.ones(1, 2, 4, 4)).sum().backward()
        optimizer.step()
    for name in ("weight", "bias"):
        assert prune.is_pruned(layer)
        prune.remove(layer, name)
    assert not prune.is_pruned(layer) and layer.weight is optimizer.param_groups[0]["params"][0]
    return layer.state_dict()


def pruning_globally_and_by_ones_own_method(t, nn, prune):
    class EveryOther(prune.BasePruningMethod):
        PRUNING_TYPE = "unstructured"

        def compute_mask(self, scores, default_mask):
            mask = default_mask.clone()
            mask.view(-1)[::2] = 0
            return mask

    model = nn.Sequential(nn.Linear(4, 5), nn.Linear(5, 2))
    for _ in range(2):
        prune.global_unstructured([(layer, "weight") for layer in model], prune.L1Unstructured, amount=0.2)
    assert sum((layer.weight == 0).sum() for layer in model) == 6 + 5
    EveryOther.apply(model[0], "weight")
    prune.custom_from_mask(model[1], "bias", t.tensor([True, False]))
    return model.state_dict()


def parametrizing(t, nn, prune):
    class Symmetric(nn.Module):
        def forward(self, x):
            return x.triu() + x.triu(1).T

        def right_inverse(self, x):
            return x.triu()

    parametrize, layer = nn.utils.parametrize, nn.Linear(3, 3)
    optimizer = t.optim.SGD(layer.parameters(), 0.1)
    parametrize.register_parametrization(layer, "weight", Symmetric())
    layer.weight = layer.weight.detach() * 2
    parametrize.register_parametrization(layer, "weight", nn.Tanh())
    parametrize.register_parametrization(layer, "bias", nn.Softplus())
    layer(t.arange(3.0)).sum().backward()
    optimizer.step()
    with parametrize.cached():
        assert layer.weight is layer.weight
    assert t.equal(layer.weight, layer.weight.T)
    twin, text = copy.deepcopy(layer), repr(layer)
    parametrize.remove_parametrizations(layer, "weight")
    parametrize.remove_parametrizations(layer, "bias", leave_parametrized=False)
    assert type(layer) is nn.Linear
    return {**twin.state_dict(), **layer.state_dict(), text: t.ones(1)}


def norms(t, nn, prune):
    new, old = nn.utils.parametrizations, nn.utils
    kinds = new.weight_norm, new.spectral_norm, old.weight_norm, old.spectral_norm
    model = nn.Sequential(*(kind(nn.Linear(3, 3)) for kind in kinds))
    model(t.ones(2, 3)).pow(2).sum().backward()
    found = {f"{name}.grad": parameter.grad for name, parameter in model.named_parameters()}
    model[0].load_state_dict(model[2].state_dict())
    assert t.allclose(model[0].weight, model[2].weight)
    old.remove_weight_norm(model[2])
    old.remove_spectral_norm(model[3])
    return found | model.state_dict()


PROGRAMS = [pruning_in_rounds, pruning_globally_and_by_ones_own_method, parametrizing, norms]


def run(program, t):
    t.manual_seed(0)
    return program(t, t.nn, importlib.import_module(f"{t.__name__}.nn.utils.prune"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_program_runs_and_gives_pytorchs_numbers(program, request):
    found = run(program, ours)
    expected = run(program, request.getfixturevalue("torch"))
    assert list(found) == list(expected)
    for name in expected:
        np.testing.assert_allclose(found[name].numpy(), expected[name].numpy(), atol=1e-5, err_msg=name)
