"""Which pixels mattered?

Four ways to give each pixel a share of the credit for a decision, and a test of whether any of them tells the truth.

Throughout, x has shape (batch, channels, height, width), and `classes` names one class for each image. An image's
score is the model's logit for that class: a probability would also move whenever a rival class did. The model is
in eval mode, so the images of a batch do not affect each other.

Explaining a model must not disturb it. Leave x, and the parameters' `.grad`, as you found them.
`torch.autograd.grad(number, tensor)` helps: it returns a tuple with the gradient in it, and stores nothing.
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn


def scores(model: nn.Module, x: Tensor, classes: Tensor) -> Tensor:
    """Each image's score, of shape (batch,)."""
    # BEGIN SOLUTION
    return model(x)[torch.arange(len(x)), classes]
    # END SOLUTION


def saliency(model: nn.Module, x: Tensor, classes: Tensor) -> Tensor:
    """The gradient of each image's score with respect to that image, with its signs. One backward pass is enough."""
    # BEGIN SOLUTION
    x = x.detach().requires_grad_()
    return torch.autograd.grad(scores(model, x, classes).sum(), x)[0]
    # END SOLUTION


def smooth_grad(model: nn.Module, x: Tensor, classes: Tensor, noise: float, copies: int) -> Tensor:
    """A ReLU network's gradient jumps about. Average it over copies of x with normal noise of this size, unclipped."""
    # BEGIN SOLUTION
    maps = [saliency(model, x + noise * torch.randn_like(x), classes) for _ in range(copies)]
    return torch.stack(maps).mean(dim=0)
    # END SOLUTION


def integrated_gradients(
    model: nn.Module, x: Tensor, classes: Tensor, baseline: Tensor, steps: int
) -> Tensor:
    """A pixel that has already done all it can has no gradient left. So follow it all the way from a baseline image.

    Cut the straight line from `baseline` to x into `steps` equal parts. Average the gradients at their midpoints, and
    multiply by x - baseline. The credits then add up to the change in the score, more exactly with more steps.
    """
    # BEGIN SOLUTION
    change = x - baseline
    slopes = [saliency(model, baseline + (k + 0.5) / steps * change, classes) for k in range(steps)]
    return change * sum(slopes) / steps
    # END SOLUTION


def occlusion(model: nn.Module, x: Tensor, classes: Tensor, size: int) -> Tensor:
    """No gradients: cut the image into tiles of size x size, and set one tile at a time to 0, in all its channels.

    The result has x's shape, and each pixel holds how far the score fell without its tile. Edge tiles may be smaller.
    """
    # BEGIN SOLUTION
    falls = torch.zeros_like(x)
    with torch.no_grad():
        whole = scores(model, x, classes)
        for top in range(0, x.shape[2], size):
            for left in range(0, x.shape[3], size):
                tile = ..., slice(top, top + size), slice(left, left + size)
                covered = x.clone()
                covered[tile] = 0
                falls[tile] = (whole - scores(model, covered, classes)).reshape(-1, 1, 1, 1)
    return falls
    # END SOLUTION


def delete_most_credited(x: Tensor, credit: Tensor, count: int) -> Tensor:
    """A copy of x in which each image's `count` numbers of highest credit are 0. Negative credit is low credit.

    If a map is honest, that lowers the score more than deleting others would.
    """
    # BEGIN SOLUTION
    highest = credit.flatten(1).topk(count, dim=1).indices
    return x.flatten(1).scatter(1, highest, 0.0).reshape(x.shape)
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises import material, specimens
    from tinygrad_edu.exercises.pictures import show_images

    _, _, x, y, _, _ = map(torch.tensor, material.digits(images=True))
    model = nn.Sequential(nn.Flatten(), specimens.trained_mlp())
    maps = {
        "random ink": torch.rand_like(x) * (x > 0.5),
        "saliency": saliency(model, x, y),
        "SmoothGrad": smooth_grad(model, x, y, 0.2, 20),
        "integrated": integrated_gradients(model, x, y, torch.zeros_like(x), 20),
        "occlusion": occlusion(model, x, y, 1),
    }
    for name, credit in maps.items():  # the plain gradient also credits pixels that are 0 already
        left = specimens.accuracy(model, delete_most_credited(x, credit, 5), y)
        print(f"{name:>10}: without its top 5 pixels, the accuracy is {left:.0%}")
    show_images({"digit": x[:8]} | {name: credit[:8] for name, credit in maps.items()})


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, run_on_copies

OFF_LIMITS = ["tinygrad_edu.zoo"]


class _Powers(nn.Module):
    """Class c's logit is sum(weight[c] * x ** 3), whose gradients are known."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(4, 2, 3, 5))

    def forward(self, x):
        return x.flatten(1) ** 3 @ self.weight.flatten(1).T


def _case():
    model, classes = _Powers().eval(), torch.tensor([2, 0, 2])
    return model, torch.rand(3, 2, 3, 5), classes, model.weight.detach()[classes]


def check_scores(student):
    """logits[torch.arange(len(x)), classes] takes one entry from each row."""
    model, x, classes, weights = _case()
    expect_close("the score", student.scores(model, x, classes), (weights * x**3).sum((1, 2, 3)), 1e-4)


def check_saliency(student):
    """Add up the batch's scores. Each image affects only its own, so the sum's gradient holds all the answers."""
    model, x, classes, weights = _case()
    expect_close("the gradient", student.saliency(model, x, classes), 3 * weights * x**2, 1e-4)


def check_leaving_no_trace(student):
    """Work on x.detach().requires_grad_(), and use torch.autograd.grad in place of backward()."""
    model, x, classes, _ = _case()
    student.saliency(model, x, classes)
    assert not x.requires_grad, "the caller's x now requires grad"
    assert model.weight.grad is None, "a gradient was left in the model's parameters"
    assert model.weight.requires_grad and not model.training, "the model was frozen, or its mode was changed"


def check_smooth_grad(student):
    """Draw new noise, noise * torch.randn_like(x), for each copy. Average the gradients, and not the images."""
    model = nn.Sequential(nn.Flatten(), nn.ReLU(), nn.Linear(400, 1)).eval()
    nn.init.ones_(model[2].weight)
    x, classes = torch.full((1, 1, 20, 20), -0.25), torch.tensor([0])
    got = run_on_copies(student.smooth_grad, model, x, classes, 0.5, 25)  # 31% of the copies are above 0
    assert got.shape == x.shape, f"the map has shape {tuple(got.shape)}, and not that of x"
    assert got.max() <= 1.001, "every gradient is 0 or 1 here, but the result has larger numbers"
    assert got.std() < 0.2, "the map is as rough as a single copy's"
    assert abs(got.mean() - 0.31) < 0.03, "the noise is not normal with the given standard deviation"


def check_integrated_gradients(student):
    """With 2 steps, the midpoints are a quarter and three quarters of the way from the baseline to x."""
    model, x, classes, weights = _case()
    for name, baseline in (
        ("a baseline of zeros", torch.zeros_like(x)),
        ("another baseline", torch.rand_like(x)),
    ):
        got = run_on_copies(student.integrated_gradients, model, x, classes, baseline, 2)
        exact, shortfall = x**3 - baseline**3, (x - baseline) ** 3 / 16
        expect_close(f"with 2 steps from {name}, the credit", got, weights * (exact - shortfall), 1e-4)


def check_occlusion(student):
    """For each tile, take a fresh x.clone(), zero the tile, and subtract the new scores from the whole images'."""
    model, x, classes, weights = _case()
    parts = nn.functional.pad((weights * x**3).sum(1, keepdim=True), (0, 1, 0, 1))
    tiles = (4 * nn.functional.avg_pool2d(parts, 2)).repeat_interleave(2, 2).repeat_interleave(2, 3)
    got = run_on_copies(student.occlusion, model, x, classes, 2)
    expect_close("for 3 x 5 images and tiles of 2, the fall", got, tiles[..., :3, :5].expand_as(x), 1e-4)


def check_deleting(student):
    """Flatten each image, find its own top indices with .topk or .argsort, and zero those in a copy."""
    credit = torch.tensor([[1.0, -9, 3, 2], [7, 8, 5, 6]]).reshape(2, 1, 2, 2)
    got = run_on_copies(student.delete_most_credited, torch.ones(2, 1, 2, 2), credit, 2)
    expect_close("after deleting 2, the image", got, [[[[1, 1], [0, 0]]], [[[0, 0], [1, 1]]]])


# MISTAKES
# [torch.arange(len(x)), classes] => [:, classes]
# [:, classes] takes every one of those classes from every row. Pair each row's number with its own class.

# model(x)[torch => model(x).softmax(dim=1)[torch
# The score is the logit. A confident probability is flat, and has almost no gradient.

# model(x)[torch.arange(len(x)), classes] => model(x).max(dim=1).values
# That explains the class that won. Use the class that was asked about.

# classes).sum(), x)[0] => classes).mean(), x)[0]
# A mean divides every image's gradient by the size of the batch. Use the sum.

# classes).sum(), x)[0] => classes).sum(), x)[0].abs()
# Keep the signs. They say whether more ink there speaks for the class or against it.

# x = x.detach().requires_grad_() => x.requires_grad_()
# requires_grad_() changed the caller's tensor. Detach first, which gives you a tensor of your own.

# return torch.autograd.grad( => torch.autograd.backward(
# .sum(), x)[0] => .sum())\n    return x.grad
# backward() also adds to every parameter's .grad, which would spoil the next training step. Use autograd.grad.

# torch.stack(maps).mean(dim=0) => torch.stack(maps).sum(dim=0)
# The copies' gradients were added, and never divided by their number.

# torch.stack(maps).mean(dim=0) => maps[-1]
# Only one noisy copy counts. Draw new noise for each, and average all their gradients.

# noise * torch.randn_like(x) => noise * torch.rand_like(x)
# The noise should be noise * torch.randn_like(x): normal, centred on 0, and not clipped.

# (k + 0.5) / steps => (k + 1) / steps
# The gradients were taken at the far end of each part. Its midpoint, (k + 0.5) / steps, is much more exact.

# (k + 0.5) / steps => k / steps
# The gradients were taken at the start of each part. Use its midpoint, (k + 0.5) / steps.

# return change * sum => return sum
# A gradient is credit for each unit of change. Multiply by how far each pixel did change.

# baseline + (k + 0.5) / steps * change => (k + 0.5) / steps * x
# The path starts at zeros. It should start at the baseline.

# whole - scores(model, covered, classes) => scores(model, covered, classes) - whole
# The sign is turned round. A tile gets credit if the score falls without it.

# covered = x.clone() => covered = x
# `covered = x` is no copy, so the tiles were erased from the caller's images. Use .clone().

# x.shape[2], size) => x.shape[2] - size + 1, size)
# x.shape[3], size) => x.shape[3] - size + 1, size)
# The smaller tiles at the edges were skipped. A slice that runs past the end is simply cut short.

# credit.flatten(1).topk => credit.abs().flatten(1).topk
# A pixel with very negative credit speaks against the class. Rank by the signed value.
