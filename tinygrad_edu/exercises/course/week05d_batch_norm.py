"""Batch normalisation.

In week 1, standardising the inputs made descent easy. Batch norm does the same for the inputs of a layer deep
inside a network. For x of shape (batch, channels, height, width), each channel has one mean and one variance,
taken over the other three axes:

    out = (x - mean) / sqrt(variance + eps) * weight + bias

`weight` and `bias` are learned, one for each channel, so the network can choose any scale that it likes.

In training, use the batch's own mean and variance, computed with Tensor ops: they depend on x, so the gradient
must flow through them. But a prediction should not depend on what else is in the batch. So also keep running
averages, outside the graph, and use those in evaluation mode:

    running = (1 - momentum) * running + momentum * (this batch's value)

One detail follows PyTorch. Normalising divides the squared deviations by their number n, but the variance that
goes into the running average divides by n - 1, which makes it a fair estimate for all the data.
"""

import mytorch as torch
from mytorch import Tensor, nn


class BatchNorm2d(nn.Module):
    """All four tensors have the shape (channels,)."""

    def __init__(self, channels: int, eps: float = 1e-5, momentum: float = 0.1) -> None:
        super().__init__()
        self.eps, self.momentum = eps, momentum
        self.weight, self.bias = nn.Parameter(torch.ones(channels)), nn.Parameter(torch.zeros(channels))
        self.running_mean, self.running_var = torch.zeros(channels), torch.ones(channels)

    def forward(self, x: Tensor) -> Tensor:
        # BEGIN SOLUTION
        def spread(per_channel):
            return per_channel.reshape(1, -1, 1, 1)

        if self.training:
            mean = x.mean((0, 2, 3))
            variance = ((x - spread(mean)) ** 2).mean((0, 2, 3))
            n, m = x.data.size / x.shape[1], self.momentum
            self.running_mean = (1 - m) * self.running_mean + m * mean.detach()
            self.running_var = (1 - m) * self.running_var + m * variance.detach() * n / (n - 1)
        else:
            mean, variance = self.running_mean, self.running_var
        normal = (x - spread(mean)) / spread(variance + self.eps).sqrt()
        return normal * spread(self.weight) + spread(self.bias)
        # END SOLUTION


if __name__ == "__main__":
    layer, x = BatchNorm2d(1), torch.randn(8, 1, 4, 4) * 3 + 10
    print(layer(x).mean(), (layer(x) ** 2).mean())  # about 0 and 1
    print(layer.running_mean)  # about 1.9 after two batches, on its way to 10


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, expect_like_library, random_array

OFF_LIMITS = ["tinygrad_edu"]
IN_TRAINING = "F.batch_norm(x, None, None, weight, bias, True, eps=layer.eps)"


def _layer(student, **settings):
    layer = student.BatchNorm2d(3, **settings)
    layer.weight.data, layer.bias.data = random_array(3), random_array(3)
    return layer


def check_training(student):
    """Reduce over the axes (0, 2, 3). Reshape anything of shape (channels,) to (1, channels, 1, 1) before use."""
    expect_like_library(
        student, "layer(x)", IN_TRAINING, layer=_layer(student), x=2 * random_array(4, 3, 2, 3) + 1
    )


def check_eps(student):
    """Add eps to the variance, under the square root."""
    expect_like_library(student, "layer(x)", IN_TRAINING, layer=_layer(student, eps=0.5), x=(2, 3, 2, 2))


def check_running_averages(student):
    """The new batch gets the weight `momentum`. n is batch * height * width."""
    layer, mean, variance = _layer(student, momentum=0.2), 0, 1
    for _ in range(2):
        x = 2 * random_array(2, 3, 1, 2) + 1
        layer(student.torch.tensor(x, requires_grad=True))
        mean, variance = 0.8 * mean + 0.2 * x.mean((0, 2, 3)), 0.8 * variance + 0.2 * x.var((0, 2, 3), ddof=1)
    expect_close("after two batches, running_mean", layer.running_mean, mean)
    expect_close("after two batches, running_var", layer.running_var, variance)
    for kept in (layer.running_mean, layer.running_var):
        assert isinstance(kept, student.torch.Tensor), (
            "keep the running averages as Tensors, for state_dict()"
        )
        assert not kept.requires_grad, "a running average is part of the graph"


def check_evaluation(student):
    """When self.training is False, normalise by the running averages, and leave them as they are."""
    layer = _layer(student).eval()
    mean, variance = random_array(3), 1 + random_array(3) ** 2
    layer.running_mean.data, layer.running_var.data = mean.copy(), variance.copy()
    reference = (
        "F.batch_norm(x, torch.tensor(kept[0]).double(), torch.tensor(kept[1]).double(), weight, bias)"
    )
    expect_like_library(student, "layer(x)", reference, layer=layer, x=(2, 3, 2, 2), kept=[mean, variance])
    expect_close("after a batch in evaluation mode, running_mean", layer.running_mean, mean)


# MISTAKES
# normal = (x - spread(mean)) / spread(variance => normal = (x - spread(mean.detach())) / spread(variance.detach()
# The result is right and the gradient is not. The mean and variance depend on x, so compute them with Tensor ops.

# spread(variance + self.eps).sqrt() => spread(variance + self.eps)
# You divide by the variance. Divide by its square root.

# normal * spread(self.weight) + spread(self.bias) => normal * self.weight + self.bias
# A weight of shape (channels,) lines up with the last axis, which is the width. Reshape it to (1, channels, 1, 1).

# spread(variance + self.eps).sqrt() => spread(variance.sqrt() + self.eps)
# eps is added after the square root. Here, unlike in Adam, it goes under it.

# x.shape[1], self.momentum => x.shape[1], 1 - self.momentum
# The weights of old and new are swapped. Here `momentum` is the share of the new batch.

# * n / (n - 1) =>
# The running variance should divide by n - 1: multiply the batch's by n / (n - 1).

# m * mean.detach() => m * mean
# The running average keeps every batch's graph alive. Update it with .detach() or .data.

# if self.training: => if True:
# In evaluation mode the batch's own statistics are still used.
