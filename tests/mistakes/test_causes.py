"""Each cause in several of its forms, and the sound programs that look most like them."""

# ruff: noqa: E501
import re
import warnings

import pytest
from mistakes.student import run, warnings_from

MODEL = """
class M(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 3)
        {}
    def forward(self, x):
        {}
m = M()
loop(lambda: F.cross_entropy(m(x), y), optim.SGD(m.parameters(), 0.1))
"""
BY_HAND = (
    "w = torch.randn(4, requires_grad=True)\nfor _ in range(6):\n ((x @ w - t) ** 2).mean().backward()\n {}"
)
STEP = "the loop's step"

LOUD = [  # the program, a phrase of the warning, and a part of the line that it names
    ("for _ in range(9): opt.zero_grad(); loss = ce(); loss.backward; opt.step()", "No backward", "opt.step"),
    ("for _ in range(9): ((net(x) - 1) ** 2).mean(); opt.step(); opt.zero_grad()", "No backward", "opt.step"),
    ("loop(ce)\nfor _ in range(9): opt.zero_grad(False); loss = ce(); opt.step()", "No backward", "opt.step"),
    ("loop(ce)\nfor _ in range(9): loss = ce(); opt.step()", "No backward", "opt.step"),
    ("for _ in range(9): opt.zero_grad(); ce().backward(); opt.step", "optimizer.step()", "backward"),
    ("for _ in range(9): opt.zero_grad(False); ce().backward()", "optimizer.step()", "backward"),
    ("for _ in range(80): net.zero_grad(); ce().backward()", "optimizer.step()", "backward"),
    ("loop(ce)\nfor _ in range(140): opt.zero_grad(); ce().backward()", "optimizer.step()", "backward"),
    ("net = mlp(); loop(ce)", "made after the optimizer", STEP),
    ("loop(ce); net = mlp(); loop(ce)", "made after the optimizer", STEP),
    ("loop(ce); net = copy.deepcopy(net); loop(ce)", "made after the optimizer", STEP),
    ("loop(ce); net = mlp()\nfor _ in range(9): net.zero_grad(); ce().backward(); opt.step()", "made after", "step"),
    ("loop(ce); net = mlp()\nfor _ in range(9): opt.zero_grad(False); ce().backward(); opt.step()", "made after", "step"),
    ("loop(ce)\nfor _ in range(9): ce().backward(); opt.zero_grad(); opt.step()", "Keep the order", "step"),
    ("net[2] = nn.Linear(8, 3)\nloop(ce)", "replaced", "net[2] ="),
    ("loop(ce); old = net[2]\nnet[2] = nn.Sequential(nn.Linear(8, 5), nn.Linear(5, 3))\nloop(ce)", "replaced", "net[2] ="),
    (
        """
        body, head = nn.Linear(4, 8), nn.Linear(8, 2)
        opt = optim.Adam([*body.parameters(), *head.parameters()])
        head = nn.Linear(8, 3)
        loop(lambda: F.cross_entropy(head(body(x)), y))
        """, "replaced", "head = nn.Linear(8, 3)",
    ),
    (
        """
        w, b = torch.randn(4, requires_grad=True), torch.zeros(1, requires_grad=True)
        opt = optim.SGD([w, b], 0.1)
        b = torch.ones(1, requires_grad=True)
        loop(lambda: F.mse_loss(x @ w + b, t))
        """, "replaced", "b = torch.ones",
    ),
    ("loop(lambda: F.cross_entropy(nn.Linear(3, 3)(net(x)), y))", "new layer", "nn.Linear(3, 3)"),
    (MODEL.format("", "return self.fc(nn.Conv1d(1, 1, 1)(x[:, None])[:, 0])"), "new layer", "Conv1d"),
    (MODEL.format("self.w = torch.ones(3, requires_grad=True)", "return self.fc(x) * self.w"), "M.w", "self.w ="),
    (MODEL.format("self.w = [torch.ones(3, requires_grad=True)]", "return self.fc(x) * self.w[0]"), "M.w", "self.w ="),
    (MODEL.format("self.w = nn.Parameter(torch.ones(3).double()).float()", "return self.fc(x) * self.w"), "M.w", "self.w ="),
    (MODEL.format("self.w = {'b': torch.ones(3, requires_grad=True)}", "return self.fc(x) * self.w['b']"), "M.w", "self.w ="),
    (MODEL.format("self.w = nn.Parameter(torch.ones(3))[None] + 1", "return self.fc(x) * self.w"), "M.w", "self.w ="),
    (MODEL.format("self.head = None", "self.head = self.head or nn.Linear(3, 3); return self.head(self.fc(x))"), "joined", "self.head or"),
    ("net.append(nn.Linear(3, 3))\nloop(ce)", "joined", "net.append"),
    ("loop(ce); net.requires_grad_(False); net[2] = nn.Linear(8, 3); loop(ce)", "made after the optimizer", STEP),
    ("head = nn.Linear(3, 3); last = optim.SGD(head.parameters(), 0.1)\nfor _ in range(30): loop(lambda: head(net(x).detach()).sum(), last, 1); opt.step()", "detach()", "opt.step"),
    ("loop(ce); s = optim.lr_scheduler.StepLR(opt, 2)\nfor _ in range(3): s.step(); loop(ce)", "scheduler", "s.step"),
    (BY_HAND.format("with torch.no_grad(): w -= 0.01 * w.grad"), "nothing reset", "backward"),
    (BY_HAND.format("w.data -= 0.01 * w.grad.data"), "nothing reset", "backward"),
    (BY_HAND.format("w.data = w.data - 0.01 * w.grad; w.grad.zero_"), "nothing reset", "backward"),
    ("s = optim.lr_scheduler.StepLR(opt, 2)\nfor _ in range(3): s.step(); loop(ce)", "scheduler", "s.step"),
    (
        """
        s = optim.lr_scheduler.CosineAnnealingLR(opt, 9)
        for _ in range(3):
            opt.zero_grad(); ce().backward()
            s.step()
            opt.step()
        """, "scheduler", "s.step",
    ),
    ("F.binary_cross_entropy(yes, net(x)[:, 0].sigmoid())", "swapped", "F.binary"),
    *[
        (f"loop(lambda: {loss})", phrase, "loop(")
        for loss, phrase in {
            "F.nll_loss(net(x), y)": "raw scores",
            "F.nll_loss(net(x).relu(), y)": "raw scores",
            "F.nll_loss((drop := nn.Dropout())(F.gelu(net(x) + net(x))) / 2, y)": "raw scores",
            "F.nll_loss(net(x.view(4, 4, 4)).mean(1), y[:4])": "raw scores",
            "F.nll_loss(net(x).log_softmax(0)[t > 0], y[t > 0])": "dim=1",
            "F.nll_loss(net(x.view(4, 4, 4)).log_softmax(1).mean(1), y[:4])": "dim=2",
            "F.cross_entropy((e := net(x).exp()) / e.sum(1, keepdim=True), y)": "from softmax",
            "F.cross_entropy((net(x).softmax(1) + net(-x).softmax(1)) / 2, y)": "twice",
            "F.cross_entropy(net(x)[:, 0], yes)": "examples for the classes",
            "F.cross_entropy(net(x), x[:, :3])": "apply softmax",
            "F.binary_cross_entropy_with_logits(1 / (1 + (-net(x)[:, 0]).exp()), yes)": "from sigmoid",
            "F.binary_cross_entropy_with_logits(net(x)[:, 0], 2 * yes - 1)": "from -1 to 1",
            "F.binary_cross_entropy(net(x)[:, :1].softmax(0), yes[:, None])": "use sigmoid",
            "F.kl_div(net(x).log_softmax(1), x[:, :3].softmax(1), reduction='sum', log_target=True)": "log_target",
            "torch.distributions.Categorical(net(x).softmax(0)).log_prob(y).sum()": "dim=1",
            "F.nll_loss(net(x).sigmoid(), y)": "probabilities",
            "F.nll_loss(net(x).log_softmax(0), y)": "dim=1",
            "F.nll_loss((net(x).softmax(0) + 1e-8).log(), y)": "dim=1",
            "F.nll_loss(net(x.view(4, 4, 4)).log_softmax(1).view(-1, 3), y)": "dim=2",
            "F.nll_loss(net(x.view(4, 4, 4)).log_softmax(1).transpose(1, 2), y.view(4, 4))": "dim=2",
            "F.nll_loss(net(x.view(4, 4, 4)).log_softmax(1)[:, -1], y[:4])": "dim=2",
            "F.nll_loss(net(x).softmax(1).log_softmax(1), y)": "twice",
            "F.cross_entropy(net(x).log_softmax(0), y)": "dim=1",
            "F.cross_entropy(net(x).sigmoid(), y)": "sigmoid",
            "F.cross_entropy(net(x).log_softmax(1).exp(), y)": "twice",
            "F.cross_entropy(net(x).softmax(1).double(), y)": "twice",
            "F.cross_entropy(torch.cat([net(row[None]).softmax(1) for row in x]), y)": "twice",
            "F.cross_entropy(net(x)[:, :1], yes[:, None])": "one class",
            "F.cross_entropy(F.one_hot(y).float(), net(x))": "swapped",
            "F.binary_cross_entropy_with_logits(yes, net(x)[:, 0])": "swapped",
            "F.binary_cross_entropy_with_logits(net(x).softmax(1)[:, 0], yes)": "twice",
            "F.binary_cross_entropy_with_logits(net(x).log_softmax(1)[:, 0], yes)": "log-probabilities",
            "F.binary_cross_entropy(net(x).sigmoid().sigmoid()[:, 0], yes)": "twice",
            "F.binary_cross_entropy(net(x).softmax(0), F.one_hot(y).float())": "dim=1",
            "F.binary_cross_entropy(net(x)[:, :1].softmax(1), yes[:, None])": "size 1",
            "((net(x)[:, :1].softmax(1)[:, 0] - yes) ** 2).mean()": "size 1",
            "F.kl_div(net(x).softmax(1), x[:, :3].softmax(1), reduction='sum')": "log_softmax",
            "F.kl_div(net(x), x[:, :3].softmax(1), reduction='sum')": "raw scores",
            "torch.distributions.Categorical(logits=net(x).softmax(1)).log_prob(y).sum()": "probs=",
        }.items()
    ],
]  # fmt: skip

QUIET = {
    "saliency": "loop(ce)\nfor _ in range(140): opt.zero_grad(); net(x.clone().requires_grad_()).sum().backward()",
    "saliency of one input": "x.requires_grad_()\nfor _ in range(80): opt.zero_grad(); x.grad = None; ce().backward()",
    "attack": "d = torch.zeros_like(x, requires_grad=True); loop(lambda: -F.cross_entropy(net(x + d), y), optim.SGD([d], 0.1), 80)",
    "attack on a score": "d = torch.zeros_like(x, requires_grad=True); loop(lambda: F.nll_loss(net(x + d), y), optim.SGD([d], 0.1))",
    "attack by a Parameter": "d = nn.Parameter(torch.zeros_like(x)); loop(lambda: F.nll_loss(net(x + d), y), optim.SGD([d], 0.1))",
    "attack on a frozen model": "net.requires_grad_(False); x.requires_grad_(); loop(lambda: F.nll_loss(net(x), y), optim.SGD([x], 0.1))",
    "attack on one weight": """
        for _ in range(3):
            w = net[0].weight; ce().backward(); kept = w.data.clone()
            for _ in range(3): w.data += 0.01 * w.grad; ce().backward()
            w.data = kept; opt.step(); opt.zero_grad()
    """,
    "a head for a later task": "later = optim.Adam(mlp().parameters())\nfor _ in range(30): loop(ce, steps=1); later.step()",
    "random networks for a learned input": "s = nn.Parameter(x.clone()); loop(lambda: mlp()(s).mean(), optim.SGD([s], 0.1))",
    "a fixed filter copied in": """
        def blurred(z):
            blur = nn.Linear(3, 3)
            with torch.no_grad(): blur.weight.fill_(1 / 3)
            return blur(z)
        loop(lambda: F.cross_entropy(blurred(net(x)), y))
    """,
    "a judge added to the model": "judge = nn.Linear(3, 3); judge.load_state_dict(nn.Linear(3, 3).state_dict()); net.append(judge); loop(ce)",
    "no update in the first call": """
        s = optim.lr_scheduler.StepLR(opt, 2)
        def learn(episode):
            if episode: loop(ce)
        for episode in range(4):
            learn(episode)
            s.step()
    """,
    "adversarial training": """
        for _ in range(12):
            d = torch.zeros_like(x, requires_grad=True)
            for _ in range(10):
                opt.zero_grad(); F.cross_entropy(net(x + d), y).backward()
                d.data += 0.01 * d.grad.sign(); d.grad.zero_()
            loop(lambda: F.cross_entropy(net(x + d.detach()), y), steps=1)
    """,
    "Fisher information": """
        for _ in range(80):
            opt.zero_grad(); ce().backward()
            fisher = [p.grad ** 2 for p in net.parameters()]
    """,
    "class activation maps": """
        net[1].register_full_backward_hook(lambda *_: None)
        for _ in range(80): opt.zero_grad(); net(x)[0, 1].backward()
    """,
    "timing after training": "loop(ce)\nfor _ in range(140): net.zero_grad(); ce().backward()",
    "a whole epoch accumulated": "for _ in range(2):\n opt.zero_grad()\n for _ in range(140): ce().backward()\n opt.step()",
    "head alone": "loop(ce, optim.SGD(net[2].parameters(), 0.1), 80)",
    "new head alone": "loop(ce); net[2] = nn.Linear(8, 3); loop(ce, optim.SGD(net[2].parameters(), 0.1))",
    "head alone on a later body": """
        head = nn.Linear(8, 3); opt = optim.SGD(head.parameters(), 0.1)
        net = nn.Sequential(nn.Linear(4, 8), head); loop(ce)
    """,
    "head added to the optimizer": "net[2] = nn.Linear(8, 3); opt.add_param_group({'params': net[2].parameters()}); loop(ce)",
    "judge in a list": MODEL.format("self.judge = [nn.Linear(3, 3).eval()]", "return self.judge[0](self.fc(x))"),
    "target network beside an unused head": """
        def make(): return nn.ModuleList([nn.Linear(4, 3), nn.Linear(4, 3)])
        online = make(); opt = optim.Adam(online.parameters()); target = make()
        for _ in range(6):
            loop(lambda: F.mse_loss(online[0](x), target[0](x)), steps=14)
            target.load_state_dict(online.state_dict())
    """,
    "soft updates": """
        target = copy.deepcopy(net)
        for _ in range(12):
            loop(lambda: F.mse_loss(net(x), target(x) + 1), steps=1)
            for old, new in zip(target.parameters(), net.parameters()): old.data.lerp_(new.data, 0.1)
    """,
    "a copy for each step": "loop(lambda: F.mse_loss(net(x), copy.deepcopy(net)(x) + 1))",
    "a fixed filter made in forward": """
        def blurred(z):
            blur = nn.Linear(3, 3)
            blur.weight.data = torch.ones(3, 3) / 3
            return blur(z)
        loop(lambda: F.cross_entropy(blurred(net(x)), y))
    """,
    "a new head for each task": """
        for _ in range(12):
            head = nn.Linear(3, 3)
            loop(lambda: F.cross_entropy(head(net(x)), y), optim.SGD([*net.parameters(), *head.parameters()], 0.1), 1)
    """,
    "physics-informed": MODEL.format(
        "self.points = x.clone().requires_grad_()",
        "u = self.fc(self.points).tanh(); return u + torch.autograd.grad(u.sum(), self.points, create_graph=True)[0][:, :3]",
    ),
    "points kept by the model": MODEL.format(
        "self.u, self.v = torch.rand(16, 2, requires_grad=True), torch.rand(16, 2).double().requires_grad_().float()",
        "return self.fc(torch.cat([self.u, self.v], 1) * 2 - 1)",
    ),
    "a view of another model's weight": MODEL.format("self.w = net[2].weight[:, :3]", "return self.fc(x) @ self.w"),
    "a state made for each batch": MODEL.format("", "self.h = torch.zeros(3, requires_grad=True); return self.fc(x) + self.h"),
    "data that asks for a gradient": "x.requires_grad_(); loop(ce)",
    "an input kept by the model": "x.requires_grad_()\n" + MODEL.format("", "self.last = x; return self.fc(x)"),
    "by hand": BY_HAND.format("with torch.no_grad(): w -= 0.01 * w.grad; w.grad.zero_()"),
    "by hand through NumPy": BY_HAND.format("w.data -= 0.01 * w.grad; w.grad.numpy()[:] = 0"),
    "momentum kept in .grad": BY_HAND.format("w.data -= 0.01 * w.grad; w.grad *= 0.9"),
    "momentum kept in .grad.data": BY_HAND.format("w.data -= 0.01 * w.grad; w.grad.data = w.grad.data * 0.9"),
    "showing that gradients add up": BY_HAND.format("print(w.grad)"),
    "by hand, reset by an optimizer": """
        for _ in range(12):
            opt.zero_grad(); ce().backward()
            for p in net.parameters(): p.data = p.data - 0.1 * p.grad
    """,
    "GAN by hand": """
        G = nn.Linear(4, 4)
        for _ in range(12):
            for part, sign in [(net, 1)] * 3 + [(G, -1)]:
                part.zero_grad(False); (sign * net(G(x)).tanh().mean()).backward()
                for p in part.parameters(): p.data -= 0.01 * p.grad
    """,
    "GAN with a long warm-up": """
        G = nn.Linear(4, 4); for_G = optim.Adam(G.parameters())
        for round in range(150):
            opt.zero_grad(); for_G.zero_grad(); net(G(x)).tanh().mean().backward()
            (for_G if round % 75 == 74 else opt).step()
    """,
    "gradients from a worker's copy": """
        local = copy.deepcopy(net)
        for _ in range(12):
            local.load_state_dict(net.state_dict()); local.zero_grad(False)
            F.cross_entropy(local(x), y).backward()
            for own, shared in zip(local.parameters(), net.parameters()): shared.grad = own.grad
            opt.step()
    """,
    "gradients from autograd.grad": """
        loop(ce, steps=1)
        for _ in range(12):
            for p, g in zip(net.parameters(), torch.autograd.grad(ce(), list(net.parameters()))): p.grad.data = g
            opt.step()
    """,
    "gradients through NumPy": """
        loop(ce, steps=1)
        for _ in range(12):
            loss = ce()
            for p in net.parameters(): p.grad.numpy()[...] = 0.1
            opt.step()
    """,
    "a loss that has reached zero": "loop(lambda: (net(x).sum() - 1e6).relu(), steps=30)",
    "a step in validation too": """
        for training in [True] * 3 + [False] * 9:
            opt.zero_grad(); loss = ce()
            if training: loss.backward()
            opt.step()
    """,
    "L-BFGS": """
        opt = optim.LBFGS(net.parameters(), 0.1, line_search_fn="strong_wolfe")
        def closure(): opt.zero_grad(); loss = ce(); loss.backward(); return loss
        for _ in range(4): opt.step(closure)
    """,
    "plotting two schedules, then training": """
        others = [opt, optim.SGD(mlp().parameters(), 0.1)]
        schedules = [optim.lr_scheduler.StepLR(each, 9) for each in others]
        for _ in range(30):
            for each, schedule in zip(others, schedules): each.step(); schedule.step()
        loop(ce)
    """,
    "skipping ahead in a schedule": """
        s = optim.lr_scheduler.StepLR(opt, 2)
        for _ in range(1): s.step()
        for _ in range(3): loop(ce); s.step()
    """,
    "no update in the first episode": """
        s = optim.lr_scheduler.StepLR(opt, 2)
        for episode in range(4):
            if episode: opt.zero_grad(); ce().backward(); opt.step()
            s.step()
    """,
    **{
        loss: f"loop(lambda: {loss})"
        for loss in [
            "F.nll_loss((0.5 * net(x).softmax(1) + 0.5 / 3).log(), y)",
            "F.nll_loss((z := net(x)) - z.logsumexp(1, keepdim=True), y)",
            "F.nll_loss(z := net(x), y) + z.logsumexp(1).mean()",
            "F.nll_loss(net(x).softmax(1).clamp(min=1e-8).log(), y)",
            "F.nll_loss(net(x.view(4, 4, 4)).log_softmax(-1).view(-1, 3), y)",
            "F.nll_loss(net(x.view(4, 4, 4)).log_softmax(2).transpose(1, 2), y.view(4, 4))",
            "F.nll_loss(net(x.view(4, 4, 4)).log_softmax(2)[-1], y[:4])",
            "F.nll_loss(net(x).T.log_softmax(0).T, y)",
            "F.nll_loss(net(x[0]).log_softmax(0)[None], y[:1])",
            "F.nll_loss((net(x) @ net(x).T).log_softmax(0), torch.arange(16))",
            "F.cross_entropy(net(x[:1]) @ net(x[:1]).T, y[:1])",
            "F.cross_entropy(net(x).sigmoid() * 10, y)",
            "F.cross_entropy(net(x).softmax(1).log(), y)",
            "F.cross_entropy(net(x).softmax(1) @ net[2].weight[:, :3], y)",
            "F.binary_cross_entropy(net(x)[:, :1].softmax(0), torch.eye(16)[:, :1])",
            "F.kl_div(net(x).log_softmax(0), x[:, :3].softmax(0), reduction='sum')",
            "F.cross_entropy(net(x)[:, 0], t.softmax(0))",
            "F.cross_entropy(net(x), F.one_hot(y) * t[:, None])",
            "F.cross_entropy((net(x).softmax(1) + net(x).softmax(1)) * 10, y)",
            "F.nll_loss(net(x).log_softmax(1) + net(x), y)",
            "F.nll_loss(((e := net(x).exp()) / e.sum(1, keepdim=True)).log(), y)",
            "F.nll_loss(net(x.view(4, 4, 4)).softmax(2).mean(1).log(), y[:4])",
            "(F.binary_cross_entropy_with_logits(net(x)[:, 0], y - 1.0, reduction='none') * (y > 0)).mean()",
            "F.cross_entropy(nn.LayerNorm(3)(net(x)), y)",
            "F.mse_loss(-F.nll_loss(net(x), y, reduction='none'), t)",
            "F.cross_entropy((net(x).sigmoid() + net(-x).sigmoid()) / 0.07, y)",
            "F.binary_cross_entropy_with_logits(10 / (1 + net(x)[:, 0].exp()), yes + 0.05 * t)",
            "F.binary_cross_entropy(net(x).softmax(1), F.one_hot(y).float())",
            "F.binary_cross_entropy(x[:, 0].sigmoid(), net(x)[:, 0].sigmoid())",
            "F.binary_cross_entropy_with_logits(net(x).sigmoid().logit()[:, 0], yes)",
            "F.kl_div(net(x).log_softmax(1), x[:, :3].softmax(1), reduction='batchmean')",
            "F.scaled_dot_product_attention(net(x), net(x[:1]), net(x[:1])).sum()",
            "((z := net(x))[:, :1].softmax(1) * z[:, 1:]).tanh().sum()",
        ]
    },
}  # fmt: skip


@pytest.mark.parametrize(("program", "phrase", "place"), LOUD, ids=range(len(LOUD)))
def test_named_once_at_its_line(program, phrase, place):
    ((message, line),) = warnings_from(program)
    assert phrase in message and place in line


@pytest.mark.parametrize("name", QUIET)
def test_quiet(name):
    assert warnings_from(QUIET[name]) == []


def test_each_warning_gives_a_filter_that_silences_it():
    for program, _, _ in LOUD[::3]:
        ((message, _),) = warnings_from(program)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            eval(
                re.search(r"warnings\.filterwarnings\(.*\)", message)[0],
                {"warnings": warnings},
            )
            run(program)
