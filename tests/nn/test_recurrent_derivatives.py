"""The hand-written derivatives of the recurrent cells, against finite differences."""

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU", "RNNCell", "LSTMCell", "GRUCell"])
@pytest.mark.parametrize("bias", [True, False])
def test_a_recorded_backward_pass_gives_the_same_gradients_and_can_be_differentiated(kind, bias):
    layer = getattr(nn, kind)(2, 3, bias=bias).double()
    x = tg.randn((2, 2) if "Cell" in kind else (3, 2, 2)).double().requires_grad_()

    def run(x):
        out = layer(x)
        return out[0] if isinstance(out, tuple) else out

    leaves = [x, *layer.parameters()]
    plain, recorded = (tg.autograd.grad(run(x).sum(), leaves, create_graph=flag) for flag in (False, True))
    assert all(map(tg.allclose, plain, recorded))
    assert tg.autograd.gradcheck(run, x) and tg.autograd.gradgradcheck(run, x)
