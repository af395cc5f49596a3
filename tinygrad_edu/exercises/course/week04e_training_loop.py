"""The training loop.

Put the pieces together, with your own layers, loss and optimizers. One epoch goes through the data in
batches. For each batch it computes the loss, differentiates it, and lets the optimizer take one step.

A loop can be wrong and still seem to learn, so take care over these:

- `backward()` adds to the gradients that are already there.
- The last batch may be smaller than the others. Its examples count just as much.
- Dropout and BatchNorm behave differently after `model.train()` and after `model.eval()`.
- `F.cross_entropy` takes the model's raw scores, and does the softmax itself.
"""

import mytorch as torch
from mytorch import Tensor, nn, optim
from mytorch.nn import functional as F


def train_epoch(model: nn.Module, optimizer, x: Tensor, y: Tensor, batch_size: int) -> float:
    """Train on examples x with classes y, in the order given.

    Return the mean loss per example, as a float.
    """
    # BEGIN SOLUTION
    model.train()
    total = 0.0
    for start in range(0, len(x), batch_size):
        inputs, targets = x[start : start + batch_size], y[start : start + batch_size]
        loss = F.cross_entropy(model(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item() * len(inputs)
    return total / len(x)
    # END SOLUTION


def accuracy(model: nn.Module, x: Tensor, y: Tensor) -> float:
    """The fraction of examples whose right class gets the highest score. Record no graph while scoring."""
    # BEGIN SOLUTION
    model.eval()
    with torch.no_grad():
        return (model(x).argmax(dim=1) == y).float().mean().item()
    # END SOLUTION


if __name__ == "__main__":
    x = torch.randn(500, 2)
    y = torch.tensor((x.data[:, 0] * x.data[:, 1] > 0).astype(int))  # no straight line separates these
    model = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2))
    optimizer = optim.Adam(model.parameters(), lr=0.02)
    for _ in range(5):
        print(train_epoch(model, optimizer, x[:400], y[:400], 32), accuracy(model, x[400:], y[400:]))


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
import numpy as np

import tinygrad_edu as library
from tinygrad_edu.exercises import expect_close, random_array
from tinygrad_edu.exercises.expect import is_tensor, numbers_of

OFF_LIMITS = ["tinygrad_edu"]


def _expect_epoch(student, examples):
    torch, x, y = student.torch, random_array(examples, 3), np.random.randint(3, size=examples)
    model = torch.nn.Linear(3, 3)
    w, b = (
        library.tensor(numbers_of(p).astype(float), requires_grad=True) for p in (model.weight, model.bias)
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    returned = student.train_epoch(model, optimizer, torch.tensor(x.tolist()), torch.tensor(y), 4)
    total = 0
    for inputs, targets in zip(library.tensor(x).split(4), library.tensor(y).split(4), strict=True):
        loss = library.nn.functional.cross_entropy(inputs @ w.T + b, targets)
        for param, grad in zip((w, b), library.autograd.grad(loss, (w, b)), strict=True):
            param.detach().sub_(0.5 * grad)
        total += loss.item() * len(inputs)
    expect_close(f"after {examples} examples in batches of 4, the weight", model.weight, w, tolerance=1e-4)
    return returned, total / examples


def _witness(torch):
    """A model that passes its input on, and notes in which modes it was run."""

    class Witness(torch.nn.Module):
        def forward(self, x):
            self.modes.append((self.training, torch.is_grad_enabled()))
            return x * self.scale

    model = Witness()
    model.modes, model.scale = [], torch.nn.Parameter(torch.ones(1))
    return model


def check_one_batch(student):
    """Give the raw scores to F.cross_entropy, call backward() on the loss, and then optimizer.step()."""
    _expect_epoch(student, 4)


def check_several_batches(student):
    """Take the batches in order, with one step for each, and call optimizer.zero_grad() for each."""
    _expect_epoch(student, 12)


def check_a_short_last_batch(student):
    """len(x) // batch_size leaves the last examples out. Try range(0, len(x), batch_size)."""
    _expect_epoch(student, 9)


def check_the_mean_loss(student):
    """Add up loss.item() times the size of each batch, and divide by the number of examples."""
    returned, wanted = _expect_epoch(student, 9)
    assert not is_tensor(returned), "the result is a Tensor, which can keep every batch's graph alive"
    expect_close("the mean loss", returned, wanted, tolerance=1e-4)


def check_training_mode(student):
    """The model may have been evaluated since the last epoch, so start with model.train()."""
    torch, model = student.torch, _witness(student.torch).eval()
    student.train_epoch(
        model, torch.optim.SGD(model.parameters(), lr=0.1), torch.randn(3, 3), torch.arange(3), 4
    )
    assert all(training for training, _ in model.modes), "the model was trained in evaluation mode"


def check_accuracy(student):
    """Take the argmax along the classes, which is dim 1. Return a fraction between 0 and 1."""
    torch = student.torch
    scores = torch.tensor([[1.0, 3, 2], [5, 4, 0], [0, 1, 9], [2, 7, 1], [0, 0, 1]])
    expect_close(
        "the accuracy", student.accuracy(_witness(torch), scores, torch.tensor([1, 0, 0, 1, 1])), 0.6
    )


def check_evaluation_mode(student):
    """Call model.eval(), and also run the model inside `with torch.no_grad():`. Neither does the other's job."""
    model = _witness(student.torch)
    student.accuracy(model, student.torch.randn(3, 3), student.torch.arange(3))
    assert not any(training for training, _ in model.modes), "the model was scored in training mode"
    assert not any(recording for _, recording in model.modes), (
        "a graph was recorded while the model was scored"
    )


# MISTAKES
# (model(inputs), targets) => (F.softmax(model(inputs), 1), targets)
# Softmax is applied twice: F.cross_entropy does it itself. Give it the raw scores.

# optimizer.step() => pass
# The weights have not moved. Call backward() and then step(), with no zero_grad() between the two.

# optimizer.zero_grad() => pass
# Each batch's gradient is added to all the earlier ones. Call optimizer.zero_grad() for each batch.

# range(0, len(x), batch_size) => range(0, len(x) - batch_size + 1, batch_size)
# The last, short batch is dropped.

# loss.item() * len(inputs) => loss.item() * batch_size
# The last batch is counted as if it were full. Weight each loss by the size of its own batch.

# loss.item() * len(inputs) => loss.item()
# total / len(x) => total / -(-len(x) // batch_size)
# This is the mean over batches, in which a short one counts as much as a full one. Weight each by its size.

# loss.item() => loss
# Adding up the loss Tensors keeps every batch's graph in memory. Add loss.item().

# model.train() => pass
# After one evaluation, dropout would stay off for good. Call model.train() at the start of each epoch.

# model.eval() => pass
# Dropout would be on while you measure. Call model.eval() first.

# with torch.no_grad(): => if True:
# eval() does not stop the graph being recorded. That is the job of `with torch.no_grad():`.
