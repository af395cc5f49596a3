import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


@pytest.mark.parametrize("base", [tg.Tensor, nn.Parameter])
@pytest.mark.parametrize("hook", ["__torch_function__", "__torch_dispatch__"])
def test_a_subclass_that_would_intercept_functions_is_refused_by_name(base, hook):
    with pytest.raises(NotImplementedError, match=f"Counted defines {hook}"):
        type("Counted", (base,), {hook: classmethod(lambda *args: None)})


def test_a_subclass_of_tensor_is_refused_since_ops_would_forget_it():
    with pytest.raises(NotImplementedError, match="Tagged: subclasses of Tensor"):
        type("Tagged", (tg.Tensor,), {})


@pytest.mark.parametrize("use", [tg.mean, lambda x: tg.add(tg.ones(2), x), lambda x: tg.cat([x, x])])
def test_an_object_that_would_intercept_functions_is_refused_by_name(use):
    with pytest.raises(NotImplementedError, match="Diagonal defines __torch_function__"):
        use(type("Diagonal", (), {"__torch_function__": None})())


def test_a_subclass_of_parameter_is_learned(t):
    class Tagged(t.nn.Parameter):
        pass

    layer = t.nn.Linear(2, 1)
    layer.bias = Tagged(t.zeros(1))
    out = layer(t.ones(3, 2))
    out.sum().backward()
    assert (type(out), layer.bias.grad.tolist()) == (t.Tensor, [3])
