"""k-means, from a careful start.

`x` has shape (points, features), and `centres` has shape (k, features). A point belongs to its nearest centre, and
the loss, called the inertia, is the sum of the squared distances from the points to their own centres.

Lloyd's algorithm lowers it by taking turns: give each point to its nearest centre, and then move each centre to the
mean of its points. That ends in a local minimum, and which one depends on the start. There are two cures, and you
will write both: start from centres that lie far apart (k-means++), and keep the best of several runs.

Use NumPy alone. Loop over centres if you like, but never over points. Change none of the arrays that you are given.
"""

import numpy as np


def squared_distances(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The squared distance from each point to each centre, of shape (points, k)."""
    # BEGIN SOLUTION
    return ((x[:, None] - centres) ** 2).sum(axis=2)
    # END SOLUTION


def inertia(x: np.ndarray, centres: np.ndarray) -> float:
    """The loss given above."""
    # BEGIN SOLUTION
    return squared_distances(x, centres).min(axis=1).sum()
    # END SOLUTION


def move_centres(x: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The new centres, if point i belongs to centre labels[i]. A centre with no points stays where it is."""
    # BEGIN SOLUTION
    moved = centres.copy()
    for cluster in np.unique(labels):
        moved[cluster] = x[labels == cluster].mean(axis=0)
    return moved
    # END SOLUTION


def lloyd(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Take turns from these centres until no point changes its cluster, and return the last centres."""
    # BEGIN SOLUTION
    before = None
    while True:
        labels = squared_distances(x, centres).argmin(axis=1)
        if np.array_equal(labels, before):
            return centres
        centres, before = move_centres(x, labels, centres), labels
    # END SOLUTION


def spread_out(x: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++: choose k of the points to start from. You may assume that there are k different points.

    The first is any point, with equal chances. For each later one, a point's chance is in proportion to its squared
    distance from the nearest centre chosen so far. `rng.choice(n, p=chances)` draws a number from 0 to n - 1.
    """
    # BEGIN SOLUTION
    chosen = [rng.choice(len(x))]
    while len(chosen) < k:
        gaps = squared_distances(x, x[chosen]).min(axis=1)
        chosen.append(rng.choice(len(x), p=gaps / gaps.sum()))
    return x[chosen]
    # END SOLUTION


def kmeans(x: np.ndarray, k: int, restarts: int, rng: np.random.Generator) -> np.ndarray:
    """The centres of the best of `restarts` runs, each from a start of its own."""
    # BEGIN SOLUTION
    runs = [lloyd(x, spread_out(x, k, rng)) for _ in range(restarts)]
    return min(runs, key=lambda centres: inertia(x, centres))
    # END SOLUTION


def worth_labelling(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Labels cost money, so ask for those of typical points: the row number of the point nearest each centre."""
    # BEGIN SOLUTION
    return squared_distances(x, centres).argmin(axis=0)
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import digits

    x, y, x_val, y_val, _, _ = digits()
    rng = np.random.default_rng(0)
    typical = worth_labelling(x, kmeans(x, 30, 3, rng))
    for name, rows in (("typical", typical), ("random", rng.permutation(len(x))[:30])):
        guesses = y[rows][squared_distances(x_val, x[rows]).argmin(axis=1)]
        print(f"copying the nearest of 30 {name} labels gets {np.mean(guesses == y_val):.0%} right")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, random_array, run_on_copies

OFF_LIMITS = ["tinygrad_edu"]


def _table(x, centres):
    return np.array([np.linalg.norm(x - centre, axis=1) ** 2 for centre in centres]).T


def _column(*numbers):
    return np.array(numbers, float)[:, None]


def check_distances(student):
    """x[:, None] - centres has shape (points, k, features). Square it, and sum over the features."""
    for points, k in ((5, 2), (3, 3), (4, 1)):
        case = random_array(points, 3), random_array(k, 3)
        expect_close("the table of distances", run_on_copies(student.squared_distances, *case), _table(*case))


def check_inertia(student):
    """Take the smallest entry in each point's row of the table, and add those up."""
    case = random_array(7, 2), random_array(3, 2)
    expect_close("the inertia", run_on_copies(student.inertia, *case), _table(*case).min(1).sum())


def check_moving(student):
    """x[labels == j] is cluster j's points. Take their mean along axis 0."""
    x = np.array([[0.0, 1], [8, 2], [1, 4], [6, 0], [8, 1]])
    got = run_on_copies(student.move_centres, x, np.array([0, 1, 0, 1, 0]), np.ones((2, 2)))
    expect_close("the moved centre", got, [[3, 2], [7, 1]])


def check_an_empty_cluster(student):
    """The mean of no points is NaN. Start from a copy of the centres, and move only those that have points."""
    got = student.move_centres(_column(0, 2, 9), np.array([0, 0, 2]), _column(0, 5, 8, 20))
    expect_close("with no points for centres 1 and 3, the moved centre", got, _column(1, 5, 9, 20))


def check_running_to_the_end(student):
    """Keep the last turn's labels, and stop only when the new ones are all the same."""
    got = run_on_copies(student.lloyd, _column(0, 1, 2, 3, 4, 5, 7, 11, 12), _column(0, 1))
    expect_close("from the centres 0 and 1, the last centre", got, _column(2.5, 10))


def check_the_start(student):
    """Draw each new centre with p = gaps / gaps.sum(), where a gap is the squared distance to the nearest so far."""
    x, rng = _column(0, 1, 4), np.random.default_rng(0)
    starts = np.array([student.spread_out(x, 2, rng) for _ in range(600)])
    assert starts.shape[1:] == (2, 1) and np.isin(starts, x).all(), "return k rows of x"
    assert len(np.unique(starts)) == 3, "one of the points is never chosen"
    close = np.mean(starts.sum(axis=(1, 2)) == 1)  # 1 in 19 by squared distance, and 3 in 20 by distance
    assert close > 0, "of the points 0, 1 and 4, the pair 0 and 1 is never chosen. It should be rare"
    assert close < 0.1, "of the points 0, 1 and 4, the pair 0 and 1 is chosen too often"
    for _ in range(20):
        assert len(np.unique(student.spread_out(x, 3, rng))) == 3, "the same point was chosen twice"


def check_restarts(student):
    """Call spread_out and lloyd afresh for each run, and keep the centres with the least inertia."""
    corners = np.array([[0, 0], [0, 1], [1.1, 0], [1.1, 1]])  # one run in four ends in a worse minimum
    for seed in range(30):
        centres = student.kmeans(corners, 2, 10, np.random.default_rng(seed))
        assert np.isclose(_table(corners, centres).min(1).sum(), 1), (
            "on the corners of a rectangle, 10 restarts did not give the best of the minima"
        )


def check_typical_points(student):
    """This time search each centre's column of the table, and not each point's row."""
    got = student.worth_labelling(_column(0, 3, 4, 9, 7), _column(8.5, 1, 3.9))
    expect_close("the list of rows to label", got, [3, 0, 2])


# MISTAKES
# ** 2).sum(axis=2) => ** 2).sum(axis=2) ** 0.5
# These are distances, and the task asks for their squares. Leave out the root.

# ** 2).sum(axis=2) => ** 2).mean(axis=2)
# A squared distance is the sum over the features, and not their mean.

# .min(axis=1).sum() => .min(axis=0).sum()
# That finds the nearest point to each centre. The inertia needs the nearest centre to each point.

# .min(axis=1).sum() => .min(axis=1).mean()
# The inertia is a sum over the points, and not a mean.

# == cluster].mean(axis=0) => == cluster].mean()
# All of a cluster's features were averaged into one number. Pass axis=0.

# centres.copy() => centres
# The caller's centres were overwritten. Fill in a copy.

# in np.unique(labels): => in range(len(centres)):
# cluster].mean(axis=0) => cluster].sum(axis=0) / np.sum(labels == cluster)
# A cluster with no points has a mean of NaN, and argmin then gives it every point. Leave such a centre alone.

# centres.copy() => np.zeros_like(centres)
# A centre with no points jumped to the origin. It should stay where it was.

# if np.array_equal(labels, before): => if before is not None:
# It stops after one move. Moving the centres changes which is nearest, so go on until no label changes.

# rng.choice(len(x), p=gaps / gaps.sum()) => gaps.argmax()
# Always taking the farthest point would always pick the outliers. Draw at random, with those chances.

# p=gaps / gaps.sum() => p=gaps**0.5 / (gaps**0.5).sum()
# Far points are not favoured enough. The chances go by the squared distance.

# x[chosen]).min(axis=1) => x[chosen[-1:]]).min(axis=1)
# Measure from the nearest of all the centres so far. Then a point that is already chosen has no chance.

# min(runs, key=lambda centres: inertia(x, centres)) => runs[-1]
# The best run was not kept. Give each run a new start from the same rng, and return the one of least inertia.
