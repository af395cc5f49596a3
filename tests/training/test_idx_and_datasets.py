import gzip
import struct
import tracemalloc

import numpy as np
import pytest

from tinygrad_edu.data import datasets
from tinygrad_edu.data.idx import read_idx
from tinygrad_edu.errors import InputError
from tinygrad_edu.training.augment import jitter

GOOD = struct.pack(">4B2I", 0, 0, 8, 2, 2, 3) + bytes(range(6))


@pytest.mark.parametrize("name", ["digits", "breast_cancer", "iris"])
def test_embedded_data_is_scikit_learns_under_the_fixed_split(name):
    source = getattr(pytest.importorskip("sklearn.datasets"), f"load_{name}")()
    table, order = getattr(datasets, name)(), np.random.default_rng(42).permutation(len(source.data))
    assert np.array_equal(np.vstack([table.x_test, table.x_train]), source.data[order])
    assert np.array_equal(np.hstack([table.y_test, table.y_train]), source.target[order])


def test_sizes_of_the_embedded_data():
    tables = datasets.digits(), datasets.breast_cancer(), datasets.iris()
    assert [table.x_test.shape for table in tables] == [(359, 64), (113, 30), (30, 4)]
    images = datasets.images()
    assert images.x_train.dtype == np.uint8 and images.x_train.shape == (1438, 1, 8, 8)
    assert images.scaled(images.x_test).dtype == np.float32 and images.scaled(images.x_test).max() == 1


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_read_idx(tmp_path, pack):
    (tmp_path / "a").write_bytes(pack(GOOD))
    assert read_idx(tmp_path / "a").tolist() == [[0, 1, 2], [3, 4, 5]]
    (tmp_path / "b").write_bytes(pack(struct.pack(">4BI2f", 0, 0, 0x0D, 1, 2, 1.5, -2)))
    floats = read_idx(tmp_path / "b")
    assert floats.tolist() == [1.5, -2] and floats.dtype == np.float32


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an IDX file"),
        (b"<html>Not found</html>", "not an IDX file"),
        (b"\0\0\x08\xff" + bytes(2000), "not an IDX file"),
        (GOOD[:6], "cut short"),
        (GOOD[:-1], "holds fewer"),
        (GOOD + b"x", "holds more"),
        (struct.pack(">4B3I", 0, 0, 8, 3, 2**32 - 1, 28, 28), "more than it holds"),
        (struct.pack(">4B4I", 0, 0, 8, 4, 0, *[2**32 - 1] * 3), "too large"),
        (struct.pack(">4BI", 0, 0, 8, 1, 40_000_000) + np.random.default_rng(0).bytes(50_000), "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_without_allocating(tmp_path, pack, content, cause):
    (tmp_path / "bad").write_bytes(pack(content))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read_idx(tmp_path / "bad")
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_a_damaged_gzip_stream(tmp_path):
    whole = gzip.compress(GOOD)
    for content in [*(whole[:end] for end in range(2, len(whole))), whole[:-8] + bytes(8)]:
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(InputError, match="cut short or corrupt"):
            read_idx(tmp_path / "bad")


def test_folders_as_people_unpack_them(idx_folder, tmp_path):
    clean = datasets.images(idx_folder())
    assert clean.x_train.shape == (60, 1, 18, 16) and clean.classes == 3
    dotted = idx_folder("dotted", pack=bytes, ending="")
    for file in list(dotted.iterdir()):
        file.rename(dotted / file.name.replace("-idx", ".idx").upper())
    idx_folder("vision/MNIST/raw")
    for folder in (dotted, tmp_path / "vision", idx_folder("unzipped by the browser", pack=bytes)):
        assert all(map(np.array_equal, datasets.images(folder).arrays, clean.arrays))


def test_bad_folders(idx_folder, tmp_path):
    def refused(folder, cause):
        with pytest.raises(InputError, match=cause):
            datasets.images(folder)

    folder, labels, images = idx_folder("a"), "t10k-labels-idx1-ubyte.gz", "t10k-images-idx3-ubyte.gz"
    refused(tmp_path / "absent", "does not exist")
    refused(folder / labels, "is a file")
    (idx_folder("b", size=(9, 9)) / images).replace(folder / images)
    refused(folder, "same size")
    (idx_folder("c", rows=5) / labels).replace(folder / labels)
    refused(folder, "60 images, but .* 5 labels")
    refused(tmp_path, "more than one data set")
    (folder / images).replace(folder / labels)
    refused(folder, "has no t10k-images-idx3-ubyte")
    (folder / images).write_bytes(GOOD)
    refused(folder, "should hold images")


def test_jitter_moves_each_image_a_little():
    images = np.zeros((50, 2, 21, 31), np.float32)
    images[:, :, 9:12, 14:17] = 1
    assert np.array_equal(jitter(images, 0.0), images)
    moved = jitter(images, 0.2)
    assert moved.dtype == np.float32 and np.array_equal(moved[:, 0], moved[:, 1])
    centres = (moved[:, 0].sum(1) * np.arange(31)).sum(1) / moved[:, 0].sum((1, 2))
    assert centres.std() > 0.5 and np.abs(centres - 15).max() < 4
