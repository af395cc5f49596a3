"""Detecting anomalies.

You have many normal examples and none of the faults, since next year's fault will be a new one. So a detector has
two parts: a score that says how unusual an example is, and a threshold. An example raises the alarm if its score is
strictly above the threshold.

With no faults to try it on, the one thing that you can set is how often the alarm goes off for nothing. Set that on
normal examples that the score was not fitted to.

When some faults have turned up, you can measure more. Accuracy is useless, as a detector that never speaks has 99%.

    precision   of the alarms, the share that were faults
    recall      of the faults, the share that raised the alarm
    AUC         the chance that a random fault scores higher than a random normal example. A tie counts as a half
"""

from collections.abc import Callable

import numpy as np

import tinygrad_edu as torch
from tinygrad_edu import nn


def rebuilding_scores(model: nn.Module, x: np.ndarray) -> np.ndarray:
    """Each row's mean squared error when the autoencoder rebuilds it. It may have dropout, and be in either mode."""
    # BEGIN SOLUTION
    model.eval()
    with torch.no_grad():
        rebuilt = model(torch.tensor(x)).numpy()
    return ((rebuilt - x) ** 2).mean(axis=1)
    # END SOLUTION


def neighbour_scores(normal: np.ndarray, x: np.ndarray, k: int) -> np.ndarray:
    """A score that needs no training: the mean Euclidean distance from each row of x to its k nearest normal rows."""
    # BEGIN SOLUTION
    distances = np.array([np.linalg.norm(normal - row, axis=1) for row in x])
    return np.sort(distances, axis=1)[:, :k].mean(axis=1)
    # END SOLUTION


def choose_threshold(normal_scores: np.ndarray, false_alarms: float) -> float:
    """The lowest of these scores at which no more than the share `false_alarms` of them would raise the alarm."""
    # BEGIN SOLUTION
    allowed = int(false_alarms * len(normal_scores))
    return np.sort(normal_scores)[-1 - allowed]
    # END SOLUTION


def precision_and_recall(scores: np.ndarray, is_fault: np.ndarray, threshold: float) -> tuple[float, float]:
    """`is_fault` holds bools, and at least one is True. If there are no alarms, none was false: the precision is 1."""
    # BEGIN SOLUTION
    alarms = scores > threshold
    caught = np.sum(alarms & is_fault)
    precision = caught / alarms.sum() if alarms.any() else 1.0
    return precision, caught / is_fault.sum()
    # END SOLUTION


def auc(scores: np.ndarray, is_fault: np.ndarray) -> float:
    """The AUC as it is defined above, over all pairs. It judges the score alone, with no threshold."""
    # BEGIN SOLUTION
    faults, normal = scores[is_fault][:, None], scores[~is_fault]
    return np.mean((faults > normal) + 0.5 * (faults == normal))
    # END SOLUTION


def build_detector(normal: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that takes rows of 64 pixels, and gives True for each that raises the alarm.

    `normal` has about 1,300 digits, and one of the ten classes is missing. Aim at 5% of false alarms, with any score
    you like. Over three missing classes, you must catch 70% of the strangers, with false alarms of 10% at most.
    """
    # BEGIN SOLUTION
    known, held_back = normal[300:], normal[:300]
    threshold = choose_threshold(neighbour_scores(known, held_back, 2), 0.05)
    return lambda x: neighbour_scores(known, x, 2) > threshold
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import digits

    x, y, x_val, y_val, _, _ = digits()
    for missing in (0, 3, 9):  # does your autoencoder from 8b do better, or worse?
        alarms, strange = build_detector(x[y != missing])(x_val), y_val == missing
        print(
            f"without {missing}: recall {alarms[strange].mean():.0%}, false alarms {alarms[~strange].mean():.0%}"
        )
        print("  AUC", auc(neighbour_scores(x[y != missing], x_val, 2), strange))


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, material, run_on_copies

OFF_LIMITS = ["tinygrad_edu.zoo", "tinygrad_edu.training.metrics"]
SLOW = {"check_catching_strangers": 120}
POINTS = {
    "check_rebuilding_scores": 2,
    "check_neighbour_scores": 2,
    "check_the_threshold": 3,
    "check_precision_and_recall": 3,
    "check_auc": 3,
    "check_catching_strangers": 7,
}


def check_rebuilding_scores(student):
    """Call model.eval(), run it on a Tensor under no_grad, and average the squared errors along axis 1."""
    model, x = nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.5)), torch.rand(6, 4)
    wanted = ((model[0](x) - x) ** 2).mean(1)
    first, again = (run_on_copies(student.rebuilding_scores, model, x.numpy()) for _ in range(2))
    assert np.shape(first) == (6,), f"6 rows have scores of shape {np.shape(first)}"
    assert np.array_equal(first, again), "the same rows get different scores each time"
    expect_close("the score", first, wanted, 1e-4)


def check_neighbour_scores(student):
    """Make a table of distances with a row for each row of x. Sort each row, and average its first k."""
    normal, x = np.array([[30.0, 40], [6, 8], [0, 0], [3, 4]]), np.array([[0.0, 0], [9, 12], [-3, -4]])
    got = run_on_copies(student.neighbour_scores, normal, x, 2)
    expect_close("with k = 2, the score", got, [2.5, 7.5, 7.5])


def check_the_threshold(student):
    """Sort the scores. If 2 alarms are allowed, the threshold is the third largest. Round the allowance down."""
    scores = np.array([5.0, 1, 9, 3, 20, 7, 2, 12])
    for share, wanted in ((0.25, 9), (0.35, 9), (0, 20)):
        got = run_on_copies(student.choose_threshold, scores, share)
        expect_close(f"for 8 scores and false_alarms = {share}, the threshold", got, wanted)


def check_precision_and_recall(student):
    """Count the faults that raised the alarm. Divide by the number of alarms, and by the number of faults."""
    scores, is_fault = np.arange(8.0), np.array([1, 0, 1, 0, 1, 0, 1, 1], bool)
    for threshold, wanted in ((4.5, [2 / 3, 0.4]), (4, [2 / 3, 0.4]), (9, [1, 0])):
        got = student.precision_and_recall(scores, is_fault, threshold)
        expect_close(
            f"with scores of 0 to 7 and a threshold of {threshold}, (precision, recall)", got, wanted
        )


def check_auc(student):
    """Compare a column of the faults' scores with a row of the normal ones, and take the mean of that table."""
    is_fault = np.array([0, 1, 0, 0, 1], bool)
    expect_close("the AUC", student.auc(np.array([1.0, 3, 4, 2, 5]), is_fault), 5 / 6)
    expect_close("when all scores are equal, the AUC", student.auc(np.ones(5), is_fault), 0.5)


def check_catching_strangers(student):
    """Hold back some 300 normal rows, fit the score to the rest, and choose the threshold on those held back."""
    data, recalls, false_alarms = material.digits(), [], []
    x, y = np.r_[data.x_train, data.x_val], np.r_[data.y_train, data.y_val]
    for missing in (2, 5, 8):
        alarms = np.asarray(student.build_detector(x[y != missing])(data.x_test))
        assert alarms.dtype == bool and alarms.shape == data.y_test.shape, "give one bool for each row"
        recalls.append(alarms[data.y_test == missing].mean())
        false_alarms.append(alarms[data.y_test != missing].mean())
    assert np.mean(false_alarms) <= 0.1, f"{np.mean(false_alarms):.1%} of new normal digits raise the alarm"
    assert np.mean(recalls) >= 0.7, f"it catches {np.mean(recalls):.0%} of the strangers"


# MISTAKES
# model.eval() => pass
# Dropout is still on, and adds errors of its own. Call model.eval() first.

# ** 2).mean(axis=1) => ** 2).mean()
# That is one score for the whole batch. Each row needs its own.

# ** 2).mean(axis=1) => ** 2).sum(axis=1)
# The score is the mean of a row's squared errors, and not their sum.

# np.linalg.norm(normal - row, axis=1) => np.linalg.norm(normal - row, axis=1) ** 2
# These are squared distances. Take the root before you average.

# np.sort(distances, axis=1)[:, :k] => distances[:, :k]
# These are the first k normal rows, and not the nearest. Sort each row of distances.

# [:, :k].mean(axis=1) => [:, k - 1]
# That is the distance to the k-th neighbour alone. Average over all k.

# [-1 - allowed] => [-allowed]
# The threshold is one place too high. A score that equals it raises no alarm, so a lower one will do.

# [-1 - allowed] => [allowed]
# You counted from the small end, so most normal examples would raise the alarm. High scores are the unusual ones.

# np.sort(normal_scores)[-1 - allowed] => np.quantile(normal_scores, 1 - false_alarms)
# np.quantile gives a number between two scores. The task asks for one of the scores themselves.

# int(false_alarms * len(normal_scores)) => round(false_alarms * len(normal_scores))
# An allowance of 2.8 alarms means 2. Rounding it up would break the promise.

# precision, caught / is_fault.sum() => caught / is_fault.sum(), precision
# The two are swapped. Precision is a share of the alarms, and recall a share of the faults.

# scores > threshold => scores >= threshold
# A score that equals the threshold raises no alarm.

# if alarms.any() else 1.0 =>
# With no alarms the precision is 0 / 0. Return 1 for it then.

# (faults > normal) + => (faults < normal) +
# This is 1 - AUC. Count the pairs in which the fault has the higher score.

# + 0.5 * (faults == normal) =>
# Ties were counted as losses. Count each as a half, so that a score that says nothing gets 0.5.
