"""Dropout draws PyTorch's mask on images that came with their channels last."""

import numpy as np
import pytest

import tinygrad_edu

torch = pytest.importorskip("torch")

STEPS = [
    "y",
    "F.relu(y) * 2 + 1",
    "y.relu_()",
    "y + x",
    "x + y",
    "y.clone()",
    "y.contiguous()",
    "y.flatten(1)",
    "y.detach()",
    "F.max_pool2d(y, 2)",
    "F.max_pool2d(y, 3, 2, 1)",
    "F.avg_pool2d(y, 2)",
    "F.adaptive_avg_pool2d(y, 2)",
    "F.pad(y, (1, 1, 2, 2))",
    "F.gelu(y)",
    "F.silu(y)",
    "F.interpolate(y, scale_factor=2)",
    "F.interpolate(y, scale_factor=2, mode='bilinear')",
    "torch.cat([y, y], 1)",
    "nn.BatchNorm2d(3)(y)",
    "nn.BatchNorm2d(3).eval()(y)",
    "nn.GroupNorm(1, 3)(y)",
    "nn.ConvTranspose2d(3, 2, 2, 2)(y)",
    "nn.Conv2d(3, 4, 3, padding='same')(nn.Dropout()(y))",
    "nn.Linear(6, 6)(y)",
]


def dropped(framework, step, arranged):
    framework.manual_seed(0)
    nn, F = framework.nn, framework.nn.functional
    x = eval(f"pixels{arranged}", {"pixels": framework.rand(2, 6, 6, 3)})
    y = nn.Conv2d(3, 3, 3, padding=1)(x)
    return F.dropout(eval(step, {"torch": framework, "nn": nn, "F": F, "x": x, "y": y})).detach().numpy()


@pytest.mark.parametrize("arranged", [".permute(0, 3, 1, 2)", ".permute(0, 3, 1, 2).contiguous()"])
@pytest.mark.parametrize("step", STEPS)
def test_the_mask_is_pytorchs(step, arranged):
    np.testing.assert_allclose(
        dropped(tinygrad_edu, step, arranged), dropped(torch, step, arranged), atol=1e-4
    )


@pytest.mark.parametrize("shape", [(), (0,), (3,), (1, 1, 1, 1)])
def test_other_tensors_are_not_taken_for_such_images(shape):
    x = tinygrad_edu.ones(shape)
    assert x.contiguous() is x and tinygrad_edu.nn.functional.dropout(x).shape == shape
