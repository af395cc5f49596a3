import collections
import gzip
import io
import json
import math
import os
import pickle
import struct
import tracemalloc
import zipfile
import zlib
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as ours
from tinygrad_edu import load, nn, optim, save
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.errors import InputError
from tinygrad_edu.serialization import CheckpointError, format_1, get_safe_globals, safe_globals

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
    """What format_1.pt and format_2.pt hold. None of the three may ever change."""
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


@pytest.mark.parametrize("name", ["format_1.pt", "format_2.pt"])
def test_files_of_each_release_still_open(name):
    found = load(Path(__file__).with_name(name))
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
            if all(view.dtype in (np.float64, np.int32) for view in group):
                tensors = [wrap(view) for view in group]
                assert described(reloaded(tensors)) == described(tensors)


def test_a_slice_is_saved_without_its_base():
    assert len(saved(ours.zeros(1000, 1000)[:, 0])) < 4000 + 1200  # its own bytes, and the zip's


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
        save(b"PK\x05\x06" * 2**18, file)
        save("third", file)
    with gzip.open(tmp_path / "both.gz") as file:
        assert (load(file).tolist(), len(load(file)), load(file)) == ([1, 1], 2**20, "third")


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


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_safe_globals_allow_just_what_they_name():
    settings = Namespace(rate=0.5)
    model, before = nn.Sequential(nn.Linear(2, 2)), get_safe_globals()
    with safe_globals([Namespace, nn.Sequential, nn.Linear]):
        assert reloaded(settings).rate == 0.5
        assert ours.equal(reloaded(model)[0].weight, model[0].weight)
        with pytest.raises(CheckpointError, match="ReLU.*add_safe_globals"):
            reloaded(nn.Sequential(nn.ReLU()))
    assert get_safe_globals() == before
    with pytest.raises(CheckpointError, match="Namespace"):
        reloaded(settings)


def test_no_code_is_run_by_default(tmp_path):
    marker = tmp_path / "ran"
    for data in (
        saved(Calls(os.mkdir, str(marker))),
        saved(np.array([Calls(os.mkdir, str(marker))])),
        pickle.dumps(Calls(os.mkdir, str(marker))),
    ):
        with pytest.raises(CheckpointError):
            load(io.BytesIO(data))
    assert not marker.exists()


def test_deep_circular_and_large_values_load_by_default():
    nested, circular = [], []
    circular.append(circular)
    for _ in range(100):
        nested = [nested]
    assert reloaded(nested) == nested
    assert (twin := reloaded(circular))[0] is twin
    large = np.arange(2.0**19).reshape(-1, 8)
    for value in (large, large.T, large[::-1, ::2], large.astype("M8[s]"), large.astype(">i4")):
        assert described(twin := reloaded(value)) == described(value) and twin.flags.writeable
    assert len(saved(large)) < large.nbytes + 2000


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_every_pickle_protocol(protocol):
    save(format_1_contents(), file := io.BytesIO(), pickle_protocol=protocol)
    assert described(load(io.BytesIO(file.getvalue()))) == described(format_1_contents())


def test_a_file_that_was_zipped_again_opens_unless_it_would_fill_memory(monkeypatch):
    data = rezipped(lambda *entry: entry, ours.zeros(10**5), zipfile.ZIP_DEFLATED)
    assert load(io.BytesIO(data)).shape == (10**5,)
    monkeypatch.setattr("tinygrad_edu.serialization.archive.ALWAYS_UNPACKED", 1000)
    with pytest.raises(CheckpointError, match="unpacks to over"):
        load(io.BytesIO(data))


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


def test_no_truncation_or_flipped_byte_gives_another_value():
    value = {"w": ours.arange(4.0), "epoch": 3}
    data = saved(value)
    cut = [data[:length] for length in range(len(data))]
    flipped = [data[:i] + bytes([data[i] ^ 129]) + data[i + 1 :] for i in range(len(data))]
    for damaged in cut + flipped:
        try:
            found = load(io.BytesIO(damaged))
        except CheckpointError as error:
            assert "\n" not in str(error)
        else:  # the byte was a date, or padding
            assert len(damaged) == len(data) and described(found) == described(value)


def forged(header, data=b"", version=1, length=None):
    header = header if isinstance(header, bytes) else json.dumps(header).encode()
    prefix = struct.pack("<IQI", version, length or len(header), zlib.crc32(header + data))
    return format_1.MAGIC + prefix + header + data


def with_array(dtype="<f4", shape=(2,), strides=(4,), offset=0, value=("Tensor", 0, False)):
    return forged({"blocks": [8], "arrays": [[0, offset, dtype, shape, strides]], "value": value}, bytes(8))


def rezipped(change, value=None, compression=zipfile.ZIP_STORED):
    source, file = zipfile.ZipFile(io.BytesIO(saved(ours.ones(2) if value is None else value))), io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name in source.namelist():
            archive.writestr(*change(name, source.read(name)))
    return file.getvalue()


def with_pickle(old, new):
    return rezipped(lambda name, data: (name, data.replace(old, new)))


BAD_FILES = [
    ("empty", b""),
    ("git lfs pull", b"version https://git-lfs.github.com/spec/v1\noid sha256:"),
    ("not a checkpoint", b"a,b\n1,2\n"),
    ("cut short", b"PK\x03\x04 the start of a zip"),
    ("zip of other files", rezipped(lambda name, data: (name + ".txt", data))),
    ("TorchScript", rezipped(lambda name, data: (name.replace("version", "constants.pkl"), data))),
    ("storage needs", with_pickle(b"J\x02\0\0\0tQ", b"J\0\0\0\x7ftQ")),
    ("claims more data", with_pickle(b"(J\x02\0\0\0t", b"(J\0\0\0\x7ft")),
    ("claims more data", with_pickle(b"(J\x01\0\0\0t", b"(J\xff\xff\xff\xfft")),
    ("lacks.*sparse", with_pickle(b"_rebuild_tensor_v2", b"_rebuild_sparse_tensor")),
    ("cut short", with_pickle(b"\x80\x02", b"\x80\x02\x96" + struct.pack("<Q", 2**33))),
    ("cut short", with_pickle(b"\x80\x02", b"\x80\x02\x8e" + struct.pack("<Q", 2**33))),
    ("malformed", saved(Calls(set, range(2**30)))),
    ("malformed", saved(Calls(bytearray, 2**33))),
    ("malformed", saved(Calls(np.ndarray, 2**33))),
    ("format 2", forged({}, version=2)),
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


def test_a_buffer_that_was_not_rewound_and_a_missing_file(tmp_path):
    save(1, file := io.BytesIO())
    with pytest.raises(CheckpointError, match=r"seek\(0\)"):
        load(file)
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "none.pt")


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
    assert load(io.BytesIO(struct.pack("<Q", len(header)) + header + b"\xc0\x3f"))["w"].tolist() == [1.5]


def test_swapped_arguments_and_text_files_are_explained():
    with pytest.raises(AttributeError, match=r"save\(obj, path\)"):
        save("model.pt", {})
    with pytest.raises(TypeError, match="'rb'"):
        load(io.StringIO())
