import collections
import gzip
import io
import json
import math
import os
import pickle
import re
import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as ours
from tinygrad_edu import load, nn, optim, save
from tinygrad_edu.errors import InputError
from tinygrad_edu.serialization import CheckpointError, container

FORMAT_1 = Path(__file__).with_name("format_1.pt")

NAME = os.fsdecode("données.pt".encode())  # a name outside ASCII that every locale can spell


def saved(value):
    file = io.BytesIO()
    save(value, file)
    return file.getvalue()


def reloaded(value, **options):
    return load(io.BytesIO(saved(value)), **options)


def described(value):
    """Everything about a value that must survive, in a form that `==` compares strictly."""
    if isinstance(value, ours.Tensor):
        return type(value), value.requires_grad, described(value.detach().numpy())
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        return type(value), getattr(value, "default_factory", None), described(list(value.items()))
    if isinstance(value, list | tuple | collections.deque):
        return type(value), getattr(value, "maxlen", None), [described(item) for item in value]
    return type(value), value if isinstance(value, set | frozenset) else repr(value)


def format_1_contents():
    """What format_1.pt holds. Neither may ever change."""
    weight = ours.arange(6.0).reshape(2, 3)
    return {
        "model": collections.OrderedDict(
            weight=weight, tied=weight.detach(), row=weight[1], flipped=weight.T
        ),
        "again": weight,
        "parameter": nn.Parameter(ours.tensor([0.5, -math.inf, math.nan], dtype=ours.float64)),
        "frozen": nn.Parameter(ours.ones(1), requires_grad=False),
        "optimizer": {"state": {0: {"step": ours.tensor(3.0)}}, "groups": [{"betas": (0.9, 0.999)}]},
        "milestones": collections.Counter({30: 1, 80: 2}),
        "history": collections.defaultdict(list, loss=[1.5, math.inf, math.nan, -0.0]),
        "dtypes": [ours.ones(2, dtype=t) for t in (ours.bool, ours.uint8, ours.int8, ours.int16, ours.int32)],
        "more dtypes": [ours.ones(0, 2, dtype=ours.int64), ours.ones((), dtype=ours.float16)],
        "numpy": [np.float32(0.1), np.bool_(True), np.arange(4, dtype=np.uint32), np.array(["a", "bé"])],
        "ours": [ours.float16, ours.Size([2, 3]), ours.device("cpu")],
        "plain": [None, True, 2**80, 'é"[\\', b"\x00\xff", 1 + 2j, range(1, 9, 2), {1}, frozenset("a")],
        (1, None): collections.deque([1, 2], maxlen=5),
    }


def test_format_1_still_opens():
    found = load(FORMAT_1)
    assert described(found["generator"][:2]) == described(ours.tensor([7, 0], dtype=ours.uint8))
    generator = ours.Generator().set_state(found.pop("generator"))
    assert described(found) == described(format_1_contents())
    assert ours.equal(
        ours.rand(3, generator=generator), ours.rand(3, generator=ours.Generator().manual_seed(7))
    )
    found["again"][1, 0] = 9
    model = found["model"]
    assert model["weight"] is found["again"]
    assert model["tied"][1, 0] == model["row"][0] == model["flipped"][0, 1] == 9


@pytest.mark.parametrize("as_path", [str, Path])
def test_everything_plain_survives(tmp_path, as_path):
    path = as_path(tmp_path / NAME)
    save(format_1_contents(), path)
    assert described(load(path)) == described(format_1_contents())
    assert [file.name for file in tmp_path.iterdir()] == [NAME]


def test_views_of_every_kind_survive_alone_and_together():
    base = np.arange(120.0).reshape(4, 5, 6)
    views = [
        base,
        base.T,
        base[1],
        base[:, 1],
        base[::-1, :, ::-2],
        base[2, 3, 4:5],
        base[:0],
        base[3:, 1:, 0],
    ]
    views += [
        np.broadcast_to(base[0, 0], (3, 6)),
        np.broadcast_to(base[:, :1, :1], (4, 2, 2)),
        base.view(np.int32),
    ]
    views += [base.swapaxes(0, 1), base.ravel()[::-1], base.astype(">f4"), np.arange(3).astype("M8[D]")]
    for first in views:
        for group in ([first], *([first, second] for second in views)):
            assert described(reloaded(group)) == described(group)


def test_a_slice_is_saved_without_its_base():
    assert len(saved(ours.zeros(1000, 1000)[:, 0])) < 5000


def test_loaded_tensors_can_be_trained_and_see_each_others_writes():
    weight = ours.ones(3, requires_grad=True)
    weight.note = "kept"
    weight, alias, doubled = reloaded([weight, weight.detach(), weight * 2])
    assert weight.note == "kept" and doubled.requires_grad and doubled.is_leaf
    loss = (weight * weight).sum()
    alias += 1
    with pytest.raises(RuntimeError, match="in.?place"):
        loss.backward()


def test_several_checkpoints_in_one_compressed_stream(tmp_path):
    with gzip.open(tmp_path / "both.gz", "wb") as file:
        save(ours.ones(2), file)
        save("second", file)
    with gzip.open(tmp_path / "both.gz") as file:
        assert (load(file).tolist(), load(file)) == ([1, 1], "second")


def network(t):
    layers = t.nn.Conv2d(1, 3, 3), t.nn.BatchNorm2d(3), t.nn.ReLU(), t.nn.Flatten(), t.nn.Dropout()
    model = t.nn.Sequential(*layers, t.nn.Linear(12, 4), t.nn.Linear(4, 4), t.nn.Tanh(), t.nn.Linear(4, 4))
    model[8].weight = model[6].weight
    return model


def train(t, model, optimizer, steps, scheduler=None):
    for _ in range(steps):
        optimizer.zero_grad()
        t.nn.functional.cross_entropy(model(t.randn(8, 1, 4, 4)), t.randint(4, (8,))).backward()
        optimizer.step()
        if scheduler:
            scheduler.step()


def test_a_resumed_run_equals_an_unbroken_one():
    def start():
        model = network(ours)
        optimizer = optim.Adam(model.parameters(), 0.01)
        return model, optimizer, optim.lr_scheduler.MultiStepLR(optimizer, [2, 5])

    model, optimizer, scheduler = parts = start()
    train(ours, model, optimizer, 3, scheduler)
    states, rng = reloaded(([part.state_dict() for part in parts], ours.get_rng_state()))
    train(ours, model, optimizer, 4, scheduler)

    resumed = start()
    for part, state in zip(resumed, states, strict=True):
        part.load_state_dict(state)
    ours.set_rng_state(rng)
    train(ours, *resumed[:2], 4, resumed[2])
    assert described(resumed[0].state_dict()) == described(model.state_dict())


def test_a_whole_module_and_its_optimizer_need_trust_and_then_train_on():
    model = network(ours)
    optimizer = optim.Adam(model.parameters(), 0.01)
    train(ours, model, optimizer, 2)
    for options in ({}, {"weights_only": True}):
        with pytest.raises(pickle.UnpicklingError, match="Sequential.*weights_only=False"):
            reloaded([model, optimizer], **options)
    twin, twin_optimizer = reloaded([model, optimizer], weights_only=False)
    assert twin[8].weight is twin[6].weight
    for pair in ((model, optimizer), (twin, twin_optimizer)):
        ours.manual_seed(1)
        train(ours, *pair, 2)
    assert described(twin.state_dict()) == described(model.state_dict())


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_code_is_run_by_default(tmp_path):
    marker = tmp_path / "ran"
    for data in (saved(Touches(marker)), saved(np.array([Touches(marker)])), pickle.dumps(Touches(marker))):
        with pytest.raises(CheckpointError):
            load(io.BytesIO(data))
    assert not marker.exists()


def test_values_too_deep_for_the_format_are_pickled():
    nested, circular = [], []
    circular.append(circular)
    for _ in range(89):
        nested = [nested]
    assert reloaded(nested) == nested
    for value in ([nested], circular):
        with pytest.raises(CheckpointError, match="nested over 90"):
            reloaded(value)
    assert reloaded([nested], weights_only=False) == [nested]


def test_map_location():
    for location in ("cpu", ours.device("cpu"), {"cuda:0": "cpu"}, lambda storage, _: storage):
        assert reloaded(ours.ones(1), map_location=location) == 1
    with pytest.raises(RuntimeError, match="CPU only"):
        reloaded(ours.ones(1), map_location="cuda")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    save("old", path := tmp_path / "model.pt")
    with pytest.raises((pickle.PicklingError, AttributeError)):
        save(lambda: 0, path)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save("new", path)
    assert load(path) == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_every_truncation_and_every_flipped_byte_is_refused_in_one_line():
    data = saved({"w": ours.arange(4.0), "epoch": 3})
    cut = [data[:length] for length in range(len(data))]
    flipped = [
        data[:i] + bytes([data[i] ^ bit]) + data[i + 1 :] for i in range(len(data)) for bit in (1, 128)
    ]
    for damaged in cut + flipped:
        with pytest.raises(CheckpointError) as caught:
            load(io.BytesIO(damaged))
        assert "\n" not in str(caught.value)


def forged(header, data=b"", version=1, length=None):
    header = header if isinstance(header, bytes) else json.dumps(header).encode()
    prefix = struct.pack("<IQI", version, length or len(header), zlib.crc32(header + data))
    return container.MAGIC + prefix + header + data


def with_array(dtype="<f4", shape=(2,), strides=(4,), offset=0, value=("Tensor", 0, False)):
    return forged({"blocks": [8], "arrays": [[0, offset, dtype, shape, strides]], "value": value}, bytes(8))


BAD_FILES = [
    ("empty", b""),
    ("not a checkpoint", b"a,b\n1,2\n"),
    ("not a checkpoint", b"PK\x03\x04 some other zip file"),
    ("format 2.*Upgrade", forged({}, version=2)),
    ("header needs", forged({}, length=2**60)),
    ("data needs", forged({"blocks": [2**33]})),
    ("data needs", forged({"blocks": [2**33, -(2**33)]})),
    ("claims more data", with_array(shape=[2**40])),
    ("claims more data", with_array(shape=[2**40], strides=[0])),
    ("claims more data", with_array(strides=[-4])),
    ("claims more data", with_array(offset=4)),
    ("impossible", with_array(dtype="|O", shape=[1], strides=[8])),
    ("impossible", with_array(shape=[-1])),
    ("malformed", with_array(dtype="<u4")),
    ("malformed", with_array(value=["Tensor", 5, False])),
    ("malformed", with_array(value=["eval", "1"])),
    ("malformed", forged([])),
    ("nested deeper", forged(b'{"blocks":[],"value":' + b"[" * 20_000)),
    ("nested deeper", forged(b'{"a\\\\":"]]\\"]","value":' + b'{"a":' * 200)),
]


@pytest.mark.parametrize(("message", "data"), BAD_FILES, ids=[message for message, _ in BAD_FILES])
def test_bad_files_are_named_and_refused_before_allocating(tmp_path, message, data):
    assert load(io.BytesIO(with_array())).tolist() == [0, 0]
    (path := tmp_path / "bad.pt").write_bytes(data)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"bad.pt.*{message}"):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


def test_the_header_limit_holds_both_ways(monkeypatch):
    data = saved(list(range(100)))
    monkeypatch.setattr(container, "MAX_HEADER_BYTES", 100)
    with pytest.raises(InputError, match="at most"):
        saved(list(range(100)))
    with pytest.raises(CheckpointError, match="over the limit"):
        load(io.BytesIO(data))


def test_a_buffer_that_was_not_rewound_and_a_missing_file(tmp_path):
    save(1, file := io.BytesIO())
    with pytest.raises(CheckpointError, match=r"seek\(0\)"):
        load(file)
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "none.pt")


def trained(t):
    model = network(t)
    train(t, model, t.optim.SGD(model.parameters(), 0.1), 5)
    return model.eval()


def assert_same_outputs(torch, our_model, their_model):
    x = ours.randn(6, 1, 4, 4)
    expected = their_model.eval()(torch.from_numpy(x.numpy())).detach()
    np.testing.assert_allclose(our_model.eval()(x).detach(), expected, atol=1e-5)


def test_a_model_trained_here_runs_in_pytorch(torch, tmp_path):
    library = pytest.importorskip("safetensors.torch")
    model, twin = trained(ours), network(torch)
    save(model.state_dict(), tmp_path / "model.safetensors")
    twin.load_state_dict(library.load_file(tmp_path / "model.safetensors"))
    assert_same_outputs(torch, model, twin)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_model_trained_in_pytorch_runs_here_after_following_the_message(
    torch, tmp_path, monkeypatch, zipped
):
    pytest.importorskip("safetensors")
    monkeypatch.chdir(tmp_path)
    model, twin = trained(torch), network(ours)
    torch.save(model.state_dict(), "model.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(CheckpointError, match="saved by PyTorch") as caught:
        load("model.pt", weights_only=False)
    exec(re.search("run: (.*)", str(caught.value))[1], {})
    twin.load_state_dict(load("model.safetensors"))
    assert_same_outputs(torch, twin, model)


def test_safetensors_keeps_layouts_and_refuses_what_it_cannot_hold(tmp_path):
    pytest.importorskip("safetensors")
    path = tmp_path / "w.safetensors"
    weights = collections.OrderedDict(a=ours.rand(2, 3).T, b=ours.tensor(3), c=ours.rand(4)[::2] > 0.5)
    save(weights, path)
    with pytest.raises(InputError, match="flat dict"):
        save({"model": weights}, path)
    assert described(load(path)) == described(weights)
    with pytest.raises(CheckpointError, match="damaged"):
        load(io.BytesIO(path.read_bytes()[:-3]))
    header = json.dumps({"w": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]}}).encode()
    with pytest.raises(CheckpointError, match=r"\.float\(\)"):
        load(io.BytesIO(struct.pack("<Q", len(header)) + header + bytes(2)))


def test_swapped_arguments_and_text_files_are_explained():
    with pytest.raises(AttributeError, match=r"save\(obj, path\)"):
        save("model.pt", {})
    with pytest.raises(TypeError, match="'rb'"):
        load(io.StringIO())
