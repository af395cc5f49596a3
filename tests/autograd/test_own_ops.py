"""Slips in a learner's own Op are errors, not wrong gradients."""

import types

import numpy as np
import pytest

import tinygrad_edu as tg


def test_a_gradient_of_the_wrong_shape_is_refused():
    class Transposed(tg.autograd.Op):
        def forward(self, x):
            return x * 2

        def backward(self, grad):
            return grad.T * 2

    with pytest.raises(RuntimeError, match=r"shape \(3, 2\) for an operand of shape \(2, 3\)"):
        Transposed().apply(tg.ones(2, 3, requires_grad=True)).sum().backward()


def test_a_missing_gradient_is_refused():
    class Forgetful(tg.autograd.Op):
        def forward(self, a, b):
            return a + b

        def backward(self, grad):
            return grad

    x = tg.ones((), requires_grad=True)
    with pytest.raises(RuntimeError, match="Forgetful.backward must return a gradient for each operand"):
        Forgetful().apply(x, x).backward()


def test_asking_for_an_unknown_value_is_refused():
    with pytest.raises(TypeError, match="asks for {'y'}"):

        class Misspelt(tg.autograd.Op):
            def forward(self, x):
                return x + 1

            def backward(self, grad, y):
                return grad


def leaf(value):
    return tg.tensor(value, requires_grad=True)


def op(forward, backward):
    return type("Mine", (tg.autograd.Op,), {"forward": forward, "backward": backward})


Cube = op(lambda self, x: x * x * x, lambda self, grad, x: grad * 3 * x * x)


@pytest.mark.parametrize("again", [lambda cube: cube.apply(leaf(2.0)), lambda cube: cube(np.ones(2))])
def test_an_instance_is_one_use(again):
    cube = Cube()
    cube.apply(tg.ones(1))  # a use that joins no graph does not count
    cube.apply(leaf(1.0))
    with pytest.raises((RuntimeError, TypeError), match="already a node"):
        again(cube)


def test_calling_it_like_a_layer_uses_its_backward():
    x = leaf(1.0)
    op(lambda self, x: x * 1, lambda self, grad: -grad)()(x).backward()
    assert x.grad == -1


def second_derivative(kind):
    x = leaf(1.0)
    (slope,) = tg.autograd.grad(kind().apply(x) + x * x, x, create_graph=True)
    assert slope.item() == pytest.approx(np.e + 2)
    return tg.autograd.grad(slope, x)[0].item()


@pytest.mark.parametrize(
    "pack, unpack",
    [
        (lambda y: y, lambda kept: kept),
        (float, lambda kept: kept),
        (lambda y: (1, [y]), lambda kept: kept[1][0]),
        (lambda y: {"y": y}, lambda kept: kept["y"]),
        (lambda y: types.SimpleNamespace(y=y), lambda kept: kept.y),
    ],
)
def test_a_second_derivative_through_a_kept_value_is_refused(pack, unpack):
    def forward(self, x):
        self.cache = pack(np.exp(x))
        return np.exp(x)

    with pytest.raises(RuntimeError, match="kept on self"):
        second_derivative(op(forward, lambda self, grad: grad * unpack(self.cache)))


def test_settings_masks_and_recomputed_values_allow_a_second_derivative():
    class Exp(tg.autograd.Op):
        def __init__(self):
            self.scale = np.ones(())

        def forward(self, x):
            self.kept, self.positive = np.exp(x), x > 0
            return self.kept

        def backward(self, grad, x):
            return grad * self.scale * self.positive * (self.kept if isinstance(x, np.ndarray) else np.exp(x))

    assert second_derivative(Exp) == pytest.approx(np.e + 2)


def test_forward_runs_once_and_its_overflow_is_still_traced():
    calls = []
    loss = op(lambda self, x: calls.append(x) or np.exp(x), lambda self, grad, out: grad * out)().apply(
        leaf(100.0)
    )
    with pytest.warns(tg.MistakeWarning, match="Mine gave inf for 100"):
        loss.backward()
    assert len(calls) == 1


def test_changing_or_keeping_its_arguments_harms_nothing():
    class Square(tg.autograd.Op):
        def forward(self, x):
            self.x = x.copy()
            x *= x
            return x

        def backward(self, grad):
            grad *= 2 * self.x
            return grad

    x = leaf([3.0])
    ((x * 1) + Square().apply(x)).sum().backward()
    assert (x.tolist(), x.grad.tolist()) == ([3], [7])


@pytest.mark.parametrize("name", ["shape", "saved", "number", "parents", "source", "dtype", "hooks"])
def test_it_may_keep_values_under_names_that_a_node_uses(name):
    def forward(self, x):
        setattr(self, name, x.shape)
        return x.reshape(-1)

    x = leaf([[1.0, 2.0], [3.0, 4.0]])
    flat = op(forward, lambda self, grad: grad.reshape(getattr(self, name)))().apply(x)
    (flat * tg.arange(4)).sum().backward()
    assert x.grad.tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    "forward, backward, complaint",
    [
        (lambda self, x: None, lambda self, grad: grad, "`return` missing"),
        (lambda self, x: (x, x), lambda self, grad: grad, "one NumPy array, not a tuple"),
        (lambda self, x: x, lambda self, grad: None, "`return` missing"),
        (lambda self, x: x, lambda self, grad: (grad, grad), "It has 1, and returned 2"),
        (lambda self, x: x, lambda self, grad: tg.tensor(grad), "not a Tensor"),
    ],
)
def test_a_wrong_kind_of_result_is_refused(forward, backward, complaint):
    with pytest.raises((RuntimeError, TypeError), match=complaint):
        op(forward, backward)().apply(leaf(1.0)).backward()


def test_users_code_sees_the_callers_context():
    seen = []

    def look(result):
        seen.append(str(np.array([1 / 3])))
        return result

    class Same(tg.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, grad: look(grad))

    w = leaf([1.0])
    w.register_hook(look)
    with np.printoptions(precision=2):
        Same.apply(op(lambda self, x: look(x), lambda self, grad: look(grad))().apply(w)).backward()
    assert seen == ["[0.33]"] * 4
