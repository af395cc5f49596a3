"""A classifier, and how good it is.

You now have enough to train a model on your own framework. One Linear layer with cross-entropy is called softmax
regression. There is no optimizer until next week, so make the update by hand.

Then measure it properly. Accuracy hides which mistakes are made, and when one class is rare it can hide
everything. The confusion matrix counts each pair of true class (the row) and predicted class (the column). For one
class, it gives

    precision = of the examples that were predicted to be in the class, the share that are
    recall    = of the examples that are in the class, the share that were predicted to be
"""

import mytorch as torch
import numpy as np
from mytorch import Tensor, nn
from mytorch.nn import functional as F


def descend(model: nn.Module, x: Tensor, y: Tensor, lr: float, steps: int) -> list[float]:
    """Take steps of gradient descent on the cross-entropy of all of x. Return the loss before each step."""
    # BEGIN SOLUTION
    losses = []
    for _ in range(steps):
        loss = F.cross_entropy(model(x), y)
        model.zero_grad()
        loss.backward()
        with torch.no_grad():
            for p in model.parameters():
                p -= lr * p.grad
        losses.append(loss.item())
    return losses
    # END SOLUTION


def confusion_matrix(true: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """The counts, of shape (classes, classes)."""
    # BEGIN SOLUTION
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (true, predicted), 1)
    return counts
    # END SOLUTION


def precision_and_recall(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both, for each class, from a confusion matrix. A share of no examples counts as 0."""
    # BEGIN SOLUTION
    right = np.diag(counts)
    return right / np.maximum(counts.sum(axis=0), 1), right / np.maximum(counts.sum(axis=1), 1)
    # END SOLUTION


def threshold_for_recall(scores: np.ndarray, is_positive: np.ndarray, recall: float) -> float:
    """A screening test says yes where score >= threshold. Return the highest threshold with at least this recall."""
    # BEGIN SOLUTION
    best_first = np.sort(scores[is_positive])[::-1]
    return best_first[int(np.ceil(recall * len(best_first))) - 1]
    # END SOLUTION


def train(x: Tensor, y: Tensor) -> nn.Module:
    """Return a softmax regression for digits of 64 pixels that gets 92% of unseen ones right. You choose the rate."""
    # BEGIN SOLUTION
    model = nn.Linear(64, 10)
    descend(model, x, y, lr=2.0, steps=200)
    return model
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import digits

    x, y, x_val, y_val, _, _ = map(torch.tensor, digits())
    counts = confusion_matrix(y_val.data, train(x, y)(x_val).argmax(dim=1).data, 10)
    print(
        counts,
        "\naccuracy",
        np.trace(counts) / counts.sum(),
        "\nrecall",
        precision_and_recall(counts)[1].round(2),
    )


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, material, random_array

OFF_LIMITS = ["tinygrad_edu"]
SLOW = {"check_92_percent_on_the_digits": 60}
POINTS = {"check_descent": 2, "check_a_threshold": 2, "check_92_percent_on_the_digits": 3}


def check_descent(student):
    """Each step: the loss, model.zero_grad(), backward(), and `p -= lr * p.grad` inside torch.no_grad()."""
    x, y, model = random_array(6, 2), np.array([0, 1, 2, 0, 1, 1]), student.torch.nn.Linear(2, 3)
    w, b, wanted = model.weight.data.copy(), model.bias.data.copy(), []
    for _ in range(3):
        p = np.exp(x @ w.T + b)
        p /= p.sum(1, keepdims=True)
        wanted.append(-np.log(p[range(6), y]).mean())
        w, b = w - 0.5 * (p - np.eye(3)[y]).T @ x / 6, b - 0.5 * (p - np.eye(3)[y]).mean(0)
    got = student.descend(model, student.torch.tensor(x), student.torch.tensor(y), 0.5, 3)
    assert all(isinstance(loss, float) for loss in got), "the losses should be plain floats: use .item()"
    expect_close("the list of losses", got, wanted)


def check_the_confusion_matrix(student):
    """For each example, add 1 at [its true class, its predicted class]."""
    got = student.confusion_matrix(np.array([0, 0, 0, 1, 1, 0]), np.array([0, 1, 1, 1, 2, 0]), 4)
    expect_close("the confusion matrix", got, [[2, 2, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]])


def check_precision_and_recall(student):
    """The diagonal holds the right answers. A column adds up to what was predicted, and a row to what is true."""
    got = student.precision_and_recall(np.array([[90, 10], [2, 6]]))
    expect_close("for [[90, 10], [2, 6]], (precision, recall)", got, [[90 / 92, 6 / 16], [0.9, 0.75]])


def check_a_class_that_is_never_predicted(student):
    """Its precision would be 0 / 0. Divide by at least 1."""
    got = student.precision_and_recall(np.array([[99, 0], [1, 0]]))
    expect_close("for [[99, 0], [1, 0]], (precision, recall)", got, [[0.99, 0], [1, 0]])


def check_a_threshold(student):
    """Only the positives matter to recall. Sort their scores from the highest down, and count how many you need."""
    scores, positive = np.array([0.3, 0.95, 0.9, 0.1, 0.6, 0.7, 0.2]), np.array([1, 0, 1, 1, 1, 0, 0], bool)
    got = [student.threshold_for_recall(scores, positive, recall) for recall in (0.5, 0.6, 1)]
    expect_close("for recalls of 0.5, 0.6 and 1, the thresholds", got, [0.6, 0.3, 0.1])


def check_92_percent_on_the_digits(student):
    """Print the losses. If they fall slowly, raise the rate or take more steps. If they jump about, lower it."""
    x, y, _, _, x_test, y_test = map(student.torch.tensor, material.digits())
    accuracy = np.mean(student.train(x, y)(x_test).data.argmax(1) == y_test.data)
    assert accuracy >= 0.92, f"it gets {accuracy:.1%} of the test digits right"


# MISTAKES
# model.zero_grad() => pass
# The first two losses are right, and then old gradients pile up. Call model.zero_grad() in each step.

# p -= lr * p.grad => p = p - lr * p.grad
# The loss never changes, because `p = p - ...` leaves the model's parameter as it was. Use `-=`.

# (true, predicted), 1) => (predicted, true), 1)
# The matrix is transposed. The true class is the row.

# np.add.at(counts, (true, predicted), 1) => counts[true, predicted] += 1
# A pair that occurs twice is counted once, as in exercise 2c. Use a loop, or np.add.at.

# sum(axis=0), 1), right / np.maximum(counts.sum(axis=1) => sum(axis=1), 1), right / np.maximum(counts.sum(axis=0)
# Precision and recall are swapped. Precision divides by what was predicted, which is a column's sum.

# np.maximum(counts.sum(axis=0), 1) => counts.sum(axis=0)
# A class that is never predicted gives 0 / 0.

# int(np.ceil(recall * len(best_first))) => int(recall * len(best_first))
# The number of positives needed is rounded down, so the recall falls short. Round it up.
