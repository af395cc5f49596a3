"""The gradient of looking rows up.

An embedding layer is a table with one row of numbers for each word. Its forward pass does no arithmetic:

    out = table[indices]

For a table of shape (rows, width), and integer `indices` of any shape, `out` has the shape
indices.shape + (width,). The table is learned, so it needs a gradient. Each row of `grad`, which is
d loss / d out, belongs to the row of the table that it was copied from.

Think about a word that is not in the sentence, and about one that is in it twice.
"""

import numpy as np


def lookup_backward(grad: np.ndarray, table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return grad_table for out = table[indices]."""
    # BEGIN SOLUTION
    grad_table = np.zeros_like(table)
    np.add.at(grad_table, indices, grad)
    return grad_table
    # END SOLUTION


if __name__ == "__main__":
    grad = np.array([[1.0], [10.0], [100.0]])
    print(lookup_backward(grad, np.zeros((3, 1)), np.array([2, 0, 2])))  # [[10.] [0.] [101.]]


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors

from tinygrad_edu.exercises import expect_gradients, random_array

OFF_LIMITS = ["tinygrad_edu"]


def expect_lookup(student, indices):
    """The student's lookup and its gradient must equal the library's."""
    expect_gradients(
        lambda table: table[np.array(indices)],
        lambda grad, table: student.lookup_backward(grad, table, np.array(indices)),
        table=random_array(4, 3),
    )


def check_each_row_once(student):
    """out[i] came from table[indices[i]], so grad[i] goes back there. Index the left side of the assignment."""
    expect_lookup(student, [2, 0, 3, 1])


def check_unused_rows(student):
    """The gradient has the table's shape. A row that was never read has no effect on the loss: it gets zeros."""
    expect_lookup(student, [2, 0])


def check_repeated_rows(student):
    """A row read twice gets both gradients. `g[indices] += grad` keeps only one: use a loop, or np.add.at."""
    expect_lookup(student, [1, 3, 1, 1, 0])


def check_a_batch_of_sentences(student):
    """`indices` can have several axes. Flatten it, and reshape `grad` to one row for each index."""
    expect_lookup(student, [[1, 1, 2], [0, 2, 2]])


# MISTAKES
# np.add.at(grad_table, indices, grad) => grad_table = grad[indices]
# This looks rows up a second time. Going back, they are put where they came from: the index goes on the left.

# np.add.at(grad_table, indices, grad) => np.add.at(grad_table, indices, 1)
# Each row that was read gets a 1, and not its row of `grad`.

# np.zeros_like(table) => table.copy()
# The gradient starts from the table's values. Start from zeros.

# np.add.at(grad_table, indices, grad) => grad_table[indices] += grad
# With a repeated index, NumPy's `g[indices] += grad` keeps only the last. np.add.at adds them all.
