"""`run --check` and `diagnose` report what the warnings must leave alone."""

# ruff: noqa: E501
import subprocess
import sys
import warnings

import pytest
from mistakes.student import BEGINNING, run

import tinygrad_edu as tg
from tinygrad_edu import debug
from tinygrad_edu.debug.watching import Watch

DROPOUT = "net = mlp(nn.Dropout()); opt = optim.SGD(net.parameters(), 0.1)\n"
BATCH_NORM = DROPOUT.replace("Dropout()", "BatchNorm1d(8)")
ACCURACY = "(net(x).argmax(1) == y).float().mean()"
ATTENTION = "net = nn.MultiheadAttention(4, 2); mask = torch.ones(16, 16).triu(1){}; loss = net(x, x, x, attn_mask=mask)[0].sum()"
ZEROS = "for p in net.parameters(): nn.init.zeros_(p)\n"
CUSTOM = "class M(nn.Module):\n def __init__(self): super().__init__(); self.fc = nn.Linear(4, 3); {}\n def forward(self, x): return {}\nnet = M()\n"

WATCHED = {
    DROPOUT + f"loop(ce)\nwith torch.no_grad(): {ACCURACY}": "training mode",
    DROPOUT + "loop(ce); ce().item()": "training mode",
    DROPOUT + "loop(ce); net(x).tolist()": "training mode",
    DROPOUT.replace("()", "(inplace=True)", 1) + f"loop(ce); {ACCURACY}": "training mode",
    BATCH_NORM + f"loop(ce); {ACCURACY}": "training mode",
    CUSTOM.format("", "self.fc(F.dropout(x))") + "net.eval()(x)": "training mode",
    CUSTOM.format("", "self.fc(nn.Dropout()(x))") + "net.eval()(x)": "training mode",
    DROPOUT + f"for _ in range(2): loop(ce); net.eval(); {ACCURACY}": "evaluation mode",
    ZEROS + "loop(ce)": "equal weights",
    "a, b = torch.ones(4, 5, requires_grad=True), torch.randn(5, requires_grad=True); ((x @ a).tanh() @ b).sum().backward()": "equal weights",
    "for _ in range(5): loop(ce, optim.Adam(net.parameters()), 1)": "new optimizer",
    "for _ in range(5): loop(ce, optim.Adam(net.parameters()))": "new optimizer",
    "((net(x)[:, :1] > 0) == yes).float().mean()": "column against row",
    "with torch.no_grad(): (net(x)[:, :1] - t).abs().mean()": "column against row",
    ATTENTION.format(""): "float mask",
    "F.scaled_dot_product_attention(x, x, x, torch.ones(16, 16).tril())": "float mask",
    "((x @ x.T) * torch.ones(16, 16).tril()).softmax(-1)": "float mask",
    "net.insert(0, nn.Linear(4, 4)); loop(ce)": "not optimized",
    "b = torch.zeros(3, requires_grad=True); loop(lambda: F.cross_entropy(net(x) + b, y))": "not optimized",
    CUSTOM.format("", "nn.BatchNorm1d(3)(self.fc(x))") + "loop(ce, optim.Adam(net.parameters()))": "not a parameter",
    "loop(lambda: -net(x).log_softmax(0)[range(16), y].mean())": "softmax axis",
    "for _ in range(5): net = mlp(); loop(ce, optim.Adam(net.parameters()), 1)": "new optimizer",
    "b = nn.Linear(8, 8); nn.init.zeros_(b.weight); loop(lambda: net[2]((h := net[0](x)) + b(h)).sum())": None,
    "for _ in range(5): opt.zero_grad(); h = net[0](x); h.retain_grad(); h.sum().backward()": None,
    "x.requires_grad_(); loop(ce)": None,
    "net.append(nn.Linear(3, 3).eval()); loop(ce)": None,
    "(((x @ x.T) + torch.ones(16, 16).tril()) / 2).softmax(-1)": "float mask",
    "s = x @ x.T; s += torch.ones(16, 16).tril(); s.softmax(-1)": "float mask",
    BATCH_NORM + "loop(ce)\nwith torch.no_grad(): ((net(x)[:, 0] - t) ** 2).mean()": "training mode",
    CUSTOM.format("", "self.fc(F.dropout(x, 0.5, self.training))") + "loop(ce, optim.Adam(net.eval().parameters()))": "evaluation mode",
    "a, b = torch.zeros(5, 4, requires_grad=True), torch.zeros(3, 5, requires_grad=True); (b @ (a @ x.T).tanh()).sum().backward()": "equal weights",
    "for _ in range(5): ce().backward()": "never stepped",
    "for _ in range(5): opt.zero_grad(); ce()": "never stepped",
    "G = nn.Linear(4, 4); for_G = optim.Adam(G.parameters())\nfor _ in range(4): loop(lambda: net(G(x).detach()).sum(), steps=1); for_G.zero_grad(); net(G(x)).sum().backward()": "never stepped",
    DROPOUT + f"net(x[:1])\nfor _ in range(2): net.train(); loop(ce); net.eval(); {ACCURACY}": None,
    DROPOUT.replace("()", "(inplace=True)", 1) + "def loss():\n z = ce(); z += 1; return z\nloop(loss)": None,
    BATCH_NORM + "net[1].eval(); loop(ce)": None,
    BATCH_NORM + "D = nn.Linear(3, 1)\nloop(lambda: D(net(x).detach()).mean(), optim.SGD(D.parameters(), 0.1)); loop(lambda: D(net(x)).mean())\nwith torch.no_grad(): net(x)": None,
    DROPOUT + "net.eval(); d = torch.zeros_like(x, requires_grad=True); loop(lambda: net(x + d).sum(), optim.SGD([d], 0.1))": None,
    "for _ in range(5): opt.zero_grad(); net(x.clone().requires_grad_()).sum().backward()": None,
    "loop(ce, optim.SGD(net[2].parameters(), 0.1))": None,
    "nn.init.zeros_(net[2].weight); loop(ce)": None,
    "for rate in 0.1, 0.01, 0.001, 0.0001: loop(ce, optim.SGD(net.parameters(), rate))": None,
    "for _ in range(5): net = mlp(); loop(ce, optim.Adam(net.parameters()))": None,
    "y[:, None] == y": None,
    ATTENTION.format(".bool()"): None,
}  # fmt: skip


@pytest.mark.parametrize("program", WATCHED, ids=range(len(WATCHED)))
def test_watching(program):
    with Watch() as watch:
        run(program)
    assert [finding.kind for finding in watch.findings()] == [WATCHED[program]] * bool(WATCHED[program])
    assert all("student" in finding.message for finding in watch.findings())


def test_the_command_reports_once_at_the_end_however_the_script_ends(tmp_path):
    script = tmp_path / "train.py"
    body = f"for _ in range(3): loop(ce); print({ACCURACY}.item())\nraise SystemExit(3)"
    script.write_text(BEGINNING + DROPOUT + body, encoding="utf-8")
    plain, checked = (
        subprocess.run(
            [sys.executable, "-m", "tinygrad_edu", "run", *flags, script], capture_output=True, text=True
        )
        for flags in ([], ["--check"])
    )
    assert (plain.stdout, plain.returncode, plain.stderr) == (checked.stdout, checked.returncode, "")
    assert checked.stderr.count("model.eval()") == 1 and "train.py:" in checked.stderr


DIAGNOSED = {
    DROPOUT + "net.eval(); loss = ce()": "evaluation mode",
    ZEROS + "loss = ce()": "equal weights",
    ATTENTION.format(""): "float mask",
    "loss = F.cross_entropy(net(x).softmax(1), y)": "loss",
    "loss = F.nll_loss(net(x), y)": "loss",
    "loss = F.nll_loss(net(x).log_softmax(0), y)": "loss",
    "loss = F.mse_loss(net(x)[:, :1], t)": "loss",
    "loss = ((net(x).sum(1)[:, None] @ torch.ones(1, 1) - t) ** 2).mean()": "loss",
    "loss = net(x)[:, :1].softmax(1).sum()": "loss",
    "net[2] = nn.Linear(8, 3); loss = ce()": "not optimized",
    "net = mlp(); loop(ce); loss = ce()": "not optimized",
    CUSTOM.format("", "nn.Linear(3, 3)(self.fc(x))") + "loss = ce()": "not a parameter",
    CUSTOM.format("self.more = [nn.Linear(3, 3)]", "self.more[0](self.fc(x))") + "loss = ce()": "not a parameter",
    CUSTOM.format("self.w = torch.ones(3, requires_grad=True)", "self.fc(x) * self.w") + "loss = ce()": "not a parameter",
    CUSTOM.format("", "nn.LayerNorm(3)(self.fc(x))") + "loss = ce()": "not a parameter",
    "loss = F.kl_div(net(x).softmax(1), x[:, :3].softmax(1), reduction='sum')": "loss",
    "loss = F.mse_loss(net(x).softmax(0), x[:, :3])": "softmax axis",
    "loss = F.l1_loss(net(x)[:, :1], t)": "loss",
    "loss = F.cross_entropy(net(x)[:, 0], yes)": "loss",
    "loss = F.binary_cross_entropy_with_logits(yes, net(x)[:, 0])": "loss",
    "loss = nn.Linear(3, 3)(net(x)).sum()": "not a parameter",
    "b = torch.zeros(3, requires_grad=True); loss = (net(x) + b).sum()": "not optimized",
    "for _ in range(3): ce().backward()\nloss = ce()": "never stepped",
    "loop(ce); loss = ce()": None,
    "x.requires_grad_(); loss = ce()": None,
    CUSTOM.format("self.judge = [nn.Linear(3, 3).eval()]", "self.judge[0](self.fc(x))") + "loss = ce()": None,
}  # fmt: skip


@pytest.mark.parametrize("program", DIAGNOSED, ids=range(len(DIAGNOSED)))
def test_diagnose(program):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tg.MistakeWarning)
        variables = run(program)
    kinds = [finding.kind for finding in debug.diagnose(variables["net"], variables["loss"])]
    assert DIAGNOSED[program] in kinds if DIAGNOSED[program] else kinds == []


def test_diagnose_sees_that_a_model_was_made_again_before_it_is_trained():
    assert run("net = mlp(); found = debug.diagnose(net, ce())")["found"][0].kind == "not optimized"
    assert run("first = net; net = mlp(); found = debug.diagnose(net, ce())")["found"] == []
