"""Train an MLP to 95% on the digits.

Everything that runs here is yours: the tensors, the engine, the layers, the loss, the optimizer and the loop.

First write `fit`, which wraps your `train_epoch` in two things that every real training run has.

- **Shuffling.** Each epoch takes the examples in a new random order, so that batches differ.
- **Early stopping.** After each epoch, measure the validation accuracy. Keep a snapshot of the best model so far,
  and give up once `patience` epochs in a row have failed to beat it. End with the best weights, not the last.

Then design a network and train it. You are graded on test digits that `train` never sees. Choose your layers, rate
and optimizer by the validation accuracy, and aim a point or two above the target: 359 digits are a small sample.
"""

import mytorch as torch
from mytorch import Tensor, accuracy, nn, optim, train_epoch


def fit(
    model: nn.Module, optimizer, data: tuple[Tensor, ...], epochs: int, patience: int, batch_size: int = 32
) -> list[float]:
    """`data` is (x, y, x_val, y_val). Return the validation accuracy after each epoch that was run."""
    # BEGIN SOLUTION
    x, y, x_val, y_val = data
    scores, best_epoch = [], 0
    for epoch in range(epochs):
        order = torch.randperm(len(x))
        train_epoch(model, optimizer, x[order], y[order], batch_size)
        scores.append(accuracy(model, x_val, y_val))
        if epoch == 0 or scores[epoch] > scores[best_epoch]:
            best_epoch, best = epoch, model.state_dict()
        if epoch - best_epoch >= patience:
            break
    model.load_state_dict(best)
    return scores
    # END SOLUTION


def train(x: Tensor, y: Tensor, x_val: Tensor, y_val: Tensor) -> nn.Module:
    """Return a trained network with at least one hidden layer. x has rows of 64 pixels, from 0 to 1."""
    # BEGIN SOLUTION
    model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Dropout(0.2), nn.Linear(128, 10))
    fit(model, optim.Adam(model.parameters(), lr=0.005), (x, y, x_val, y_val), epochs=40, patience=10)
    return model
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import digits

    x, y, x_val, y_val, _, _ = map(torch.tensor, digits())
    print("validation accuracy", accuracy(train(x, y, x_val, y_val), x_val, y_val))


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
import numpy as np

from tinygrad_edu.exercises import expect_close, material

OFF_LIMITS = ["tinygrad_edu"]
SLOW = {"check_95_percent_on_the_digits": 120}
POINTS = {
    "check_shuffling": 3,
    "check_stopping": 3,
    "check_the_best_weights": 4,
    "check_95_percent_on_the_digits": 10,
}


def _scripted(student, right, patience):
    """Fit a model that gets right[k] of 10 validation examples right after its step k, and has one step an epoch."""
    torch = student.torch

    class Scripted(torch.nn.Module):
        def forward(self, x):
            if self.training:
                self.batches.append(x.data.argmax(1))
            if len(x) != 10:  # the training examples, which a student may score too
                return x * self.weight
            return torch.tensor(np.eye(2)[(np.arange(10) < right[int(self.steps.item()) - 1]).astype(int)])

        def step(self):
            self.mixed_up |= bool(self.weight.grad.item() > -0.5)
            self.steps.data += 1

    model = Scripted()
    model.weight, model.steps, model.batches, model.mixed_up = (
        torch.nn.Parameter(torch.ones(1)),
        torch.zeros(1),
        [],
        False,
    )
    data = np.eye(12), np.arange(12), np.zeros((10, 12)), np.ones(10, int)
    return model, student.fit(model, model, tuple(map(torch.tensor, data)), len(right), patience, 12)


def check_shuffling(student):
    """In each epoch, draw one torch.randperm(len(x)), and index both x and y with it."""
    model, _ = _scripted(student, [1, 2, 3], patience=5)
    assert [sorted(batch) for batch in model.batches] == [list(range(12))] * 3, (
        "an epoch uses each example once"
    )
    assert len({tuple(batch) for batch in model.batches}) == 3, (
        "two epochs took the examples in the same order"
    )
    assert not model.mixed_up, "the examples have lost their own labels"


def check_stopping(student):
    """Count the epochs since the best one. An equal score is not a better one."""
    _, scores = _scripted(student, [5, 4, 7, 6, 7, 6, 9, 9, 9], patience=2)
    expect_close("with patience 2, the list of scores", scores, [0.5, 0.4, 0.7, 0.6, 0.7])


def check_the_best_weights(student):
    """Take model.state_dict() at each new best, and load the last of those at the end, however the loop ends."""
    for patience in (2, 10):
        model, _ = _scripted(student, [5, 8, 6, 7, 3], patience)
        expect_close(
            f"with patience {patience}, the epoch whose weights the model ends with", model.steps, [2]
        )


def check_95_percent_on_the_digits(student):
    """If the training accuracy is low too, widen the layer, train for longer or change the rate. Try Adam at 0.005."""
    *data, x_test, y_test = map(student.torch.tensor, material.digits())
    model = student.train(*data).eval()
    assert sum(p.ndim == 2 for p in model.parameters()) >= 2, "the network needs a hidden layer"
    accuracy = np.mean(model(x_test).data.argmax(1) == y_test.data)
    assert accuracy >= 0.95, f"it gets {accuracy:.1%} of the test digits right"


# MISTAKES
# torch.randperm(len(x)) => torch.arange(len(x))
# The order is the same in every epoch. Shuffle inside the loop.

# x[order], y[order] => x[order], y
# x and y are not shuffled alike, so the model is taught wrong labels. Use one permutation for both.

# > scores[best_epoch] => >= scores[best_epoch]
# Training goes on too long. Does a tie count as an improvement? Is patience counted from the best epoch?

# >= patience => > patience
# It waits one epoch too many. Stop as soon as `patience` epochs have passed since the best.

# model.load_state_dict(best) => pass
# The model is left with the weights of its last epoch. Load the best snapshot before you return.
