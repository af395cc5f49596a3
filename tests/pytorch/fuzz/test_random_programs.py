"""Random programs must do the same here as in PyTorch. docs/trust.md describes them."""

import collections

import pytest

from tinygrad_edu.autograd.support.traced import is_traced
from tinygrad_edu.ops.elementary import Exp

pytest.importorskip("hypothesis")
torch = pytest.importorskip("torch")

from pytorch.fuzz.campaign import ending, for_random_programs  # noqa: E402
from pytorch.fuzz.layers import LayerWriter  # noqa: E402
from pytorch.fuzz.oracle import Disagreement, Run  # noqa: E402
from pytorch.fuzz.writer import Writer  # noqa: E402


@pytest.mark.parametrize(
    ("writer", "count", "shrinkable"),
    [(Writer, 500, True), (Writer, 1500, False), (LayerWriter, 100, True), (LayerWriter, 300, False)],
)
def test_random_programs_agree_with_pytorch(writer, count, shrinkable):
    endings = collections.Counter()
    for_random_programs(lambda random: endings.update([ending(writer, random)[0]]), count, 0, shrinkable)
    assert endings["agreed to the second derivative"] > count / 5, endings


def values(x):
    return x.tensor._array if is_traced(x) else x


@pytest.mark.parametrize(
    ("slope", "caught_as"), [(lambda out: out + 0.01, "derivative 1"), (values, "derivative 2")]
)
def test_the_comparison_notices_a_wrong_derivative(monkeypatch, slope, caught_as):
    monkeypatch.setattr(Exp, "backward", lambda self, grad, out: grad * slope(out))
    run = Run(torch)
    run.assign(run.assign("torch.tensor([1.0, 2.0], requires_grad=True)") + ".exp()")
    with pytest.raises(Disagreement, match=caught_as):
        run.differentiate()
