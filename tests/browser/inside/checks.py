"""What is particular to the browser's Python. `test_under_pyodide.py` runs these there."""

import gc
import sys
import weakref

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import debug, exercises, kernels, nn, optim
from tinygrad_edu.kernels.tuned import webassembly
from tinygrad_edu.training.search import grid_search
from tinygrad_edu.utils.data import DataLoader, TensorDataset

pytestmark = pytest.mark.filterwarnings("error::tqdm.TqdmWarning")


def test_this_is_webassembly_with_its_own_matrix_product():
    assert sys.platform == "emscripten" and kernels.matmul is webassembly.matmul


def test_a_drawing_is_laid_out():
    w = tg.ones(2, requires_grad=True)
    assert "Tanh" in debug.draw(w.tanh().sum()).svg


def test_a_long_chain_of_a_students_own_objects_is_freed():
    class Value:
        def __init__(self, *parents):
            self.parents, self.backward = parents, lambda: parents

    last = Value()
    first = weakref.ref(last)
    for _ in range(100_000):
        last = Value(last)
    del last
    assert first() is None


def test_a_loader_with_workers_gives_every_sample():
    loader = DataLoader(TensorDataset(tg.arange(10)), batch_size=3, shuffle=True, num_workers=2)
    assert sorted(tg.cat([batch for (batch,) in loader]).tolist()) == list(range(10))


def test_numpys_plain_integers_serve_as_labels_and_positions_though_they_have_32_bits():
    short, long, x = tg.from_numpy(np.array([2, 0])), tg.tensor([2, 0]), tg.randn(2, 3)
    assert short.dtype is tg.int32
    for use in (
        lambda labels: nn.functional.cross_entropy(x, labels),
        lambda labels: nn.functional.nll_loss(x, labels),
        lambda labels: nn.functional.one_hot(labels),
        lambda labels: nn.functional.embedding(labels, x.T),
        lambda labels: x.index_fill(1, labels, 0),
        lambda labels: x.index_select(1, labels),
        lambda labels: x.gather(1, labels[:, None]),
        lambda labels: x.scatter(1, labels[:, None], 1.0),
        lambda labels: x.take_along_dim(labels[:, None], 1),
        lambda labels: x[:, labels],
        lambda labels: tg.bincount(labels),
        lambda labels: tg.distributions.Categorical(logits=x).log_prob(labels),
    ):
        assert tg.equal(use(short), use(long))


def test_a_grid_is_searched():
    assert grid_search(lambda rate: abs(rate - 0.1), {"rate": [1, 0.1, 0.01]}).best == {"rate": 0.1}


def test_a_captured_step_gives_the_same_losses():
    def train(wrap):
        tg.manual_seed(0)
        model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(144, 3))
        optimizer = optim.Adam(model.parameters())

        @wrap
        def step(x, y):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
            return loss

        return step, [step(tg.randn(16, 1, 14, 14), tg.randint(3, (16,))).item() for _ in range(8)]

    step, losses = train(tg.capture)
    assert losses == train(lambda step: step)[1] and "Linear" in str(step.program)


def test_a_replay_frees_its_values_without_the_cycle_collector():
    w = tg.ones(100, requires_grad=True)

    @tg.capture
    def step(x):
        w.grad = None
        (w * x).tanh().sum().backward()

    for _ in range(5):
        step(tg.randn(100))
    gc.collect()
    gc.disable()
    try:
        step(x := tg.randn(100))
        values = weakref.ref(x._array)
        del x
        assert values() is None and "Tanh" in str(step.program)
    finally:
        gc.enable()


def test_a_seed_gives_pytorchs_numbers():
    tg.manual_seed(0)
    assert tg.rand(2).tolist() == pytest.approx([0.4962566, 0.7682218])


def test_positions_and_counts_have_64_bits():
    x = tg.rand(3, 4)
    results = [tg.arange(3), tg.randperm(3), tg.randint(3, (2,)), x.argmax(), x.argsort(), x.nonzero()]
    results += [x.max(1).indices, x.topk(2).indices, x.median(1).indices, x.multinomial(2), (x > 0).sum()]
    results += [x.count_nonzero(), *x.unique(return_inverse=True, return_counts=True)[1:], *tg.where(x > 0)]
    results += [tg.searchsorted(tg.arange(3.0), x), tg.bincount(tg.arange(3))]
    assert [result.dtype for result in results] == [tg.int64] * len(results)


def test_the_first_weeks_are_graded(tmp_path):
    exercises.hand_out(tmp_path, weeks=[1, 2], solved=True)
    report = exercises.check(folder=tmp_path, timeout=600)
    assert {result.first.status for _, result in report.graded} == {"passed"}, str(report)
