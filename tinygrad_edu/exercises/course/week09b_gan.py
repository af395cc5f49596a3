"""A generative adversarial network.

The generator G turns normal random numbers z into points. The discriminator gives each point a logit, and
D = sigmoid(logit) is its belief that the point is real. They take turns, each with an optimizer of its own:

    the discriminator lowers   mean(-log D(real)) + mean(-log(1 - D(G(z))))
    the generator lowers       mean(-log D(G(z)))

Both are binary cross-entropies. Compute them from the logits, as a sigmoid soon rounds to exactly 0 or 1.

The formulas are short, and the bugs are in the plumbing. One backward pass runs through both networks, and leaves
gradients in both. Be sure, at each step, whose gradients are in `.grad` and whose weights move.

Neither network ever settles, since each keeps changing the other's task. A running average of the generator's
weights wanders less than the generator does, and usually gives better samples.
"""

import copy

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn, optim
from tinygrad_edu.nn import functional as F


def discriminator_loss(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """The logits have shape (batch, 1). The two batches may differ in size."""
    # BEGIN SOLUTION
    on_real = F.binary_cross_entropy_with_logits(real_logits, torch.ones_like(real_logits))
    on_fake = F.binary_cross_entropy_with_logits(fake_logits, torch.zeros_like(fake_logits))
    return on_real + on_fake
    # END SOLUTION


def generator_loss(fake_logits: Tensor) -> Tensor:
    """The second loss above."""
    # BEGIN SOLUTION
    return F.binary_cross_entropy_with_logits(fake_logits, torch.ones_like(fake_logits))
    # END SOLUTION


def discriminator_step(
    generator: nn.Module, discriminator: nn.Module, optimizer: optim.Optimizer, real: Tensor, z: Tensor
) -> None:
    """One step of the discriminator's optimizer. Spend no work on gradients for the generator."""
    # BEGIN SOLUTION
    fake = generator(z).detach()
    optimizer.zero_grad()
    discriminator_loss(discriminator(real), discriminator(fake)).backward()
    optimizer.step()
    # END SOLUTION


def generator_step(
    generator: nn.Module, discriminator: nn.Module, optimizer: optim.Optimizer, z: Tensor
) -> None:
    """One step of the generator's optimizer."""
    # BEGIN SOLUTION
    optimizer.zero_grad()
    generator_loss(discriminator(generator(z))).backward()
    optimizer.step()
    # END SOLUTION


def update_average(average: nn.Module, model: nn.Module, keep: float) -> None:
    """`average` began as `copy.deepcopy(model)`. Set each of its parameters to keep * itself + (1 - keep) * model's."""
    # BEGIN SOLUTION
    with torch.no_grad():
        for slow, fast in zip(average.parameters(), model.parameters(), strict=True):
            slow.copy_(keep * slow + (1 - keep) * fast)
    # END SOLUTION


def train(points: Tensor) -> nn.Module:
    """A generator, from z of shape (batch, 2), for the lesson's eight blobs.

    70% of its samples must lie within 0.45 of a blob's centre, and each blob must get at least 3% of all of them.
    """
    # BEGIN SOLUTION
    generator, discriminator = (
        nn.Sequential(
            nn.Linear(2, 64), nn.LeakyReLU(0.2), nn.Linear(64, 64), nn.LeakyReLU(0.2), nn.Linear(64, outputs)
        )
        for outputs in (2, 1)
    )
    g_optimizer = optim.Adam(generator.parameters(), lr=0.003, betas=(0.5, 0.999))
    d_optimizer = optim.Adam(discriminator.parameters(), lr=0.003, betas=(0.5, 0.999))
    average = copy.deepcopy(generator)
    for _ in range(1500):
        real = points[torch.randint(len(points), (128,))]
        discriminator_step(generator, discriminator, d_optimizer, real, torch.randn(128, 2))
        generator_step(generator, discriminator, g_optimizer, torch.randn(128, 2))
        update_average(average, generator, 0.98)
    return average
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.pictures import panels
    from tinygrad_edu.exercises.specimens import BLOB_CENTRES, blobs

    samples = train(blobs(2000))(torch.randn(2000, 2)).detach()
    near = torch.cdist(samples, torch.tensor(BLOB_CENTRES).float()) < 0.45
    print("each blob's share", near.float().mean(dim=0))
    with panels("samples") as panel:
        panel.scatter(*samples.numpy().T, s=3)


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, specimens

OFF_LIMITS = ["tinygrad_edu.zoo"]
SLOW = {"check_all_eight_blobs": 180}
POINTS = {
    "check_the_losses": 3,
    "check_a_confident_discriminator": 2,
    "check_the_discriminators_step": 3,
    "check_the_generators_step": 3,
    "check_the_average": 2,
    "check_all_eight_blobs": 7,
}


def _numbers(model):
    return nn.utils.parameters_to_vector(model.parameters()).detach().clone()


def _expect_step(name, model, other, loss, step):
    """`step` must move `model` down the gradient of `loss`, whatever its .grad held before."""
    grads = torch.autograd.grad(loss, list(model.parameters()))
    wanted, fixed = _numbers(model) - 0.5 * nn.utils.parameters_to_vector(grads), _numbers(other)
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    step(optim.SGD(model.parameters(), lr=0.5))
    expect_close(f"after its step, the {name}'s parameter", _numbers(model), wanted, 1e-4)
    expect_close("the other network must not move, but its parameter", _numbers(other), fixed)


def check_the_losses(student):
    """F.binary_cross_entropy_with_logits(logits, targets) is -log D for targets of 1, and -log(1 - D) for 0."""
    real, fake = torch.randn(5, 1), torch.randn(3, 1)
    wanted = -real.sigmoid().log().mean() - (1 - fake.sigmoid()).log().mean()
    expect_close("the discriminator's loss", student.discriminator_loss(real, fake), wanted, 1e-4)
    expect_close("the generator's loss", student.generator_loss(fake), -fake.sigmoid().log().mean(), 1e-4)


def check_a_confident_discriminator(student):
    """Never take the log of a sigmoid. binary_cross_entropy_with_logits, logsigmoid and softplus are all safe."""
    sure = torch.full((2, 1), 200.0)
    expect_close(
        "wrong by logits of 200, the discriminator's loss", student.discriminator_loss(-sure, sure), 400
    )
    expect_close("at a logit of -200, the generator's loss", student.generator_loss(-sure), 200)


def check_the_discriminators_step(student):
    """Make the fakes and detach them. Then zero_grad, the loss, backward and step."""
    generator, discriminator, real, z = nn.Linear(3, 2), nn.Linear(2, 1), torch.randn(4, 2), torch.randn(4, 3)
    loss = F.softplus(-discriminator(real)).mean() + F.softplus(discriminator(generator(z))).mean()
    _expect_step(
        "discriminator",
        discriminator,
        generator,
        loss,
        lambda optimizer: student.discriminator_step(generator, discriminator, optimizer, real, z),
    )
    assert generator.weight.grad is None, "the discriminator's backward pass went on into the generator"


def check_the_generators_step(student):
    """The gradient must flow through the discriminator into the generator, so detach nothing here."""
    generator, discriminator, z = nn.Linear(3, 2), nn.Linear(2, 1), torch.randn(4, 3)
    _expect_step(
        "generator",
        generator,
        discriminator,
        F.softplus(-discriminator(generator(z))).mean(),
        lambda optimizer: student.generator_step(generator, discriminator, optimizer, z),
    )
    assert discriminator.weight.requires_grad, "the discriminator was frozen, and never released"


def check_the_average(student):
    """Zip the two models' parameters, and write into the average's with .copy_, under torch.no_grad()."""
    average, model = nn.Linear(3, 2), nn.Linear(3, 2)
    old, new = _numbers(average), _numbers(model)
    student.update_average(average, model, 0.9)
    expect_close("the average's parameter", _numbers(average), 0.9 * old + 0.1 * new, 1e-5)
    expect_close("the model must not move, but its parameter", _numbers(model), new)


def check_all_eight_blobs(student):
    """Try two hidden layers of 64 with LeakyReLU, Adam at 0.003 with betas=(0.5, 0.999), and 1,500 batches of 128."""
    samples = student.train(specimens.blobs(2000)).eval()(torch.randn(4000, 2)).detach()
    assert samples.shape == (4000, 2), "the generator must give one point for each row of z"
    near = (torch.cdist(samples, torch.tensor(specimens.BLOB_CENTRES).float()) < 0.45).float().mean(0)
    assert near.sum() >= 0.7, f"{near.sum():.0%} of the samples are on a blob"
    assert near.min() >= 0.03, f"the rarest blob gets {near.min():.1%} of the samples"


# MISTAKES
# return on_real + on_fake => return (on_real + on_fake) / 2
# Some programs halve this loss, but ours is the plain sum of the two means.

# (real_logits, torch.ones_like(real_logits)) => (real_logits, torch.zeros_like(real_logits))
# (fake_logits, torch.zeros_like(fake_logits)) => (fake_logits,  torch.ones_like(fake_logits))
# The targets are swapped. D is the belief that a point is real, so real points have the target 1.

# _logits, torch => _logits.sigmoid(), torch
# The sigmoid was applied twice. binary_cross_entropy_with_logits has its own.

# torch.ones_like(fake_logits)) => torch.zeros_like(fake_logits))
# The generator is helping the discriminator. It wants its points to be taken for real, so its target is 1.

# torch.ones_like(fake_logits)) => torch.zeros_like(fake_logits)).neg()
# That is log(1 - D), which has almost no gradient while the fakes are poor, as the lesson showed. Use -log D.

# return on_real + on_fake => return -real_logits.sigmoid().log().mean() - (1 - fake_logits.sigmoid()).log().mean()
# The sigmoid rounded to 0 or 1, and its log is infinite. Work from the logits.

# generator(z).detach() => generator(z)
# The fakes were not detached, so backward() also works out gradients for the generator, which nobody wants.

# optimizer.zero_grad()\n    discriminator_loss => discriminator_loss
# Old gradients were added in. The generator's step leaves some in the discriminator, so clear them before backward().

# optimizer.zero_grad()\n    generator_loss => generator_loss
# The generator's old gradients were not cleared before backward().

# discriminator(generator(z))) => discriminator(generator(z).detach()))
# The generator did not move. Its gradient comes through its points, so they must not be detached in this step.

# keep * slow + (1 - keep) * fast => keep * fast + (1 - keep) * slow
# `keep` is the share of the old average that stays.

# slow.copy_(keep * slow + (1 - keep) * fast) => slow = keep * slow + (1 - keep) * fast
# The average did not change: `=` only gives the name to a new tensor. Write into the parameter, with .copy_.
