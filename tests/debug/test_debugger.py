"""Real pdb, driven by the commands that a student types."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import tinygrad_edu as tg
from tinygrad_edu import debug, nn
from tinygrad_edu.autograd.support.around_backward import watchers
from tinygrad_edu.autograd.support.source import is_library_file
from tinygrad_edu.nn import functional as F

IMPORTS = "import tinygrad_edu as tg\nfrom tinygrad_edu import debug, nn, optim\n"
STOP = re.compile(r"> (.+)\((\d+)\)([\w<>]+)\(\)")


def under_pdb(tmp_path, program, commands):
    script = tmp_path / "student.py"
    script.write_text(IMPORTS + textwrap.dedent(program), encoding="utf-8")
    environment = {
        **os.environ,
        "PYTHONBREAKPOINT": "pdb.set_trace",
        "PYTHONPATH": str(Path(tg.__file__).parent.parent),
        "PYTHONIOENCODING": "utf-8",
        "HOME": str(tmp_path),  # no .pdbrc
    }
    typed = "\n".join([*commands, "continue", ""])
    done = subprocess.run(
        [sys.executable, script],
        input=typed,
        capture_output=True,
        encoding="utf-8",
        env=environment,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


TWO_LAYERS = """
model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
x, y = tg.randn(5, 4), tg.tensor([0, 1, 2, 0, 1])
"""
GRAPHS = {
    "divided in place": TWO_LAYERS + "loss = model(x).sum()\nloss /= 3\n",
    "one multiply": "w = tg.tensor(3.0, requires_grad=True)\nloss = w * w\n",
    "two layers": TWO_LAYERS + "loss = nn.CrossEntropyLoss()(model(x), y)\n",
    "a view": TWO_LAYERS + "loss = model(x)[0, 0]\n",
    "deep": """
loss = tg.ones(1, requires_grad=True)
for _ in range(5000):
    loss = loss.tanh()
""",
    "after optimizer steps": TWO_LAYERS
    + """
optimizer = optim.Adam(model.parameters())
for _ in range(2):
    nn.MSELoss()(model(x), tg.ones(5, 3)).backward()
    optimizer.step()
    optimizer.zero_grad()
loss = nn.MSELoss()(model(x), tg.ones(5, 3))
""",
    "with zero_grad just before": TWO_LAYERS
    + """
optimizer = optim.SGD(model.parameters(), lr=0.1)
model(x).sum().backward()
optimizer.step()
loss = nn.functional.cross_entropy(model(x), y)
optimizer.zero_grad(set_to_none=False)
""",
}


@pytest.mark.parametrize("graph", GRAPHS)
def test_plain_step_reaches_a_derivative_in_40_stops_and_3_frames(tmp_path, graph):
    program = GRAPHS[graph] + "breakpoint()\nloss.backward()\n"
    output = under_pdb(tmp_path, program, ["step", "where", "p '='*9"] * 90)
    stops = 0
    for transcript in output.split("'========='"):
        *_, (filename, _, function) = STOP.findall(transcript)
        stack = re.findall(r"^[> ] (\S.*)\(\d+\)[\w<>]+\(\)", transcript.split("(Pdb) ")[-2], re.MULTILINE)
        stops += is_library_file[filename]
        if function == "backward" and Path(filename).name != "passes.py":
            break
    else:
        pytest.fail("no op's backward was reached")
    print(f"{graph}: {stops} stops")  # shown by pytest -rP
    assert stops <= 40
    assert 1 <= sum(is_library_file[filename] for filename in stack) <= 3


def test_the_five_nodes_of_the_guide_take_at_most_141_stops(tmp_path):
    program = """
    x = tg.tensor([1.0, 2.0, 3.0])
    w = tg.tensor(2.0, requires_grad=True)
    y = w * x
    loss = (y * y + y).sum()
    breakpoint()
    loss.backward()
    finished = True
    """
    output = under_pdb(tmp_path, program, ["step"] * 200).partition("-> finished = True")[0]
    assert 50 < sum("student.py" not in filename for filename, _, _ in STOP.findall(output)) <= 141


def test_break_at_leads_into_the_definition_of_a_kernel(tmp_path):
    program = """
    loss = nn.Conv2d(1, 1, 2)(tg.ones(1, 1, 3, 3)).sum()
    debug.break_at("conv2d")
    loss.backward()
    """
    stops = STOP.findall(under_pdb(tmp_path, program, ["step"] * 40))
    assert [Path(filename).parts[-2:] for filename, _, function in stops if function == "weight_gradient"][
        0
    ] == (
        "kernels",
        "conv.py",
    )


def test_break_at_opens_pdb_one_step_from_named_numbers(tmp_path):
    program = """
    w = tg.tensor([2.0, 3.0], requires_grad=True)
    h = w * tg.tensor([5.0, 7.0])
    debug.break_at(h)
    (h.sum() * 10).backward()
    print("finished", w.grad)
    """
    steps = ["step"] * (2 if sys.version_info >= (3, 13) else 1)  # 3.13 stops on the breakpoint() line itself
    output = under_pdb(
        tmp_path, program, [*steps, "p type(self).__name__, grad.tolist(), a.tolist(), b.tolist()"]
    )
    assert "student.py:5 (`h = w * tg.tensor([5.0, 7.0])`)" in output
    assert "('Mul', [10.0, 10.0], [2.0, 3.0], [5.0, 7.0])" in output
    assert "finished tensor([50., 70.])" in output


@pytest.fixture
def stops(monkeypatch):
    """The locals at each call of breakpoint()."""
    seen = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: seen.append(dict(sys._getframe(1).f_locals)))
    yield seen
    assert not watchers


@pytest.fixture
def net():
    model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3))
    return model, lambda: F.cross_entropy(model(tg.ones(2, 1, 6, 6)), tg.tensor([0, 2]))


@pytest.mark.parametrize(
    "name, shape",
    [
        ("relu", (2, 2, 4, 4)),
        ("ReLU", (2, 2, 4, 4)),
        ("ReluBackward0", (2, 2, 4, 4)),
        (nn.ReLU, (2, 2, 4, 4)),
        ("conv2d", (2, 2, 4, 4)),
        ("max_pool2d", (2, 2, 2, 2)),
        ("flatten", (2, 8)),
        ("linear", (2, 3)),
        ("cross_entropy", ()),
    ],
)
def test_break_at_an_op_by_any_of_its_names(stops, net, name, shape):
    debug.break_at(name)
    net[1]().backward()
    assert [stop["node"].shape for stop in stops] == [shape]


@pytest.mark.parametrize(
    "name", ["conv2d", "conv_transpose2d", "avg_pool2d", "view", "mm", "mse_loss", "BCELoss"]
)
def test_break_at_a_function_called_with_no_module(stops, name):
    w = tg.ones(1, 1, 2, 2, requires_grad=True)
    h = F.avg_pool2d(F.conv2d(F.conv_transpose2d(w, w), w), 1).view(2, 2)
    debug.break_at(name)
    (F.mse_loss(h.mm(h), h) + F.binary_cross_entropy(w / 2, tg.ones(1, 1, 2, 2))).backward()
    assert len(stops) == 1


def test_break_at_a_module_stops_once_and_changes_no_gradient(stops, net):
    model, loss = net
    expected = tg.autograd.grad(loss(), list(model.parameters()))
    debug.break_at(model[1])
    loss().backward()
    assert all(tg.equal(p.grad, grad) for p, grad in zip(model.parameters(), expected, strict=True))
    loss().backward()
    assert [type(stop["node"]).__name__ for stop in stops] == ["Relu"]


def test_break_at_a_parameter_or_a_container(stops):
    layers = nn.ModuleList([nn.Linear(2, 3)])
    debug.break_at(layers)
    debug.break_at(layers[0].weight)
    layers[0](tg.ones(1, 2)).sum().backward()
    assert type(stops[0]["node"]).__name__ == "Linear"
    assert stops[1]["node"].variable is layers[0].weight


def test_break_at_a_function_stops_at_the_users_backward(stops):
    class Triple(tg.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return 3 * x

        @staticmethod
        def backward(ctx, grad):
            return 3 * grad

    x = tg.ones(2, requires_grad=True)
    debug.break_at("triple")
    Triple.apply(x).sum().backward()
    assert stops[0]["backward"] is Triple.backward
    assert x.grad.tolist() == [3, 3]


def test_a_stop_waits_for_a_real_pass_that_reaches_it(stops):
    x = tg.ones(2, requires_grad=True)
    loss = x.exp().sum()
    debug.break_at("exp")
    debug.explain(loss)
    debug.why_no_grad(loss, x)
    x.sum().backward()
    assert not stops
    list(debug.steps(loss))
    assert len(stops) == 1


def test_a_stop_can_be_cancelled(stops):
    x = tg.ones(2, requires_grad=True)
    debug.break_at("sum").remove()
    with debug.break_at("sum"):
        pass
    x.sum().backward()
    assert not stops


def test_targets_that_can_never_be_reached_are_refused(stops):
    with pytest.raises(ValueError, match="No op is called 'sigmod'.*Sigmoid"):
        debug.break_at("sigmod")
    with pytest.raises(ValueError, match="does not require grad"):
        debug.break_at(tg.ones(2))
    with pytest.raises(TypeError, match="a Tensor, a Module or an op name"):
        debug.break_at(3)


@pytest.mark.course
def test_break_at_opens_pdb_in_jupyter(tmp_path, monkeypatch):
    pytest.importorskip("ipykernel")
    monkeypatch.setenv("PYTHONPATH", str(Path(debug.__file__).parents[2]))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    commands, printed = ["step", "step", "p 'grad is', grad", "continue"], []
    with pytest.importorskip("jupyter_client.manager").run_kernel() as kernel:
        kernel.execute_interactive(
            "import tinygrad_edu as torch\n"
            "torch.debug.break_at('tanh')\n"
            "(7 * torch.ones(1, requires_grad=True).tanh()).backward()",
            allow_stdin=True,
            stdin_hook=lambda request: kernel.input(commands.pop(0)),
            output_hook=lambda message: printed.append(message["content"].get("text", "")),
            timeout=120,
        )
    assert not commands and "'grad is', array([7.]" in "".join(printed)
