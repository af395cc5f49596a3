import inspect

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import debug, nn
from tinygrad_edu.autograd import Function, Op
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.formatting import numbers


class Split(Function):
    @staticmethod
    def forward(ctx, x, factor):
        ctx.factor = factor
        return x * factor, x.sum()

    @staticmethod
    def backward(ctx, grad_scaled, grad_total):
        return grad_scaled * ctx.factor + grad_total, None


def written_in_place(w):
    h = w * 2
    h[0] = w[1] * w[1]
    h[1:] *= 3
    return (h * h).sum()


def hooked(w):
    h = w * 2
    h.register_hook(lambda grad: grad * 10)
    return h.sum()


def recurrent(w):
    return nn.LSTM(3, 4, num_layers=2)(w.expand(5, 2, 3))[0].square().mean()


def convolutional(w):
    layers = nn.Sequential(nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.Dropout(), nn.MaxPool2d(2), nn.Flatten())
    return nn.functional.cross_entropy(layers(w * tg.randn(2, 1, 3, 3)), tg.tensor([0, 1]))


def attending(w):
    tokens = nn.Embedding(5, 3)(tg.tensor([[1], [1], [4]])) * w
    return nn.MultiheadAttention(3, 1)(tokens, tokens, tokens)[0].sum()


PROGRAMS = [
    lambda w: (w * tg.ones(2, 3) + w).tanh().sum(),
    lambda w: w[0] * w[0] + w[[1, 1]].sum() + w.sum(),
    lambda w: sum(part.sum() for part in Split.apply(w, 4)),
    lambda w: tg.stack([w] * 9).sum(),
    lambda w: w[:0].sum(),
    written_in_place,
    hooked,
    recurrent,
    convolutional,
    attending,
]


def build(program):
    tg.manual_seed(1)
    w = tg.tensor([0.5, -1.0, 2.0], requires_grad=True)
    return w, program(w)


@pytest.mark.parametrize("program", PROGRAMS)
def test_steps_leave_what_backward_leaves(program):
    expected, loss = build(program)
    loss.backward()
    w, loss = build(program)
    taken = list(debug.steps(loss))
    assert tg.equal(w.grad, expected.grad)
    assert all(step.rule and step.op in repr(step) for step in taken)
    # Read after the pass, each step's own share still adds up to the leaf's gradient.
    shares = [
        grad
        for step in taken
        for parent, grad in zip(step.node.parents, step.grad_inputs, strict=True)
        if parent is w._node
    ]
    assert tg.allclose(sum(shares), w.grad)


@pytest.mark.parametrize("program", PROGRAMS)
def test_looking_changes_nothing(program):
    expected, loss = build(program)
    loss.backward()
    w, loss = build(program)
    assert "Step 1" in debug.explain(loss)
    debug.draw(loss)
    debug.why_no_grad(loss, w)
    assert w.grad is None
    loss.backward()
    assert tg.equal(w.grad, expected.grad)
    for report in (debug.explain(loss), debug.draw(loss).dot, debug.why_no_grad(loss, w)):
        assert "w" in report
    assert tg.equal(w.grad, expected.grad)


def test_a_step_has_the_op_line_rule_and_gradients():
    w = tg.tensor([1.0, 2.0], requires_grad=True)
    product, line = w * tg.tensor([[3.0, 4.0], [5.0, 6.0]]), inspect.currentframe().f_lineno
    total, step, leaf = debug.steps(product.sum())
    assert (total.op, step.op, leaf.op) == ("Sum", "Mul", "AccumulateGrad")
    assert step.source == f"{__file__}:{line}"
    assert step.line.startswith("product, line = w *")
    assert (step.formula, step.rule) == ("out = a * b", "grad_a = grad * b\ngrad_b = grad * a")
    assert step.grad_output.tolist() == [[1, 1], [1, 1]]
    assert step.grad_inputs[0].tolist() == [8, 10] and step.grad_inputs[1] is None


def test_steps_are_lazy_and_leave_the_callers_settings_alone():
    w = tg.ones(2, requires_grad=True)
    loss, settings = (w * w).sum(), np.geterr()
    for step in debug.steps(loss):
        assert np.geterr() == settings and tg.is_grad_enabled()
        assert (w.grad is not None) == (step.op == "AccumulateGrad")
        step.grad_output.zero_()
    assert w.grad.tolist() == [2, 2]
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()


def test_steps_take_what_backward_takes():
    w = tg.ones(2, requires_grad=True)
    out = w * w
    with pytest.raises(RuntimeError, match="only for scalar outputs"):
        debug.steps(out)
    for _ in range(2):
        list(debug.steps(out, tg.tensor([1.0, 3.0]), retain_graph=True))
    assert w.grad.tolist() == [4, 12]


@pytest.mark.parametrize("tool", [debug.steps, debug.explain, debug.draw])
def test_a_loss_with_no_graph_is_refused_with_the_reason(tool):
    with pytest.raises(RuntimeError, match="does not require grad"):
        tool(tg.ones(1))
    with pytest.raises(TypeError, match=r"not loss\.item\(\)"):
        tool(0.5)


def test_explain_works_through_broadcasts_and_branches():
    x = tg.tensor([[1.0, 2.0], [3.0, 4.0]])
    w = tg.tensor([0.5, -1.0], requires_grad=True)
    h = w * x
    loss = (h * 3 + h).sum()
    text = " ".join(debug.explain(loss).split())
    assert "Step 4: Mul made h, [2, 2] test_steps_and_explain.py:" in text
    assert "h = w * x formula h = w * x values w = [0.5, -1] x = [[1, 2], [3, 4]] h = [[0.5, -2]," in text
    assert "grad_h = d loss / d h = [[4, 4], [4, 4]] It was used 2 times" in text
    assert "from step 2 (Add): [[1, 1], [1, 1]] from step 3 (Mul): [[3, 3], [3, 3]]" in text
    assert (
        "rule grad_w = grad_h * x sends to w: [[4, 4] * [[1, 2] = [[ 4, 8], [4, 4]] [3, 4]] [12, 16]]" in text
    )
    assert "w was broadcast from [2] to [2, 2], so sum over axis 0: [16, 24]" in text
    assert "Step 5: w, a leaf, [2]" in text


def test_explain_runs_no_hook_and_fills_no_retained_grad():
    calls = []
    h = tg.ones(2, requires_grad=True) * 2
    h.retain_grad()
    h.register_hook(calls.append)
    assert "has a hook" in debug.explain(h.sum())
    assert not calls and h.grad is None


def test_explain_after_backward_keeps_the_rules_and_says_why_there_are_no_numbers():
    w = tg.ones(2, requires_grad=True)
    loss = w.exp().sum()
    loss.backward()
    text = debug.explain(loss)
    assert (
        "grad_w = grad_exp_out * exp_out" in text
        and "retain_graph=True" in text
        and "w.grad = [2.718, 2.718]" in text
    )


def test_explain_abridges_large_arrays_and_long_graphs():
    h = tg.ones(100, 100, requires_grad=True)
    for _ in range(300):
        h = h + 1
    text = debug.explain(h)
    assert "d sum(h) / d h = a [100, 100] array, all 1" in text and "101 more nodes" in text
    assert "Step 301" in debug.explain(h, limit=None)


def test_names_come_from_modules_variables_and_assignments():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(nn.Linear(2, 2))

        def forward(self, x):
            hidden = self.body(x).tanh()
            return hidden * 2

    first, second, extras = Net(), Net(), [tg.ones(2, requires_grad=True)]
    text = debug.explain((first(tg.ones(1, 2)) * extras[0]).sum())
    assert "Tanh made hidden" in text and ": body.0.weight, a leaf" in text and "extras[0], a leaf" in text
    text = debug.explain(second(first(tg.ones(1, 2))).sum())
    assert "first.body.0.bias" in text and "second.body.0.bias" in text and "hidden#2" in text
    assert "offset, a leaf" in debug.explain(extras[0].sum(), names={"offset": extras[0]})


def test_an_op_with_no_docstring_shows_its_code_as_its_rule():
    class Cube(Op):
        def forward(self, x):
            return x**3

        def backward(self, grad, x):
            return grad * 3 * x**2

    w = tg.ones(1, requires_grad=True)
    assert next(debug.steps(Cube().apply(w))).rule == "return grad * 3 * x ** 2"
    assert "return (grad_scaled * ctx.factor + grad_total, None)" in debug.explain(Split.apply(w, 2)[1])


def test_every_op_of_the_library_states_its_rule():
    def family(base):
        return [each for kind in base.__subclasses__() for each in (kind, *family(kind))]

    ops = [op for op in family(Op) if op.__module__.startswith("tinygrad_edu.") and not op.__subclasses__()]
    ops = [op for op in ops if not op.__module__.startswith("tinygrad_edu.exercises")]
    assert len(ops) > 50
    assert [op.__name__ for op in ops if graph._formula_and_rule(op)[1] == graph._body(op.backward)] == []


@pytest.mark.parametrize(
    "array, text",
    [
        (np.float32(-0.0), "0"),
        (np.array([True, False]), "[1, 0]"),
        (np.array([[1.5], [2]]), "[[1.5], [2]]"),
        (np.arange(8).reshape(2, 2, 2), "[[[0, 1],\n  [2, 3]],\n [[4, 5],\n  [6, 7]]]"),
        (np.zeros((0, 3)), "an empty [0, 3] array"),
        (np.array([0, 2] * 50), "a [100] array, from 0 to 2, rms 1.41, 50% zeros"),
        (np.array([np.nan, 1] * 50), "a [100] array with 50 NaN, otherwise all 1"),
        (np.array([-np.inf, 1, 3] * 10), "a [30] array with 10 -inf, otherwise from 1 to 3, rms 2.24"),
        (np.arange(1000) < 3, "a [1000] array, from 0 to 1, rms 0.0548, 99.7% zeros"),
    ],
)
def test_numbers(array, text):
    assert numbers(array) == text
