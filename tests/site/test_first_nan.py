"""The op behind the first NaN. `make test-browser` runs these again under WebAssembly, where NumPy never objects."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn

INF = float("inf")


class Reciprocal(tg.autograd.Op):
    def forward(self, x):
        return 1 / x

    def backward(self, grad, out):
        return -grad * out * out


def in_place(x):
    return x.clone().div_(0.0) * 2


def without_a_graph(x):
    return x * x.detach().log()


CAUSES = {
    "log": ("Log gave -inf for 0", lambda x: x * -x.log()),
    "scalar": ("Log gave -inf for 0", lambda x: x[0].log() * 2),
    "division": ("Div gave inf for 1 and 0", lambda x: (1 / x).tanh() + 1 / x),
    "root": ("Sqrt gave nan for -1", lambda x: (x - 1).sqrt() + 1),
    "overflow": ("Exp gave inf for 100", lambda x: (x * 100).exp() * 2),
    "product": ("MatMul gave inf", lambda x: (x * 1e30)[:, None] @ (x * 1e30)[None]),
    "empty": ("Mean gave nan", lambda x: x[x > 5].mean()),
    "in place": ("Div gave nan", in_place),
    "no graph": ("Log gave -inf", without_a_graph),
    "own op": ("Reciprocal gave inf for 0", lambda x: Reciprocal().apply(x) * 2),
    "derivative": ("The derivative of Sqrt", lambda x: x.sqrt()),
    "data": ("was given nan in its data", lambda x: x * tg.tensor([1, np.nan, 1]).exp()),
    # An infinity that was asked for is not the cause.
    "mask": ("Softmax gave nan", lambda x: x.masked_fill(x > -1, -INF).softmax(0)),
    "where": ("Softmax gave nan", lambda x: tg.where(x > -1, -INF, x).softmax(0)),
    "pad": ("Mul gave nan", lambda x: nn.functional.pad(x, (1, 0), value=-INF) * 0),
    "clamp": ("Mul gave nan", lambda x: x.clamp(min=INF) * 0),
}


@pytest.mark.parametrize("name", CAUSES)
def test_the_warning_names_the_op_that_began_it(name):
    words, function = CAUSES[name]
    x = tg.tensor([0.0, 1.0, 2.0], requires_grad=True)
    with pytest.warns(tg.MistakeWarning, match=words):
        function(x).sum().backward()


@pytest.mark.parametrize("name", ["log", "division", "overflow", "mask", "derivative"])
def test_a_captured_step_names_it_too(name):
    words, function = CAUSES[name]
    w = tg.ones(3, requires_grad=True)

    @tg.capture
    def step(x):
        w.grad = None
        function(w * x).sum().backward()

    for _ in range(4):
        step(tg.tensor([-2.0, 0.5, 0.5]) if name == "mask" else tg.tensor([0.1, 0.2, 0.3]))
    with pytest.warns(tg.MistakeWarning, match=words):
        step(tg.tensor([0.0, 1.0, 2.0]))
