"""Regression by gradient descent.

Do the whole job once with nothing but NumPy, and with derivatives that you work out on paper. `x` has one row
for each example and one column for each feature, and `y` has one number for each example.

    prediction = x @ w + b
    loss = mean((prediction - y) ** 2) + l2 * sum(w ** 2)

The second term is a penalty on large weights. It makes the fit to the training rows worse and, in the right
amount, the fit to new rows better. The bias b is not penalised. The right amount cannot be read off the
training loss, which always prefers l2 = 0, so you will choose it on rows that were held back.

Use your `gradient` from exercise 1a to test your formulas before you trust them.
"""

import numpy as np


def split(x: np.ndarray, y: np.ndarray, held_back: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Shuffle the rows, and return (x_train, y_train, x_val, y_val), with `held_back` rows for validation.

    Files are often sorted, so the last rows are no fair sample. `rng.permutation(n)` shuffles 0 to n - 1.
    """
    # BEGIN SOLUTION
    order = rng.permutation(len(x))
    train, val = order[held_back:], order[:held_back]
    return x[train], y[train], x[val], y[val]
    # END SOLUTION


def standardise(x_train: np.ndarray, x_other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shift and scale each training column to mean 0 and standard deviation 1, and do the same to `x_other`.

    A column that never changes in training is only shifted.
    """
    # BEGIN SOLUTION
    mean, std = x_train.mean(axis=0), x_train.std(axis=0)
    std[std == 0] = 1
    return (x_train - mean) / std, (x_other - mean) / std
    # END SOLUTION


def loss(x: np.ndarray, y: np.ndarray, w: np.ndarray, b: float, l2: float = 0.0) -> float:
    """The loss given above."""
    # BEGIN SOLUTION
    return np.mean((x @ w + b - y) ** 2) + l2 * np.sum(w**2)
    # END SOLUTION


def gradients(
    x: np.ndarray, y: np.ndarray, w: np.ndarray, b: float, l2: float = 0.0
) -> tuple[np.ndarray, float]:
    """Return (d loss / d w, d loss / d b), by formula."""
    # BEGIN SOLUTION
    error = x @ w + b - y
    return 2 * x.T @ error / len(x) + 2 * l2 * w, 2 * error.mean()
    # END SOLUTION


def descend(x: np.ndarray, y: np.ndarray, lr: float, steps: int, l2: float = 0.0) -> tuple[np.ndarray, float]:
    """Start from zeros, take `steps` steps of gradient descent at the rate `lr`, and return (w, b)."""
    # BEGIN SOLUTION
    w, b = np.zeros(x.shape[1]), 0.0
    for _ in range(steps):
        grad_w, grad_b = gradients(x, y, w, b, l2)
        w, b = w - lr * grad_w, b - lr * grad_b
    return w, b
    # END SOLUTION


def choose_l2(
    x_train: np.ndarray, y_train: np.ndarray, x_val: np.ndarray, y_val: np.ndarray, choices: list
) -> float:
    """The choice whose model has the least mean squared error on the validation rows.

    The columns come in their own units. Standardise them, and fit with 300 steps at a rate of 0.03.
    """
    # BEGIN SOLUTION
    x_train, x_val = standardise(x_train, x_val)
    errors = [loss(x_val, y_val, *descend(x_train, y_train, 0.03, 300, l2)) for l2 in choices]
    return choices[np.argmin(errors)]
    # END SOLUTION


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 25))
    y = x[:, 0] - 2 * x[:, 1] + 3 + rng.normal(size=60)  # 23 of the columns are noise
    print(descend(x[:, :2], y, lr=0.1, steps=100))  # near [1, -2] and 3
    print(
        choose_l2(*split(x, y, 25, rng), choices=[0, 0.03, 0.1, 0.3, 1, 3])
    )  # neither the first nor the last


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, numerical_gradient, random_array, run_on_copies

OFF_LIMITS = ["tinygrad_edu"]


def _loss(x, y, w, b, l2):
    return np.linalg.norm(x @ w + b - y) ** 2 / len(x) + l2 * w @ w


def check_split(student):
    """Shuffle the row numbers once, cut that list in two, and use each part on both x and y."""
    x, y = np.arange(40.0).reshape(20, 2), np.arange(20.0)
    x_train, y_train, x_val, y_val = run_on_copies(student.split, x, y, 5, np.random.default_rng(0))
    assert (len(x_train), len(x_val)) == (15, 5), (
        f"20 rows, less 5, split into {len(x_train)} and {len(x_val)}"
    )
    assert np.array_equal(np.r_[x_train, x_val][:, 0], 2 * np.r_[y_train, y_val]), (
        "rows have lost their own y"
    )
    assert sorted([*y_train, *y_val]) == list(y), "each row must be in exactly one of the two parts"
    assert np.ptp(y_val) > 4, "the validation rows are neighbours in the file"


def check_standardise(student):
    """Take the mean and the standard deviation of each column, with axis=0."""
    x = random_array(6, 3) * [1, 10, 100] + 5
    got = run_on_copies(student.standardise, x, x)[0]
    expect_close("the standardised columns' means", got.mean(0), np.zeros(3))
    expect_close("the standardised columns' standard deviations", got.std(0), np.ones(3))


def check_other_rows(student):
    """The other rows stand for the future, so they are scaled by what was measured on the training rows."""
    got = student.standardise(np.array([[1.0], [5]]), np.array([[7.0], [3], [11]]))[1]
    expect_close("after training on [1, 5], the other rows [7, 3, 11]", got, [[2], [0], [4]])


def check_a_constant_column(student):
    """Its standard deviation is 0. Divide that column by 1 instead."""
    got = student.standardise(np.array([[4.0, 1], [4, 3]]), np.array([[6.0, 3]]))
    expect_close(
        "with a constant first column, the standardised rows", np.r_[*got], [[0, -1], [0, 1], [2, 1]]
    )


def check_loss(student):
    """It is a mean over the rows, plus l2 times a sum over the weights."""
    for l2 in (0, 0.5):
        case = random_array(5, 3), random_array(5), random_array(3), 0.7, l2
        expect_close(f"with l2 = {l2}, the loss", run_on_copies(student.loss, *case), _loss(*case))


def check_gradients(student):
    """With error = prediction - y, d loss / d prediction is 2 * error / rows. Then apply the chain rule."""
    x, y, w = random_array(5, 3), random_array(5), random_array(3)
    for l2 in (0, 0.5):
        grad_w, grad_b = run_on_copies(student.gradients, x, y, w, 0.7, l2)
        measured = numerical_gradient(lambda both, l2=l2: _loss(x, y, both[:3], both[3], l2), np.r_[w, 0.7])
        expect_close(f"with l2 = {l2}, d loss / d w", grad_w, measured[:3])
        expect_close(f"with l2 = {l2}, d loss / d b", grad_b, measured[3])


def check_descent(student):
    """Find both gradients at the present point, and then move both w and b against them."""
    x, y, both = random_array(8, 2) + 1, random_array(8), np.zeros(3)
    for steps in (1, 2, 3):
        both = both - 0.1 * numerical_gradient(lambda both: _loss(x, y, both[:2], both[2], 0.5), both)
        expect_close(f"after {steps} steps, (w, b)", np.r_[*student.descend(x, y, 0.1, steps, 0.5)], both)


def check_choosing_on_validation(student):
    """Fit on the training rows with each l2, and score on the validation rows with no penalty."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(230, 24))
    y = x @ rng.normal(size=24) / 2 + rng.normal(size=230)
    x = x * 10.0 ** rng.integers(-1, 3, 24)
    got = student.choose_l2(x[:30], y[:30], x[30:], y[30:], [10, 1, 0.15, 0.002, 0])
    assert got == 0.15, (
        f"of [10, 1, 0.15, 0.002, 0] you chose {got}, but 0.15 does best on the validation rows"
    )


# MISTAKES
# rng.permutation(len(x)) => np.arange(len(x))
# The rows were not shuffled. If the file is sorted, the validation rows are then unlike the training rows.

# x[train], y[train], x[val], y[val] => x[train], y[held_back:], x[val], y[:held_back]
# x and y were shuffled differently. Use one list of row numbers for both.

# x_train.mean(axis=0), x_train.std(axis=0) => x_train.mean(), np.array([x_train.std()])
# One mean was taken over the whole table. Each column needs its own: pass axis=0.

# (x_other - mean) / std => (x_other - x_other.mean(axis=0)) / x_other.std(axis=0)
# The other rows were scaled by their own mean and spread, so the same input would mean different things.

# std[std == 0] = 1 => pass
# A constant column gave 0 / 0. Where the standard deviation is 0, use 1.

# np.mean((x @ w + b - y) ** 2) => np.sum((x @ w + b - y) ** 2)
# The squared errors are summed. Take their mean, so that the loss does not grow with the number of rows.

# 2 * x.T @ error / len(x) => x.T @ error / len(x)
# The gradient is half what it should be: the derivative of error ** 2 is 2 * error.

# 2 * x.T @ error / len(x) => 2 * x.T @ error
# The loss is a mean, so its gradient is divided by the number of rows too.

# + 2 * l2 * w, => + l2 * w,
# The derivative of the penalty l2 * w ** 2 is 2 * l2 * w.

# w - lr * grad_w, b - lr * grad_b => w + lr * grad_w, b + lr * grad_b
# You are climbing. The gradient points uphill, so subtract it.

# gradients(x, y, w, b, l2)\n => gradients(x, y, w, b)\n
# `descend` does not pass l2 on to `gradients`.

# loss(x_val, y_val, => loss(x_train, y_train,
# The smallest penalty always wins on the training rows, or if the penalty is counted in the score. Score by the
# plain error on the validation rows.
