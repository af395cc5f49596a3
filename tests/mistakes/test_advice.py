"""An error's advice fits its cause, and there is none where the cause is not known."""

# ruff: noqa: E501
import pytest
from mistakes.student import run

FORGETFUL = "class M(nn.Module):\n def forward(self, x): net(x)\n"
SEQUENCES = "F.cross_entropy(torch.randn(8, 5, 20), torch.randint(20, {}))"

ADVICE = {
    FORGETFUL + "F.cross_entropy(M()(x), y)": "M.forward gave None",
    FORGETFUL + "m = M(); m.register_forward_hook(lambda *seen: None); F.relu(m(x))": "M.forward gave None",
    FORGETFUL + "nn.Sequential(nn.Sequential(M()), nn.Flatten())(x)": r"M.forward gave None.*layer '1'",
    FORGETFUL + "M()(x); loop(ce); torch.cat([x, None])": r"not NoneType\.$",
    "nn.Sequential(nn.Linear(4, 4), nn.ReLU)": r"ReLU\(\)",
    "nn.Sequential([nn.ReLU()])": r"\*layers",
    "nn.Sequential(F.relu)": "is a function",
    "nn.Sequential(nn.LSTM(4, 4), nn.Linear(4, 2))(x)": r"The LSTM before it.*layer '1'",
    "nn.Sequential(nn.GRU(4, 4), nn.Sequential(nn.Flatten()))(x)": r"The GRU before it.*layer '1.0'",
    "F.relu(nn.LSTM(4, 4)(x))": r"\(output, state\)",
    "nn.CrossEntropyLoss(net(x), y)": r"CrossEntropyLoss\(\)",
    "nn.ReLU(x)": r"ReLU\(\)",
    "nn.Sigmoid(x)": r"Sigmoid\(\)",
    "class Net(nn.Module):\n def __init__(self): super().__init__()\nNet(x)": r"Net\(\)",
    "class Net(nn.Module):\n def __init__(self): super().__init__\nNet()(x)": r"super\(\).__init__\(\)",
    "F.cross_entropy(net, y)": "not its output",
    "net(x.float)": r"write float\(\)",
    "x - x.mean": r"write mean\(\)",
    "optim.SGD(net.parameters, 0.1)": r"write parameters\(\)",
    "optim.SGD(net, 0.1)": r"model.parameters\(\)",
    "F.mse_loss(net(x).max(1), t)": "result.values",
    "net([x, y])": "Unpack",
    "net([x[0], x[1]])": "torch.stack",
    "net(x.numpy())": r"torch.tensor\(",
    "net('text')": r"not str\. \[in layer '0'",
    "F.cross_entropy(y, net(x))": "swapped",
    "F.binary_cross_entropy(yes, net(x)[:, 0])": "swapped",
    "F.cross_entropy(net(x).argmax(1), y)": "before any argmax",
    SEQUENCES.format((8, 5)): r"reshape\(-1, 20\)",
    SEQUENCES.format((40,)): r"reshape\(-1, 20\)",
    SEQUENCES.format((8,)): "last step",
    SEQUENCES.format((8, 7)): r"got \[8, 7\]\.$",
    "F.cross_entropy(net(x), y[:, None])": "squeeze",
    "F.cross_entropy(net(x), y.float())": r"\.long\(\)",
    "F.cross_entropy(net(x), t)": "mse_loss",
    "F.cross_entropy(net(x), F.one_hot(y))": "argmax",
    "F.binary_cross_entropy(net(x).sigmoid(), yes)": "use cross_entropy",
    "net(x.double())": "from NumPy",
    "net(x.long())": r"torch.int64 one with \.float",
    "net(x.byte())": "255",
    "net.double()(x)": r"with \.double",
    "net(x.view(16, 1, 2, 2))": r"flatten\(1\) or",
    "nn.Linear(1, 1)(t)": r"unsqueeze\(1\)",
    "nn.Linear(5, 1)(x)": "in_features=4",
    "nn.Conv2d(1, 2, 3)(torch.zeros(8, 9, 9))": r"unsqueeze\(1\)",
    "nn.Conv2d(3, 2, 3)(torch.zeros(8, 9, 9, 3))": r"movedim\(-1, 1\)",
    "nn.LSTM(2, 3, 1, 0.5)": "bias",
    FORGETFUL + "out = M()(x); ce(); F.nll_loss(out, y)": "M.forward gave None",
    "lstm = nn.LSTM(4, 4); net(lstm(x)[1])": r"\(h, c\)",
    "attend = nn.MultiheadAttention(4, 2); x + attend(x, x, x)": r"\(output, weights\)",
    "class Net(nn.Module):\n def __init__(self, n=4): super().__init__(); self.a = nn.Linear(n, 2)\nNet(x)": r"model = Net\(\)",
    "class Net(nn.Module):\n def foward(self, x): return x\nNet()(x)": "It has foward",
    "nn.ModuleList([net])(x)": "loop over them",
    "used = net.parameters(); list(used); optim.Adam(used)": "used up",
    "F.cross_entropy(net(x), ('cat', 'dog'))": r"not tuple\.$",
    "F.cross_entropy(torch.randint(20, (8, 5)), torch.randn(8, 5, 20))": "swapped",
    "F.binary_cross_entropy(y % 2, net(x)[:, 0].sigmoid())": "swapped",
    "F.cross_entropy(net(x)[:, 0], y)": "BCEWithLogitsLoss",
    SEQUENCES.format((5, 8)): r"labels\.T",
    "F.cross_entropy(torch.randn(8, 3, 5, 5), torch.randint(3, (8, 1, 5, 5)))": r"squeeze\(1\)",
    "F.mse_loss(net(x), y)": r"\[16, 3\].*use cross_entropy",
    "nn.Linear(16, 1)(x)": "in_features=4",
    "nn.Linear(64, 1)(x)": "batch of one",
    "nn.Conv2d(4, 2, 3)(torch.zeros(8, 16, 4, 4))": "in_channels=16",
}


@pytest.mark.parametrize("program", ADVICE, ids=ADVICE.values())
def test_advice(program):
    with pytest.raises(Exception, match=ADVICE[program]) as caught:
        run(program)
    assert ("torch.tensor(" in str(caught.value)) == ("numpy" in program)


def test_layers_that_do_take_tensors_are_made():
    run("""
        nn.CrossEntropyLoss(torch.ones(3)), nn.Linear(torch.tensor(3), 2), nn.ParameterList(torch.ones(2, 2))
        class Keeper(nn.Module):
            def __init__(self, data): super().__init__()
        Keeper(x)
    """)
