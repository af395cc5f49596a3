"""Defences that hold.

Adversarial training is the plain remedy: attack each batch, and learn from the result. It is slower, since every
step contains an attack, and it is judged by attacks, so a better attack may always lower the figure.

A proof goes the other way. Follow a box of inputs, from `low` to `high` in each pixel, through the network. For a
Linear layer, think of the box as a centre and a radius. The centre goes through the layer as any input does. Output j
moves farthest when each input moves by its whole radius, in the direction of its weight's sign. A ReLU never turns an
order round, so it can be applied to both ends. If at the end the right class's lowest logit is above every other
class's highest, no attack can succeed. This is interval bound propagation. Its boxes are larger than they need be, so

    certified accuracy  <=  the true robust accuracy  <=  the accuracy under your best attack

As in 10c, no pixel may move by more than eps, or leave the range from 0 to 1.
"""

from collections.abc import Callable

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn, optim
from tinygrad_edu.nn import functional as F


def random_start(x: Tensor, eps: float) -> Tensor:
    """Move each pixel by its own uniform amount from -eps to eps, and clamp it to the range of a pixel.

    An attack that always starts at x itself is one that a model in training can learn to mislead.
    """
    # BEGIN SOLUTION
    return (x + eps * (2 * torch.rand_like(x) - 1)).clamp(0, 1)
    # END SOLUTION


def adversarial_step(
    model: nn.Module, optimizer: optim.Optimizer, x: Tensor, y: Tensor, attack: Callable
) -> None:
    """One step down the mean cross-entropy of the inputs that `attack(model, x, y)` returns.

    Attack in eval mode, so that dropout does not blunt it, and learn in train mode. The attack may be a careless
    one, which leaves gradients in the model.
    """
    # BEGIN SOLUTION
    model.eval()
    attacked = attack(model, x, y)
    model.train()
    optimizer.zero_grad()
    F.cross_entropy(model(attacked), y).backward()
    optimizer.step()
    # END SOLUTION


def bounds(model: nn.Sequential, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
    """The lowest and highest outputs by the rules above. Each layer is an nn.Linear with a bias, or an nn.ReLU."""
    # BEGIN SOLUTION
    for layer in model:
        if isinstance(layer, nn.Linear):
            centre, radius = layer((high + low) / 2), (high - low) / 2 @ layer.weight.abs().T
            low, high = centre - radius, centre + radius
        else:
            low, high = layer(low), layer(high)
    return low, high
    # END SOLUTION


def certified(model: nn.Sequential, x: Tensor, y: Tensor, eps: float) -> Tensor:
    """For each row of x, whether `bounds` proves that every allowed input is given the class y."""
    # BEGIN SOLUTION
    low, high = bounds(model, (x - eps).clamp(min=0), (x + eps).clamp(max=1))
    is_right = F.one_hot(y, low.shape[1]).bool()
    return low[is_right] > high.masked_fill(is_right, -torch.inf).amax(dim=1)
    # END SOLUTION


def train(x: Tensor, y: Tensor) -> nn.Module:
    """A classifier of rows of 64 pixels that gets 92% of new digits right, and 55% under attack with eps = 0.15.

    Bring your attack from 10c, and start it with `random_start`. A few steps are enough for training.
    """
    # BEGIN SOLUTION

    def attack(model: nn.Module, x: Tensor, y: Tensor) -> Tensor:
        attempt = random_start(x, 0.15)
        for _ in range(3):
            (slope,) = torch.autograd.grad(F.cross_entropy(model(attempt.requires_grad_()), y), attempt)
            attempt = (attempt.detach() + 0.1 * slope.sign()).clamp(x - 0.15, x + 0.15).clamp(0, 1)
        return attempt

    model, steps = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10)), 1000
    optimizer = optim.Adam(model.parameters())
    schedule = optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(x), (64,))
        adversarial_step(model, optimizer, x[rows], y[rows], attack)
        schedule.step()
    return model
    # END SOLUTION


if __name__ == "__main__":
    from week10c_attacks import margin, pgd

    from tinygrad_edu.exercises import material, specimens

    x, y, x_val, y_val, _, _ = map(torch.tensor, material.digits())
    for name, model in (("plain", specimens.trained_mlp()), ("yours", train(x, y).eval())):
        for eps in (0, 0.01, 0.03, 0.15):
            attacked = specimens.accuracy(model, pgd(model, x_val, y_val, eps, eps / 5, 20, margin), y_val)
            proved = certified(model, x_val, y_val, eps).float().mean()
            print(f"{name}, eps = {eps}: {attacked:.0%} under attack, and {proved:.0%} certified")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, material, run_on_copies, specimens

OFF_LIMITS = ["tinygrad_edu.zoo"]
SLOW = {"check_standing_up_to_an_attack": 180}
POINTS = {
    "check_the_random_start": 2,
    "check_the_step": 4,
    "check_bounds": 4,
    "check_certificates": 3,
    "check_standing_up_to_an_attack": 7,
}


def _linear(weight, bias):
    layer = nn.Linear(len(weight[0]), len(weight))
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return layer


def _withstands(model, x, y, eps):
    """Whether each example survives an attack aimed at each of the other classes."""
    safe = model(x).argmax(1) == y
    for shift in range(1, 10):
        towards, change = F.one_hot((y + shift) % 10, 10) - F.one_hot(y, 10), torch.zeros_like(x)
        for _ in range(10):
            attempt = (x + change).clamp(0, 1).requires_grad_()
            (slope,) = torch.autograd.grad((model(attempt) * towards).sum(), attempt)
            change = (attempt.detach() - x + eps / 4 * slope.sign()).clamp(-eps, eps)
        safe &= model((x + change).clamp(0, 1)).argmax(1) == y
    return safe


def check_the_random_start(student):
    """2 * torch.rand_like(x) - 1 is uniform from -1 to 1."""
    got = run_on_copies(student.random_start, torch.tensor([0.5, 0, 1]).repeat(1000, 1), 0.2)
    change = got[:, 0] - 0.5
    assert change.abs().max() < 0.2001, "some pixels move by more than eps"
    assert change.min() < -0.19 and change.max() > 0.19, "the moves do not cover the range from -eps to eps"
    assert got.min() >= 0 and got.max() <= 1, "some pixels have left the range from 0 to 1"


def check_the_step(student):
    """In order: eval, attack, train, zero_grad, the loss of the attacked inputs, backward, step."""
    model, x, y, modes = nn.Linear(3, 2), torch.rand(4, 3), torch.tensor([0, 1, 1, 0]), []
    wanted = model.weight - 0.5 * torch.autograd.grad(F.cross_entropy(model(1 - x), y), model.weight)[0]
    model.register_forward_pre_hook(lambda *_: modes.append(model.training))

    def careless(model, x, y):
        F.cross_entropy(model(x), y).backward()
        return 1 - x

    student.adversarial_step(model, optim.SGD(model.parameters(), lr=0.5), x, y, careless)
    expect_close("after the step, the weight", model.weight, wanted, 1e-4)
    assert not modes[0], "the attack was run in train mode"
    assert modes[-1], "the model learnt in eval mode"


def check_bounds(student):
    """For a Linear, the new radius is radius @ weight.abs().T, with no bias."""
    first = _linear([[1.0, -2], [-1, -1], [3, 0]], [0.5, -1, 1])
    low, high = torch.tensor([[0.0, 0]]), torch.tensor([[1, 0.5]])
    got = student.bounds(nn.Sequential(first), low, high)
    expect_close("after one Linear, (low, high)", torch.cat(got), [[-0.5, -2.5, 1], [1.5, -1, 4]], 1e-5)
    got = student.bounds(nn.Sequential(first, nn.ReLU(), _linear([[2.0, 5, -1]], [0.0])), low, high)
    expect_close("after Linear, ReLU and Linear, (low, high)", torch.cat(got), [[-4], [2]], 1e-5)


def check_certificates(student):
    """Cut the box to the range from 0 to 1. Compare the right class's low with the highest high of the others."""
    model = nn.Sequential(_linear(torch.eye(3).tolist(), [-2.0, -2, -2]))  # the brightest pixel wins
    x = torch.tensor([[0.9, 0.2, 0.3], [0.2, 0.6, 0.5], [0.9, 0.2, 0.3], [0.2, 0.45, 0.6]])
    got = run_on_copies(student.certified, model, x, torch.tensor([0, 1, 1, 2]), 0.1)
    expect_close("with eps = 0.1, the certificate", got * 1, [1, 0, 0, 0])
    model = nn.Sequential(_linear([[1.0, -1], [0, 0]], [1.05, 0]))
    got = student.certified(model, torch.tensor([[0.0, 1]]), torch.tensor([0]), 0.1)
    expect_close("for pixels that could only do harm by leaving 0 to 1, the certificate", got * 1, [1])


def check_standing_up_to_an_attack(student):
    """Try 128 hidden units, and 1,000 batches of 64, each attacked by 3 steps of 0.1 within eps = 0.15."""
    x, y, _, _, x_test, y_test = map(torch.tensor, material.digits())
    model = student.train(x, y).eval()
    clean, attacked = specimens.accuracy(model, x_test, y_test), _withstands(model, x_test, y_test, 0.15)
    assert clean >= 0.92, f"it gets {clean:.1%} of the clean test digits right"
    assert attacked.float().mean() >= 0.55, f"under attack it gets {attacked.float().mean():.1%} right"


# MISTAKES
# (2 * torch.rand_like(x) - 1) => torch.randn_like(x)
# Normal noise has no limit, so it breaks the budget. Use `rand`.

# (2 * torch.rand_like(x) - 1) => torch.rand_like(x)
# `rand` runs from 0 to 1. Stretch and shift it, so that a pixel can move either way by the whole of eps.

# - 1)).clamp(0, 1) => - 1))
# The start must be an image too. Clamp it to the range from 0 to 1.

# model.eval()\n    attacked => optimizer.zero_grad()\n    model.eval()\n    attacked
# model.train()\n    optimizer.zero_grad() => model.train()
# The attack's own gradients got into the step. Call zero_grad after the attack.

# model(attacked), y) => model(x), y)
# The step learns from the clean batch, so the attack is wasted.

# model.eval()\n    attacked => attacked
# Call model.eval() before the attack. In train mode it would also disturb batch norm's running statistics.

# model.train() => pass
# The model was left in eval mode for the step. Call model.train() after the attack.

# layer.weight.abs().T => layer.weight.T
# A negative weight turns low into high, so the two ends cannot just go through the layer. Use the weights' sizes.

# layer.weight.abs().T => layer.weight.abs().T + layer.bias
# The bias moves the centre. It does not make the box any wider.

# (high - low) / 2 @ => (high - low) @
# The radius is half of the box's width.

# low, high = layer(low), layer(high) => pass
# The ReLU was skipped. Apply it to both ends.

# high.masked_fill(is_right, -torch.inf) => high
# The right class was compared with its own upper bound, or with a 0 in its place. Put -inf there.

# > high.masked_fill => > low.masked_fill
# The worst case has the right class at its lowest and a rival at its highest.

# (x - eps).clamp(min=0), (x + eps).clamp(max=1) => x - eps, x + eps
# The box includes pixels outside 0 to 1, which no attack may use, and so proves less than it could.
