import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu.errors import InputError
from tinygrad_edu.training.search import grid_search

# Workers import the scoring function by name, as they would from a user's own file.
TRIAL = """
from tinygrad_edu import nn, optim, training

def validation_loss(x, y, rate, width):
    model = nn.Sequential(nn.Linear(3, width), nn.ReLU(), nn.Linear(width, 1))
    optimizer = optim.SGD(model.parameters(), lr=rate)
    training.fit(model, nn.MSELoss(), optimizer, (x[:40], y[:40]), epochs=5, batch_size=8, progress=False)
    return training.evaluate(model, nn.MSELoss(), (x[40:], y[40:]))
"""


@pytest.fixture
def search(tmp_path, monkeypatch):
    (tmp_path / "search_trial.py").write_text(TRIAL, encoding="utf-8")
    monkeypatch.syspath_prepend(Path(tinygrad_edu.__file__).parents[1])
    monkeypatch.syspath_prepend(tmp_path)
    from search_trial import validation_loss

    x = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
    grid = {"rate": [1e4, 0.001, 0.1], "width": [4, 16]}
    return lambda **options: grid_search(validation_loss, grid, x, x.sum(axis=1, keepdims=True), **options)


def test_finds_the_best_and_passes_over_diverged_trials(search):
    result = search()
    assert result.best["rate"] == 0.1
    assert [math.isnan(score) for _, score in result.trials] == [True] * 2 + [False] * 4
    assert result.score == min(score for _, score in result.trials[2:])
    assert search(seed=1).score != result.score


def test_leaves_the_callers_random_numbers_alone(search):
    before = tinygrad_edu.get_rng_state()
    search()
    assert tinygrad_edu.equal(tinygrad_edu.get_rng_state(), before)


def test_same_result_on_threads(search):
    with ThreadPoolExecutor(3) as pool:
        assert repr(search(executor=pool)) == repr(search())


def test_same_result_on_a_process_pool(search):
    with ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn")) as pool:
        assert repr(search(executor=pool)) == repr(search())


def test_same_result_on_a_dask_cluster(search, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=2, **local, **quiet)
    with cluster, distributed.Client(cluster) as client:
        assert repr(search(executor=client.get_executor())) == repr(search())


def test_maximize_and_ties():
    assert grid_search(lambda n: n % 3, {"n": range(9)}, maximize=True).best == {"n": 2}


@pytest.mark.parametrize(
    ("grid", "message"), [({"n": 3}, "list"), ({"n": []}, "empty"), ({"n": [math.nan]}, "Every")]
)
def test_bad_grids_are_named(grid, message):
    with pytest.raises(InputError, match=message):
        grid_search(lambda n: n, grid)
