import gzip
import signal
import struct

import numpy as np
import pytest


@pytest.fixture
def ctrl_c():
    """Python's usual handling of Ctrl-C, which a shell switches off for background jobs."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.fixture
def idx_folder(tmp_path):
    """Writes MNIST's four files. The class of an image is which of its rows is bright."""

    def write(name="images", size=(18, 16), rows=60, classes=3, pack=gzip.compress, ending=".gz"):
        folder, rng = tmp_path / name, np.random.default_rng(0)
        folder.mkdir(parents=True)
        for part in ("train", "t10k"):
            labels = np.arange(rows, dtype=np.uint8) % classes
            images = rng.integers(0, 60, (rows, *size), dtype=np.uint8)
            images[np.arange(rows), labels * (size[0] // classes)] = 255
            for content, array in (("images-idx3", images), ("labels-idx1", labels)):
                header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
                (folder / f"{part}-{content}-ubyte{ending}").write_bytes(pack(header + array.tobytes()))
        return folder

    return write
