import gzip
import hashlib
import io
import pickle
import socket
import struct
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as ours
from tinygrad_edu.errors import InputError
from tinygrad_edu.utils.data import DataLoader, Subset
from tinygrad_edu.vision import datasets, transforms as T
from tinygrad_edu.vision.transforms import v2

DIGITS = np.random.RandomState(0).randint(256, size=(10, 28, 28)).astype(np.uint8)
PHOTOS = np.random.RandomState(1).randint(256, size=(2, 3072)).astype(np.uint8)


@pytest.fixture(autouse=True)
def no_real_addresses(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    for kind in (datasets.MNIST, datasets.FashionMNIST, datasets.KMNIST):
        monkeypatch.setattr(kind, "mirrors", [])
    for kind in (datasets.CIFAR10, datasets.CIFAR100):
        monkeypatch.setattr(kind, "url", None)


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def write_mnist(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for part, images in (("train", DIGITS), ("t10k", DIGITS[:3])):
        labels = np.arange(len(images), dtype=np.uint8)
        (folder / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(images), mtime=0))
        (folder / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(labels), mtime=0))
    return [(path.name, hashlib.md5(path.read_bytes()).hexdigest()) for path in sorted(folder.iterdir())]


def python_2_batch():
    """A batch as the published files have it: byte strings, and NumPy's old module names."""
    array = (
        b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01K\x02M\x00\x0c\x86"
        b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89T"
    )
    array += struct.pack("<I", PHOTOS.size) + PHOTOS.tobytes() + b"tb"
    return b"\x80\x02}(U\x04data" + array + b"U\x06labels](K\x01K\x00eu."


def write_cifar(root):
    (folder := root / "cifar-10-batches-py").mkdir(parents=True)
    for number, protocol in enumerate((2, 3, 4, 5), start=2):
        batch = {b"data" if number % 2 else "data": PHOTOS, b"labels": [1, 0]}
        (folder / f"data_batch_{number}").write_bytes(pickle.dumps(batch, protocol))
    for name in ("data_batch_1", "test_batch"):
        (folder / name).write_bytes(python_2_batch())
    (folder / "batches.meta").write_bytes(pickle.dumps({"label_names": ["cat", b"dog"]}, 2))
    return folder


@pytest.fixture
def root(tmp_path):
    write_mnist(tmp_path / "MNIST" / "raw")
    write_cifar(tmp_path)
    return tmp_path


def test_mnist(root):
    train, test = (datasets.MNIST(root, part, T.ToTensor()) for part in (True, False))
    image, label = train[4]
    assert (len(train), len(test), label, type(label)) == (10, 3, 4, int)
    np.testing.assert_array_equal(image, DIGITS[4:5] / np.float32(255))
    assert (train.data.dtype, train.targets.dtype) == (ours.uint8, ours.int64)
    assert test.test_data is test.data and train.train_labels is train.targets
    assert train.class_to_idx["3 - three"] == 3
    assert str(test) == (
        f"Dataset MNIST\n    Number of datapoints: 3\n    Root location: {root}\n    Split: Test\n"
        "    StandardTransform\nTransform: ToTensor()"
    )


def test_without_a_transform_samples_are_pillow_images(root):
    pytest.importorskip("PIL")
    assert (datasets.MNIST(root)[0][0].mode, datasets.CIFAR10(root)[0][0].mode) == ("L", "RGB")
    with pytest.raises(TypeError, match=r"transform=ToTensor\(\)"):
        next(iter(DataLoader(datasets.MNIST(root))))


def test_mnist_needs_no_pillow(root):
    program = """
import sys
sys.modules["PIL"] = None
from tinygrad_edu.utils.data import DataLoader
from tinygrad_edu.vision import datasets, transforms as T, utils
data = datasets.MNIST(sys.argv[1], transform=T.Compose([T.ToTensor(), T.Normalize(0.5, 0.5), T.Resize(14)]))
print(list(utils.make_grid(next(iter(DataLoader(data, 4)))[0]).shape))
datasets.MNIST(sys.argv[1])[0]
"""
    checkout = Path(ours.__file__).parents[1]
    run = subprocess.run([sys.executable, "-c", program, root], capture_output=True, text=True, cwd=checkout)
    assert run.stdout.strip() == "[3, 18, 66]"
    assert run.stderr.strip().endswith("pip install pillow")


def test_cifar_in_every_pickle_protocol(root):
    train = datasets.CIFAR10(root, transform=T.PILToTensor())
    assert (train.data.shape, train.targets, train.classes) == ((10, 32, 32, 3), [1, 0] * 5, ["cat", "dog"])
    assert [image.flatten().tolist() for image, _ in train] == PHOTOS.tolist() * 5


PIPELINES = [
    "T.ToTensor()",
    "T.Compose([T.ToTensor(), T.Normalize((0.1,), (0.3,))])",
    "T.Compose([T.Compose([v2.ToImage()]), v2.ToDtype(ours.float32, scale=True)])",
    "T.Compose([T.ToTensor(), T.RandomHorizontalFlip(), T.Normalize(0.5, 0.5)])",
    "T.Compose([T.ToTensor(), ours.flatten])",
    "T.Compose([T.RandomCrop(30, 4), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(0.5, 0.5)])",
    "T.Compose([T.Grayscale(), lambda image: image.convert('1'), T.ToTensor()])",
    "T.Compose([T.Grayscale(3), T.PILToTensor(), T.ConvertImageDtype(ours.float64)])",
]


@pytest.mark.parametrize("kind", [datasets.MNIST, datasets.CIFAR10])
@pytest.mark.parametrize("code", PIPELINES)
def test_a_batch_equals_its_samples(root, kind, code):
    if "Crop" in code or "Gray" in code:
        pytest.importorskip("PIL")
    data = Subset(kind(root, transform=eval(code, {"T": T, "v2": v2, "ours": ours})), [7, 2, 9, 0, 1])

    def batches(**options):
        ours.manual_seed(2)
        loader = DataLoader(data, 3, shuffle=True, **options)
        return [(x.dtype, x.tolist(), x.is_contiguous()) for batch in loader for x in batch], ours.rand(
            1
        ).item()

    assert batches() == batches(collate_fn=lambda samples: ours.utils.data.default_collate(samples))


def test_changed_data_labels_and_subclasses_reach_the_batch(root):
    class MNIST(datasets.MNIST):
        def __getitem__(self, index):
            return *super().__getitem__(index), index

    data = MNIST(root, transform=T.ToTensor(), target_transform=lambda label: -label)
    assert [field.tolist() for field in next(iter(DataLoader(data, 3)))[1:]] == [[0, -1, -2], [0, 1, 2]]
    data = datasets.MNIST(root, transform=T.PILToTensor())
    data.data, data.targets = data.data[data.targets > 7], [5, 6]
    images, labels = next(iter(DataLoader(data, 3)))
    assert (images[:, 0].tolist(), labels.tolist()) == (DIGITS[8:].tolist(), [5, 6])


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_bad_files_are_named_and_no_code_is_run(root):
    with pytest.raises(RuntimeError, match="FashionMNIST.*download=True"):
        datasets.FashionMNIST(root)
    (root / "MNIST/raw/t10k-labels-idx1-ubyte").write_bytes(idx(np.zeros(2, np.uint8)))
    with pytest.raises(InputError, match="one label each"):
        datasets.MNIST(root, train=False)
    objects = {"data": np.array([None] * 3072), "labels": [0]}
    for data in (b"", python_2_batch()[:900], *map(pickle.dumps, (Touches(root / "ran"), objects, [1]))):
        (root / "cifar-10-batches-py/test_batch").write_bytes(data)
        with pytest.raises(InputError, match="test_batch is damaged"):
            datasets.CIFAR10(root, train=False)
    assert not (root / "ran").exists()


def test_mnist_is_downloaded_once_from_the_first_mirror_that_works(server, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(datasets.MNIST, "resources", write_mnist(server.folder))
    monkeypatch.setattr(datasets.MNIST, "mirrors", [server.url + "gone/", server.url])
    for _ in range(2):
        assert datasets.MNIST(tmp_path / "new", download=True).data.tolist() == DIGITS.tolist()
    assert len(server.requests) == 8
    assert "100%" in capsys.readouterr().err
    names = {name for packed, _ in datasets.MNIST.resources for name in (packed, packed[:-3])}
    assert {path.name for path in (tmp_path / "new/MNIST/raw").iterdir()} == names


def test_what_a_broken_download_left_is_replaced(server, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.MNIST, "resources", write_mnist(server.folder))
    monkeypatch.setattr(datasets.MNIST, "mirrors", [server.url])
    write_mnist(raw := tmp_path / "MNIST/raw")
    (raw / "t10k-images-idx3-ubyte.gz").write_bytes((raw / "t10k-images-idx3-ubyte.gz").read_bytes()[:99])
    (raw / "train-images-idx3-ubyte").write_bytes(idx(DIGITS)[:99])
    assert [len(datasets.MNIST(tmp_path, part, download=True)) for part in (True, False)] == [10, 3]
    assert server.requests == ["/t10k-images-idx3-ubyte.gz"]


@pytest.mark.parametrize("dtype", [ours.bool, ours.uint8, ours.float32])
def test_new_labels_have_torchvisions_dtype(root, dtype):
    for kind, expected in ((datasets.MNIST, ours.int64), (datasets.CIFAR10, dtype)):
        data = kind(root, transform=T.ToTensor())
        data.targets = (ours.as_tensor(data.targets) % 2).to(dtype)
        assert next(iter(DataLoader(data, 2)))[1].dtype == ours.as_tensor(data[0][1]).dtype == expected


def test_a_wrong_checksum_leaves_no_file(server, tmp_path, monkeypatch):
    write_mnist(server.folder)
    monkeypatch.setattr(datasets.MNIST, "mirrors", [server.url])
    with pytest.raises(RuntimeError, match="wrong checksum"):
        datasets.MNIST(tmp_path, download=True)
    assert not list((tmp_path / "MNIST/raw").iterdir())


def test_offline_says_which_file_to_put_where(tmp_path, monkeypatch):
    monkeypatch.setattr("tinygrad_edu.utils.download.TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(datasets.MNIST, "mirrors", [f"http://127.0.0.1:{silent.getsockname()[1]}/"])
        with pytest.raises(InputError, match="offline, get train-images-idx3-ubyte.gz .* in .*raw"):
            datasets.MNIST(tmp_path, download=True)


def test_cifar_is_downloaded_and_only_its_own_files_are_unpacked(server, tmp_path, monkeypatch):
    with tarfile.open(packed := server.folder / "cifar.tar.gz", "w:gz") as archive:
        archive.add(write_cifar(tmp_path / "source"), "cifar-10-batches-py")
        archive.addfile(tarfile.TarInfo("../outside"), io.BytesIO())
    monkeypatch.setattr(datasets.CIFAR10, "url", server.url + packed.name)
    monkeypatch.setattr(datasets.CIFAR10, "tgz_md5", hashlib.md5(packed.read_bytes()).hexdigest())
    for _ in range(2):
        assert len(datasets.CIFAR10(tmp_path / "new", download=True)) == 10
        (tmp_path / "new/cifar-10-batches-py/data_batch_2").unlink()
        (tmp_path / "new/cifar-10-batches-py/data_batch_3").write_bytes(python_2_batch()[:900])
    assert len(server.requests) == 1
    assert not (tmp_path / "outside").exists()


def test_a_subclass_chooses_its_files(root, tmp_path):
    class Few(datasets.CIFAR10):
        train_list = [["data_batch_1", "any checksum"]]

    class Listed(datasets.ImageFolder):
        def make_dataset(self, directory, class_to_idx, **options):
            return [("a.png", 7)]

    class Made(datasets.MNIST):
        def _load_data(self):
            return ours.zeros(2, 28, 28).byte(), ours.arange(2)

    assert 5 * len(Few(root)) == len(datasets.CIFAR10(root))
    assert Listed(root).targets == [7]
    assert len(Made(tmp_path / "nowhere")) == 2


def test_image_folder(tmp_path):
    pillow = pytest.importorskip("PIL.Image")
    for shade, name in enumerate(["dog/b.PNG", "cat/deep/z.png", "cat/y.bmp", ".ipynb_checkpoints/x.png"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pillow.new("L", (2, 1), shade).save(tmp_path / name)
    for clutter in ("dog/notes.txt", "dog/._b.PNG"):
        (tmp_path / clutter).write_bytes(b"no image")
    data = datasets.ImageFolder(tmp_path, T.PILToTensor())
    images, labels = next(iter(DataLoader(data, 5)))
    assert (data.classes, labels.tolist()) == (["cat", "dog"], [0, 0, 1])
    assert images[:, :, 0, 0].tolist() == [[2] * 3, [1] * 3, [0] * 3]
    (tmp_path / "dog/b.PNG").write_bytes(b"no image")
    with pytest.raises(InputError, match="b.PNG is damaged"):
        data[2]
    with pytest.raises(FileNotFoundError, match="no class folder"):
        datasets.ImageFolder(tmp_path / "dog")
