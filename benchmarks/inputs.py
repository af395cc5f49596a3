"""What comes before a model. The peer is PyTorch, torchvision (if installed), pandas or scikit-learn."""

import importlib
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from steps import labels, normal


def _is_ours(torch):
    return torch.__name__ == "tinygrad_edu"


def _loader(own_dataset, batch_size, torch):
    x, y, data = normal(torch, 2000, 64), labels(torch, 10, 2000), torch.utils.data

    class Rows(data.Dataset):
        def __len__(self):
            return len(x)

        def __getitem__(self, i):
            return x[i], y[i]

    loader = data.DataLoader(Rows() if own_dataset else data.TensorDataset(x, y), batch_size, shuffle=True)
    return lambda: len(list(loader))


def _transform(recipe, side, torch):
    transforms = importlib.import_module(
        "tinygrad_edu.vision" if _is_ours(torch) else "torchvision"
    ).transforms
    pixels = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    image, transform = (
        importlib.import_module("PIL.Image").fromarray(pixels),
        eval(f"Compose([{recipe}])", vars(transforms)),
    )
    return lambda: len(transform(image))


def _table(rows, torch):
    rng, folder = np.random.default_rng(0), tempfile.TemporaryDirectory()
    lines = [
        ",".join([*map(str, row), "abc"[i % 3]]) for i, row in enumerate(rng.normal(size=(rows, 8)).round(3))
    ]
    Path(folder.name, "table.csv").write_text("\n".join(["a,b,c,d,e,f,g,h,kind", *lines]), encoding="utf-8")
    read = torch.data.read_table if _is_ours(torch) else importlib.import_module("pandas").read_csv
    return lambda: len(read(Path(folder.name, "table.csv"))["a"])


def _kmeans(rows, columns, torch):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(10, columns))[rng.integers(0, 10, rows)] + rng.normal(size=(rows, columns))
    if _is_ours(torch):
        model = torch.zoo.KMeans(10, restarts=10)
    else:
        model = importlib.import_module("sklearn.cluster").KMeans(10, n_init=10)
    return lambda: len(model.fit(points).labels_)


_TRANSFORMS = {
    "normalise": "ToTensor(), Normalize([0.5] * 3, [0.2] * 3)",
    "resize": "Resize(24), ToTensor()",
    "crop and flip": "RandomCrop(28, 4), RandomHorizontalFlip(), ToTensor()",
}
WORKLOADS = {
    **{f"DataLoader, TensorDataset, batch {n}": partial(_loader, False, n) for n in (1, 64)},
    "DataLoader, own Dataset, batch 64": partial(_loader, True, 64),
    **{
        f"{name}, {n} pixels": partial(_transform, text, n)
        for name, text in _TRANSFORMS.items()
        for n in (32, 400)
    },
    **{f"read a table, {n:,} rows (pandas)": partial(_table, n) for n in (200, 100_000)},
    **{f"k-means, {n:,} x {d} (scikit-learn)": partial(_kmeans, n, d) for n, d in ((300, 4), (20_000, 32))},
}
