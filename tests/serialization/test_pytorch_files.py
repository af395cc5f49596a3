"""Files pass to and from real PyTorch. pytorch.pt and pytorch_older.pt are what PyTorch 2.13 saved of `contents`."""

import collections
import io
import pickle
import struct
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as ours
from tinygrad_edu.serialization import CheckpointError

pytestmark = pytest.mark.filterwarnings("ignore:.*(TypedStorage|source code|lr_scheduler)")
DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]


def contents(t):
    weight = t.arange(6.0).reshape(2, 3)
    noted, parameter = t.ones(1, requires_grad=True), t.nn.Parameter(t.ones(2), requires_grad=False)
    noted.note = parameter.note = "kept"
    return {
        "views": collections.OrderedDict(
            weight=weight, tied=weight.detach(), row=weight[1], flipped=weight.T
        ),
        "tensors": [weight, noted, parameter, t.nn.Parameter(t.ones(1)), t.ones(0, 2), t.tensor(1).expand(3)],
        "dtypes": [t.arange(3).to(getattr(t, name)) for name in DTYPES],
        "plain": [
            t.float16,
            t.Size([2]),
            t.device("cpu"),
            {1},
            b"\xff",
            2**70,
            1j,
            collections.Counter("aa"),
        ],
    }


def check(found, t):
    assert repr(found) == repr(contents(t))
    assert found["tensors"][1].note == found["tensors"][2].note == "kept"
    views = found["views"]
    views["weight"][1, 0] = 9
    assert found["tensors"][0] is views["weight"]
    assert views["tied"][1, 0] == views["row"][0] == views["flipped"][0, 1] == 9


def passed(value, writer, reader, weights_only=None, **options):
    writer.save(value, file := io.BytesIO(), **options)
    return reader.load(io.BytesIO(file.getvalue()), weights_only=weights_only)


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize("name", ["pytorch.pt", "pytorch_older.pt"])
def test_pytorchs_files_open_without_pytorch(name, trusted, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    found = ours.load(Path(__file__).with_name(name), weights_only=not trusted)
    assert found.pop("bfloat16").tolist() == [1.5, -(2.0**100)]
    check(found, ours)


@pytest.mark.parametrize("mmap", [False, True])
def test_pytorchs_default_load_opens_our_files(torch, tmp_path, mmap):
    ours.save(contents(ours), tmp_path / "a.pt")
    check(torch.load(tmp_path / "a.pt", mmap=mmap), torch)


def test_numpy_values_pass_both_ways(torch):
    values = [np.float32(0.5), np.arange(3), np.arange(2.0**18).reshape(2, -1).T, np.array(["é"])]
    for found in (passed(values, torch, ours), passed(values, ours, torch, weights_only=False)):
        assert all(np.array_equal(*pair) for pair in zip(found, values, strict=True))


def test_files_from_a_gpu_and_from_a_big_endian_machine_arrive():
    ours.save(ours.tensor([1.0, 2.0]), file := io.BytesIO())
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        archive.writestr(
            "a/data.pkl", source.read("archive/data.pkl").replace(b"\3\0\0\0cpu", b"\6\0\0\0cuda:1")
        )
        archive.writestr("a/data/0", struct.pack(">2f", 1, 2))
        archive.writestr("a/byteorder", "big")
    assert ours.load(io.BytesIO(changed.getvalue())).tolist() == [1, 2]


def test_the_earliest_format_opens(t, tmp_path):
    def dumps(*values):
        return b"".join(pickle.dumps(value, 2) for value in values)

    members = {
        "sys_info": dumps({}),
        "pickle": b"\x80\x02}U\1wctorch.nn.parameter\nParameter\n)R(U\0017QNN\x88\x89tbs.",
        "storages": dumps(1)
        + b"\x80\x02K\5U\3cpuctorch\nFloatStorage\n\x87."
        + struct.pack("<q3f", 3, 1, 2, 3)
        + dumps([]),
        "tensors": dumps(1) + b"\x80\x02K\7K\5ctorch\nFloatTensor\n\x87." + struct.pack("<4q", 1, 2, 1, 1),
    }
    with tarfile.open(tmp_path / "a.pth", "w") as tar:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    found = t.load(tmp_path / "a.pth", weights_only=t is ours)["w"]
    assert type(found) is t.nn.Parameter and found.requires_grad and found.tolist() == [2, 3]


def test_a_truncated_older_file_is_refused():
    data = Path(__file__).with_name("pytorch_older.pt").read_bytes()
    for length in range(0, len(data), 37):
        with pytest.raises(CheckpointError):
            ours.load(io.BytesIO(data[:length]))


def test_tensors_that_we_lack_are_named(torch):
    for tensor in (
        torch.eye(2).to_sparse(),
        torch.ones(1, dtype=torch.complex64),
        torch.ones(1, dtype=torch.uint32),
    ):
        with pytest.raises(CheckpointError, match="tinygrad_edu lacks"):
            passed(tensor, torch, ours)


LAYERS = [
    "Sequential(Conv1d(3, 2, 2, padding_mode='reflect', padding=1), BatchNorm1d(2), GELU(), Flatten(), Linear(10, 2))",
    "DataParallel(LayerNorm(4))",
    "RNN(4, 3, 2, 'relu', bias=False)",
    "LSTM(4, 3, bidirectional=True)",
    "TransformerEncoder(TransformerEncoderLayer(4, 2, 8, activation='gelu', batch_first=True), 2)",
]


@pytest.mark.parametrize("recipe", LAYERS)
def test_a_whole_module_from_pytorch_runs_here(torch, recipe):
    theirs, x = eval(recipe, dict(vars(torch.nn))).eval(), ours.randn(2, 3, 4)
    model = passed(theirs, torch, ours, weights_only=False)
    assert repr(model) == repr(theirs) and list(model.state_dict()) == list(theirs.state_dict())
    np.testing.assert_allclose(model(x)[0].detach(), theirs(torch.tensor(x.numpy()))[0].detach(), atol=1e-5)


@pytest.fixture(params=["from PyTorch", "to PyTorch"])
def ends(request, torch):
    return (torch, ours) if request.param == "from PyTorch" else (ours, torch)


def test_16_bit_pixels(ends):
    writer, reader = ends
    pixels = passed(writer.tensor([0, 40000, 65535], dtype=writer.uint16)[1:], writer, reader)
    assert (pixels.dtype, pixels.tolist()) == (reader.uint16, [40000, 65535])


@pytest.mark.parametrize("draws", [0, 1, 624, 700])
def test_the_random_state_passes(ends, draws):
    writer, reader = ends
    writer.manual_seed(3)
    writer.rand(draws), writer.randn(draws % 2)
    reader.set_rng_state(passed(writer.get_rng_state(), *ends))
    assert reader.randn(5).tolist() == pytest.approx(writer.randn(5).tolist(), abs=1e-6)
    assert reader.initial_seed() == 3


OPTIMIZERS = [
    "SGD(p, 0.1)",
    "SGD(p, 0.1, 0.9, 0.5)",
    "Adam(p, 0.1, amsgrad=True)",
    "AdamW(p, 0.1)",
    "RMSprop(p, momentum=0.5, centered=True)",
    "Adagrad(p)",
    "Adadelta(p)",
    "Adamax(p)",
    "RAdam(p)",
    "NAdam(p, 0.1)",
    "LBFGS(p, 0.3, 2)",
]


@pytest.mark.parametrize("recipe", OPTIMIZERS)
def test_training_resumes(ends, recipe):
    def start(t):
        model = t.nn.Sequential(t.nn.Linear(3, 4, False), t.nn.BatchNorm1d(4), t.nn.Tanh(), t.nn.Linear(4, 1))
        return model, eval(recipe, vars(t.optim) | {"p": model.parameters()})

    def train(t, model, optimizer):
        def loss():
            optimizer.zero_grad()
            (
                value := (model(t.arange(12.0).reshape(4, 3).sin()) - t.arange(4.0)[:, None]).pow(2).mean()
            ).backward()
            return value

        return [optimizer.step(loss).item() for _ in range(3)]

    (writer, first), (reader, second) = ((t, start(t)) for t in ends)
    train(writer, *first)
    for part, state in zip(second, passed([part.state_dict() for part in first], *ends), strict=True):
        part.load_state_dict(state)
    assert train(reader, *second) == pytest.approx(train(writer, *first), rel=2e-3, abs=1e-5)
