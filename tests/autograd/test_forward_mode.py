"""What tests/pytorch/programs/tools/ cannot compare with PyTorch: refusals, and the tools under our own name."""

import json

import pytest

import tinygrad_edu as tg
from tinygrad_edu.autograd import Op, forward_ad, profiler
from tinygrad_edu.autograd.support import around_backward, door


def test_a_tangent_lost_under_no_grad_is_refused_and_detach_is_a_constant():
    x, partly = tg.ones(2), lambda x: x + tg.no_grad()(tg.sin)(x)
    with pytest.raises(NotImplementedError, match="no_grad"):
        tg.func.jvp(partly, (x,), (x,))
    with pytest.raises(NotImplementedError, match="no_grad"), forward_ad.dual_level():
        forward_ad.unpack_dual(partly(forward_ad.make_dual(x, x)))
    assert tg.func.jvp(lambda x: x * 3 + x.detach(), (x,), (x,))[1].tolist() == [3, 3]


def test_a_backward_that_leaves_the_graph_is_refused():
    class Double(tg.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(lambda ctx, grad: grad.detach() * 2)

    assert tg.func.grad(Double.apply)(tg.tensor(1.0)) == 2
    with pytest.raises(NotImplementedError, match="Double needs a static jvp"):
        tg.func.jacfwd(Double.apply)(tg.ones(2))


def test_an_op_gains_pytorchs_names_when_it_is_reached():
    w = tg.ones(2, requires_grad=True)
    node = (3 * w.sin()).grad_fn
    assert isinstance(node, Op) and node._saved_other == 3 and node.next_functions[0][0]._saved_self is w


def test_the_profiler_and_the_hooks_leave_nothing_behind(tmp_path):
    plain, w = Op.apply, tg.ones(2, requires_grad=True)
    with (
        profiler.profile(profile_memory=True) as profile,
        tg.autograd.graph.saved_tensors_hooks(tg.detach, tg.detach),
    ):
        w.exp().sum().backward()
    assert Op.apply is plain and not around_backward.watchers and not door.onlookers
    assert "8 B" in next(line for line in profile.key_averages().table().splitlines() if "aten::exp" in line)
    profile.export_chrome_trace(tmp_path / "trace.json")
    names = [event["name"] for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]]
    assert names == ["aten::exp", "aten::sum", "SumBackward0", "ExpBackward0", "AccumulateGrad"]
