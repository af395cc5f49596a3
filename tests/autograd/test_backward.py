"""Starting a backward pass, hooks, grad mode, and whole Jacobians."""

import threading

import pytest

import tinygrad_edu


def leaf(t, *values):
    return t.tensor(values, requires_grad=True)


def test_hooks_run_in_order_on_the_summed_gradient_until_removed(t):
    w, seen = leaf(t, 1.0), []
    h = w * 1
    h.register_hook(lambda grad: grad + 1)
    handle = h.register_hook(lambda grad: grad * 10)
    h.register_hook(lambda grad: seen.append(grad.item()))
    loss = h + h
    loss.backward(retain_graph=True)
    handle.remove()
    loss.backward()
    assert (seen, w.grad.item()) == ([30, 3], 33)


def test_a_hook_takes_part_in_second_derivatives(t):
    w = leaf(t, 2.0)
    h = w * 1
    handle = h.register_hook(lambda grad: grad * grad)
    (first,) = t.autograd.grad(h**2, w, create_graph=True)
    handle.remove()
    assert (first.item(), t.autograd.grad(first, w)[0].item()) == (16, 16)


def test_only_a_retained_intermediate_keeps_its_gradient(t):
    kept = leaf(t, 1.0) * 2
    kept.retain_grad()
    other = kept * 3
    other.backward()
    assert kept.grad.item() == 3
    with pytest.warns(UserWarning, match="not a leaf"):
        assert other.grad is None


def test_grad_leaves_dot_grad_alone_and_stops_at_its_inputs(t):
    w = leaf(t, 1.0)
    h = w.exp()
    assert t.autograd.grad(h * 3, h)[0].item() == 3
    assert w.grad is None
    h.backward()  # this part of the graph was not visited, so it was not freed


def test_unused_inputs(t):
    used, unused = leaf(t, 1.0), leaf(t, 1.0)
    with pytest.raises(RuntimeError, match="not have been used"):
        t.autograd.grad(used + 1, [used, unused])
    assert t.autograd.grad(used + 1, [used, unused], allow_unused=True)[1] is None
    assert t.autograd.grad(used + 1, unused, materialize_grads=True)[0].item() == 0


def test_a_second_pass_needs_retain_graph(t):
    loss = leaf(t, 1.0).exp()
    loss.backward(retain_graph=True)
    loss.backward()
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()


def test_derivatives_of_any_order(t):
    x = leaf(t, 2.0)
    y, found = x**4, []
    for _ in range(5):
        (y,) = t.autograd.grad(y, x, create_graph=True)
        found.append(y.item())
    assert found == [32, 48, 48, 24, 0]


def test_jacobian_hessian_and_their_products(t):
    functional, x, v = t.autograd.functional, t.tensor([1.0, 2.0]), t.tensor([1.0, 10.0])

    def pair(x):
        return t.stack([x[0] * x[1], x[1] ** 3])

    assert functional.jacobian(pair, x).tolist() == [[2, 1], [0, 12]]
    assert functional.vjp(pair, x, v)[1].tolist() == [2, 121]
    assert functional.jvp(pair, x, v)[1].tolist() == [12, 120]
    assert functional.hessian(lambda x: pair(x).sum(), x).tolist() == [[0, 1], [1, 12]]
    assert functional.hvp(lambda x: pair(x).sum(), x, v)[1].tolist() == [10, 121]
    by_a, by_b = functional.jacobian(lambda a, b: a * 2, (x, x))
    assert (by_a.tolist(), by_b.tolist()) == ([[2, 0], [0, 2]], [[0, 0], [0, 0]])


def test_grad_mode_nests_and_is_restored_after_an_exception(t):
    @t.no_grad()
    def fail():
        with t.enable_grad(), t.set_grad_enabled(False):
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert t.is_grad_enabled()


def test_a_decorated_generator_keeps_its_mode_to_itself(t):
    @t.no_grad()
    def modes():
        yield t.is_grad_enabled()
        yield t.is_grad_enabled()

    assert [(inside, t.is_grad_enabled()) for inside in modes()] == [(False, True)] * 2


def test_grad_mode_is_per_thread(t):
    entered, finished, seen = threading.Event(), threading.Event(), []

    def other():
        seen.append(t.is_grad_enabled())
        with t.no_grad():
            entered.set()
            finished.wait(10)

    thread = threading.Thread(target=other)
    with t.no_grad():
        thread.start()
        assert entered.wait(10)
    seen.append((leaf(t, 1.0) * 2).requires_grad)
    finished.set()
    thread.join()
    assert seen == [True, True]


def test_threads_differentiate_their_own_graphs_at_once():
    leaves = [leaf(tinygrad_edu, float(n)) for n in range(4)]

    def work(w):
        for _ in range(200):
            (w * w + w).sum().backward()

    threads = [threading.Thread(target=work, args=(w,)) for w in leaves]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [w.grad.item() for w in leaves] == [200, 600, 1000, 1400]


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_failed_pass_leaves_the_library_and_the_graph_usable(create_graph, error):
    def fail(grad):
        raise error

    w = leaf(tinygrad_edu, 3.0)
    h = w * w
    handle, loss = h.register_hook(fail), (h[0] * h).sum()
    with tinygrad_edu.no_grad():
        with pytest.raises(error):
            loss.backward(create_graph=create_graph)
        assert not tinygrad_edu.is_grad_enabled()
    assert tinygrad_edu.is_grad_enabled() and w.grad is None
    handle.remove()
    loss.backward()
    assert w.grad.item() == 108
