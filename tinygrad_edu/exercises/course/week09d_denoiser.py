"""Train a diffusion model that draws the digit you ask for.

The network is shown a noisy digit, the step t and the digit's label, and estimates the noise. Rows are 64 pixels,
rescaled to run from -1 to 1, so that they are about as large as the noise. As in 9c, with a = ALPHA_BAR[t]:

    noisy = sqrt(a) * clean + sqrt(1 - a) * noise

Training never walks along the steps. Each example of a batch jumps to a random t of its own.

Two details make one network do several jobs. It is told t by a row of waves of different speeds, from which it is
easier to learn than from one large number. And now and then its label is replaced by NO_LABEL, so that it also learns
to draw with no instruction, which guidance needs.

You are graded on what a standard sampler draws with your network.
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn

T, NO_LABEL = 50, 10
ALPHA_BAR = torch.linspace(0, 1.5, T + 1).cos() ** 2


def time_features(t: Tensor, waves: int) -> Tensor:
    """From (batch,) to (batch, 2 * waves): sin(t * speed) for each speed, and then cos(t * speed) for each.

    Wave k, counted from 0, has the speed 100 ** (-k / waves).
    """
    # BEGIN SOLUTION
    angles = t[:, None] * 100 ** (-torch.arange(waves) / waves)
    return torch.cat([angles.sin(), angles.cos()], dim=1)
    # END SOLUTION


def hide_labels(labels: Tensor, chance: float) -> Tensor:
    """A copy in which each label, by its own draw, has been replaced by NO_LABEL with this chance."""
    # BEGIN SOLUTION
    return labels.masked_fill(torch.rand(len(labels)) < chance, NO_LABEL)
    # END SOLUTION


def noise_loss(model: nn.Module, clean: Tensor, labels: Tensor) -> Tensor:
    """The mean squared error of `model(noisy, t, labels)`, with t from 1 to T. Pass the labels on as they are."""
    # BEGIN SOLUTION
    t = torch.randint(1, T + 1, (len(clean),))
    a, noise = ALPHA_BAR[t][:, None], torch.randn_like(clean)
    noisy = a.sqrt() * clean + (1 - a).sqrt() * noise
    return ((model(noisy, t, labels) - noise) ** 2).mean()
    # END SOLUTION


class Denoiser(nn.Module):
    """The design is yours. One that works: bring the three inputs to one width, add them, and go on as an MLP.

    At large t the answer is nearly the input itself, so add the input to the output, and learn only the difference.
    """

    def __init__(self) -> None:
        super().__init__()
        # BEGIN SOLUTION
        self.pixels, self.time = nn.Linear(64, 192), nn.Linear(16, 192)
        self.label = nn.Embedding(NO_LABEL + 1, 192)
        self.layers = nn.Sequential(nn.ReLU(), nn.Linear(192, 192), nn.ReLU(), nn.Linear(192, 64))
        # END SOLUTION

    def forward(self, noisy: Tensor, t: Tensor, labels: Tensor) -> Tensor:
        # BEGIN SOLUTION
        hidden = self.pixels(noisy) + self.time(time_features(t, 8)) + self.label(labels)
        return noisy + self.layers(hidden)
        # END SOLUTION


def train(clean: Tensor, labels: Tensor) -> nn.Module:
    """A trained Denoiser. Each sample, scaled back to 0 to 1, is read by its nearest training digit.

    - 75% must be the digit that was asked for, and with NO_LABEL all ten digits must turn up.
    - They must be clean: the median distance to that nearest digit is below 1.6. For new real digits it is 1.1.
    - They must differ: within a class, their pixels have over 40% of the variance of real ones.
    """
    # BEGIN SOLUTION
    model, steps = Denoiser(), 1500
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.008, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(clean), (64,))
        optimizer.zero_grad()
        noise_loss(model, clean[rows], hide_labels(labels[rows], 0.2)).backward()
        optimizer.step()
        schedule.step()
    return model
    # END SOLUTION


if __name__ == "__main__":
    from week09c_sampling import guided, sample

    from tinygrad_edu.exercises.material import digits
    from tinygrad_edu.exercises.pictures import show_images

    x, y, x_val, y_val, _, _ = map(torch.tensor, digits())
    model, rows = train(2 * x - 1, y).eval(), {}
    print("validation loss", noise_loss(model, 2 * x_val - 1, y_val).item())
    for strength in (0, 1, 2):
        drawn = sample(guided(model, torch.arange(10), NO_LABEL, strength), (10, 64), ALPHA_BAR, 1, 1.0)
        rows[f"strength {strength}"] = (drawn.clamp(-1, 1) + 1) / 2
    show_images(rows)


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
import numpy as np

from tinygrad_edu.exercises import expect_close, material, run_on_copies

OFF_LIMITS = ["tinygrad_edu.zoo"]
SLOW = {"check_the_digits_it_draws": 240}
POINTS = {
    "check_time_features": 2,
    "check_hiding_labels": 2,
    "check_the_loss": 5,
    "check_the_network": 3,
    "check_the_digits_it_draws": 8,
}


@torch.no_grad()
def _draw(model, labels):
    x = torch.randn(len(labels), 64)
    for t in range(T, 0, -1):
        now, before = ALPHA_BAR[t], ALPHA_BAR[t - 1]
        beta, noise = 1 - now / before, model(x, torch.full_like(labels, t), labels)
        clean = ((x - (1 - now).sqrt() * noise) / now.sqrt()).clamp(-1, 1)
        mean = (before.sqrt() * beta * clean + (1 - beta).sqrt() * (1 - before) * x) / (1 - now)
        x = mean + (beta * (1 - before) / (1 - now)).sqrt() * torch.randn_like(x)
    return (x + 1) / 2


def check_time_features(student):
    """A column of steps times a row of speeds is a table of angles. Join its sines and its cosines along dim 1."""
    angles = np.outer([0, 3, 50], [1, 0.1])
    got = student.time_features(torch.tensor([0, 3, 50]), 2)
    expect_close("with 2 waves, the feature", got, np.c_[np.sin(angles), np.cos(angles)], 1e-4)


def check_hiding_labels(student):
    """torch.rand(len(labels)) < chance is True where a label is to go. Use torch.where or masked_fill."""
    labels = torch.arange(2000) % 10
    got = run_on_copies(student.hide_labels, labels, 0.2)
    hidden = got == NO_LABEL
    assert not got.is_floating_point() and (hidden | (got == labels)).all(), (
        "a label must stay, or be NO_LABEL"
    )
    assert hidden.any() and not hidden.all(), "the whole batch is treated alike"
    assert 0.15 < hidden.float().mean() < 0.25, (
        "with a chance of 0.2, the share that is hidden is far from that"
    )


def check_the_loss(student):
    """Draw t and the noise, mix as in the formula, and compare the model's answer with that very noise."""
    layer, seen = nn.Linear(4, 4), []

    def model(noisy, t, labels):
        seen.extend([noisy, t])
        return layer(noisy)

    clean = torch.full((2000, 4), 5.0)
    loss = run_on_copies(student.noise_loss, model, clean, torch.arange(2000) % 10)
    noisy, t = seen
    assert t.shape == (2000,) and len(t.unique()) > 1, "each example needs a t of its own"
    assert (t.min(), t.max()) == (1, T), f"t runs from {t.min()} to {t.max()}, and not from 1 to {T}"
    a = ALPHA_BAR[t.long()][:, None]
    noise = (noisy - a.sqrt() * clean) / (1 - a).sqrt()
    assert abs(noise.mean()) < 0.1 and abs(noise.std() - 1) < 0.1, (
        "the model's input is not mixed as it should be"
    )
    assert not torch.isclose(loss, ((layer(noisy) - clean) ** 2).mean()), "the target is the clean data"
    assert abs(loss / ((layer(noisy) - noise) ** 2).mean() - 1) < 1e-4, (
        "the loss is not the mean squared error from the noise that is in the model's input"
    )
    assert loss.requires_grad, "the loss has been cut off from the model, so it cannot train it"


def check_the_network(student):
    """Each of the three inputs must reach the output, and the output must be free to take any value."""
    model, noisy = student.Denoiser().eval(), torch.randn(11, 64)
    for parameter in model.parameters():  # some designs start with a layer of zeros
        nn.init.normal_(parameter, std=0.3)
    t, labels = torch.arange(11) + 1, torch.arange(11)
    try:
        noise = model(noisy, t, labels)
    except IndexError:
        raise AssertionError("with labels from 0 to NO_LABEL, an index is out of range") from None
    assert noise.shape == noisy.shape, (
        f"the estimate has shape {tuple(noise.shape)}, and not that of the input"
    )
    assert not torch.equal(noise, model(noisy, t + 30, labels)), "the estimate does not depend on t"
    assert not torch.equal(noise, model(noisy, t, labels.flip(0))), (
        "the estimate does not depend on the label"
    )
    assert noise.min() < -1 and noise.max() > 1, "the estimate cannot take all the values that noise does"


def check_the_digits_it_draws(student):
    """Try a width of 192, and 1,500 batches of 64 with Adam under OneCycleLR up to 0.008. Hide 20% of the labels."""
    x, y = map(torch.tensor, material.digits()[:2])
    model, asked = student.train(2 * x - 1, y).eval(), torch.arange(300) % 10
    drawn = _draw(model, asked)
    apart, nearest = torch.cdist(drawn, x).min(dim=1)
    right = (y[nearest] == asked).float().mean()
    assert right >= 0.75, f"{right:.0%} of the samples are the digit that was asked for"
    assert apart.median() < 1.6, (
        f"a typical sample is {apart.median():.2f} from the nearest real digit, which is not below 1.6"
    )
    variety = drawn.reshape(30, 10, 64).var(0).mean() / np.mean(
        [x[y == k].var(0).mean().item() for k in range(10)]
    )
    assert variety > 0.4, f"the samples of a digit have {variety:.0%} of the variance of real ones"
    counts = y[torch.cdist(_draw(model, torch.full((300,), NO_LABEL)), x).argmin(1)].bincount(minlength=10)
    assert counts.min() >= 2, f"of 300 samples with NO_LABEL, the ten digits get {counts.tolist()}"


# MISTAKES
# 100 ** (-torch.arange(waves) / waves) => 100 ** (torch.arange(waves) / waves)
# The waves get faster, so neighbouring steps would look unrelated. The exponent has a minus sign.

# torch.cat([angles.sin(), angles.cos()], dim=1) => torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
# The sines and cosines alternate. That would work as well, but the task asks for all the sines first.

# labels.masked_fill( => labels.masked_fill_(
# The caller's labels were overwritten. Over the epochs, all of them would be lost.

# torch.rand(len(labels)) < chance => torch.rand(1) < chance
# One draw decides for the whole batch. Draw a number for each label.

# torch.rand(len(labels)) < chance => torch.rand(len(labels)) > chance
# `chance` is how likely a label is to be hidden. Compare uniform numbers, from `rand`, with `< chance`.

# torch.randint(1, T + 1, (len(clean),)) => torch.randint(1, T + 1, (1,)).repeat(len(clean))
# One t for the whole batch makes the gradient much noisier. Draw one for each example.

# torch.randint(1, T + 1, => torch.randint(1, T,
# randint never gives its upper bound, so the step at which sampling starts would never be trained.

# torch.randint(1, T + 1, => torch.randint(0, T,
# Our steps run from 1 to T. At t = 0 there is no noise to find.

# a.sqrt() * clean + (1 - a).sqrt() * noise => a * clean + (1 - a) * noise
# Mix with the square roots of a and 1 - a, and with noise from `randn`.

# labels) - noise) => labels) - clean)
# The lesson's network estimated the clean image, but this one estimates the noise.

# labels) - noise) => labels) - torch.randn_like(clean))
# The target must be the very noise that you mixed in, unscaled. Draw it once, and take a mean of the squared errors.

# nn.Embedding(NO_LABEL + 1, => nn.Embedding(NO_LABEL,
# NO_LABEL is an eleventh label, and needs a row of its own.

# + self.time(time_features(t, 8)) =>
# The network is not told t, so it must guess how much of what it sees is noise.

# + self.label(labels) =>
# The network is not told the label, so you could not ask it for a digit.

# return noisy + self.layers(hidden) => return self.layers(hidden).tanh()
# Noise is not confined to a range. End with a plain linear layer.
