"""The training loop.

Put the pieces together, with the library's layers, loss and optimizers. One epoch goes through the data in
batches. For each batch it computes the loss, differentiates it, and lets the optimizer take one step.

A loop can be wrong and still seem to learn, so take care over these:

- `backward()` adds to the gradients that are already there.
- The last batch may be smaller than the others. Its examples count just as much.
- Dropout and BatchNorm behave differently after `model.train()` and after `model.eval()`.
- `F.cross_entropy` takes the model's raw scores, and does the softmax itself.
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn, optim
from tinygrad_edu.nn import functional as F


def train_epoch(model: nn.Module, optimizer: optim.Optimizer, x: Tensor, y: Tensor, batch_size: int) -> float:
    """Train on examples x with classes y, in the order given.

    Return the mean loss per example, as a float.
    """
    # BEGIN SOLUTION
    model.train()
    total = 0.0
    for inputs, targets in zip(x.split(batch_size), y.split(batch_size), strict=True):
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
        return float((model(x).argmax(dim=1) == y).float().mean())
    # END SOLUTION


if __name__ == "__main__":
    x = torch.randn(500, 2)
    y = (x[:, 0] * x[:, 1] > 0).long()  # no straight line separates these
    model = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2))
    optimizer = optim.Adam(model.parameters(), lr=0.02)
    for _ in range(5):
        print(train_epoch(model, optimizer, x[:400], y[:400], 32), accuracy(model, x[400:], y[400:]))


# CHECKS
# ruff: noqa: E402
import copy
from typing import Any

from tinygrad_edu.exercises import expect_close

OFF_LIMITS = ["tinygrad_edu.training"]


def expect_epoch(student: Any, examples: int, model: nn.Module) -> tuple[Any, float]:
    """Compare the weights after an epoch in batches of 4. Return the student's result and the mean loss."""
    x, y, twin = torch.randn(examples, 3), torch.randint(3, (examples,)), copy.deepcopy(model).train()
    returned = student.train_epoch(model, optim.SGD(model.parameters(), lr=0.5), x, y, 4)
    losses = []
    for start in range(0, examples, 4):
        losses.append(F.cross_entropy(twin(x[start : start + 4]), y[start : start + 4], reduction="none"))
        params = list(twin.parameters())
        for param, grad in zip(params, torch.autograd.grad(losses[-1].mean(), params), strict=True):
            param.detach().sub_(0.5 * grad)
    for (name, got), wanted in zip(model.named_parameters(), twin.parameters(), strict=True):
        expect_close(f"after {examples} examples in batches of 4, {name}", got, wanted, tolerance=1e-4)
    return returned, torch.cat(losses).mean().item()


def check_one_batch(student: Any) -> None:
    """Give the raw scores to F.cross_entropy, call backward() on the loss, and then optimizer.step()."""
    expect_epoch(student, 4, nn.Linear(3, 3))


def check_several_batches(student: Any) -> None:
    """Take the batches in order, with one step for each, and call optimizer.zero_grad() for each."""
    expect_epoch(student, 12, nn.Linear(3, 3))


def check_a_short_last_batch(student: Any) -> None:
    """len(x) // batch_size leaves the last examples out. Try range(0, len(x), batch_size)."""
    expect_epoch(student, 9, nn.Linear(3, 3))


def check_the_mean_loss(student: Any) -> None:
    """Add up loss.item() times the size of each batch, and divide by the number of examples."""
    returned, wanted = expect_epoch(student, 9, nn.Linear(3, 3))
    assert not torch.is_tensor(returned), "the result is a Tensor, which can keep every batch's graph alive"
    expect_close("the mean loss", returned, wanted, tolerance=1e-4)


def check_training_mode(student: Any) -> None:
    """The model may have been evaluated since the last epoch, so start with model.train()."""
    expect_epoch(student, 8, nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)).eval())


def check_accuracy(student: Any) -> None:
    """Take the argmax along the classes, which is dim 1. Return a fraction between 0 and 1."""
    scores = torch.tensor([[1.0, 3, 2], [5, 4, 0], [0, 1, 9], [2, 7, 1], [0, 0, 1]])
    expect_close("the accuracy", student.accuracy(nn.Identity(), scores, torch.tensor([1, 0, 0, 1, 1])), 0.6)


def check_evaluation_mode(student: Any) -> None:
    """Call model.eval(), and also run the model inside `with torch.no_grad():`. Neither does the other's job."""

    class Witness(nn.Module):
        def forward(self, x: Tensor) -> Tensor:
            modes.append((self.training, torch.is_grad_enabled()))
            return x

    modes: list[tuple[bool, bool]] = []
    student.accuracy(Witness(), torch.eye(3), torch.arange(3))
    assert not any(training for training, _ in modes), "the model was scored in training mode"
    assert not any(recording for _, recording in modes), (
        "a graph was being recorded while the model was scored"
    )
