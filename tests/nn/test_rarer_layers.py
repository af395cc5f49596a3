"""The less common layers, against PyTorch's repr, state, outputs and gradients."""

import copy
import io

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu import nn

pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning", "ignore:.*(Lazy|deprecated|unit-size):UserWarning"
)

# A layer and its arguments. x and y are (2, 4, 5, 6), and m is (4, 6).
CASES = [
    ("nn.LazyLinear(3)", "x"),
    ("nn.LazyLinear(out_features=3, bias=False).double()", "m.double()"),
    ("nn.LazyConv1d(2, 3, groups=2)", "x[0].transpose(0, 1)"),
    ("nn.LazyConv2d(3, kernel_size=3, padding=1)", "x"),
    ("nn.LazyBatchNorm1d(affine=False).double()", "m.double()"),
    ("nn.LazyBatchNorm2d()", "x"),
    ("nn.PixelShuffle(2)", "t.cat([x, y], 1)"),
    ("nn.Unfold((2, 3), dilation=(2, 1), padding=(0, 1), stride=(1, 2))", "x"),
    ("nn.Unfold(2)", "x[0]"),
    ("nn.MaxUnpool2d(2)", "*F.max_pool2d(x[..., :4, :], 2, return_indices=True)"),
    ("nn.MaxUnpool2d(2)", "*F.max_pool2d(x, 2, return_indices=True), x.size()"),
    ("nn.ConstantPad1d((2, 0), 1.5)", "x[0]"),
    ("nn.ConstantPad2d(1, -1)", "x"),
    ("nn.UpsamplingNearest2d(scale_factor=2)", "x"),
    ("nn.UpsamplingBilinear2d(size=(7, 3))", "x"),
    ("nn.LocalResponseNorm(2, alpha=0.5)", "x"),
    ("nn.LocalResponseNorm(3, alpha=0.5, k=2)", "x[0]"),
    ("nn.EmbeddingBag(5, 3)", "words, t.tensor([0, 2, 2, 5])"),
    ("nn.EmbeddingBag(5, 3, mode='max')", "words, t.tensor([0, 2, 2, 5])"),
    ("nn.EmbeddingBag(5, 3, padding_idx=1)", "words.view(2, 3)"),
    ("nn.EmbeddingBag(5, 3, mode='sum', include_last_offset=True)", "words, t.tensor([0, 4, 6]), m[0]"),
    ("nn.EmbeddingBag.from_pretrained(t.randn(5, 2), freeze=False)", "words.view(3, 2)"),
    ("nn.PairwiseDistance(1, keepdim=True)", "m, y[0, :, 0]"),
    ("nn.MarginRankingLoss(0.5)", "m[0], m[1], m[2].sign()"),
    ("nn.CosineEmbeddingLoss(-0.3, reduction='none')", "m, y[0, :, 0], t.tensor([1, -1, -1, 1])"),
    ("nn.TripletMarginLoss(swap=True, reduction='sum')", "m, x[0, :, 0], y[0, :, 0]"),
    ("nn.utils.weight_norm(nn.Conv2d(4, 2, 3))", "x"),
    ("nn.utils.weight_norm(nn.Linear(6, 2), dim=None)", "m"),
    ("nn.utils.spectral_norm(nn.Linear(6, 5), n_power_iterations=2)", "m"),
    ("nn.utils.spectral_norm(nn.ConvTranspose2d(4, 2, 3))", "x"),
    ("F.relu_", "m * 2"),
    ("F.leaky_relu_", "m * 2, 0.3"),
    ("F.upsample", "x, None, 2"),
    ("F.affine_grid", "m[:2].view(2, 2, 3), (2, 1, 4, 1), True"),
    ("F.grid_sample", "x, F.affine_grid(m[:2].view(2, 2, 3), x.shape, False), 'bilinear', 'zeros', False"),
    ("F.grid_sample", "x, y[..., :2], 'bilinear', 'border', True"),
    ("F.grid_sample", "x, y[..., :2].detach(), 'nearest', 'zeros', False"),
]


def observe(t, recipe, arguments):
    t.manual_seed(0)
    inputs = {"x": t.randn(2, 4, 5, 6), "y": t.randn(2, 4, 5, 6), "m": t.randn(4, 6)}
    names = {name: value.requires_grad_() for name, value in inputs.items()}
    names |= {"t": t, "nn": t.nn, "F": t.nn.functional, "words": t.tensor([4, 1, 0, 4, 2, 1])}
    layer = eval(recipe, names)
    module = layer if isinstance(layer, t.nn.Module) else t.nn.Identity()
    text, parameters = [repr(module)], list(module.parameters())
    outputs = [layer(*eval(f"[{arguments}]", names)) for _ in range(2)]  # twice before one backward pass
    sum((output * t.randn(output.shape)).sum() for output in outputs).backward()
    grads = [
        t.zeros_like(leaf) if leaf.grad is None else leaf.grad for leaf in (*inputs.values(), *parameters)
    ]
    numbers = [*outputs, *grads, *module.state_dict().values()]
    return [*text, repr(module), *module.state_dict()], [each.detach().numpy() for each in numbers]


@pytest.mark.parametrize(("recipe", "arguments"), CASES)
def test_same_as_pytorch(torch, recipe, arguments):
    (text, numbers), (wanted_text, wanted) = (observe(t, recipe, arguments) for t in (tinygrad_edu, torch))
    assert text == wanted_text
    for ours, theirs in zip(numbers, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-5, strict=True)


def lazy_model():
    return nn.Sequential(nn.LazyConv2d(2, 3), nn.LazyBatchNorm2d(), nn.Flatten(), nn.LazyLinear(1))


def test_an_optimizer_made_before_the_first_call_trains_lazy_layers():
    model, x = copy.deepcopy(lazy_model()), tinygrad_edu.randn(4, 1, 5, 5)
    optimizer = tinygrad_edu.optim.Adam(model.parameters(), lr=0.01)
    with pytest.raises(ValueError, match="one batch first"):
        nn.init.normal_(model[0].weight)
    losses = []
    for _ in range(20):
        optimizer.zero_grad()
        losses.append((model(x) - 1).square().mean())
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 5
    assert type(model[3]) is nn.Linear and type(model[3].weight) is nn.Parameter
    assert type(model[1].running_var) is tinygrad_edu.Tensor


def test_lazy_layers_take_their_size_from_a_checkpoint():
    trained, fresh, x, file = lazy_model(), lazy_model(), tinygrad_edu.randn(4, 1, 5, 5), io.BytesIO()
    trained(x)
    tinygrad_edu.save(trained.state_dict(), file)
    file.seek(0)
    fresh.load_state_dict(tinygrad_edu.load(file))
    assert fresh.eval()(x).equal(trained.eval()(x))
    assert repr(fresh) == repr(trained)


def test_spectral_norm_brings_the_largest_singular_value_to_one():
    layer = nn.utils.spectral_norm(nn.Linear(5, 4), n_power_iterations=50)
    layer(tinygrad_edu.ones(5))
    assert np.linalg.norm(layer.weight.detach().numpy(), 2) == pytest.approx(1, abs=1e-3)
