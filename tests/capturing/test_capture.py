"""A captured step gives what the eager step gives, or refuses. It is never stale in silence."""

import contextlib
import io
import linecache
import random
import subprocess
import sys
import types
import warnings
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as torch
from tinygrad_edu import nn, optim
from tinygrad_edu.capturing.replay import Replay
from tinygrad_edu.nn import functional as F
from tinygrad_edu.utils.data import DataLoader
from tinygrad_edu.vision import transforms


@pytest.fixture
def replays(monkeypatch):
    """A list that grows by one with each replay."""
    seen, run = [], Replay.run
    monkeypatch.setattr(Replay, "run", lambda self, tensors: seen.append(1) or run(self, tensors))
    return seen


def plain(value):
    return (
        [plain(item) for item in value]
        if isinstance(value, tuple | list)
        else torch.as_tensor(value).tolist()
    )


def results(function):
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    rng = np.random.default_rng(0)
    inputs = [(torch.tensor(rng.normal(size=(4, 4))), torch.tensor(rng.integers(0, 4, 4))) for _ in range(20)]
    outputs = [function(x, y) for x, y in inputs]  # kept to the end: a later call must not overwrite one
    return repr(plain([outputs, inputs]))


def zeros_then_add(x):
    total = torch.tensor([0.0, 1.0, 2.0, 3.0], dtype=x.dtype)
    total += x[0]
    return total


def write_through_a_view(x, y):
    x = x.clone()
    x.T[y] = x * 2
    x[x > 1] = 0
    return x


class Cube(torch.autograd.Op):
    def forward(self, x):
        self.square = x * x
        return self.square * x

    def backward(self, grad):
        return 3 * grad * self.square


class SineAndDouble(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.sin(), 2 * x

    @staticmethod
    def backward(ctx, grad_sine, grad_double):
        return grad_sine * ctx.saved_tensors[0].cos() + 2 * grad_double


def slope(function, x, create_graph=False):
    x = x.clone().requires_grad_()
    (grad,) = torch.autograd.grad(function(x).sum(), x, create_graph=create_graph)
    if create_graph:
        grad.square().sum().backward()
    return x.grad if create_graph else grad


REPLAYED = [
    *(
        "x * (x > 0)",
        "x.argmax(1)",
        "x.sort()",
        "x[y]",
        "x + torch.randn(4)",
        "F.dropout(x)",
        "F.one_hot(y, 4)",
    ),
    *("x.mul_(2)", "x.gather(1, y[:, None])", "x.topk(2)", "x.scatter(1, y[:, None], 0.5)", "x.sum().item()"),
    *(
        "torch.randperm(4)",
        "torch.multinomial(x.exp(), 2)",
        "x.clone().uniform_()",
        "torch.bernoulli(x.sigmoid())",
    ),
    *("torch.normal(x, 1.0)", "torch.randint(9, (3,))", "zeros_then_add(x)", "write_through_a_view(x, y)"),
    *("F.cross_entropy(x, y, x[0].exp(), ignore_index=1)", "F.max_pool2d(x[None], 2, return_indices=True)"),
    *(
        "torch.distributions.Categorical(logits=x).log_prob(y)",
        "torch.distributions.Categorical(logits=x).sample()",
    ),
    *(
        "torch.distributions.Normal(x, x.exp()).rsample()",
        "x.nan_to_num()",
        "torch.tensor(x)",
        "x.long()",
        "(x, 3)",
    ),
    *("slope(lambda x: Cube().apply(x), x)", "slope(lambda x: sum(SineAndDouble.apply(x)), x)"),
    *("slope(lambda x: x[y] * x[0], x)", "slope(lambda x: (x.relu() * x).tanh(), x, create_graph=True)"),
]
EITHER = [
    *("x[x > 0].sum()", "x[y[0]]", "x * x[0, 0].item()", "x if x.sum() > 0 else -x", "x * random.random()"),
    *("x * np.random.rand()", "-x if random.random() < 0.2 else x", "x * float(x.max() > 2)", "y.unique()"),
    *(
        "torch.from_numpy(x.numpy() * 2)",
        "torch.tensor(x.tolist())",
        "x.nonzero()",
        "max(x.sum().item(), -3.0)",
    ),
    *("x.repeat_interleave(y, 0)", "x[: int(y[0])]", "F.one_hot(y)", "x.median()", "x.__deepcopy__({})"),
    *("slope(lambda x: F.leaky_relu(x) ** 2, x, True)", "slope(lambda x: F.cross_entropy(x, y), x, True)"),
]


@pytest.mark.parametrize("source", REPLAYED)
def test_what_passes_the_door_is_replayed(source, replays):
    function = eval(f"lambda x, y: {source}")
    assert results(torch.capture(function)) == results(function)
    assert len(replays) >= 15


@pytest.mark.parametrize("source", EITHER)
def test_anything_else_is_right_or_refused(source):
    function = eval(f"lambda x, y: {source}")
    with contextlib.suppress(torch.CaptureError):
        assert results(torch.capture(function)) == results(function)


def training(wrap, change, steps=40):
    """The losses, and the final state. `change(world)` is called half way."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.LeakyReLU(), nn.Linear(8, 1))
    world = types.SimpleNamespace(model=model, optimizer=optim.SGD(model.parameters(), 0.01), losses=[])
    world.weights, world.offset, world.power, world.array = (
        {"size": 1.0},
        torch.zeros(1),
        2,
        np.ones(1, np.float32),
    )

    @wrap
    def step(x):
        world.optimizer.zero_grad()
        error = world.model(x) * torch.tensor(world.array) + world.offset
        loss = error.pow(world.power).mean() * world.weights["size"]
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        world.optimizer.step()
        return loss

    losses = []
    for number in range(steps):
        if number == steps // 2:
            change(world)
        losses.append(step(torch.randn(5 if number % 7 == 6 else 8, 4)))
    grads = [p.grad for p in model.parameters() if p.grad is not None]
    return plain([losses, list(model.state_dict().values()), grads]), len(world.losses)


CHANGES = [
    "w.model.eval()",
    "w.model[2].p = 0.1",
    "w.model[1].momentum = 0.9",
    "w.model[3].negative_slope = 0.5",
    "w.model[3] = nn.Tanh()",
    "w.model.append(nn.Sigmoid())",
    "w.model[0].requires_grad_(False)",
    "w.model[0].weight = nn.Parameter(torch.ones(8, 4))",
    "w.model[0].weight.data = torch.ones(8, 4)",
    "w.model[0].weight.data.mul_(0.5)",
    "w.model.load_state_dict({k: v * 2 for k, v in w.model.state_dict().items()})",
    "w.model.zero_grad()",
    "w.model[0].register_forward_hook(lambda module, args, out: out + 1)",
    "w.model[0].register_forward_hook(lambda *seen: w.losses.append(1))",
    "w.model[4].register_full_backward_hook(lambda module, into, out: (into[0] * 2,))",
    "w.model[0].weight.register_hook(lambda grad: grad * 0)",
    "w.model[0].weight.register_hook(lambda grad: w.losses.append(1))",
    "w.optimizer.param_groups[0]['lr'] = 0.1",
    "w.optimizer.param_groups[0].update(momentum=0.9, weight_decay=0.1)",
    "w.optimizer.param_groups[0]['params'].pop()",
    "w.optimizer.load_state_dict(optim.SGD(w.model.parameters(), 0.2).state_dict())",
    "w.optimizer = optim.Adam(w.model.parameters())",
    "w.weights['size'] = 3.0",
    "w.power = 4",
    "w.offset = torch.ones(1)",
    "w.offset += 1",
    "w.array[0] = 2",
]


@pytest.mark.filterwarnings("ignore:These parameters were made after the optimizer")
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_between_steps_is_followed(change, replays):
    def run(wrap):
        return training(wrap, lambda world: exec(change, globals() | {"w": world}))

    assert run(torch.capture) == run(lambda step: step)
    assert len(replays) >= (10 if "append(1)" in change else 22)


@pytest.mark.parametrize(
    "block",
    [
        "nn.modules.module.register_module_forward_hook(lambda module, args, out: out * 0.5)",
        "w.model[0].weight.register_post_accumulate_grad_hook(lambda weight: weight.grad.zero_() is None or None)",
        "torch.autograd.graph.saved_tensors_hooks(lambda saved: saved.round(), lambda saved: saved)",
    ],
)
def test_hooks_that_no_module_holds_are_followed(block, replays):
    def run(wrap):
        with contextlib.ExitStack() as stack:
            return training(wrap, lambda world: stack.enter_context(eval(block, globals() | {"w": world})))

    assert run(torch.capture) == run(lambda step: step)
    assert len(replays) >= 10


def test_a_schedule_and_accumulated_gradients_need_no_new_recordings(replays):
    def run(wrap):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.MaxPool2d(2), nn.Flatten(2), nn.LSTM(4, 3))
        optimizer = optim.Adam(model.parameters())
        schedule = optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=30)
        accumulate, update = wrap(lambda x: model(x)[0].square().mean().backward()), wrap(optimizer.step)
        for _ in range(30):
            optimizer.zero_grad()
            for _ in range(2):
                accumulate(torch.randn(3, 1, 6, 6))
            update()
            schedule.step()
        return plain(list(model.parameters()))

    assert run(torch.capture) == run(lambda step: step)
    assert len(replays) >= 75


def test_a_method_and_an_update_by_hand(replays):
    def run(wrap):
        class Line:
            def __init__(self):
                self.w, self.slow = torch.ones(3, requires_grad=True), torch.zeros(3)

            @wrap
            def step(self, x, *, rate):
                (self.w * x).square().sum().backward()
                with torch.no_grad():
                    self.w -= rate * self.w.grad
                self.w.grad.zero_()
                self.slow.data = 0.9 * self.slow.data + 0.1 * self.w.data
                return {"w": self.w, "copy": self.w.detach().clone()}

        torch.manual_seed(0)
        line = Line()
        outputs = [line.step(torch.randn(3), rate=0.1 / (1 + number // 10)) for number in range(20)]
        assert outputs[-1]["w"] is line.w
        return plain([[output["copy"] for output in outputs], line.slow])

    assert run(torch.capture) == run(lambda step: step)
    assert len(replays) >= 10


def test_a_result_that_still_needs_its_graph_has_it():
    layer = nn.Linear(2, 1)
    forward = torch.capture(layer)
    for count in range(1, 7):
        forward(torch.ones(1, 2)).backward()
        assert layer.bias.grad == count
    with pytest.raises(torch.CaptureError, match="returns a tensor with its graph"):
        print(forward.program)


def test_an_argument_that_was_also_a_variable_of_the_step():
    fixed = torch.ones(2)
    step = torch.capture(lambda x, y: x + 10 * y + 100 * fixed)
    for _ in range(4):
        assert step(fixed, fixed).tolist() == [111, 111]
    assert step(torch.zeros(2), 2 * fixed).tolist() == [120, 120]


def test_a_scalar_argument_sees_a_write_to_the_tensor_that_it_is_part_of(replays):
    def run(wrap):
        total = torch.zeros(3)

        @wrap
        def step(first, rate):
            grown = rate * 2
            total.add_(grown)
            return first * 3

        return plain([step(total[0], torch.tensor(float(rate))) for rate in range(8)])

    assert run(torch.capture) == run(lambda step: step) and replays


def test_a_replayed_update_counts_as_a_write():
    w = torch.ones(2, requires_grad=True)
    step = torch.capture(torch.no_grad()(lambda: w.mul_(2)))
    for _ in range(5):
        loss = (w * w).sum()
        step()
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("log.append(x)", "`log`"),
        ("state.count += 1", "`state.count`"),
        ("print('hello')", "sys.stdout"),
        ("print(x)", "outside the step"),
        ("schedule.step()", "schedule"),
        ("x = x * next(numbers)", "numbers"),
        ("x = x + int(rng.random())", "rng"),
        ("x = x * x.sum().item()", "item"),
        ("x = transforms.RandomHorizontalFlip()(x.view(1, 1, 2))", "random numbers"),
        ("x = sum(batch[0] for batch in DataLoader(x, shuffle=True))", "random numbers"),
    ],
)
def test_what_a_replay_would_skip_is_refused_at_its_line(line, complaint):
    optimizer = optim.SGD([torch.ones(1, requires_grad=True)])
    optimizer.step()
    names = dict(
        log=[], state=types.SimpleNamespace(count=0), numbers=iter([1] * 9), rng=np.random.default_rng(0)
    )
    names |= dict(transforms=transforms, DataLoader=DataLoader)
    names["schedule"] = optim.lr_scheduler.StepLR(optimizer, 1)
    exec(compile(f"def step(x):\n    x = x + 1\n    {line}\n    return x * 2", "student.py", "exec"), names)
    step = torch.capture(names["step"])
    with (
        pytest.raises(torch.CaptureError, match=f"student.py:3.*{complaint}"),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        for _ in range(4):
            step(torch.rand(2))


def test_a_value_that_cannot_be_watched_is_caught_by_recording_again(tmp_path):
    (path := tmp_path / "scale").write_text("2")
    step = torch.capture(lambda x, name=str(path): x * float(open(name).read()))  # noqa: SIM115
    with pytest.raises(torch.CaptureError, match="may have used the old value"):
        for number in range(20):
            path.write_text("2" if number < 5 else "3")
            step(torch.ones(1))


def test_a_step_that_never_settles_says_so():
    step = torch.capture(lambda x, scale: x * scale)
    with pytest.warns(UserWarning, match="keep changing"):
        assert [step(torch.ones(()), scale).item() for scale in range(250)] == list(range(250))


@pytest.mark.parametrize(
    "bad, complaint",
    [(-1.0, "Sqrt gave nan for -1"), (0.0, "derivative of Sqrt"), (float("nan"), "its data")],
)
def test_the_first_nan_of_a_replay_is_reported(bad, complaint, replays):
    w = torch.ones(2, requires_grad=True)

    @torch.capture
    def step(x):
        w.grad = None
        root = (w * x).sqrt()
        root.sum().backward()

    for _ in range(5):
        step(torch.ones(2))
    with pytest.warns(torch.MistakeWarning, match=complaint) as caught:
        step(torch.tensor([1.0, bad]))
    assert len(replays) == 3
    assert bad != bad or ".sqrt()" in linecache.getline(caught[0].filename, caught[0].lineno)


@pytest.mark.parametrize(
    "use, error",
    [
        (lambda y: F.embedding(y, torch.ones(3, 2)), IndexError),
        (lambda y: F.one_hot(y, 3), RuntimeError),
        (lambda y: torch.ones(3).gather(0, y), RuntimeError),
    ],
)
def test_a_bad_index_gets_the_same_error_in_a_replay(use, error, replays):
    step = torch.capture(use)
    for _ in range(4):
        step(torch.tensor([0, 2]))
    with pytest.raises(error) as eager:
        use(torch.tensor([0, -1]))
    with pytest.raises(error) as replayed:
        step(torch.tensor([0, -1]))
    assert str(replayed.value) == str(eager.value) and len(replays) == 3


def test_bad_labels_are_refused_in_a_replay_too():
    step = torch.capture(lambda y: F.cross_entropy(torch.zeros(2, 3), y))
    for _ in range(4):
        step(torch.tensor([0, 1]))
    with pytest.raises(IndexError, match="Target 7"), warnings.catch_warnings():
        step(torch.tensor([0, 7]))


STUDENT = """
import tinygrad_edu as torch

w = torch.ones(3, requires_grad=True)
optimizer = torch.optim.SGD([w], lr=0.1)

@torch.capture
def step(x):
    optimizer.zero_grad()
    h = w * x
    loss = h.sum()
    loss.backward()
    optimizer.step()
    return loss

for _ in range(4):
    step(torch.ones(3))
print(step.program)
breakpoint()
step(torch.ones(3))
"""


def test_the_program_has_the_students_names_and_a_debugger_can_step_through_it(tmp_path):
    (tmp_path / "net.py").write_text(STUDENT)
    done = subprocess.run(
        [sys.executable, "-c", f"import runpy; runpy.run_path({str(tmp_path / 'net.py')!r})"],
        input="step\n" * 250 + "continue\n",
        cwd=Path(torch.__file__).parents[1],
        capture_output=True,
        text=True,
    )
    for wanted in (
        "# net.py:10  h = w * x",
        "# grad_w = grad_h * x",
        "-> h = Mul_1.forward(w, x)",
        "-> return a * b",
    ):
        assert wanted in done.stdout, done.stderr
