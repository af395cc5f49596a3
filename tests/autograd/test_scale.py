"""Deep graphs, long loops, and memory. Work is counted in bytes allocated, so no test depends on a clock."""

import gc
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import tinygrad_edu as t
from tinygrad_edu.autograd.support.around_backward import watchers


@pytest.fixture(autouse=True)
def without_the_cycle_collector():
    gc.disable()
    yield
    gc.enable()


def chain(x, depth):
    for _ in range(depth):
        x = -x
    return x


def test_a_graph_a_million_nodes_deep_is_differentiated_and_dropped():
    x = t.tensor(1.0, requires_grad=True)
    first = x * 3
    watch, loss = weakref.ref(first.grad_fn), chain(first, 1_000_000)
    del first
    loss.backward(retain_graph=True)  # so the graph that is dropped below is as whole as an unused one
    assert x.grad.item() == 3
    del loss
    assert watch() is None


@pytest.mark.parametrize("step", [lambda x: x[...], lambda x: x.add_(1), lambda x: t.stack([x])[0], t.sin])
def test_other_deep_graphs_are_dropped_unused(step):
    x = t.ones(1, requires_grad=True) * 1
    watch = weakref.ref(x.grad_fn)
    for _ in range(20_000):
        x = step(x)
    del x
    assert watch() is None


def with_hooks(w):
    h = w * 2
    h.retain_grad()
    h.register_hook(lambda grad: grad * 2)
    return h


def with_writes(w):
    h = w.exp().clone()
    h[0] = w[1]
    h[1:].mul_(w[1:])
    return h.relu_()


def with_a_penalty(w):
    return t.autograd.grad(w.tanh().relu().sum(), w, create_graph=True)[0] ** 2


@pytest.mark.parametrize("differentiate", [True, False])
@pytest.mark.parametrize(
    "program", [t.exp, with_hooks, with_writes, with_a_penalty, lambda w: w.max(0).values]
)
def test_a_graph_leaves_nothing_for_the_cycle_collector(program, differentiate):
    def run():
        loss = program(t.ones(3, requires_grad=True)).sum()
        if differentiate:
            loss.backward()

    run()  # anything that is imported on first use
    gc.collect()
    run()
    assert gc.collect() == 0


def test_backward_frees_saved_values_while_the_loss_lives_on():
    hidden = t.ones(3, requires_grad=True).exp()
    loss, watch = (hidden * hidden).sum(), weakref.ref(hidden._array)
    del hidden
    assert watch() is not None
    loss.backward()
    assert watch() is None


class Meter:
    """Adds up the peak of new memory in each step. Touching a whole buffer in each step would show."""

    def __init__(self):
        self.total = self.level = 0

    def tick(self, *node_and_grad):
        level, peak = tracemalloc.get_traced_memory()
        self.total += peak - self.level
        self.level = level
        tracemalloc.reset_peak()


def bytes_for(body, steps):
    x, meter = t.ones(steps, 2, 500, requires_grad=True), Meter()
    buffer, results = t.zeros(steps, 2, 500), []
    flat = buffer.view(-1)
    watchers.append(meter.tick)
    tracemalloc.start()
    try:
        for step in range(steps):
            results.append(body(x, buffer, flat, step))
            meter.tick()
        sum(result.sum() for result in (*results, buffer) if result is not None).backward()
        meter.tick()
    finally:
        tracemalloc.stop()
        watchers.remove(meter.tick)
    assert x.grad.sum() > 0
    return meter.total


LOOPS = [
    "result = x[t] * 2",
    "result = x[t][1] + x[t : t + 1, 0]",
    "result = x[[t, 0]]",
    "buffer[t] = x[t]",
    "buffer[[t]] = x[t]",
    "buffer[t] += x[t]",
    "buffer[t][1] = x[t][0]",
    "buffer[t] = x[t] + buffer[t - 1]",
    "flat[1000 * t : 1000 * t + 500] = x[t, 0] + flat[t]",
    "buffer.transpose(0, 1)[:, t] = x[t]",
]


@pytest.mark.parametrize("statement", LOOPS)
def test_a_loop_of_reads_or_writes_costs_linear_work(statement):
    code = compile(statement, "<loop>", "exec")

    def body(x, buffer, flat, step):
        variables = {"x": x, "buffer": buffer, "flat": flat, "t": step}
        exec(code, variables)
        return variables.get("result")

    assert bytes_for(body, 160) < 6 * bytes_for(body, 40)  # linear is 4 times, and quadratic 16


def test_long_sums_do_not_drift():
    tenths, w = t.full((10**6, 2), 0.1), t.zeros(2, requires_grad=True)
    (tenths * w).sum().backward()
    for total in (
        tenths.sum(0),
        tenths.T.sum(1),
        tenths.T.contiguous().sum(1),
        tenths.mean(0) * 10**6,
        w.grad,
    ):
        assert total.tolist() == pytest.approx([10**5] * 2, rel=2e-5)
    assert t.ones(3000, 2).half().sum(0).tolist() == [3000, 3000]


def test_float32_stays_float32_in_a_new_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: (t.tensor(1.0) * 0.5).dtype).result() is t.float32
