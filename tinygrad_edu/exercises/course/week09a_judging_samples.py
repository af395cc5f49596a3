"""Judging samples.

A generator's loss says little about its samples, and a page of them can look fine while half of the classes are
missing. So build the measures before the generators. Each compares two tables of shape (examples, features), and
each is blind to something.

The Frechet distance compares their means m and covariance matrices C. On a large network's features it is the "FID"
that papers quote.

    sum((m1 - m2) ** 2) + trace(C1) + trace(C2) - 2 * (the sum of the square roots of the eigenvalues of C1 @ C2)

One number cannot tell bad samples from too little variety, but two can. Around each point of a table, draw a ball
that just reaches its k-th nearest neighbour in that table, not counting itself. Together these balls are the table's
territory, edges included.

    precision   the share of the samples that lie in the real examples' territory: do they look real?
    recall      the share of the real examples that lie in the samples' territory: is anything missing?

A generator that only replays its training set does well by all three, so you will also look for copies.
Distances are Euclidean. Use NumPy alone.
"""

import numpy as np


def frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """Use np.cov, with its usual n - 1. The eigenvalues are real and not negative, except through rounding."""
    # BEGIN SOLUTION
    cov_a, cov_b = np.cov(a, rowvar=False), np.cov(b, rowvar=False)
    eigenvalues = np.linalg.eigvals(cov_a @ cov_b).real.clip(min=0)
    shift = np.sum((a.mean(axis=0) - b.mean(axis=0)) ** 2)
    return shift + np.trace(cov_a + cov_b) - 2 * np.sqrt(eigenvalues).sum()
    # END SOLUTION


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """From each row of a to each row of b, of shape (len(a), len(b))."""
    # BEGIN SOLUTION
    return np.array([np.linalg.norm(b - row, axis=1) for row in a])
    # END SOLUTION


def radii(points: np.ndarray, k: int) -> np.ndarray:
    """The radius of each point's ball."""
    # BEGIN SOLUTION
    return np.sort(distances(points, points), axis=1)[:, k]
    # END SOLUTION


def precision_and_recall(real: np.ndarray, samples: np.ndarray, k: int) -> tuple[float, float]:
    """As defined above. The two tables may differ in length."""
    # BEGIN SOLUTION
    apart = distances(samples, real)
    precision = (apart <= radii(real, k)).any(axis=1).mean()
    recall = (radii(samples, k) >= apart.T).any(axis=1).mean()
    return precision, recall
    # END SOLUTION


def copied_share(training: np.ndarray, samples: np.ndarray) -> float:
    """The share of samples whose nearest training row is less than a third as far away as their second nearest."""
    # BEGIN SOLUTION
    nearest = np.sort(distances(samples, training), axis=1)
    return np.mean(nearest[:, 0] < nearest[:, 1] / 3)
    # END SOLUTION


def effective_classes(probabilities: np.ndarray) -> float:
    """The "Inception score", from a classifier's probabilities p for each sample, of shape (samples, classes).

    With q the mean row, it is exp(the mean over the samples of sum(p * log(p / q))), where 0 * log(0) is 0. It counts
    the classes if each sample is clearly of one and all are equally common, and is 1 if all the rows are alike.
    """
    # BEGIN SOLUTION
    p, q = probabilities, probabilities.mean(axis=0)
    terms = p * (np.log(p + 1e-30) - np.log(q + 1e-30))
    return np.exp(terms.sum(axis=1).mean())
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import digits

    x, y, x_val, _, _, _ = digits()
    rng, (known, unseen) = np.random.default_rng(0), np.split(x, 2)
    pretenders = {  # before you run this, say which measure will expose each
        "new real digits": unseen,
        "only 0 to 4": unseen[y[len(known) :] < 5],
        "noisy digits": unseen + rng.normal(0, 0.2, unseen.shape),
        "a normal cloud": rng.multivariate_normal(known.mean(0), np.cov(known.T), len(known)),
        "the training set": known + rng.normal(0, 0.01, known.shape),
    }
    print(f"{'':18}Frechet  precision  recall  copied")
    for name, samples in pretenders.items():
        scores = frechet_distance(x_val, samples), *precision_and_recall(x_val, samples, 3)
        print(f"{name:16}", *(f"{score:8.2f}" for score in (*scores, copied_share(known, samples))))


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, random_array, run_on_copies

OFF_LIMITS = ["tinygrad_edu"]


def _column(*numbers):
    return np.array(numbers, float)[:, None]


def check_frechet_distance(student):
    """np.cov takes each row for a variable, so pass rowvar=False. Use np.linalg.eigvals: C1 @ C2 is not symmetric."""
    a, b = random_array(9, 2) @ [[1, 2], [0, 1]], random_array(9, 2) * [3, 1] + [1, -2]
    one, other = np.cov(a.T), np.cov(b.T)
    roots = np.sqrt(np.trace(one @ other) + 2 * np.sqrt(np.linalg.det(one @ other)))  # true of 2 x 2 alone
    wanted = np.linalg.norm(a.mean(0) - b.mean(0)) ** 2 + np.trace(one + other) - 2 * roots
    expect_close("the Frechet distance", run_on_copies(student.frechet_distance, a, b), wanted, 1e-4)


def check_fewer_rows_than_features(student):
    """Many eigenvalues are 0 here, and come out slightly negative or complex. Take .real, and clip at 0."""
    a = random_array(5, 30)
    got = student.frechet_distance(a, a + 1)
    expect_close("between a table of 30 features and the same plus 1, the distance", got, 30, 1e-4)


def check_distances(student):
    """Subtract, square, sum over the features, and take the root."""
    got = run_on_copies(student.distances, np.array([[0.0, 0], [3, 4]]), np.array([[3.0, 4], [6, 8], [3, 0]]))
    expect_close("the distance", got, [[5, 10, 3], [0, 5, 4]])


def check_radii(student):
    """Sort each row of the table's distances to itself. The first entry is always the point's own 0."""
    expect_close("with k = 2, the radius", student.radii(_column(3, 0, 10, 1), 2), [3, 3, 9, 2])


def check_precision_and_recall(student):
    """A point is in a territory if it is within the radius of any one ball. Each ball has its own radius."""
    real, samples = _column(0, 1, 10, 20, 50), _column(2.5, 3, 9.25, 10.5, 95)
    expect_close("(precision, recall)", student.precision_and_recall(real, samples, 1), [0.8, 0.6])
    got = student.precision_and_recall(_column(0, 2), _column(4, 5, 9), 1)
    expect_close("with a sample just on an edge, (precision, recall)", got, [1 / 3, 0])


def check_copies(student):
    """Sort each sample's distances to the training rows, and compare the first two."""
    got = student.copied_share(_column(10, 0, 30), _column(0, 1, 2, 3, 5, 17, 29))
    expect_close("the share of copies", got, 4 / 7)


def check_effective_classes(student):
    """Sum over the classes, average over the samples, and take exp last. Add a tiny number inside each log."""
    p = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.5, 0.1, 0.4], [0.9, 0.05, 0.05]])
    wanted = np.prod((p / p.mean(0)) ** p) ** (1 / 4)
    expect_close("the score", run_on_copies(student.effective_classes, p), wanted, 1e-4)
    expect_close(
        "with 3 of 4 classes, each certain, the score", student.effective_classes(np.eye(4)[:3]), 3, 1e-4
    )


# MISTAKES
# rowvar=False => rowvar=True
# These are covariances between examples. np.cov needs rowvar=False, or the table transposed.

# eigvals(cov_a @ cov_b) => eigvals(cov_a * cov_b)
# The covariances were multiplied entry by entry. It is the matrix product, @.

# np.linalg.eigvals( => np.linalg.eigvalsh(
# eigvalsh and eigh read only half of a matrix, and C1 @ C2 is not symmetric. Use eigvals.

# np.sqrt(eigenvalues).sum() => np.sqrt(eigenvalues.sum())
# Take the root of each eigenvalue, and then add.

# .real.clip(min=0) => .real
# Rounding made an eigenvalue slightly negative, and its root is NaN. Clip them at 0.

# np.linalg.norm(b - row, axis=1) => np.linalg.norm(b - row, axis=1) ** 2
# These are squared distances. The test for copies compares plain ones.

# axis=1)[:, k] => axis=1)[:, k - 1]
# Each point was counted as its own nearest neighbour. Go one further.

# return precision, recall => return recall, precision
# The two are swapped. Precision is a share of the samples, and recall a share of the real examples.

# (apart <= radii(real, k)) => (apart < radii(real, k))
# A point on the edge of a ball is inside it. With repeated rows, a radius can even be 0.

# (apart <= radii(real, k)).any(axis=1) => (apart.min(axis=1) <= radii(real, k)[apart.argmin(axis=1)])
# Only the nearest real example's ball was tried. A point may lie in the larger ball of one that is farther away.

# distances(samples, training) => distances(training, samples)
# That looks for the samples nearest each training row. It is the other way round.

# np.exp(terms.sum(axis=1).mean()) => np.exp(terms.sum(axis=1)).mean()
# The mean over the samples goes inside the exp.

# + 1e-30 =>
# A probability of 0 gave 0 * log(0), which NumPy makes NaN. Such a term should count as 0.
