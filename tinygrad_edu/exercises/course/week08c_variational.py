"""The variational autoencoder.

A plain autoencoder scatters its codes wherever it likes, so you cannot tell which codes are worth decoding. A
variational autoencoder (VAE) makes them fill the standard normal distribution, N(0, 1). Then any draw from that
distribution decodes to something like the data.

Its encoder gives each image a small normal cloud of codes: a mean, and the logarithm of a variance, which unlike a
variance may be any number. One code is drawn from the cloud and decoded. The loss of an image has two parts:

    misfit     = sum over the pixels of (rebuilt - x) ** 2 / (2 * sigma ** 2)
    divergence = sum over the code of (mean ** 2 + variance - 1 - log(variance)) / 2

The divergence (Kullback and Leibler's) is 0 if the cloud is N(0, 1) itself, when the code says nothing about the
image. So it is the price of what the code does say. sigma is the error in a pixel that we are willing to overlook.

How can a gradient pass through a random draw? Draw from N(0, 1), which has no parameters, and then stretch and shift
the result by ordinary arithmetic. That is called the reparameterisation trick.
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn


def draw_codes(mean: Tensor, log_variance: Tensor) -> Tensor:
    """One draw from each cloud, through which gradients reach both arguments. All have shape (batch, latent)."""
    # BEGIN SOLUTION
    return mean + (log_variance / 2).exp() * torch.randn_like(mean)
    # END SOLUTION


def divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Each image's divergence, of shape (batch,)."""
    # BEGIN SOLUTION
    return (mean**2 + log_variance.exp() - 1 - log_variance).sum(dim=1) / 2
    # END SOLUTION


def vae_loss(encoder: nn.Module, decoder: nn.Module, x: Tensor, sigma: float) -> Tensor:
    """The mean over the batch of misfit + divergence.

    The encoder gives 2 * latent numbers for each row of x: first the means, and then the log variances.
    """
    # BEGIN SOLUTION
    mean, log_variance = encoder(x).chunk(2, dim=1)
    rebuilt = decoder(draw_codes(mean, log_variance))
    misfit = ((rebuilt - x) ** 2).sum(dim=1) / (2 * sigma**2)
    return (misfit + divergence(mean, log_variance)).mean()
    # END SOLUTION


def morph(encoder: nn.Module, decoder: nn.Module, first: Tensor, last: Tensor, frames: int) -> Tensor:
    """Turn one image of shape (pixels,) into another, and return shape (frames, pixels).

    Decode evenly spaced codes on the line from the first image's mean to the last one's, with both ends included.
    """
    # BEGIN SOLUTION
    start, end = encoder(torch.stack([first, last])).chunk(2, dim=1)[0]
    share = torch.linspace(0, 1, frames)[:, None]
    return decoder(start + share * (end - start))
    # END SOLUTION


def train(x: Tensor) -> tuple[nn.Module, nn.Module]:
    """An encoder and a decoder for these rows of 64 pixels. With sigma = 0.2, get the loss on new digits below 28."""
    # BEGIN SOLUTION
    encoder = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 2 * 8))
    decoder = nn.Sequential(nn.Linear(8, 128), nn.ReLU(), nn.Linear(128, 64), nn.Sigmoid())
    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=0.005)
    for _ in range(50):
        for rows in torch.randperm(len(x)).split(64):
            optimizer.zero_grad()
            vae_loss(encoder, decoder, x[rows], 0.2).backward()
            optimizer.step()
    return encoder, decoder
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import digits
    from tinygrad_edu.exercises.pictures import show_images

    x, y, x_val, _, _, _ = map(torch.tensor, digits())
    encoder, decoder = train(x)
    print("validation loss", vae_loss(encoder, decoder, x_val, 0.2).item())
    latent = encoder(x_val).shape[1] // 2
    frames = morph(encoder, decoder, x[y == 0][0], x[y == 7][0], 10)
    show_images({"new": decoder(torch.randn(10, latent)), "from 0 to 7": frames})


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu import distributions
from tinygrad_edu.exercises import expect_close, material, run_on_copies

OFF_LIMITS = ["tinygrad_edu.zoo", "tinygrad_edu.distributions"]
SLOW = {"check_a_loss_below_28": 120}
POINTS = {
    "check_the_clouds": 2,
    "check_gradients_through_the_draw": 2,
    "check_the_divergence": 3,
    "check_the_loss": 4,
    "check_morphing": 2,
    "check_a_loss_below_28": 7,
}


def _divergence(mean, log_variance):
    cloud = distributions.Normal(mean, log_variance.exp().sqrt())
    return distributions.kl_divergence(cloud, distributions.Normal(0.0, 1.0)).sum(1)


def check_the_clouds(student):
    """Multiply torch.randn_like(mean) by the standard deviation, and add the mean."""
    codes = run_on_copies(student.draw_codes, torch.full((4000, 2), 5.0), torch.full((4000, 2), 9.0).log())
    assert codes.shape == (4000, 2), f"4,000 codes of 2 numbers have shape {tuple(codes.shape)}"
    assert codes[:, 0].std() > 0.01, "every image gets the same noise, or none"
    assert abs(codes.mean() - 5) < 0.6, "with a mean of 5, the codes are centred elsewhere"
    assert codes.std() < 3.2, "with a variance of 9, the codes spread too widely"
    assert codes.std() > 2.8, "with a variance of 9, the codes spread too little"


def check_gradients_through_the_draw(student):
    """Keep to arithmetic on tensors. torch.normal(mean, std), .detach() and NumPy all stop the gradient."""
    mean, log_variance = torch.randn(3, 2, requires_grad=True), torch.randn(3, 2, requires_grad=True)
    codes = student.draw_codes(mean, log_variance)
    (codes + 0 * mean + 0 * log_variance).sum().backward()
    assert mean.grad.any() and log_variance.grad.any(), "no gradient gets through the draw"
    expect_close("d code / d mean", mean.grad, torch.ones(3, 2))
    expect_close("d code / d log_variance", log_variance.grad, (codes - mean) / 2, 1e-4)


def check_the_divergence(student):
    """The variance is log_variance.exp(). Sum over dim 1 only."""
    case = torch.randn(4, 3), torch.randn(4, 3)
    expect_close("the divergence", run_on_copies(student.divergence, *case), _divergence(*case), 1e-4)


def check_the_loss(student):
    """Split the encoder's output with .chunk(2, dim=1). Sum over each image, and only then take the mean."""
    encoder, decoder, x, decoded = nn.Linear(5, 4), nn.Linear(2, 5), torch.rand(3, 5), []
    mean, log_variance = encoder(x).chunk(2, dim=1)
    constant = nn.Linear(2, 5)  # ignores its code, so that the loss is the same whatever is drawn
    nn.init.zeros_(constant.weight)
    wanted = ((constant.bias - x) ** 2).sum() / (2 * 0.3**2 * 3) + _divergence(mean, log_variance).mean()
    expect_close("the loss", student.vae_loss(encoder, constant, x, 0.3), wanted, 1e-4)

    decoder.register_forward_pre_hook(lambda _, inputs: decoded.append(inputs[0]))
    student.vae_loss(encoder, decoder, x, 0.3).backward()
    assert not torch.allclose(decoded[0], mean), "the decoder is given the means, with no noise"
    assert decoded[0].requires_grad, "the misfit sends no gradient to the encoder"


def check_morphing(student):
    """torch.linspace(0, 1, frames)[:, None] says how far along the line each frame is. Draw nothing at random."""
    encoder = nn.Sequential(nn.Linear(5, 4), nn.Tanh())
    decoder, ends = nn.Sequential(nn.Linear(2, 5), nn.Tanh()), 4 * torch.randn(2, 5)
    codes = torch.tensor([[3, 0], [2, 1], [1, 2], [0, 3]]) / 3 @ encoder(ends)[:, :2]
    expect_close("the frame", student.morph(encoder, decoder, *ends, 4), decoder(codes), 1e-4)


def check_a_loss_below_28(student):
    """Try a code of 8 numbers, 128 hidden units, and Adam at 0.005 for 50 epochs. It must step both networks."""
    data = material.digits()
    encoder, decoder = (half.eval() for half in student.train(torch.tensor(data.x_train)))
    x = torch.tensor(data.x_test).repeat(5, 1)
    mean, log_variance = encoder(x).chunk(2, dim=1)
    rebuilt = decoder(distributions.Normal(mean, log_variance.exp().sqrt()).sample())
    misfit, price = ((rebuilt - x) ** 2).sum(1).mean() / 0.08, _divergence(mean, log_variance).mean()
    assert misfit + price < 28, (
        f"the loss on the test digits is {misfit + price:.1f}, of which {price:.1f} is divergence"
    )


# MISTAKES
# (log_variance / 2).exp() => log_variance.exp()
# That is the variance. The noise is multiplied by its square root, exp(log_variance / 2).

# (log_variance / 2).exp() => log_variance
# The encoder gives the logarithm of the variance. Turn it into a standard deviation first.

# torch.randn_like(mean) => torch.rand_like(mean)
# `rand` is uniform from 0 to 1, so it shifts the codes. Use `randn`.

# torch.randn_like(mean) => torch.randn(mean.shape[1])
# One draw is shared by the whole batch. Draw noise of the same shape as `mean`.

# mean + (log_variance / 2).exp() * torch.randn_like(mean) => torch.normal(mean, (log_variance / 2).exp())
# The codes have the right distribution, but torch.normal passes no gradient back. Stretch and shift a standard draw.

# - log_variance).sum(dim=1) / 2 => - log_variance).mean(dim=1) / 2
# The divergence is a sum over the numbers of the code, and not their mean.

# - log_variance).sum(dim=1) / 2 => - log_variance).sum(dim=1) / -2
# The sign is wrong. A divergence is never negative.

# - log_variance).sum(dim=1) / 2 => - log_variance).sum(dim=1)
# The divergence is twice what it should be.

# ** 2).sum(dim=1) / (2 * sigma**2) => ** 2).mean(dim=1) / (2 * sigma**2)
# The misfit is averaged over the pixels, as mse_loss does. The divergence then wins, and all codes come out alike.

# (2 * sigma**2) => (2 * sigma)
# The misfit is divided by twice the square of sigma.

# (misfit + divergence(mean, log_variance)).mean() => misfit.mean() + divergence(mean, log_variance).sum()
# The divergence is summed over the batch, so its weight would depend on the batch size. Average both parts.

# decoder(draw_codes(mean, log_variance)) => decoder(mean)
# With no noise, the encoder can shrink its means for free, and the codes do not fill N(0, 1). Decode a draw.

# torch.linspace(0, 1, frames)[:, None] => torch.arange(frames)[:, None] / frames
# The frames stop short of the last image. With both ends included, there are frames - 1 steps.

# decoder(start + share * (end - start)) => first + share * (last - first)
# That fades one picture into the other. Walk between their codes, and decode each point.
