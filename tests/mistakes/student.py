"""Running a few lines as a student's script, after a common beginning."""

import itertools
import linecache
import textwrap
import warnings

BEGINNING = """\
import copy
import tinygrad_edu as torch
import tinygrad_edu.nn.functional as F
from tinygrad_edu import debug, nn, optim
torch.manual_seed(0)
x, y, t = torch.randn(16, 4), torch.arange(16) % 3, torch.randn(16)
yes = (t > 0).float()
def mlp(*middle): return nn.Sequential(nn.Linear(4, 8), *middle, nn.ReLU(), nn.Linear(8, 3))
net = mlp()
opt = optim.SGD(net.parameters(), 0.05)
def ce(): return F.cross_entropy(net(x), y)
def loop(loss, optimizer=None, steps=10):
    optimizer = optimizer or opt
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()  # the loop's step
"""
_count = itertools.count()


def run(body):
    """Run the script, and return its variables."""
    text, name = BEGINNING + textwrap.dedent(body) + "\n", f"student{next(_count)}.py"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    exec(compile(text, name, "exec"), variables := {"__name__": "student"})
    return variables


def warnings_from(body):
    """Each warning's message, and the text of its line."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run(body)
    return [(str(each.message), linecache.getline(each.filename, each.lineno)) for each in caught]
