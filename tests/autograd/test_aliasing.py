"""Views, writes in place, `.data`, and the checks that keep them from giving a wrong gradient."""

import pytest

import tinygrad_edu
from tinygrad_edu.nn import functional as F

VIEWS = {
    "slice": lambda x: x[:, :1],
    "row": lambda x: x[0],
    "element": lambda x: x[0, 0],
    "transpose": lambda x: x.T,
    "view": lambda x: x.view(-1),
    "diagonal": lambda x: x.diagonal(),
    "unfold": lambda x: x.unfold(1, 1, 1),
    "view of a view": lambda x: x.T[None][0, :1],
    "detach": lambda x: x.detach(),
}
each_view = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


def leaf(t, *values):
    return t.tensor(values, requires_grad=True)


@each_view
def test_a_view_shares_memory_and_version(t, view):
    x = t.ones(2, 2)
    view(x).mul_(3)
    assert (x[0, 0].item(), x._version) == (3, 1)


@pytest.mark.parametrize(
    "copy", [lambda x: x[[0]], lambda x: x[x > 0], lambda x: x.T.reshape(-1), lambda x: x.flip(0)]
)
def test_a_copy_does_not(t, copy):
    x = t.ones(2, 2)
    copy(x).zero_()
    assert (x.sum().item(), x._version) == (4, 0)


@each_view
def test_a_saved_value_overwritten_through_any_view_is_refused(t, view):
    w, batch = leaf(t, 1.0, 2.0), t.ones(2, 2)
    loss = (w * batch).sum()
    view(batch).zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_the_refusal_gives_both_lines():
    y = leaf(tinygrad_edu, 1.0).exp()
    y += 1
    with pytest.raises(
        RuntimeError, match=r"(?s)test_aliasing.py:\d+ \(`y = leaf.*overwritten at .*`y \+= 1`"
    ):
        y.backward()


def test_a_value_that_no_needed_gradient_reads_may_be_overwritten(t):
    w = leaf(t, 1.0, 2.0)
    h = w + 1
    loss = (h * t.tensor([3.0, 4.0])).sum()
    h.zero_()
    loss.backward()
    assert w.grad.tolist() == [3, 4]


def test_a_write_to_a_view_reaches_the_gradient_of_its_base_and_its_siblings(t):
    w, scale = leaf(t, 1.0, 2.0, 3.0), leaf(t, 10.0)
    base = w * 1
    sibling = base[1:]
    base[:2].mul_(scale)
    sibling.sum().backward()
    assert (w.grad.tolist(), scale.grad.tolist()) == ([0, 10, 1], [2])


def test_a_write_brings_a_plain_tensor_and_its_views_into_the_graph(t):
    buffer = t.zeros(3)
    tail = buffer[1:]
    buffer[2:] = leaf(t, 5.0)
    assert buffer.requires_grad and tail.requires_grad and tail[1].requires_grad and not tail.is_leaf


@pytest.mark.parametrize(
    "write", [lambda w: w.add_(1), lambda w: w[0].zero_(), lambda w: w.__setitem__(0, 1.0)]
)
def test_a_leaf_may_be_written_only_under_no_grad(t, write):
    w = leaf(t, 5.0, 6.0)
    with pytest.raises(RuntimeError, match="leaf Variable"):
        write(w)
    assert w.tolist() == [5, 6]
    with t.no_grad():
        write(w)
    assert w.is_leaf and w.requires_grad and w.tolist() != [5, 6]


def test_writes_that_autograd_cannot_follow_are_refused(t):
    h = leaf(t, 1.0, 2.0) * 1
    with t.no_grad():
        unrecorded = h[:1]
    for view in (unrecorded, h.unbind()[0], h.chunk(2)[0], h[:1].expand(3)):
        with pytest.raises(RuntimeError):
            view.mul_(2)


def test_overlapping_operands_are_refused_unless_they_are_the_same_elements(t):
    x = t.arange(4.0)
    for write in (
        lambda: x[1:].copy_(x[:-1]),
        lambda: x[1:].add_(x[:-1]),
        lambda: x.view(2, 2).mul_(x.view(2, 2).T),
    ):
        with pytest.raises(RuntimeError, match="single memory location"):
            write()
    x[:2] += x[2:]
    x *= x
    assert x.tolist() == [4, 16, 4, 9]


def test_data_shares_memory_but_not_the_version(t):
    w = leaf(t, 1.0, 2.0)
    w.data[0] = 7
    w.data -= 1
    assert (w.tolist(), w._version, w.data.requires_grad) == ([6, 1], 0, False)


def test_a_write_through_data_to_a_saved_value_warns_and_gives_pytorchs_gradient():
    w = leaf(tinygrad_edu, 1.0)
    loss = (w * w).sum()
    w.data.fill_(5)
    with pytest.warns(tinygrad_edu.MistakeWarning, match=r"\.data"):
        loss.backward()
    assert w.grad.item() == 10


def test_assigning_data_keeps_the_leaf_and_its_hooks(t):
    w = leaf(t, 1.0)
    old = w.data
    w.register_hook(lambda grad: grad * 2)
    w.data = t.ones(2, dtype=t.float64)
    w.sum().backward()
    assert (w.grad.tolist(), w.grad.dtype, old.tolist()) == ([2, 2], t.float64, [1])


def test_the_layout_that_convolution_prefers_stays_invisible(t):
    x = t.ones(4, 2, 5, 5, requires_grad=True)
    y = t.nn.functional.conv2d(x, t.ones(3, 2, 2, 2)).tanh()
    t.autograd.grad((y * y).sum() + y.prod(1).sum(), x, create_graph=True)
    assert y.is_contiguous() and y.stride() == (48, 16, 4, 1) and y.view(4, -1).shape == (4, 48)


def test_recording_a_backward_pass_leaves_that_layout_hidden():
    x = tinygrad_edu.ones(4, 2, 5, 5, requires_grad=True)
    y = F.conv2d(x, tinygrad_edu.ones(3, 2, 2, 2))
    tinygrad_edu.autograd.grad(y.cumprod(1).sum() + (y @ y).sum(), x, create_graph=True)
    assert y.is_contiguous() and y.detach().numpy().flags.c_contiguous
