"""Transfer learning.

You are given the lesson's pretrained network, and a few labelled images of classes that it has never seen. Its
parts are `model.body`, with the convolutions and batch norms, `model.pool`, and `model.head`, an nn.Linear.

The recipe has two stages. First put on a new head, and train that alone: a linear probe. A random head sends large,
meaningless gradients backwards, and they would damage the body. Then fine-tune: let the body learn too, but slowly.

Beware that "frozen" means two things. `requires_grad = False` stops a parameter from learning. Batch norm's running
mean and variance are no parameters: they change in every forward pass in train mode, even under no_grad. Only eval
mode stops that, and a few dozen images are a poor sample to measure them on.
"""

import copy

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn, optim
from tinygrad_edu.nn import functional as F


def with_new_head(pretrained: nn.Module, classes: int) -> nn.Module:
    """A copy that shares nothing with the original, with a new head for this many classes."""
    # BEGIN SOLUTION
    model = copy.deepcopy(pretrained)
    model.head = nn.Linear(pretrained.head.in_features, classes)
    return model
    # END SOLUTION


def probe(model: nn.Module, x: Tensor, y: Tensor, steps: int, lr: float) -> None:
    """Train the head alone, by Adam on the mean cross-entropy of all of x. The model may arrive in either mode.

    Nothing in the body may change. So its output never changes either: run it only once.
    """
    # BEGIN SOLUTION
    model.eval()
    with torch.no_grad():
        features = model.pool(model.body(x))
    optimizer = optim.Adam(model.head.parameters(), lr)
    for _ in range(steps):
        optimizer.zero_grad()
        F.cross_entropy(model.head(features), y).backward()
        optimizer.step()
    # END SOLUTION


def fine_tuning_mode(model: nn.Module) -> None:
    """Put the model in train mode, but for every nn.BatchNorm2d in it, however deep, which is in eval mode."""
    # BEGIN SOLUTION
    model.train()
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.eval()
    # END SOLUTION


def two_rates(model: nn.Module, body_lr: float, head_lr: float) -> optim.Optimizer:
    """One Adam for both parts. An optimizer takes a list of groups, such as {"params": ..., "lr": 0.1}."""
    # BEGIN SOLUTION
    body = {"params": model.body.parameters(), "lr": body_lr}
    head = {"params": model.head.parameters(), "lr": head_lr}
    return optim.Adam([body, head])
    # END SOLUTION


def drift(model: nn.Module, pretrained: nn.Module) -> Tensor:
    """The sum of the squared differences between the two bodies' parameters, with a gradient for `model` alone.

    As a penalty, this is weight decay towards what was learnt before, and not towards 0.
    """
    # BEGIN SOLUTION
    pairs = zip(model.body.parameters(), pretrained.body.parameters(), strict=True)
    return sum(((now - before.detach()) ** 2).sum() for now, before in pairs)
    # END SOLUTION


def adapt(pretrained: nn.Module, x: Tensor, y: Tensor) -> nn.Module:
    """A model for five new classes, from five images of each. Averaged over four such tasks, get 55% right.

    The same network, trained on those images from scratch, gets about 40%.
    """
    # BEGIN SOLUTION
    model = with_new_head(pretrained, 5)
    probe(model, x, y, steps=100, lr=0.03)
    fine_tuning_mode(model)
    optimizer = two_rates(model, body_lr=0.0005, head_lr=0.005)
    for _ in range(20):
        optimizer.zero_grad()
        (F.cross_entropy(model(x), y) + 0.01 * drift(model, pretrained)).backward()
        optimizer.step()
    return model
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises import material, specimens

    x, y, x_val, y_val, _, _ = map(torch.tensor, material.digits(images=True))
    pretrained, validation = specimens.pretrained_cnn(), specimens.new_task(x_val, y_val)
    for _ in range(4):  # with so few labels, one trial says little
        model = adapt(pretrained, *specimens.new_task(x, y, each=5)).eval()
        print(f"validation accuracy {specimens.accuracy(model, *validation):.0%}")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, material, specimens

OFF_LIMITS = ["tinygrad_edu.zoo"]
SLOW = {"check_learning_from_25_images": 240}
POINTS = {
    "check_the_new_head": 2,
    "check_the_probe": 4,
    "check_the_mode": 2,
    "check_two_rates": 2,
    "check_drift": 3,
    "check_learning_from_25_images": 7,
}


def _numbers(tensors):
    return torch.cat([tensor.detach().flatten().float() for tensor in tensors])


def check_the_new_head(student):
    """Use copy.deepcopy, and assign a new nn.Linear to the copy's .head. The old head knows its in_features."""
    pretrained = specimens.small_cnn(7, width=1)
    model = student.with_new_head(pretrained, 3)
    assert pretrained.head.out_features == 7, "the original has lost its head"
    assert model.head.weight.shape == (3, 4), (
        f"the new head's weight has shape {tuple(model.head.weight.shape)}"
    )
    expect_close(
        "the copied parameter", _numbers(model.body.parameters()), _numbers(pretrained.body.parameters())
    )
    nn.init.zeros_(model.body[0].weight)
    assert pretrained.body[0].weight.any(), "a change to the copy's body changes the original too"


def check_the_probe(student):
    """Call model.eval(), and compute model.pool(model.body(x)) once, under no_grad. Then train model.head on that."""
    model, x, y = (
        specimens.small_cnn(3, width=2),
        9 * torch.randn(6, 1, 4, 4),
        torch.tensor([0, 1, 2, 2, 1, 2]),
    )
    twin, runs = copy.deepcopy(model).eval(), []
    optimizer = optim.Adam(twin.head.parameters(), lr=0.1)
    for _ in range(4):
        F.cross_entropy(twin(x), y).backward()
        optimizer.step()
        twin.zero_grad()
    model.body[0].register_forward_pre_hook(lambda *_: runs.append(1))
    student.probe(model, x, y, 4, 0.1)
    assert torch.equal(_numbers(model.body.buffers()), _numbers(twin.body.buffers())), (
        "batch norm's running statistics have changed"
    )
    assert torch.equal(_numbers(model.body.parameters()), _numbers(twin.body.parameters())), (
        "the body has learnt"
    )
    expect_close("after 4 steps, the head's weight", model.head.weight, twin.head.weight, 1e-3)
    assert len(runs) == 1, f"in 4 steps, the body was run {len(runs)} times"


def check_the_mode(student):
    """Call model.train() first. Then go through model.modules(), which includes those inside others."""
    model = nn.Sequential(nn.BatchNorm2d(1), nn.Sequential(nn.Dropout(), nn.BatchNorm2d(1))).eval()
    student.fine_tuning_mode(model)
    assert model[1][0].training, "dropout is in eval mode"
    assert not model[0].training, "batch norm is in train mode"
    assert not model[1][1].training, "a batch norm inside another module is in train mode"


def check_two_rates(student):
    """Give optim.Adam a list of two dictionaries, each with its "params" and its "lr"."""
    model = specimens.small_cnn(3, width=1)
    optimizer = student.two_rates(model, 0.02, 0.3)
    assert isinstance(optimizer, optim.Adam), "return one optim.Adam"
    rates = {id(p): group["lr"] for group in optimizer.param_groups for p in group["params"]}
    for name, part, wanted in (("body", model.body, 0.02), ("head", model.head, 0.3)):
        got = {rates.get(id(p)) for p in part.parameters()}
        assert got == {wanted}, f"the {name}'s parameters have the rates {got}, and should have {wanted}"


def check_drift(student):
    """Zip the two bodies' parameters, detach the pretrained ones, and add up the squared differences as tensors."""
    model, pretrained = specimens.small_cnn(3, width=1), specimens.small_cnn(3, width=1)
    apart = _numbers(model.body.parameters()) - _numbers(pretrained.body.parameters())
    got = student.drift(model, pretrained)
    expect_close("the drift", got, apart @ apart, 1e-4)
    assert torch.is_tensor(got) and got.requires_grad, (
        "the drift has no gradient, so it would hold nothing back"
    )
    got.backward()
    assert pretrained.body[0].weight.grad is None, "a gradient flows into the pretrained model"
    expect_close("the drift's gradient", _numbers(p.grad for p in model.body.parameters()), 2 * apart, 1e-4)


def check_learning_from_25_images(student):
    """Probe for 100 steps at 0.03. If you then fine-tune, keep it short, with a rate near 0.0005 for the body."""
    x, y, _, _, x_test, y_test = map(torch.tensor, material.digits(images=True))
    pretrained, scores = specimens.pretrained_cnn(), []
    for _ in range(4):
        model = student.adapt(copy.deepcopy(pretrained), *specimens.new_task(x, y, each=5)).eval()
        scores.append(specimens.accuracy(model, *specimens.new_task(x_test, y_test)))
    assert sum(scores) / 4 >= 0.55, f"on average it gets {sum(scores) / 4:.0%} of the test images right"


# MISTAKES
# copy.deepcopy(pretrained) => pretrained
# `model = pretrained` is only a second name, so the original was changed. Use copy.deepcopy.

# model = copy.deepcopy(pretrained) => model = copy.copy(pretrained)\n    model._modules = dict(model._modules)
# The new model holds the very same body, so fine-tuning would ruin the original. Use copy.deepcopy.

# head.in_features => head.out_features
# The new head takes what the old head took: its in_features.

# model.eval()\n    with => with
# no_grad does not stop batch norm from updating its statistics. Put the model in eval mode.

# optim.Adam(model.head.parameters(), lr) => optim.Adam(model.parameters(), lr)
# model.head(features) => model(x)
# The optimizer was given the whole model. Give it the head's parameters alone.

# optimizer.zero_grad()\n        F.cross_entropy(model.head => F.cross_entropy(model.head
# The gradients of earlier steps pile up. Call zero_grad in every step.

# model.head(features) => model(x)
# The result is right, but the body is nearly all of the cost. Compute its features once, before the loop.

# model.train() => pass
# A model that arrives in eval mode stays there. Call model.train() first.

# layer.eval() => layer.requires_grad_(False)
# Batch norm must be in eval mode, and be put there after model.train(). Freezing its parameters is another matter.

# model.modules() => model.children()
# children() goes only one level down. modules() goes all the way.

# optim.Adam([body, head]) => optim.Adam([head])
# The body's parameters are not in the optimizer, so they would not be tuned.

# optim.Adam([body, head]) => optim.Adam(model.parameters(), head_lr)
# The body has the head's rate. Each group needs an "lr" of its own.

# zip(model.body.parameters(), pretrained.body.parameters(), => zip(model.parameters(), pretrained.parameters(),
# The heads were compared too. The new head has nothing to do with the old one, and may have another shape.

# ** 2).sum() for => ** 2).mean() for
# The drift is a sum over all the numbers, with no mean.

# ** 2).sum() for => ** 2).sum().item() for
# .item(), .data and state_dict() all give values with no graph. Use model.body.parameters() as they are.

# before.detach() => before
# The pretrained parameters are a fixed target. Detach them.
