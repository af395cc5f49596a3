"""Grad-CAM, and catching a cheat.

The lesson's class activation map needed a network that ends with an average and one Linear, whose weights said how
much each feature map counts. Grad-CAM works at any convolutional layer of any network, because it asks the gradient.
With A the layer's output for one image, of shape (channels, height, width), and the class's logit as the score:

    weight[c] = the mean over the positions of d score / d A[c]
    heat      = relu(the sum over c of weight[c] * A[c])

The model returns only its logits, so you must catch A on its way through. After

    handle = layer.register_forward_hook(function)

each run of the layer calls `function(layer, inputs, output)`, until `handle.remove()`. If the function returns
anything, that replaces the output. Leave the model as you found it: no hooks, and nothing in `.grad`.
The model is in eval mode, and `classes` names one class for each image of the batch x.
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn
from tinygrad_edu.nn import functional as F


def look_inside(model: nn.Module, layer: nn.Module, x: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """A, and d score / d A, for the whole batch. It must work even if the model's parameters are frozen."""
    # BEGIN SOLUTION
    caught = []
    handle = layer.register_forward_hook(lambda layer, inputs, output: caught.append(output))
    try:
        logits = model(x.detach().requires_grad_())
    finally:
        handle.remove()
    score = logits[torch.arange(len(x)), classes].sum()
    return caught[0].detach(), torch.autograd.grad(score, caught[0])[0]
    # END SOLUTION


def heat(activations: Tensor, gradients: Tensor) -> Tensor:
    """The formula above: from two tensors of shape (batch, channels, height, width) to (batch, 1, height, width)."""
    # BEGIN SOLUTION
    weights = gradients.mean(dim=(2, 3), keepdim=True)
    return (weights * activations).sum(dim=1, keepdim=True).relu()
    # END SOLUTION


def grad_cam(model: nn.Module, layer: nn.Module, x: Tensor, classes: Tensor) -> Tensor:
    """The heat, enlarged to x's height and width by F.interpolate with mode="bilinear".

    After that, scale each map so that its highest value is 1. A map of zeros stays as it is.
    """
    # BEGIN SOLUTION
    maps = F.interpolate(heat(*look_inside(model, layer, x, classes)), x.shape[2:], mode="bilinear")
    return maps / maps.amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-30)
    # END SOLUTION


def share_inside(maps: Tensor, boxes: Tensor) -> Tensor:
    """The share of each map's heat that lies where `boxes`, bools of the same shape, is True. With no heat it is 0."""
    # BEGIN SOLUTION
    return (maps * boxes).sum(dim=(1, 2, 3)) / maps.sum(dim=(1, 2, 3)).clamp(min=1e-30)
    # END SOLUTION


def suspect(model: nn.Module, layer: nn.Module, x: Tensor, y: Tensor, boxes: Tensor) -> int:
    """Nobody can look at a million maps. Return the class whose images have the lowest mean share inside their boxes.

    Each image's map is for its own label in y, and its box is where the object really is. Every class occurs in y.
    """
    # BEGIN SOLUTION
    shares = share_inside(grad_cam(model, layer, x, y), boxes)
    return min(y.unique().tolist(), key=lambda label: shares[y == label].mean().item())
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises import material, specimens
    from tinygrad_edu.exercises.pictures import show_images

    x, y, x_val, y_val, _, _ = map(torch.tensor, material.digits(images=True))
    images, _ = specimens.stamped_digits(x, y, digit=5)
    model = specimens.train_classifier(specimens.small_cnn(10), images, y, steps=400)
    images, boxes = specimens.stamped_digits(x_val, y_val, digit=5)
    print("the suspect is", suspect(model, model.body, images, y_val, boxes))
    layers = {"first ReLU": model.body[2], "second": model.body[6], "third": model.body[9]}
    maps = {name: grad_cam(model, layer, images[:10], y_val[:10]) for name, layer in layers.items()}
    show_images({"image": images[:10]} | maps)


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from contextlib import suppress

from tinygrad_edu.exercises import expect_close, material, run_on_copies, specimens

OFF_LIMITS = ["tinygrad_edu.zoo"]
SLOW = {"check_catching_a_cheat": 120}


def _case():
    """A model, a batch, and the true A and d score / d A of its layer 1."""
    model = nn.Sequential(nn.Conv2d(1, 4, 2, stride=2), nn.Sigmoid(), nn.Flatten(), nn.Linear(24, 5)).eval()
    nn.init.normal_(model[3].weight, mean=0.3)
    x, classes = 3 * torch.randn(3, 1, 4, 6), torch.tensor([4, 0, 1])
    return model, x, classes, model[:2](x).detach(), model[3].weight.detach()[classes].reshape(3, 4, 2, 3)


def _heat(activations, gradients):
    return torch.einsum("nchw,ncij->nhw", activations, gradients).clamp(min=0)[:, None] / 6


def check_looking_inside(student):
    """Have the hook append its output to a list. Sum the batch's scores, and differentiate with respect to that."""
    model, x, classes, activations, gradients = _case()
    got = student.look_inside(model, model[1], x, classes)
    expect_close("A", got[0], activations, 1e-4)
    expect_close("d score / d A", got[1], gradients, 1e-4)


def check_leaving_no_trace(student):
    """Remove the hook in a `finally:`, or use the handle in a `with`. torch.autograd.grad fills in no .grad."""
    model, x, classes, _, _ = _case()
    student.look_inside(model, model[1], x, classes)
    assert not model[1]._forward_hooks, "the hook is still on the layer"
    assert all(p.grad is None for p in model.parameters()), "gradients were left in the model's parameters"
    with suppress(RuntimeError, ValueError):
        student.look_inside(model, model[1], torch.randn(3, 1, 8, 8), classes)
    assert not model[1]._forward_hooks, (
        "when images of the wrong size made the model fail, the hook stayed on"
    )


def check_a_frozen_model(student):
    """With frozen parameters no graph is recorded, unless something before the layer requires grad. x can."""
    model, x, classes, _, gradients = _case()
    got = student.look_inside(model.requires_grad_(False), model[1], x, classes)
    expect_close("in a frozen model, d score / d A", got[1], gradients, 1e-4)
    assert not any(t.requires_grad for t in (x, *model.parameters())), "x or the model now requires grad"


def check_the_heat(student):
    """Average the gradients over dims 2 and 3, multiply, sum over dim 1, and apply the ReLU last."""
    case = torch.randn(4, 5, 2, 3), torch.randn(4, 5, 2, 3)
    expect_close("the heat", run_on_copies(student.heat, *case), _heat(*case), 1e-4)


def check_the_finished_maps(student):
    """Enlarge to x.shape[2:], and divide by .amax over all but the batch's axis. Keep that divisor above 0."""
    model, x, classes, activations, gradients = _case()
    with torch.no_grad():
        model[3].weight.abs_()
    wanted = F.interpolate(_heat(activations, gradients.abs()), (4, 6), mode="bilinear")
    wanted = torch.stack([each / each.max() for each in wanted])
    expect_close("the map", student.grad_cam(model, model[1], x, classes), wanted, 1e-4)
    nn.init.constant_(model[3].weight, -1)
    expect_close("with no heat, the map", student.grad_cam(model, model[1], x, classes), 0 * wanted)


def check_the_share_inside(student):
    """For each image, divide the sum of maps * boxes by the sum of the map."""
    maps = torch.tensor([[1.0, 3, 0, 4], [1, 0, 0, 1], [0, 0, 0, 0]]).reshape(3, 1, 2, 2)
    boxes = torch.tensor([[1, 1, 1, 0], [1, 0, 0, 1], [1, 0, 0, 0]]).reshape(3, 1, 2, 2).bool()
    expect_close("the share", run_on_copies(student.share_inside, maps, boxes), [0.5, 1, 0], 1e-4)


def check_the_suspect(student):
    """Make all the maps in one call. For each class, take the mean of shares[y == label], and find the lowest."""
    model = nn.Sequential(nn.ReLU(), nn.Flatten(), nn.Linear(2, 4)).eval()  # its heat is the image itself
    nn.init.ones_(model[2].weight)
    shares, y = torch.tensor([0.9, 0.4, 0.1, 0.4, 0.6, 0.9, 0.9, 0.4]), torch.tensor([3, 2, 1, 2, 0, 1, 3, 2])
    x = torch.stack([shares, 1 - shares], dim=1).reshape(8, 1, 1, 2)
    got = student.suspect(model, model[0], x, y, torch.tensor([True, False]).repeat(8, 1, 1, 1))
    assert got == 2, f"the classes' mean shares are [0.6, 0.5, 0.4, 0.9], but your suspect is {got}"


def check_catching_a_cheat(student):
    """This is a real CNN, with batch norm and pooling. Run this file, and look at the maps."""
    x, y, _, _, x_test, y_test = map(torch.tensor, material.digits(images=True))
    model = specimens.train_classifier(specimens.small_cnn(10), specimens.stamped_digits(x, y, 3)[0], y, 400)
    images, boxes = specimens.stamped_digits(x_test, y_test, 3)
    got = student.suspect(model, model.body, images, y_test, boxes)
    assert got == 3, f"this network knows a 3 by a stamp in the corner, but your suspect is {got}"


# MISTAKES
# caught.append(output) => caught.append(inputs[0])
# That is what goes into the layer. A is its output, the hook's third argument.

# classes].sum() => classes].mean()
# A mean over the batch shrinks every image's gradient. Sum the scores.

# logits[torch.arange(len(x)), classes] => logits[:, classes]
# [:, classes] adds every image's class into every other image's score. Take one logit from each row.

# logits[torch.arange(len(x)), classes] => logits.max(dim=1).values
# That explains the winning class. Grad-CAM can explain any, so use `classes`.

# handle.remove() => pass
# The hook was never removed. It would keep every later output of the layer alive.

# finally:\n        handle.remove() => finally:\n        pass\n    handle.remove()
# An error in the model skips your handle.remove(). Put it in a `finally:`.

# return caught[0].detach(), torch => score.backward(retain_graph=True)\n    return caught[0].detach(), torch
# backward() adds to every parameter's .grad. torch.autograd.grad(score, A) gives the gradient, and stores nothing.

# model(x.detach().requires_grad_()) => model(x)
# In a frozen model nothing requires grad, so there is no graph. Pass in x.detach().requires_grad_().

# gradients.mean(dim=(2, 3), keepdim=True) => gradients
# Each position was weighted by its own gradient. Grad-CAM has one weight for each channel: the mean over positions.

# gradients.mean(dim=(2, 3), => gradients.mean(dim=(0, 2, 3),
# The weights were averaged over the batch too. Each image has its own.

# keepdim=True).relu() => keepdim=True)
# The ReLU is missing. The map should show only the evidence for the class.

# (weights * activations).sum => (weights * activations).relu().sum
# The ReLU comes after the sum, so that evidence against the class can cancel evidence for it.

# x.shape[2:], mode="bilinear") => x.shape[2:])
# By default F.interpolate repeats the nearest value. Pass mode="bilinear".

# maps.amax(dim=(1, 2, 3), keepdim=True) => maps.max()
# The whole batch was scaled by one maximum. Each map has its own.

# keepdim=True).clamp(min=1e-30) => keepdim=True)
# A map with no heat gave 0 / 0. Clamp the divisor to a tiny positive number.

# / maps.sum(dim=(1, 2, 3)) => / boxes.float().sum(dim=(1, 2, 3))
# That is the mean heat in the box. The share is out of the map's total heat.

# shares[y == label].mean() => shares[y == label].sum()
# A sum makes a rare class look guilty. Compare the classes' means.

# shares[y == label].mean() => shares[y == label].min()
# That is the class of the single worst image. Compare the classes' means.
