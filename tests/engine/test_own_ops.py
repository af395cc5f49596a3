"""Slips in a learner's own Op are errors, not wrong gradients."""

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
