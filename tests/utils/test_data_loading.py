import collections
import tracemalloc

import numpy as np
import pytest

import tinygrad_edu as ours
from tinygrad_edu.utils import data

Point = collections.namedtuple("Point", "x y")


def plain(value):
    """Tensors as (dtype, values), inside containers that keep their type."""
    if hasattr(value, "requires_grad"):
        return str(value.dtype), value.tolist()
    if isinstance(value, dict):
        return type(value), {key: plain(item) for key, item in value.items()}
    return (type(value), [plain(item) for item in value]) if isinstance(value, list | tuple) else value


def rows(t, count=23):
    return t.utils.data.TensorDataset(t.arange(count * 2.0).reshape(count, 2), t.arange(count))


def seeded(t):
    return t.Generator().manual_seed(5)


LOADERS = {
    "in order": lambda t, d: d.DataLoader(rows(t), 5),
    "shuffled": lambda t, d: d.DataLoader(rows(t), 5, shuffle=True),
    "drop last": lambda t, d: d.DataLoader(rows(t), 5, shuffle=True, drop_last=True),
    "own generator": lambda t, d: d.DataLoader(rows(t), 5, shuffle=True, generator=seeded(t)),
    "unbatched": lambda t, d: d.DataLoader(rows(t), None, shuffle=True),
    "replacement": lambda t, d: d.DataLoader(rows(t), 8, sampler=d.RandomSampler(rows(t), True, 70)),
    "replacement, own generator": lambda t, d: d.DataLoader(
        rows(t), 8, sampler=d.RandomSampler(rows(t), True, 70, seeded(t))
    ),
    "oversampled": lambda t, d: d.DataLoader(rows(t), 8, sampler=d.RandomSampler(rows(t), num_samples=50)),
    "subset sampler": lambda t, d: d.DataLoader(rows(t), 2, sampler=d.SubsetRandomSampler([3, 9, 1, 20, 4])),
    "tensor sampler": lambda t, d: d.DataLoader(rows(t), 2, sampler=d.SubsetRandomSampler(t.arange(7))),
    "weighted": lambda t, d: d.DataLoader(rows(t), 4, sampler=d.WeightedRandomSampler(range(23), 30)),
    "weighted once": lambda t, d: d.DataLoader(
        rows(t), 4, sampler=d.WeightedRandomSampler(t.arange(23), 9, False)
    ),
    "batch sampler": lambda t, d: d.DataLoader(rows(t), batch_sampler=[[1, -1], [4], [2, 2, 2]]),
    "whole batches": lambda t, d: d.DataLoader(rows(t), None, sampler=d.BatchSampler(range(9), 4, False)),
    "split": lambda t, d: d.DataLoader(d.random_split(rows(t), [15, 8])[0], 4, shuffle=True),
    "split twice": lambda t, d: d.DataLoader(
        d.random_split(d.random_split(rows(t), [0.7, 0.2, 0.1], seeded(t))[0], [0.5, 0.5])[1], 4
    ),
    "tensor subset": lambda t, d: d.DataLoader(d.Subset(rows(t), t.randperm(23)[:9]), 4, shuffle=True),
    "array subset": lambda t, d: d.DataLoader(d.Subset(rows(t), np.arange(3, 12)), 4),
    "joined": lambda t, d: d.DataLoader(rows(t, 3) + rows(t, 4), 3, shuffle=True),
    "stacked": lambda t, d: d.DataLoader(d.StackDataset(a=rows(t), b=range(23)), 6),
    "list": lambda t, d: d.DataLoader([(np.ones(2) * i, i, f"n{i}") for i in range(7)], 3, shuffle=True),
    "bare tensor": lambda t, d: d.DataLoader(t.arange(14.0).reshape(7, 2), 3, shuffle=True),
    "collate_fn": lambda t, d: d.DataLoader(rows(t), 5, collate_fn=lambda samples: samples[::-1]),
}


@pytest.mark.parametrize("name", LOADERS)
def test_batches_and_the_stream_after_them_equal_pytorch(torch, name):
    def run(t):
        t.manual_seed(3)
        loader = LOADERS[name](t, t.utils.data)
        passes = [[(plain(batch), t.rand(1).item()) for batch in loader] for _ in range(2)]
        return len(loader), len(iter(loader)), passes, plain(next(iter(loader))), t.rand(1).item()

    assert run(ours) == run(torch)


class Shards(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        return iter(range(7) if worker is None else range(worker.id, 7, worker.num_workers))

    def __len__(self):
        return 7


def test_streams():
    def batches(stream, *args, **options):
        return [batch.tolist() for batch in data.DataLoader(stream, *args, **options)]

    assert batches(Shards(), 3) == [[0, 1, 2], [3, 4, 5], [6]]
    assert batches(Shards(), 3, drop_last=True) == [[0, 1, 2], [3, 4, 5]]
    assert batches(Shards(), 3, num_workers=2) == [[0, 2, 4], [1, 3, 5], [6]]
    assert batches(Shards() + Shards(), 10) == [[0, 1, 2, 3, 4, 5, 6, 0, 1, 2], [3, 4, 5, 6]]
    assert list(data.DataLoader(Shards(), None)) == list(range(7))
    assert len(data.DataLoader(Shards(), 3)) == 3


@pytest.mark.parametrize(
    "make",
    [
        lambda: data.RandomSampler(range(100), True, 10**10),
        lambda: data.RandomSampler(range(3), False, 10**10),
        lambda: data.WeightedRandomSampler([1, 2, 3], 10**10),
    ],
)
def test_an_endless_sampler_takes_little_memory(make):
    tracemalloc.start()
    try:
        assert len(next(iter(data.DataLoader(range(100), 4, sampler=make())))) == 4
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("count", [2**16 + 1, 2**17])
def test_a_long_weighted_pass_draws_as_if_all_at_once(count):
    def run(draw):
        ours.manual_seed(0)
        drawn = iter(draw(ours.tensor([1, 2, 3], dtype=ours.float64)))
        return next(drawn), ours.rand(1).item(), list(drawn), ours.rand(1).item()

    at_once = run(lambda weights: ours.multinomial(weights, count, True).tolist())
    assert run(lambda weights: data.WeightedRandomSampler(weights, count)) == at_once


SAMPLES = [
    [1, 2],
    [True, False],
    [0.1, 2.0],
    [1, 2.5],
    ["a", "b"],
    [np.float32(1), np.float32(2)],
    [np.float64(0.1), np.float64(2)],
    [np.ones((2, 3), np.float32).T, np.zeros((3, 2), np.float32)],
    [np.ones(2, np.int64), np.ones(2, np.float32)],
    [Point(1, "a"), Point(2, "b")],
    [collections.OrderedDict(a=[1, 2.0], b={"c": (3,)})] * 2,
]


@pytest.mark.parametrize("samples", SAMPLES, ids=repr)
@pytest.mark.parametrize("function", ["default_collate", "default_convert"])
def test_collating_equals_pytorch(torch, function, samples):
    assert plain(getattr(data, function)(samples)) == plain(getattr(torch.utils.data, function)(samples))


MISUSES = [
    (AssertionError, lambda t, d: d.TensorDataset(t.ones(2), t.ones(3))),
    (TypeError, lambda t, d: d.TensorDataset(np.ones(2))),
    (ValueError, lambda t, d: d.DataLoader(rows(t), 0)),
    (ValueError, lambda t, d: d.DataLoader([], shuffle=True)),
    (ValueError, lambda t, d: d.DataLoader(rows(t), shuffle=True, sampler=[0])),
    (ValueError, lambda t, d: d.DataLoader(rows(t), 2, batch_sampler=[[0]])),
    (ValueError, lambda t, d: d.DataLoader(rows(t), None, drop_last=True)),
    (ValueError, lambda t, d: d.DataLoader(rows(t), num_workers=-1)),
    (ValueError, lambda t, d: d.DataLoader(rows(t), persistent_workers=True)),
    (ValueError, lambda t, d: setattr(d.DataLoader(rows(t)), "batch_size", 2)),
    (ValueError, lambda t, d: d.random_split(rows(t), [20, 2])),
    (ValueError, lambda t, d: d.random_split(rows(t), [1.5, -0.5])),
    (IndexError, lambda t, d: list(d.DataLoader(rows(t), sampler=[23]))),
    (IndexError, lambda t, d: (rows(t) + rows(t))[46]),
    (RuntimeError, lambda t, d: d.default_collate([[1], [1, 2]])),
    (RuntimeError, lambda t, d: d.default_collate([np.ones(2), np.ones(3)])),
    (TypeError, lambda t, d: d.default_collate([None])),
    (TypeError, lambda t, d: d.default_collate([np.array(["a"])])),
    (NotImplementedError, lambda t, d: type("Own", (d.Subset,), {"__getitem__": print})(rows(t), [0])),
]


@pytest.mark.parametrize("library", ["tinygrad_edu", "torch"])
@pytest.mark.parametrize(("error", "misuse"), MISUSES)
def test_misuse_raises_pytorchs_type_of_error(library, error, misuse):
    t = pytest.importorskip(library)
    with pytest.raises(error):
        misuse(t, t.utils.data)


def test_a_batch_of_tensors_is_fetched_in_one_step(monkeypatch):
    monkeypatch.setattr(data.TensorDataset, "__getitem__", None)
    _, labels = next(iter(data.DataLoader(data.Subset(rows(ours), [5, 3, 8]), 3)))
    assert labels.tolist() == [5, 3, 8]


class Doubling:
    def __getitem__(self, index):
        return self.tensors[0][index] * 2


class DoubledByMixin(Doubling, data.TensorDataset):
    pass


class DoubledTogether(data.TensorDataset):
    def __getitems__(self, indices):
        return [self.tensors[0][index] * 2 for index in indices]


@pytest.mark.parametrize("kind", [DoubledByMixin, DoubledTogether])
def test_a_subclass_is_never_bypassed(kind):
    dataset = kind(ours.arange(3))
    for source in (dataset, data.Subset(dataset, range(3))):
        assert next(iter(data.DataLoader(source, 3))).tolist() == [0, 2, 4]


def test_batches_are_contiguous_copies_that_carry_gradients():
    source = ours.ones(3, 4, requires_grad=True)
    (batch,) = next(iter(data.DataLoader(data.TensorDataset(source.T), 2)))
    batch.view(-1).mul_(5).sum().backward()
    assert source.tolist() == [[1] * 4] * 3
    assert source.grad.tolist() == [[5, 5, 0, 0]] * 3
