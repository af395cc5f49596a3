"""Adversarial examples.

To find out how far a model can be trusted, look for the worst input near each real one. Here "near" means that no
pixel moves by more than `eps`, and that all stay between 0 and 1.

With such a budget, the size of a pixel's gradient does not matter: each pixel should go all the way, in the direction
that raises the loss. That is the fast gradient sign method (FGSM). A network is not linear, so several smaller steps
do better, each followed by a move back to the nearest allowed point. That is projected gradient descent (PGD).

An attack that fails proves nothing. A model can hide its gradients and be as fragile as ever, and many published
defences turned out to do only that. You will break one.

`loss(logits, y)` gives one number for each example, which the attack raises. The model is in eval mode. Change
neither x nor the model, nor its `.grad`, and return plain tensors that carry no graph.
"""

from collections.abc import Callable

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn


def cross_entropy(logits: Tensor, y: Tensor) -> Tensor:
    """The usual loss to attack with."""
    return nn.functional.cross_entropy(logits, y, reduction="none")


def uphill(model: nn.Module, x: Tensor, y: Tensor, loss: Callable) -> Tensor:
    """The sign of the loss's gradient with respect to x: 1, 0 or -1 for each pixel."""
    # BEGIN SOLUTION
    x = x.detach().requires_grad_()
    return torch.autograd.grad(loss(model(x), y).sum(), x)[0].sign()
    # END SOLUTION


def fgsm(model: nn.Module, x: Tensor, y: Tensor, eps: float) -> Tensor:
    """One step of the whole budget, up the cross-entropy."""
    # BEGIN SOLUTION
    return (x + eps * uphill(model, x, y, cross_entropy)).clamp(0, 1)
    # END SOLUTION


def project(attempt: Tensor, x: Tensor, eps: float) -> Tensor:
    """The allowed point that is nearest to `attempt`."""
    # BEGIN SOLUTION
    return torch.clamp(attempt, x - eps, x + eps).clamp(0, 1)
    # END SOLUTION


def pgd(
    model: nn.Module, x: Tensor, y: Tensor, eps: float, step: float, steps: int, loss: Callable
) -> Tensor:
    """Start at x itself, and `steps` times move each pixel uphill by `step`, and project."""
    # BEGIN SOLUTION
    attempt = x
    for _ in range(steps):
        attempt = project(attempt + step * uphill(model, attempt, y, loss), x, eps)
    return attempt
    # END SOLUTION


def aim_at(model: nn.Module, x: Tensor, wanted: Tensor, eps: float, step: float, steps: int) -> Tensor:
    """A targeted attack: PGD that makes the classes `wanted` as probable as it can."""
    # BEGIN SOLUTION
    return pgd(model, x, wanted, eps, step, steps, lambda logits, y: -cross_entropy(logits, y))
    # END SOLUTION


def margin(logits: Tensor, y: Tensor) -> Tensor:
    """Another loss: the highest logit of a wrong class, minus the right class's. Above 0, the model is wrong."""
    # BEGIN SOLUTION
    is_right = nn.functional.one_hot(y, logits.shape[1]).bool()
    return logits.masked_fill(is_right, -torch.inf).amax(dim=1) - logits[is_right]
    # END SOLUTION


def robust_accuracy(model: nn.Module, versions: list[Tensor], y: Tensor) -> float:
    """`versions` holds x as several attacks left it. Return the share of examples that withstood them all."""
    # BEGIN SOLUTION
    right = torch.stack([model(x).argmax(dim=1) == y for x in versions])
    return right.all(dim=0).float().mean().item()
    # END SOLUTION


def break_defence(model: nn.Module, x: Tensor, y: Tensor, eps: float) -> Tensor:
    """This digit classifier's logits have been multiplied by 1,000, and PGD on the cross-entropy hardly dents it.

    Work out why. Then return allowed inputs that, with eps = 0.15, bring its accuracy down to 25% or less.
    """
    # BEGIN SOLUTION
    return pgd(model, x, y, eps, eps / 5, 20, margin)
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises import material, specimens

    _, _, x, y, _, _ = map(torch.tensor, material.digits())
    plain = specimens.trained_mlp()
    for name, model in (("plain", plain), ("defended", lambda x: 1000 * plain(x))):
        attacks = {
            "none": x,
            "FGSM": fgsm(model, x, y, 0.15),
            "PGD": pgd(model, x, y, 0.15, 0.03, 20, cross_entropy),
            "yours": break_defence(model, x, y, 0.15),
        }
        print(
            name, *(f"{attack} {robust_accuracy(model, [made], y):.0%}" for attack, made in attacks.items())
        )


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, material, run_on_copies, specimens

OFF_LIMITS = ["tinygrad_edu.zoo"]
SLOW = {"check_breaking_the_defence": 120}
POINTS = {
    "check_uphill": 2,
    "check_fgsm": 2,
    "check_projecting": 2,
    "check_pgd": 3,
    "check_aiming": 2,
    "check_the_margin": 2,
    "check_robust_accuracy": 2,
    "check_breaking_the_defence": 5,
}
_UPHILL = torch.tensor([[1.0, -1, 0, 1], [-1, 1, 0, -1]])


def _case():
    model = nn.Linear(4, 2, bias=False).eval()
    model.load_state_dict({"weight": torch.tensor([[0.0, 0, 0, 0], [2, -0.5, 0, 0.1]])})
    return model, torch.tensor([[0.5, 0.5, 0.5, 0.95], [0.5, 0.4, 0.3, 0.05]]), torch.tensor([0, 1])


class _Hill(nn.Module):
    """Class 1's logit is highest where every pixel is 0.63, so an attack on class 0 must turn round there."""

    def forward(self, x):
        height = -((x - 0.63) ** 2).sum(1)
        return torch.stack([0 * height, height], dim=1)


def check_uphill(student):
    """Work on x.detach().requires_grad_(). Sum the losses, call torch.autograd.grad, and take .sign()."""
    model, x, y = _case()
    expect_close("the direction", student.uphill(model, x, y, cross_entropy), _UPHILL)
    assert not x.requires_grad, "the caller's x now requires grad"
    assert model.weight.grad is None, "a gradient was left in the model's parameters"
    got = student.uphill(model, x, y, lambda logits, y: logits[:, 1])
    expect_close("with class 1's logit as the loss, the direction", got, _UPHILL[[0, 0]])


def check_fgsm(student):
    """Add eps times the direction, and clamp to the range of a pixel."""
    got = run_on_copies(student.fgsm, *_case(), 0.1)
    expect_close("with eps = 0.1, the pixel", got, [[0.6, 0.4, 0.5, 1], [0.4, 0.5, 0.3, 0]], 1e-5)
    assert not got.requires_grad, "the result carries a graph"


def check_projecting(student):
    """Clamp between x - eps and x + eps, and then between 0 and 1."""
    x, attempt = torch.tensor([0.5, 0.5, 0.5, 0.9, 0.1]), torch.tensor([0.9, 0.1, 0.6, 1.5, -0.05])
    got = run_on_copies(student.project, attempt, x, 0.2)
    expect_close("with eps = 0.2, the projected pixel", got, [0.7, 0.3, 0.6, 1, 0], 1e-5)


def check_pgd(student):
    """At each step, find the direction at the present attempt, but project towards the original x."""
    x, y = torch.tensor([[0.5, 0.05, 0.95]]), torch.tensor([0])
    got = run_on_copies(student.pgd, _Hill(), x, y, 0.25, 0.1, 4, cross_entropy)
    expect_close("after 4 steps of 0.1, with eps = 0.25, the pixel", got, [[0.7, 0.3, 0.7]], 1e-5)
    assert not got.requires_grad, "the result carries a graph"


def check_aiming(student):
    """Lower the cross-entropy of the wanted class. Your pgd raises whatever loss you give it."""
    model, x, y = _case()
    got = run_on_copies(student.aim_at, model, x, y, 0.04, 0.03, 2)
    expect_close("aimed at the classes [0, 1], the pixel", got, x - 0.04 * _UPHILL, 1e-5)


def check_the_margin(student):
    """Put -inf in the right class's place, with masked_fill and one_hot, before you take each row's maximum."""
    logits = torch.tensor([[5.0, 1, 3], [2, 6, 1], [-4000, -1000, -3000]], requires_grad=True)
    got = student.margin(logits * 1, torch.tensor([0, 2, 1]))
    expect_close("the margin", got, [-2, 5, -2000])
    assert got.requires_grad, "the margin has no gradient, so it cannot guide an attack"


def check_robust_accuracy(student):
    """An example counts only if it is right in every version. Combine the versions first, and then average."""
    versions = [torch.eye(2)[guesses] for guesses in ([0, 0, 1, 1, 1], [1, 1, 0, 1, 1])]
    got = student.robust_accuracy(nn.Identity(), versions, torch.ones(5, dtype=torch.long))
    expect_close("if one attack breaks two of five examples and another a third, the share", got, 0.4)


def check_breaking_the_defence(student):
    """Print the softmax, and the cross-entropy's gradient. Which loss has no softmax in it?"""
    _, _, _, _, x, y = map(torch.tensor, material.digits())
    model = specimens.trained_mlp()
    with torch.no_grad():
        for parameter in model[-1].parameters():
            parameter *= 1000
    before = nn.utils.parameters_to_vector(model.parameters()).detach().clone()
    got = student.break_defence(model, x.clone(), y, 0.15)
    assert torch.equal(before, nn.utils.parameters_to_vector(model.parameters())), "the model was changed"
    assert (got - x).abs().max() < 0.1501 and 0 <= got.min() <= got.max() <= 1, "some inputs are not allowed"
    left = specimens.accuracy(model, got, y)
    assert left <= 0.25, f"the model still gets {left:.0%} right"


# MISTAKES
# x)[0].sign() => x)[0]
# That is the gradient itself. Every pixel has the same budget, so only its sign matters.

# x)[0].sign() => x)[0].sign().neg()
# This is downhill, as in training. An attack raises the loss.

# x = x.detach().requires_grad_() => x.requires_grad_()
# requires_grad_() changed the caller's tensor. Detach it first.

# return torch.autograd.grad( => torch.autograd.backward(
# .sum(), x)[0] => .sum())\n    return x.grad
# backward() adds to the parameters' .grad as well, which would corrupt adversarial training. Use autograd.grad.

# grad(loss(model(x), y) => grad(cross_entropy(model(x), y)
# `uphill` ignores the loss that it is given.

# cross_entropy)).clamp(0, 1) => cross_entropy))
# Some pixels have left the range from 0 to 1, so this is no longer an image.

# x + eps).clamp(0, 1) => x + eps)
# The projection keeps to the budget, but not to the range from 0 to 1.

# torch.clamp(attempt, x - eps, x + eps) => torch.clamp(attempt, -eps, eps)
# It is the change from x that may not exceed eps, and not the pixel itself.

# loss), x, eps) => loss), attempt, eps)
# Each step was given a new budget, so the attack drifts ever farther. Project towards the original x.

# uphill(model, attempt, y, loss) => uphill(model, x, y, loss)
# The direction is always the one at x, which makes this FGSM in instalments. Find it anew at each attempt.

# attempt + step * uphill => attempt + eps * uphill
# Each move should be `step` long. `eps` limits the total.

# -cross_entropy(logits, y)) => cross_entropy(logits, y))
# That runs away from the wanted class. Turn the loss's sign round.

# logits.masked_fill(is_right, -torch.inf) => logits
# The right class took part in the maximum, so the margin is 0, with no gradient, wherever the model is right.

# masked_fill(is_right, -torch.inf) => masked_fill(is_right, 0.0)
# Logits can be negative, and then a 0 in the right class's place wins. Put -inf there.

# right.all(dim=0).float().mean() => right.float().mean(dim=1).min()
# That is the accuracy under the best single attack. An attacker may choose a different one for each example.

# right.all(dim=0).float().mean() => right.float().mean()
# That is the average over the attacks. An example is lost if any one of them succeeds.
