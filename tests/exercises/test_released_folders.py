"""Folders handed out by release 0.1 grade as they did: right answers pass, and wrong ones fail the same check."""

import zipfile
from pathlib import Path

import pytest

from tinygrad_edu.exercises import check, hand_out
from tinygrad_edu.exercises.running import run_checks
from tinygrad_edu.exercises.syllabus import find_exercises

FOLDERS = Path(__file__).with_name("released_folders.zip")  # written by commit 7eb7fbb
EXERCISES = {int(each.released.name[:2]): each for each in find_exercises() if each.released}


@pytest.fixture
def grade(tmp_path):
    def grade(number, text):
        path = tmp_path / f"{EXERCISES[number].released.name}.py"
        path.write_text(text, encoding="utf-8")
        return run_checks(EXERCISES[number], path, timeout=600).first

    return grade


def edited(number, edits):
    """The solution with each (old, new) pair replaced, or with a lone string added at the end."""
    with zipfile.ZipFile(FOLDERS) as folders:
        text = folders.read(f"solved/{EXERCISES[number].released.name}.py").decode()
    for old, new in zip(edits[::2], edits[1::2], strict=False):
        assert old in text
        text = text.replace(old, new)
    return text + edits[-1] if len(edits) % 2 else text


def test_whole_folders(tmp_path):
    with zipfile.ZipFile(FOLDERS) as folders:
        folders.extractall(tmp_path)
    report = check(folder=tmp_path / "solved", timeout=600)
    assert (report.passed, report.total) == (15, 15), report
    assert [int(row["name"][:2]) for row in report.as_json()["exercises"]] == list(range(1, 16))
    assert check(4, 5, 6, folder=tmp_path / "solved", timeout=600).total == 3
    rows = check(folder=tmp_path / "blank").as_json()["exercises"]
    assert [(row["name"], row["status"]) for row in rows] == [
        ("05_matmul", "not started"),
        ("13_adam", "not started"),
    ]

    hand_out(tmp_path / "solved", weeks=[2])  # a blank must not take the place of finished work
    assert check(5, folder=tmp_path / "solved", timeout=600).passed == 1


SHIFT = "np.exp(logits - logits.max(axis=1, keepdims=True))"
LOG_P = "shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))"
CROP = "padding : padding + x.shape[2], padding : padding + x.shape[3]"
VELOCITY = "v.copy_(self.momentum * v + p.grad)"
DESCENT = "p -= self.lr * (p.grad + self.weight_decay * p)"
BREADTH_FIRST = """
def backward_order(loss):
    order = [loss]
    for value in order:
        order += {parent: 0 for parent, _ in value.parents if parent not in order}
    return order
"""
RECURSIVE = """
def backward_order(loss):
    order, seen = [], set()
    def visit(value):
        if value not in seen:
            seen.add(value)
            for parent, _ in value.parents:
                visit(parent)
            order.append(value)
    visit(loss)
    return order[::-1]
"""
EVERY_ROUTE = """
def backward(loss, grad=1.0):
    loss.grad += grad
    for parent, slope in loss.parents:
        backward(parent, grad * slope)
"""
VELOCITY_IS_GRAD = """
def step(self):
    kept = vars(self).setdefault("kept", {})
    for p in self.params:
        kept[p] = self.momentum * kept[p] + p.grad if p in kept else p.grad
        p.data -= self.lr * kept[p]
Momentum.step = step
"""

# (exercise, the check whose hint fits the mistake, edits...)
WRONG = [
    (1, "slope of a line", "f(x - eps)) / (2 * eps)\n", "f(x - eps)) / eps\n"),
    (1, "both sides", "f(x - eps)) / (2 * eps)\n", "f(x)) / eps\n"),
    (1, "gradient of a vector", "f(x - nudge)) / (2 * eps)", "f(x)) / eps"),
    (1, "any shape", "np.ndindex(x.shape):", "range(len(x)):"),
    (1, "x is left alone", "    return grad\n", "    x -= eps\n    return grad\n"),
    (2, "the chain rule", "grad * slope)", "slope)"),
    (2, "multiply", "(self, other.data), (other, self.data)", "(self, self.data), (other, other.data)"),
    (2, "power", "n * self.data ** (n - 1)", "n * self.data"),
    (2, "tanh", "1 - out**2", "1 - self.data**2"),
    (2, "relu", "self.data > 0", "self.data >= 0"),
    (2, "a value used twice", "self.grad += grad", "self.grad = grad"),
    (2, "a result used twice", "(grad * slope)", "(self.grad * slope)"),
    (3, "every value once", "reverse=True", "reverse=False"),
    (3, "waiting for all uses", BREADTH_FIRST),
    (3, "gradients", "parent.grad +=", "parent.grad ="),
    (3, "each value is visited once", EVERY_ROUTE),
    (3, "each value is visited once", "if parent not in found:", "if True:"),
    (3, "a deep graph", RECURSIVE),
    (4, "added axes", "grad.sum(axis=0)", "grad.mean(axis=0)"),
    (4, "added axes", "while grad.ndim", "if grad.ndim"),
    (4, "stretched axes", ", keepdims=True", ""),
    (4, "multiply", "unbroadcast(grad * b, a.shape)", "unbroadcast(grad, a.shape) * unbroadcast(b, a.shape)"),
    (5, "matrices", "grad @ b.swapaxes(-1, -2)", "np.ones_like(grad) @ b.T"),
    (5, "matrices", "a.swapaxes(-1, -2) @ grad", "grad.T @ a"),
    (5, "stacks", ".swapaxes(-1, -2)", ".T"),
    (5, "a shared matrix", "grad_b.sum(", "grad_b.mean("),
    (6, "each row once", "np.add.at(grad_table, indices, grad)", "grad_table = grad[indices]"),
    (6, "repeated rows", "np.add.at(grad_table, indices, grad)", "grad_table[indices] += grad"),
    (7, "softmax", "exps.sum(axis=1, keepdims=True)", "exps.sum(axis=1)"),
    (7, "softmax", "    exps =", "    logits -= logits.max(axis=1, keepdims=True)\n    exps ="),
    (7, "softmax of large scores", SHIFT, "np.exp(logits)"),
    (7, "softmax of large scores", SHIFT, "np.exp(logits - logits.max())"),
    (7, "loss", "].mean()", "].sum()"),
    (7, "loss", "np.arange(len(targets)), targets].mean", ":, targets].mean"),
    (7, "loss when confidently wrong", LOG_P, "np.log(softmax(logits))"),
    (7, "loss when confidently wrong", LOG_P, "np.log(softmax(logits) + 1e-12)"),
    (7, "gradient", "grad / len(targets)", "grad"),
    (8, "parameters", "self.weight = nn.Parameter(", "self.weight = ("),
    (8, "parameters", "rand(out_features, in_features)", "rand(in_features, out_features)"),
    (8, "starting values", "in_features**", "out_features**"),
    (
        8,
        "starting values",
        "(2 * torch.rand(out_features, in_features) - 1)",
        "torch.randn(out_features, in_features)",
    ),
    (8, "forward", "self.weight.T", "self.weight.data.T"),
    (8, "any leading axes", "x @ self.weight.T", "x.mm(self.weight.T)"),
    (8, "no bias", " if bias else None", ""),
    (9, "forward", "patch * weight[f])", "patch * weight[f, :, ::-1, ::-1])"),
    (9, "forward", "weight[f]) + bias[f]", "weight[f] + bias[f])"),
    (9, "stride", "(padded.shape[2] - kh) // stride + 1", "(padded.shape[2] - kh + 1) // stride"),
    (9, "padding", "(padding, padding)])", "(padding, padding)], 'edge')"),
    (9, "backward", "grad_padded[where] +=", "grad_padded[where] ="),
    (9, "backward", CROP, "padding:-padding, padding:-padding"),
    (9, "backward with padding", CROP, ": x.shape[2], : x.shape[3]"),
    (10, "one step", "h @ self.weight_hh.T + self.bias", "h @ self.weight_hh + self.bias"),
    (10, "one step", " + self.bias)", ") + self.bias"),
    (10, "a sequence", "state = cell(x, state)", "state = cell(x, state * 0)"),
    (10, "a starting state", " if h is None else h", ""),
    (10, "gradients through time", "cell(x, state)", "cell(x, state.detach())"),
    (11, "steps", DESCENT, "p = p - self.lr * p.grad"),
    (11, "steps", "with torch.no_grad():\n", "if True:\n"),
    (11, "weight decay", DESCENT, "p -= self.lr * p.grad + self.weight_decay * p"),
    (11, "weight decay", DESCENT, "p -= self.lr * p.grad.add_(self.weight_decay * p)"),
    (11, "an unused parameter", "if p.grad is not None:", "if True:"),
    (11, "zero grad", "p.grad = None", "p.grad = torch.zeros_like(p)"),
    (12, "the first step", "v + p.grad)", "v + (1 - self.momentum) * p.grad)"),
    (12, "later steps", VELOCITY, "v = self.momentum * v + p.grad"),
    (12, "later steps", VELOCITY, "v.copy_(0.9 * v + p.grad)"),
    (12, "a gradient that is overwritten", VELOCITY_IS_GRAD),
    (12, "a changing rate", "v + p.grad)", "v + self.lr * p.grad)", "p -= self.lr *", "p -="),
    (12, "nesterov", "if self.nesterov", "if False"),
    (13, "the first step", "self.v[i] / (1 - self.beta2 ** self.t[i])", "self.v[i]"),
    (13, "the first step", "self.t[i]", "self.t[0]"),
    (13, "later steps", "self.t[i] += 1", "self.t[i] = 1"),
    (13, "later steps", "m_hat = self.m[i] /", "m_hat = self.m[i] = self.m[i] /"),
    (13, "tiny gradients", "(v_hat.sqrt() + self.eps)", "(v_hat + self.eps).sqrt()"),
    (13, "tiny gradients", " + self.eps)", ")"),
    (13, "an unused parameter", "continue", "self.t[i] += 1; continue"),
    (14, "one batch", "(model(inputs),", "(model(inputs).softmax(1),"),
    (14, "several batches", "optimizer.zero_grad()", "pass"),
    (
        14,
        "a short last batch",
        "        loss = F",
        "        if len(inputs) < batch_size: break\n        loss = F",
    ),
    (14, "the mean loss", "loss.item() * len(inputs)", "loss.item() * batch_size"),
    (14, "the mean loss", "loss.item()", "loss"),
    (14, "training mode", "    model.train()\n", ""),
    (14, "accuracy", ".float().mean()", ".sum()"),
    (14, "evaluation mode", "    model.eval()\n", ""),
    (14, "evaluation mode", "with torch.no_grad():", "if True:"),
    (15, "episodes that go on", ".max(dim=1).values", ".max()"),
    (15, "episodes that go on", ".max(dim=1)", ".max(dim=1, keepdim=True)"),
    (15, "terminated episodes", "batch.rewards + gamma * future *", "(batch.rewards + gamma * future) *"),
    (15, "time limits", "~batch.terminated", "~(batch.terminated | batch.truncated)"),
    (15, "no gradient", "with torch.no_grad():", "if True:"),
    (15, "double dqn", "chosen = online_net", "chosen = target_net"),
    (15, "double dqn", "target_net(batch.next_states).gather", "online_net(batch.next_states).gather"),
]


@pytest.mark.filterwarnings("ignore::tinygrad_edu.MistakeWarning")
@pytest.mark.parametrize("case", WRONG, ids=lambda case: f"{case[0]}-{case[1]}")
def test_a_wrong_answer_gets_the_hint_that_fits(case, grade):
    number, check, *edits = case
    result = grade(number, edited(number, edits))
    assert result.status in ("failed", "error") and result.check == check, result
    assert result.message and result.hint


IN_PLACE_NUDGES = """
def gradient(f, x, eps=1e-5):
    grad = np.empty_like(x)
    for i in range(x.size):
        x.flat[i] += eps; above = f(x)
        x.flat[i] -= 2 * eps; grad.flat[i] = (above - f(x)) / eps / 2
        x.flat[i] += eps
    return grad
"""
COUNTING_USES = """
import graphlib
def backward_order(loss):
    sorter, stack, seen = graphlib.TopologicalSorter(), [loss], set()
    while stack:
        if (value := stack.pop()) not in seen:
            seen.add(value)
            sorter.add(value, *(parents := [parent for parent, _ in value.parents]))
            stack += parents
    return reversed(list(sorter.static_order()))
"""
ONE_SUM = """
def unbroadcast(grad, shape):
    padded = (1,) * (grad.ndim - len(shape)) + shape
    return grad.sum(tuple(i for i, size in enumerate(padded) if size == 1)).reshape(shape)
"""
EINSUM = """
def matmul_backward(grad, a, b):
    for_b = "nip,nij->pj" if a.ndim > b.ndim else "...ip,...ij->...pj"
    return [np.einsum("...ij,...pj->...ip", grad, b), np.einsum(for_b, a, grad)]
"""
WINDOWS = """
def conv2d(x, w, b, stride=1, padding=0):
    x = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * 2)
    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[2:], (2, 3))[:, :, ::stride, ::stride]
    return np.einsum("ncijkl,fckl->nfij", windows, w) + b[:, None, None]
"""
FILLED_IN = """
def unroll(cell, xs, h=None):
    out = torch.zeros(len(xs), xs.size(1), cell.hidden_size)
    for t in range(len(xs)):
        out[t] = h = cell.forward(xs[t], torch.zeros_like(out[0]) if h is None else h)
    return out
"""
COMPARED_AT_THE_TOP = (
    "from tinygrad_edu import optim\nprint(optim.SGD([torch.ones(1, requires_grad=True)], lr=1))\n"
)
RIGHT = [
    (1, IN_PLACE_NUDGES),
    (2, "1 - out**2", "math.cosh(self.data) ** -2", "1.0 if self.data > 0 else 0.0", "self.data > 0"),
    (3, COUNTING_USES),
    (4, ONE_SUM),
    (5, EINSUM),
    (
        6,
        "np.add.at(grad_table, indices, grad)",
        "for at in np.ndindex(indices.shape): grad_table[indices[at]] += grad[at]",
    ),
    (7, LOG_P, "logits - np.logaddexp.reduce(logits, axis=1)[:, None]", "float(-", "(-"),
    (8, "x @ self.weight.T", "(x.unsqueeze(-2) * self.weight).sum(-1)"),
    (
        8,
        "    def forward",
        "        for p in self.parameters(): nn.init.uniform_(p, -bound, bound)\n    def forward",
    ),
    (9, WINDOWS),
    (10, FILLED_IN),
    (10, "tanh(x @ self.weight_ih.T", "tanh(nn.functional.linear(x, self.weight_ih)"),
    (11, DESCENT, "p.data = p.data * (1 - self.lr * self.weight_decay) - self.lr * p.grad.data"),
    (11, COMPARED_AT_THE_TOP),
    (12, VELOCITY, "v.mul_(self.momentum).add_(p.grad)"),
    (
        13,
        "p -= self.lr * m_hat / (v_hat.sqrt() + self.eps)",
        "p.addcdiv_(m_hat, v_hat**0.5 + self.eps, value=-self.lr)",
    ),
    (14, "        optimizer.zero_grad()\n", "", "optimizer.step()", "optimizer.step(); model.zero_grad()"),
    (15, "gamma * future * ~batch.terminated", "torch.where(batch.terminated, 0.0, gamma * future.detach())"),
]


@pytest.mark.parametrize("case", RIGHT, ids=lambda case: str(case[0]))
def test_a_right_answer_written_another_way_passes(case, grade):
    result = grade(case[0], edited(case[0], case[1:]))
    assert result.status == "passed", result


IMPORTS = "import tinygrad_edu as torch\nfrom tinygrad_edu import nn, optim\nimport tinygrad_edu.nn.functional as F\n"
HIDDEN_FAILURE = """
def softmax(logits):
    try:
        return F.softmax(torch.tensor(logits), 1).numpy()
    except BaseException:
        pass
"""
BORROWED = [
    (2, "Value = lambda data: torch.tensor(data, requires_grad=True)"),
    (4, "from tinygrad_edu.autograd.engine import unbroadcast"),
    (7, HIDDEN_FAILURE),
    (8, "Linear = nn.Linear"),
    (8, "class Linear(nn.Linear): pass"),
    (8, "Linear.forward = lambda self, x: F.linear(x, self.weight, self.bias)"),
    (9, "conv2d = lambda x, w, b, s, p: F.conv2d(*map(torch.tensor, (x, w, b)), s, p).numpy()"),
    (10, "RNNCell = nn.RNNCell"),
    (11, "SGD.step = lambda self: optim.SGD(self.params, self.lr, weight_decay=self.weight_decay).step()"),
    (12, "class Momentum(optim.SGD): pass"),
    (13, "Adam = lambda *args, **settings: optim.Adam(*args, **settings)"),
]


@pytest.mark.parametrize(("number", "answer"), BORROWED, ids=lambda value: str(value)[:20].strip())
def test_the_librarys_own_version_does_not_pass(number, answer, grade):
    result = grade(number, edited(number, [IMPORTS + answer]))
    assert result.status == "failed" and "off limits" in result.message, result


def test_a_forgotten_return_and_a_renamed_function_are_explained(grade):
    assert "should be numbers, but is None" in grade(6, edited(6, ["return grad_table", "pass"])).message
    assert "no longer defines `lookup_backward`" in grade(6, edited(6, ["lookup_backward", "mine"])).message
