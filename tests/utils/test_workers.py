"""Workers in processes of their own and in this one, each held to PyTorch's."""

import contextlib
import importlib
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as ours
from tinygrad_edu.utils import data

pytestmark = pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
FORKS = sys.platform == "linux" and sys.gettrace() is None
needs_fork = pytest.mark.skipif(not FORKS, reason="workers are not forked here")


@pytest.fixture(params=[pytest.param("fork", marks=needs_fork), "spawn"], ids=["forked", "copied"])
def loader(request):
    """Makes a DataLoader with two workers of one kind. None of its processes may outlive the test."""
    before = set(multiprocessing.active_children())
    yield lambda *args, **options: data.DataLoader(
        *args, **{"num_workers": 2, "multiprocessing_context": request.param, **options}
    )
    assert set(multiprocessing.active_children()) <= before


class Calls:
    """A data set of `function(index)`."""

    def __init__(self, function, count=6):
        self.function, self.count = function, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.function(index)


class Noisy:
    def __init__(self, t):
        self.t, self.draws, self.seen = t, (random.random, np.random.rand), np.zeros(1)
        self.own = np.random.default_rng(0)

    def __len__(self):
        return 11

    def __getitem__(self, index):
        self.seen += 1
        worker = self.t.utils.data.get_worker_info()
        assert worker.dataset is self
        noise = [self.t.rand(1).item(), self.own.random(), *(draw() for draw in self.draws)]
        return np.array([index, worker.id, worker.seed % 1000, self.offset, *self.seen, *noise])


def noisy_stream(t):
    class Stream(Noisy, t.utils.data.IterableDataset):
        def __iter__(self):
            return map(self.__getitem__, range(2 + 3 * t.utils.data.get_worker_info().id))

    return Stream(t)


class Lazily:
    """A sampler that draws between batches, so that it matters how far ahead it is read."""

    def __init__(self, t):
        self.t = t

    def __iter__(self):
        return (self.t.randint(11, ()).item() for _ in range(15))


SETUPS = {
    "shuffled": lambda t: {"dataset": Noisy(t), "shuffle": True},
    "lazy sampler": lambda t: {"dataset": Noisy(t), "sampler": Lazily(t), "prefetch_factor": 1},
    "stream": lambda t: {"dataset": noisy_stream(t), "num_workers": 3},
}


@needs_fork
@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("setup", SETUPS)
def test_order_seeds_and_state_are_pytorchs(torch, loader, setup, persistent):
    def run(t, make):
        def start(number):
            t.utils.data.get_worker_info().dataset.offset = number + random.random()

        t.manual_seed(1), random.seed(1), np.random.seed(1)
        batches = make(batch_size=2, worker_init_fn=start, persistent_workers=persistent, **SETUPS[setup](t))
        passes = [[(batch.tolist(), t.rand(1).item()) for batch in batches] for _ in range(2)]
        passes += [next(iter(batches)).tolist(), [batch.tolist() for batch in batches]]
        return passes, batches.dataset.seen.item(), t.rand(1).item(), random.random(), np.random.rand()

    def theirs(**options):
        return torch.utils.data.DataLoader(**{"num_workers": 2, "multiprocessing_context": "fork", **options})

    assert run(ours, loader) == run(torch, theirs)


def test_what_a_worker_changes_stays_in_its_copy(loader):
    class Pixels:
        def __init__(self):
            self.arrays, self.tensors = np.full((4, 2), 255.0), ours.full((4, 2), 255.0)
            self.lock, self.scale = threading.Lock(), lambda x: x.__itruediv__(255)  # pickle refuses both

        def __getitem__(self, index):
            with self.lock:
                return self.scale(self.arrays[index]), self.scale(self.tensors[index])

    batches = loader(data.Subset(Pixels(), range(4)), 2)
    assert {x.mean().item() for _ in range(3) for batch in batches for x in batch} == {1}


def test_a_stream_that_reuses_its_buffer_and_starts_again_by_itself(loader):
    class Counter(data.IterableDataset):
        def __init__(self):
            self.count = np.zeros(1)

        def __iter__(self):
            return self

        def __next__(self):
            self.count += 1
            if self.count % 4 == 0:
                raise StopIteration
            return self.count

    assert [x.item() for x in list(loader(Counter(), None))] == [1, 1, 2, 2, 3, 3]
    assert [len(x) for x in loader(Counter(), 2)] == [2, 2, 1, 1]


def test_large_requests_and_answers_do_not_block_each_other(loader):
    rows = ours.arange(600_000)
    assert ours.equal(ours.cat([x for (x,) in loader(data.TensorDataset(rows), 100_000)]), rows)


def test_a_file_on_disk_is_not_copied_into_memory(loader, tmp_path):
    np.save(tmp_path / "rows.npy", np.arange(4))
    rows = Calls(lambda _: str(data.get_worker_info().dataset.rows.filename), 1)
    rows.rows = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert next(iter(loader(rows, None))).endswith("rows.npy")


def test_an_error_keeps_its_type_and_traceback_and_the_pass_goes_on(loader):
    state = ours.get_rng_state()
    batches = iter(loader(Calls({0: 0, 2: 2}.__getitem__, 3), generator=ours.Generator()))
    assert next(batches).item() == 0
    with pytest.raises(
        KeyError, match="^Caught KeyError in DataLoader worker process 1.\nOriginal Traceback"
    ):
        next(batches)
    assert [x.item() for x in batches] == [2]
    assert data.get_worker_info() is None and ours.equal(ours.get_rng_state(), state)


def test_other_failures_are_explained(loader):
    class Local(ValueError):
        pass

    def fail(_):
        raise Local("no such row")

    for error, message, dataset, options in [
        (ValueError, "Local: no such row", Calls(fail), {}),
        (ValueError, "no such row", [1], {"worker_init_fn": fail}),
        (RuntimeError, "UnicodeDecodeError", Calls(lambda _: b"\xff".decode()), {}),
        (TypeError, "picklable.*num_workers=0", [1], {"collate_fn": lambda _: Local()}),
        (RuntimeError, "cannot carry a gradient", ours.ones(2, requires_grad=True), {}),
    ]:
        with pytest.raises(error, match=message):
            list(loader(dataset, **options))


def test_a_pass_that_is_broken_off_leaves_no_process(loader):
    for _ in loader(range(100)):
        break


@needs_fork
def test_a_worker_that_dies_or_hangs_is_reported():
    before = set(multiprocessing.active_children())
    with pytest.raises(RuntimeError, match="exited unexpectedly, with code 3"):
        list(data.DataLoader(Calls(lambda _: os._exit(3)), num_workers=2))
    with pytest.raises(RuntimeError, match="timed out after 0.1 seconds"):
        list(data.DataLoader(Calls(lambda _: time.sleep(99)), num_workers=1, timeout=0.1))
    assert set(multiprocessing.active_children()) <= before


@needs_fork
def test_a_worker_that_drops_another_loader_does_not_end_it():
    others = [iter(data.DataLoader(range(9), num_workers=1))]
    list(data.DataLoader(Calls(lambda _: others.clear() or 0), num_workers=1))
    assert len(list(others[0])) == 9


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32", "emscripten"])
def test_only_linux_forks(monkeypatch, platform):
    importlib.import_module("tinygrad_edu.utils.data.workers.crew")
    monkeypatch.setattr(sys, "platform", platform)
    # An earlier test may have settled the start method, as the real platform's.
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda allow_none: None)
    if platform == "linux" and not FORKS:
        pytest.skip("workers are not forked here")
    if platform == "emscripten":
        monkeypatch.setattr(threading.Thread, "start", None)
    processes = set(data.DataLoader(Calls(lambda _: os.getpid()), None, num_workers=2))
    assert len(processes - {os.getpid()}) == (2 if platform == "linux" else 0)


def python(program, **options):
    start = "import os, time\nfrom tinygrad_edu.utils.data import *\n"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    checkout = Path(ours.__file__).parents[1]
    return subprocess.Popen(
        [sys.executable, "-c", start + program], cwd=checkout, text=True, **pipes, **options
    )


def test_a_breakpoint_in_a_worker_can_be_typed_to():
    program = """
class Stream(IterableDataset):
    def __iter__(self):
        for number in range(get_worker_info().id, 8, 2):
            if number == 5:
                breakpoint()
            yield number
print(list(DataLoader(Stream(), None, num_workers=2)))
"""
    out, err = python(program).communicate("p number * 111\nc\n")
    assert "555" in out and out.endswith(f"{list(range(8))}\n") and not err


@needs_fork
@pytest.mark.parametrize("number", ["SIGKILL", "SIGINT"])
def test_workers_end_with_the_main_program(number):
    program = "for n in DataLoader(range(99), num_workers=3): n < 3 or print(flush=True) or time.sleep(99)"
    with python(program, start_new_session=True) as main:
        main.stdout.readline()
        (os.killpg if number == "SIGINT" else os.kill)(main.pid, getattr(signal, number))
        try:
            _, err = main.communicate(timeout=120)  # the pipes close only when every worker has ended
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(main.pid, signal.SIGKILL)
    assert err.count("Traceback") == (number == "SIGINT")
