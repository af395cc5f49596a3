"""`autograd.Function`, and `gradcheck`, which is how its author tests one."""

import gc
import weakref

import pytest

import tinygrad_edu
from tinygrad_edu import nn
from tinygrad_edu.autograd import GradcheckError, gradcheck, gradgradcheck


def function(t, forward, backward, **more):
    methods = {"forward": forward, "backward": backward, **more}
    return type("Mine", (t.autograd.Function,), {name: staticmethod(f) for name, f in methods.items()}).apply


def leaf(t, *values):
    return t.tensor(values, dtype=t.float64, requires_grad=True)


def saving(ctx, *tensors):
    ctx.save_for_backward(*tensors)
    return tensors[0] if len(tensors) == 1 else tensors


def my_exp(t):
    return function(t, lambda ctx, x: saving(ctx, x.exp()), lambda ctx, grad: grad * ctx.saved_tensors[0])


def test_a_saved_output_serves_first_and_second_derivatives(t):
    x = leaf(t, 0.5, 1.0)
    assert t.autograd.gradcheck(my_exp(t), x) and t.autograd.gradgradcheck(my_exp(t), x)
    assert "grad_fn=<MineBackward>" in repr(my_exp(t)(x))


def test_several_saved_outputs_do_too(t):
    def backward(ctx, grad_sin, grad_cos):
        sin, cos = ctx.saved_tensors
        return grad_sin * cos - grad_cos * sin

    both, x = function(t, lambda ctx, x: saving(ctx, x.sin(), x.cos()), backward), leaf(t, 0.5, 1.0)
    assert t.autograd.gradcheck(both, x) and t.autograd.gradgradcheck(both, x)
    assert t.autograd.gradgradcheck(lambda x: both(x)[0] * both(x)[1].exp(), x)


@pytest.mark.parametrize("materialize", [True, False])
def test_an_unused_output_gets_zeros_or_none(t, materialize):
    seen = []

    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        return x * 2, x * 3

    def backward(ctx, first, second):
        seen.append(second if second is None else second.tolist())
        return first * 2

    function(t, forward, backward)(leaf(t, 1.0))[0].backward()
    assert seen == [[0] if materialize else None]


def test_other_arguments_and_outputs_pass_through(t):
    def forward(ctx, x, other, scale=1):
        ctx.scale, marked = scale, x + 1
        ctx.mark_non_differentiable(marked)
        assert ctx.needs_input_grad == (True, False, False) and not t.is_grad_enabled()
        return x * scale, marked, x.argmax(), "text"

    x = leaf(t, 1.0)
    y, marked, position, text = function(t, forward, lambda ctx, g, *_: (g * ctx.scale, None, None))(
        x, t.ones(1), scale=4
    )
    y.backward()
    assert (x.grad.item(), marked.requires_grad, position.requires_grad, text) == (4, False, False, "text")


def test_setup_context(t):
    cube = function(
        t,
        lambda x: x**3,
        lambda ctx, grad: grad * 3 * ctx.saved_tensors[0] ** 2,
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    )
    assert t.autograd.gradgradcheck(cube, leaf(t, 2.0))


@pytest.mark.parametrize("forward", [lambda ctx, x: x, lambda ctx, x: x.view_as(x)])
def test_gradient_reversal_returns_a_view_that_must_not_be_written_to(t, forward):
    reverse, x = function(t, forward, lambda ctx, grad: -grad), leaf(t, 1.0)
    reverse(x)[0].backward()
    assert x.grad.item() == -1 and x.is_leaf
    with pytest.raises(RuntimeError, match="inplace"):
        reverse(x * 1).mul_(2)
    h = x * 1
    y = reverse(h)
    h += 1
    with pytest.raises(RuntimeError, match="inplace"):
        y * 2


def test_mark_dirty(t):
    def forward(ctx, x):
        ctx.mark_dirty(x.mul_(2))
        return x

    x = leaf(t, 1.0)
    h = x * 1
    assert function(t, forward, lambda ctx, grad: grad * 2)(h) is h
    h.backward()
    assert (h.item(), x.grad.item()) == (2, 2)


def test_saved_tensors_are_checked_and_freed(t):
    y = my_exp(t)(leaf(t, 1.0))
    y.backward()
    with pytest.raises(RuntimeError, match="a second time"):
        y.backward()
    y = my_exp(t)(leaf(t, 1.0))
    y += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


@pytest.mark.parametrize("backward", [lambda ctx, g: (g, g), lambda ctx, g: g[:1], lambda ctx, g: ()])
def test_wrong_gradients_are_refused(t, backward):
    with pytest.raises(RuntimeError, match="MineBackward"):
        function(t, lambda ctx, x: x * 2, backward)(leaf(t, 1.0, 2.0)).sum().backward()


def test_backward_may_run_a_backward_pass_of_its_own(t):
    def backward(ctx, grad):  # as checkpointing does
        x = ctx.saved_tensors[0].detach().requires_grad_()
        with t.enable_grad():
            (x * x).backward(grad)
        return x.grad

    x = leaf(t, 3.0)
    (function(t, lambda ctx, x: saving(ctx, x) ** 2, backward)(x * 1) * 2).backward()
    assert x.grad.item() == 12


def test_a_saved_output_makes_no_reference_cycle():
    apply = my_exp(tinygrad_edu)
    gc.disable()
    try:
        node = weakref.ref(apply(leaf(tinygrad_edu, 1.0)).grad_fn)
        assert node() is None
    finally:
        gc.enable()


def test_gradcheck_names_the_input_the_element_and_both_values():
    t = tinygrad_edu
    wrong = function(t, lambda ctx, a, b: a + 2 * b, lambda ctx, grad: (grad, grad * t.tensor([2.0, 5.0])))
    inputs = leaf(t, 1.0, 1.0), leaf(t, 1.0, 1.0)
    with pytest.raises(
        GradcheckError, match=r"input 1: .*input element \[1\], backward gives 5 but .* is 2\."
    ):
        gradcheck(wrong, inputs)
    assert gradcheck(wrong, inputs, raise_exception=False) is False
    assert all(x.tolist() == [1, 1] and x.grad is None for x in inputs)


def test_gradgradcheck_catches_a_saved_intermediate(t):
    def forward(ctx, x):
        ctx.slope = x.cos()
        return x.sin()

    sine = function(t, forward, lambda ctx, grad: grad * ctx.slope)
    assert t.autograd.gradcheck(sine, leaf(t, 1.0))
    assert not t.autograd.gradgradcheck(sine, leaf(t, 1.0), raise_exception=False)


def test_gradcheck_covers_a_modules_parameters_and_leaves_its_buffers_alone():
    net = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)).double()
    x = tinygrad_edu.randn(4, 2).double()
    assert gradcheck(net, x) and gradgradcheck(net, x)
    assert net[1].running_mean.tolist() == [0, 0]
    net[1].bias.register_hook(lambda grad: grad * 2)
    with pytest.raises(GradcheckError, match=r"parameter 1\.bias"):
        gradcheck(net, x)


def test_gradcheck_explains_unsuitable_inputs():
    with pytest.raises(ValueError, match="require gradient"):
        gradcheck(tinygrad_edu.exp, tinygrad_edu.ones(1).double())
    with pytest.warns(UserWarning, match=r"\.double\(\)"):
        gradcheck(tinygrad_edu.exp, tinygrad_edu.ones(1, requires_grad=True), raise_exception=False)
    with pytest.raises(TypeError, match="check_batched_grad"):
        gradcheck(tinygrad_edu.exp, leaf(tinygrad_edu, 1.0), check_batched_grad=True)
