"""Diffusion: there and back again.

Step t, from 1 to T, shrinks the data a little and adds noise of variance beta_t. With a_t, "alpha bar", the product
of 1 - beta over steps 1 to t, any step can be reached in one jump:

    x_t = sqrt(a_t) * clean + sqrt(1 - a_t) * noise

A denoiser, `model(x_t, t)`, estimates that noise, with t a tensor of one whole number for each example. Solving the
line above then gives an estimate of `clean`. From those two estimates, a step back from t to any earlier s is

    x_s = sqrt(a_s) * clean + sqrt(1 - a_s - sigma ** 2) * noise + sigma * (new normal noise)
    sigma ** 2 = eta ** 2 * (1 - a_s) / (1 - a_t) * (1 - a_t / a_s)

With eta = 1 and s = t - 1, this is the original sampler, DDPM. With eta = 0 nothing is drawn after the start, and
long strides do less harm: that is DDIM.

You need no network here. For normally distributed data the best denoiser is a formula, so a sampler can be tested
against the truth. Exercise 9d trains a real one.
"""

from collections.abc import Callable
from itertools import pairwise

import tinygrad_edu as torch
from tinygrad_edu import Tensor


def alpha_bars(betas: Tensor) -> Tensor:
    """From beta_1 to beta_T, make a_0 to a_T. That is one number more: a_0 is 1, for the clean data."""
    # BEGIN SOLUTION
    return torch.cat([torch.ones(1), (1 - betas).cumprod(dim=0)])
    # END SOLUTION


def add_noise(clean: Tensor, noise: Tensor, t: Tensor, alpha_bar: Tensor) -> Tensor:
    """x_t. Each example has its own t, and may have any shape: a row, or an image with channels."""
    # BEGIN SOLUTION
    a = alpha_bar[t].reshape(-1, *[1] * (clean.ndim - 1))
    return a.sqrt() * clean + (1 - a).sqrt() * noise
    # END SOLUTION


def estimate_clean(x: Tensor, noise: Tensor, t: int, alpha_bar: Tensor) -> Tensor:
    """What the clean data was, if x at step t holds this noise. From here on, the whole batch is at one step."""
    # BEGIN SOLUTION
    return (x - (1 - alpha_bar[t]).sqrt() * noise) / alpha_bar[t].sqrt()
    # END SOLUTION


def step_back(x: Tensor, noise: Tensor, t: int, s: int, alpha_bar: Tensor, eta: float) -> Tensor:
    """x_s, from x at step t and the estimate of its noise."""
    # BEGIN SOLUTION
    a_t, a_s = alpha_bar[t], alpha_bar[s]
    variance = eta**2 * (1 - a_s) / (1 - a_t) * (1 - a_t / a_s)
    mean = a_s.sqrt() * estimate_clean(x, noise, t, alpha_bar) + (1 - a_s - variance).sqrt() * noise
    return mean + variance.sqrt() * torch.randn_like(x)
    # END SOLUTION


def sample(model: Callable, shape: tuple[int, ...], alpha_bar: Tensor, stride: int, eta: float) -> Tensor:
    """Start from normal noise of this shape at T, and go back `stride` steps at a time, ending exactly at 0.

    Record no graph: it would hold every step's activations.
    """
    # BEGIN SOLUTION
    x = torch.randn(shape)
    stops = [*range(len(alpha_bar) - 1, 0, -stride), 0]
    with torch.no_grad():
        for t, s in pairwise(stops):
            x = step_back(x, model(x, torch.full((len(x),), t)), t, s, alpha_bar, eta)
    return x
    # END SOLUTION


def guided(model: Callable, labels: Tensor, no_label: int, strength: float) -> Callable:
    """Classifier-free guidance. `model(x, t, labels)` is told each example's class, or `no_label` in its place.

    Return a function of (x, t) for `sample`. Its estimate starts at the one without labels, and goes `strength` times
    as far as to the one with them. Above 1, the samples are more typical of their class, and less varied.
    """
    # BEGIN SOLUTION

    def denoiser(x: Tensor, t: Tensor) -> Tensor:
        told, untold = model(x, t, labels), model(x, t, torch.full_like(labels, no_label))
        return untold + strength * (told - untold)

    return denoiser
    # END SOLUTION


if __name__ == "__main__":
    alpha_bar = alpha_bars(torch.linspace(0.0001, 0.1, 200))

    def best_denoiser(x, t):  # for data with a mean of 3 and a standard deviation of 0.5
        a = alpha_bar[t][:, None]
        return (1 - a).sqrt() * (x - 3 * a.sqrt()) / (0.25 * a + 1 - a)

    for stride in (1, 10, 50, 200):  # what do long strides lose, and why?
        for eta in (0, 1):
            x = sample(best_denoiser, (5000, 1), alpha_bar, stride, eta)
            print(f"stride {stride:3}, eta {eta}: mean {x.mean():.2f}, standard deviation {x.std():.2f}")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, run_on_copies

OFF_LIMITS = ["tinygrad_edu.zoo"]
_ROOTS = torch.tensor([1, 0.96, 0.8, 0.6, 0.28])  # of a, and read backwards from the end, those of 1 - a
_OTHER_ROOTS = torch.tensor([0, 0.28, 0.6, 0.8, 0.96])
_ALPHA_BAR = _ROOTS**2


def _at(t, clean, noise):
    return _ROOTS[t] * clean + _OTHER_ROOTS[t] * noise


def check_the_schedule(student):
    """Use .cumprod on 1 - betas, and put a 1 in front with torch.cat."""
    got = run_on_copies(student.alpha_bars, torch.tensor([0.1, 0.2, 0.5]))
    expect_close("for the betas [0.1, 0.2, 0.5], alpha bar", got, [1, 0.9, 0.72, 0.36])


def check_adding_noise(student):
    """alpha_bar[t] has shape (batch,). Give it an axis of size 1 for each other axis of the data."""
    t = torch.tensor([3, 1, 4])
    for shape in ((3, 3), (3, 3, 3, 3)):
        clean, noise = torch.randn(shape), torch.randn(shape)
        got = run_on_copies(student.add_noise, clean, noise, t, _ALPHA_BAR)
        wanted = torch.stack([_at(*example) for example in zip(t, clean, noise, strict=True)])
        expect_close(f"for data of shape {shape}, x_t", got, wanted, 1e-5)


def check_the_clean_estimate(student):
    """Take the noise's part away from x, and divide by what the clean data was multiplied by."""
    clean, noise = torch.randn(2, 3), torch.randn(2, 3)
    got = run_on_copies(student.estimate_clean, _at(3, clean, noise), noise, 3, _ALPHA_BAR)
    expect_close("given the true noise, the estimate", got, clean, 1e-5)


def check_a_step_with_no_new_noise(student):
    """With eta = 0, sigma is 0: mix the clean estimate and the same noise again, in step s's proportions."""
    clean, noise = torch.randn(2, 3), torch.randn(2, 3)
    for s in (3, 1, 0):
        got = run_on_copies(student.step_back, _at(4, clean, noise), noise, 4, s, _ALPHA_BAR, 0.0)
        expect_close(f"with eta = 0, from step 4, x_{s}", got, _at(s, clean, noise), 1e-4)


def check_a_step_with_new_noise(student):
    """The second formula gives sigma squared. Whatever variance is drawn anew is taken off the old noise's part."""
    noise = torch.full((5000, 2), 10.0)
    for eta in (1.0, 0.5):
        x = student.step_back(_at(4, 1, noise), noise, 4, 2, _ALPHA_BAR, eta)
        sigma = eta * 0.5855
        assert x[:, 0].std() > 0.95 * sigma, f"with eta = {eta}, too little new noise is added"
        assert x[:, 0].std() < 1.05 * sigma, f"with eta = {eta}, too much new noise is added"
        assert abs(x.mean() - 0.8 - 10 * (0.36 - sigma**2) ** 0.5) < 0.05, (
            f"with eta = {eta}, x_s has the wrong mean"
        )


def check_the_stops(student):
    """T is len(alpha_bar) - 1. List the stops T, T - stride, ... and then 0, and step between each pair."""
    asked, weight = [], torch.ones(1, requires_grad=True)

    def knows_it_is_seven(x, t):
        assert torch.is_tensor(t) and t.shape == (2,), "give the model a tensor with a t for each example"
        asked.append(int(t[0]))
        return weight * (x - 7 * _ROOTS[asked[-1]]) / _OTHER_ROOTS[asked[-1]]

    for stride, stops in ((1, [4, 3, 2, 1]), (3, [4, 1])):
        asked.clear()
        got = student.sample(knows_it_is_seven, (2, 3), _ALPHA_BAR, stride, 0.0)
        assert asked == stops, (
            f"with T = 4 and a stride of {stride}, the model is asked at {asked}, not {stops}"
        )
        expect_close("when the data is always 7, the sample", got, torch.full((2, 3), 7.0), 1e-4)
    assert not got.requires_grad, "the samples carry a graph of all the steps"


def check_the_samples(student):
    """Start from torch.randn, and pass eta on to every step."""
    alpha_bar, seen = torch.linspace(0, 1.56, 61).cos() ** 2, []

    def best_denoiser(x, t):
        seen.append(x.clone())
        a = alpha_bar[t[0]]
        return (1 - a).sqrt() * (x - 3 * a.sqrt()) / (0.25 * a + 1 - a)

    x = student.sample(best_denoiser, (2000,), alpha_bar, 1, 1.0)
    assert abs(seen[0].mean()) < 0.15 and abs(seen[0].std() - 1) < 0.1, (
        "the start is not standard normal noise"
    )
    assert ((x - 3) * seen[0]).mean() < 0.2, "with eta = 1, the start still decides the sample"
    assert abs(x.mean() - 3) < 0.1 and 0.4 < x.std() < 0.6, "the samples are not distributed as the data is"


def check_guidance(student):
    """Ask the model twice, once with torch.full_like(labels, no_label). A strength of 1 gives the labelled answer."""
    x, t, labels = torch.zeros(2), torch.tensor([1, 1]), torch.tensor([3, 8])
    denoiser = student.guided(lambda x, t, labels: x + t + labels, labels, 10, 3.0)
    expect_close(
        "from 11 without labels and [4, 9] with, at strength 3, the estimate", denoiser(x, t), [-10, 5]
    )


# MISTAKES
# torch.cat([torch.ones(1), (1 - betas).cumprod(dim=0)]) => (1 - betas).cumprod(dim=0)
# a_0 is missing, so every step would read its neighbour's number. Put a 1 in front.

# (1 - betas).cumprod(dim=0) => 1 - betas.cumprod(dim=0)
# It is the product of the numbers 1 - beta, and not 1 minus the product of the betas.

# a.sqrt() * clean + (1 - a).sqrt() * noise => a * clean + (1 - a) * noise
# a and 1 - a are shares of the variance. The data and the noise are multiplied by their square roots.

# .reshape(-1, *[1] * (clean.ndim - 1)) =>
# Broadcasting lined the examples' t up with the last axis. They belong on the first.

# .reshape(-1, *[1] * (clean.ndim - 1)) => [:, None]
# That suits rows alone. For images, alpha_bar[t] needs the shape (batch, 1, 1, 1).

# * noise) / alpha_bar[t].sqrt() => * noise)
# The noise is gone, but the data is still shrunk. Divide by sqrt(a_t).

# + (1 - a_s - variance).sqrt() * noise =>
# That jumps to the clean estimate. Step s still has noise in it, so put its share back.

# mean + variance.sqrt() * => mean + variance *
# The new noise is multiplied by sigma, and the formula gives sigma squared.

# eta**2 * (1 - a_s) => eta * (1 - a_s)
# eta scales sigma, so it is squared in the variance.

# (1 - a_s - variance).sqrt() => (1 - a_s).sqrt()
# The new noise came on top of a full share of the old. Together their variances must make 1 - a_s.

# -stride), 0] => -stride)]
# The last step is missing, so the samples keep some noise. End at 0, whatever the stride.

# with torch.no_grad(): => if True:
# Sampling needs no gradients. Put the loop under torch.no_grad().

# torch.randn(shape) => torch.rand(shape)
# The forward process ends in normal noise, so the way back starts from `randn`.

# untold + strength * (told - untold) => told + strength * (told - untold)
# That is the other convention, in which 0 means no guidance. Ours starts from the estimate without labels.
