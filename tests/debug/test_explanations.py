"""What `explain` and the page say is true of the student's program."""

import re

import numpy as np
import pytest
from ops.op_cases import CASES
from ops.test_every_op import inputs_for, outputs_of

import tinygrad_edu as tg
from tinygrad_edu import debug, nn
from tinygrad_edu.autograd.support import door
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.slices import part_of
from tinygrad_edu.debug.values import Values
from tinygrad_edu.nn import functional as F


def flat(report):
    return " ".join(report.split())


def test_the_students_names_and_plain_numbers_stand_in_the_rule():
    a, b = tg.tensor(2.0, requires_grad=True), tg.tensor(-5.0, requires_grad=True)
    left, right = 3 * b, a * b
    text = flat(debug.explain(left + right - tg.tensor(1.5)))
    assert "formula left = 3 * b values b = -5 left = -15" in text and "a = 3" not in text
    assert "rule grad_b = grad_left * 3 sends to b: 1 * 3 = 3" in text
    assert "grad_a = grad_right * b grad_b = grad_right * a sends to a: 1 * (-5) = -5 to b: 1 * 2 = 2" in text
    assert "loss = add_out - 1.5" in text


def test_a_step_quotes_its_own_part_of_the_line():
    a, é = tg.tensor(2.0, requires_grad=True), tg.tensor(-5.0, requires_grad=True)
    loss = 3 * é + a * 2
    quoted = re.findall(r"\.py:\d+  (.*)", debug.explain(loss))
    assert quoted[:3] == ["loss = 3 * é + a * 2", "a * 2", "3 * é"]


def test_a_letter_of_the_formula_gives_way_to_a_students_name():
    p, y = tg.zeros(1, 2, requires_grad=True), tg.tensor([0])
    assert "grad_p = grad_loss * (p' - one_hot(y)) / n" in debug.explain(F.cross_entropy(p, y))


def test_a_missing_bias_is_left_out_of_the_formula():
    layer, x = nn.Linear(2, 1, bias=False), tg.ones(1, 2)
    assert "formula loss = x @ weight.T values" in flat(debug.explain(layer(x)))


@pytest.mark.parametrize("size", [4, 400])  # a large operand of an Add is not saved
def test_slices_have_their_own_names(size):
    w, X = tg.ones(size, requires_grad=True), tg.rand(100, size)
    x_test, x_train = X.split([60, 40])
    assert "= w * x_train" in debug.explain(w * x_train) and "= w + x_train" in debug.explain(w + x_train)
    del x_test, x_train
    assert "= w * X[64:96]" in debug.explain(w * X[64:96])
    assert re.search(r"= w \+ (X\[3\]|\(part of X\))\n", debug.explain(w + X[3]))


def test_a_loops_earlier_turns_have_true_names():
    cell, h = nn.RNNCell(2, 3), tg.zeros(1, 3)
    for row in tg.rand(3, 1, 2):
        h = cell(row, h)
    text = debug.explain(h)
    assert "made h#2" in text and "part of row" not in text


def test_a_part_is_named_by_code_that_gives_it():
    X = np.arange(60.0).reshape(3, 4, 5)
    for code in (
        "[1]",
        "[1:2]",
        "[:, 2]",
        "[1:3, 1:3, 4]",
        "[2, 3, 4, ...]",
        ".T",
        ".reshape(12, 5)",
        "[..., :1]",
    ):
        part = eval(f"X{code}")
        named = eval(f"X{part_of(X, part)}")
        assert np.shape(named) == part.shape and (named == part).all()
    assert part_of(X, X[::2]) is None and part_of(X[0], X[1]) is None


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("weights", [None, [1.0, 2.0, 5.0]])
@pytest.mark.parametrize("ignored", [-100, 1])
def test_a_losss_rule_gives_its_numbers(reduction, weights, ignored):
    scores, labels = tg.randn(4, 3, requires_grad=True), tg.tensor([0, 1, 2, 2])
    loss = F.cross_entropy(
        scores, labels, weights and tg.tensor(weights), ignore_index=ignored, reduction=reduction
    )
    step = next(debug.steps(loss, tg.ones_like(loss)))
    weight = tg.tensor(weights or [1.0] * 3)[labels] * (labels != ignored)
    rule, _, count = step.rule.partition(", where n = ")
    letters = {
        "grad": 1,
        "p": scores.softmax(1),
        "one_hot": F.one_hot,
        "labels": labels,
        "weight": weight[:, None],
    }
    expected = eval(rule.partition(" = ")[2], letters | {"n": eval(count or "4", {"weight": weight})})
    assert tg.allclose(step.grad_inputs[0], expected, atol=1e-6)
    assert ("mean(" in step.formula) == (reduction == "mean" and not count)


def test_every_loss_follows_its_reduction():
    x, target = tg.rand(3, requires_grad=True), tg.rand(3)
    for loss in (F.mse_loss, F.smooth_l1_loss, F.binary_cross_entropy, F.binary_cross_entropy_with_logits):
        step = next(debug.steps(loss(x, target, reduction="sum")))
        assert step.formula.startswith("out = sum(") and "/ n" not in step.rule
        assert step.formula.count("(") == step.formula.count(")")


def test_settings_are_stated():
    x = tg.ones(1, 1, 4, 4, requires_grad=True)
    assert "along dimensions 2 and 3, with n = 16" in debug.explain(x.mean((2, 3)))
    assert "index = [0, :, 1:3]" in debug.explain(x[0, :, 1:3])
    assert "with stride = (2, 2)\n" in debug.explain(nn.Conv2d(1, 1, 2, stride=2)(x))
    assert "with size = (2, 2) and stride = (2, 2)" in debug.explain(F.max_pool2d(x, 2))


TROUBLE = {
    "((w - 1.5).log() + w).sum()": "loss is NaN. It begins where Log gives NaN for -0.5.*See step 3",
    "((w * 100).exp() / (w * 100).exp()).sum()": "where Exp gives inf for 100",
    "(w + tg.tensor([0, tg.nan, 0])).sum()": "where Add is given NaN in its data",
    "(w + tg.tensor([0, -tg.inf, 0])).softmax(0).log().sum()": "loss is -inf. It begins where Log gives -inf for 0",
    "(w - tg.inf).softmax(0).sum()": "where Softmax gives NaN",
    "(w - 1).sqrt().sum()": "loss is finite, but the gradient of w holds inf.*derivative of Sqrt.*See step 2",
    "w.data.fill_(tg.nan).new_ones(3) @ w": "with w, which already holds NaN",
}


@pytest.mark.parametrize("code", TROUBLE)
def test_trouble_is_traced_to_its_first_node(code):
    w = tg.tensor([1.0, 2.0, 3.0], requires_grad=True)
    loss = eval(code, {"w": w, "tg": tg})
    assert re.search(TROUBLE[code], debug.explain(loss).splitlines()[1])


def test_a_mask_is_not_taken_for_trouble():
    w = tg.ones(6, 6, requires_grad=True)
    text = debug.explain(w.masked_fill(tg.ones(6, 6).triu(1).bool(), -tg.inf).softmax(1)[:, 0].sum())
    assert "with 15 -inf, otherwise all 1" in text and "do no harm" in text and "nan" not in text.lower()


def test_values_that_have_changed_since_are_not_shown():
    w, data = tg.tensor([7.0], requires_grad=True), tg.tensor([5.0])
    loss = (w + data + 1).sum()
    data.zero_()
    with tg.no_grad():
        w.fill_(99)
    text = debug.explain(loss)
    assert "no longer known" in text and "99" not in text and "data = [0]" not in text and "loss = 13" in text


@pytest.mark.parametrize("name", CASES)
def test_the_forward_values_of_every_op_are_the_real_ones(name):
    for function, *shapes in CASES[name]:
        real = {}

        def record(passage, real=real):
            if passage.kind == "forward":
                real[passage.function] = np.copy(passage.result)

        door.onlookers.append(record)
        try:
            loss = sum(part.sum() for part in outputs_of(function(*inputs_for(shapes, tg.float64))))
        finally:
            door.onlookers.pop()
        values = Values(nodes := graph.graph_of(loss), [])
        for node in real.keys() & nodes:
            assert values[node] is None or np.allclose(values[node], real[node], equal_nan=True)
        assert "Step 1" in debug.explain(loss)
