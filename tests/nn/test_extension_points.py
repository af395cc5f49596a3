"""The places where a PyTorch program steps into Module. Each test runs under PyTorch too."""

import copy
import io
from collections import OrderedDict

import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*backward hook")


def test_extra_state_is_saved_loaded_and_missed(t):
    class Scaler(t.nn.Module):
        scale = 1.0

        def get_extra_state(self):
            return {"scale": self.scale}

        def set_extra_state(self, state):
            self.scale = state["scale"]

    trained, fresh = t.nn.Sequential(Scaler()), t.nn.Sequential(Scaler())
    trained[0].scale = 42.0
    assert trained.state_dict() == {"0._extra_state": {"scale": 42.0}}
    assert fresh.load_state_dict(trained.state_dict()) == ([], []) and fresh[0].scale == 42
    assert fresh.load_state_dict({"0.x.y": 1, "z": 2}, strict=False) == (["0._extra_state"], ["z", "0.x.y"])


def test_a_module_migrates_its_own_entries(t):
    class Gain(t.nn.Module):
        _version = 2

        def __init__(self):
            super().__init__()
            self.register_buffer("gain", t.zeros(1))

        def _save_to_state_dict(self, destination, prefix, keep_vars):
            super()._save_to_state_dict(destination, prefix, keep_vars)
            destination[prefix + "note"] = "hello"

        def _load_from_state_dict(self, state, prefix, metadata, *rest):
            self.note = state.pop(prefix + "note", None)
            if metadata.get("version", 1) < 2:
                state[prefix + "gain"] = state.pop(prefix + "log_gain").exp()
            super()._load_from_state_dict(state, prefix, metadata, *rest)
            self.seen = self.gain.item()

    model, old = t.nn.Sequential(Gain()), {"0.log_gain": t.zeros(1)}
    model.load_state_dict(old)
    assert (model[0].seen, list(old)) == (1, ["0.log_gain"])
    t.save(model.state_dict(), file := io.BytesIO())
    model.load_state_dict(t.load(io.BytesIO(file.getvalue())))
    assert model[0].note == "hello"


def test_hooks_on_saving_and_loading(t):
    model, calls = t.nn.Sequential(t.nn.Linear(1, 1)), []
    model[0].register_state_dict_pre_hook(lambda module, prefix, keep_vars: calls.append(prefix))
    model.register_state_dict_post_hook(lambda module, state, prefix, metadata: state.__delitem__("0.bias"))
    model.register_load_state_dict_pre_hook(
        lambda module, state, *rest: state.update({"0.weight": t.ones(1, 1)})
    )
    model.register_load_state_dict_post_hook(lambda module, keys: keys.missing_keys.remove("0.bias"))
    assert list(model.state_dict()) == ["0.weight"] and calls == ["0."]
    twin = copy.deepcopy(model)
    twin.load_state_dict({})
    assert twin[0].weight.item() == 1 != model[0].weight.item()


def test_loading_by_assignment(t):
    layer, state = t.nn.BatchNorm1d(2), t.nn.BatchNorm1d(2).double().state_dict()
    layer.load_state_dict(state, assign=True)
    assert layer.running_mean is state["running_mean"] and layer.weight.requires_grad
    assert layer.weight.data_ptr() == state["weight"].data_ptr() and layer.weight is next(layer.parameters())


@pytest.mark.parametrize("how", ["layer._forward_hooks = OrderedDict()", "layer._forward_hooks.clear()"])
def test_the_hook_tables_are_the_hooks(t, how):
    layer = t.nn.Identity()
    table = layer._forward_hooks
    assert not table and layer(1) == 1
    table[0] = lambda module, args, out: out * 100
    handle = layer.register_forward_hook(hook := lambda module, args, kwargs, out: out + 1, with_kwargs=True)
    assert layer(1) == 101 and table[handle.id] is hook and copy.deepcopy(layer)(1) == 101
    exec(how, {"layer": layer, "OrderedDict": OrderedDict})
    assert layer(1) == 1
    other = t.nn.Identity()
    other._forward_pre_hooks = OrderedDict({0: lambda module, args: 7})
    assert other(1) == 7


def test_hooks_for_every_module_and_after_an_error(t):
    model, seen = t.nn.Sequential(t.nn.Linear(2, 1)), []
    model.register_forward_hook(lambda module, args, out: seen.append(out is None), always_call=True)
    with t.nn.modules.module.register_module_forward_hook(lambda m, args, out: seen.append(type(m).__name__)):
        model(t.ones(2))
    with pytest.raises(RuntimeError):
        model(t.ones(1, 3))
    assert seen == ["Linear", "Sequential", False, True]


def test_a_backward_pre_hook_changes_the_gradient(t):
    layer, x = t.nn.Identity(), t.ones(1, requires_grad=True)
    layer.register_full_backward_pre_hook(lambda module, grad_output: (grad_output[0] * 5,))
    layer(x * 2).backward()
    assert x.grad.item() == 10


def test_an_optimizer_can_step_within_the_backward_pass(t):
    w = t.ones(1, requires_grad=True)
    optimizer = t.optim.SGD([w], 0.25)
    w.register_post_accumulate_grad_hook(lambda leaf: optimizer.step() or optimizer.zero_grad())
    (w * 2).backward()
    assert (w.item(), w.grad) == (0.5, None)


def test_the_older_backward_hook_sees_the_last_op_beside_relus_in_place(t):
    t.manual_seed(0)
    nn, seen = t.nn, {}
    net = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(inplace=True), nn.Flatten(), nn.Linear(8, 3))
    for layer in (net[0], net[3]):
        layer.register_backward_hook(lambda module, *grads: seen.update({module: grads}))
    net[1].register_backward_hook(lambda module, grad_in, grad_out: (grad_in[0].clamp(min=0),))  # guided
    net(t.randn(5, 1, 4, 4)).sum().backward()
    (image, weight, bias), (output,) = seen[net[0]]
    assert image is None and t.equal(weight, net[0].weight.grad) and bias.shape == (2,)
    assert output.min() == 0 < output.max()
    assert [tuple(grad.shape) for grad in seen[net[3]][0]] == [(3,), (5, 8), (8, 3)]


def test_subclasses_in_the_usual_ways(t):
    class Wrapper(t.nn.Module):
        def __init__(self, inner):
            super().__init__()
            self.inner, self.loose, self.count = inner, t.ones(1), t.nn.Buffer(t.zeros(1))

        def __getattr__(self, name):
            try:
                return t.nn.Module.__getattr__(self, name)
            except AttributeError:
                return getattr(super().__getattr__("inner"), name)

        def _apply(self, fn):
            self.loose = fn(self.loose)
            return super()._apply(fn)

    class Tagged(t.nn.Parameter):
        def __new__(cls, data, requires_grad=True, tag=None):
            self = super().__new__(cls, data * 2, requires_grad)
            self.tag = tag
            return self

    layer = t.nn.Linear(2, 3)
    layer.bias = Tagged(t.ones(3), tag="b")
    model = t.nn.Sequential(Wrapper(layer)).double()
    assert (model[0].out_features, model[0].loose.dtype, model[0].count.dtype) == (3, t.float64, t.float64)
    assert (layer.bias.tag, layer.bias.tolist()) == ("b", [2, 2, 2])
    assert list(model.state_dict()) == ["0.count", "0.inner.weight", "0.inner.bias"]
    model.set_submodule("0.inner", t.nn.Linear(2, 5))
    assert copy.deepcopy(model)[0].out_features == 5


def test_subclasses_of_convolutions_and_of_parameter(t):
    class Weight(t.nn.Parameter):
        def __new__(cls, data):
            return t.Tensor._make_subclass(cls, data, True)

    class LowRank(t.nn.Conv2d):
        def __init__(self, rank):
            super().__init__(1, 1, 3, bias=False)
            self.rank, self.weight = rank, Weight(t.ones(1, 1, 3, 3))

    class Own(t.nn.modules.conv._ConvNd):
        def __init__(self):
            super().__init__(2, 4, (3,), (1,), (0,), (1,), True, (0,), 1, False, "zeros")

    layer = LowRank(4)
    layer(t.ones(1, 1, 3, 3)).backward()
    assert layer.weight.grad.sum() == 9 and type(layer.weight) is Weight
    assert (
        Own().weight.shape == (2, 4, 3)
        and repr(Own()) == "Own(2, 4, kernel_size=(3,), stride=(1,), bias=False)"
    )


def test_a_tensors_hook_table_is_its_hooks(t):
    x = t.ones(1, requires_grad=True)
    x.register_hook(lambda grad: grad * 2)
    assert len(x._backward_hooks) == 1
    x._backward_hooks = OrderedDict()
    x.backward()
    assert x.grad == 1


def test_a_packed_sequence_made_by_hand_keeps_its_order(t):
    rnn = t.nn.utils.rnn
    packed = rnn.pack_sequence([t.ones(1, 1), t.ones(3, 1) * 2, t.ones(2, 1) * 3], enforce_sorted=False)
    rebuilt = rnn.PackedSequence(packed.data, packed.batch_sizes, packed.sorted_indices)
    assert [x.flatten().tolist() for x in rnn.unpack_sequence(rebuilt)] == [[1], [2, 2, 2], [3, 3]]
    layer = t.nn.GRU(1, 2)
    assert t.equal(layer(rebuilt)[1], layer(packed)[1])
