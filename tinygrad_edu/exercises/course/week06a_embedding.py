"""Text as numbers: the embedding and the bigram.

A language model predicts the next character. Each character is first replaced by its position in an alphabet.
Those positions are only labels, with no meaning in their size, so the model looks each up in a table of learned
vectors: an embedding.

Before you build a clever model, build a stupid one to compare it with. The bigram model looks only at the last
character. It needs no training, just counting:

    p[a, b] = (how often b follows a + smoothing) / (how often anything follows a + smoothing * alphabet size)

Without the smoothing, one pair that was never seen would make the loss infinite.
"""

import mytorch as torch
import numpy as np
from mytorch import Tensor, nn


class Embedding(nn.Module):
    """A table, `weight`, of `count` rows of `width` numbers. It starts normal, with standard deviation 1."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        # BEGIN SOLUTION
        self.weight = nn.Parameter(torch.randn(count, width))
        # END SOLUTION

    def forward(self, indices: Tensor) -> Tensor:
        """From whole numbers of any shape, to that shape with `width` on the end."""
        # BEGIN SOLUTION
        return self.weight[indices]
        # END SOLUTION


def examples(text: str, alphabet: str, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut the text into as many whole rows of `length` inputs as it gives, with no overlap.

    Return (inputs, targets), as positions in the alphabet. Each target is the character after its input.
    """
    # BEGIN SOLUTION
    numbers = np.array([alphabet.index(character) for character in text])
    used = (len(numbers) - 1) // length * length
    return numbers[:used].reshape(-1, length), numbers[1 : used + 1].reshape(-1, length)
    # END SOLUTION


def bigram(inputs: np.ndarray, targets: np.ndarray, size: int, smoothing: float) -> np.ndarray:
    """The table p, of shape (size, size)."""
    # BEGIN SOLUTION
    counts = np.full((size, size), float(smoothing))
    np.add.at(counts, (inputs, targets), 1)
    return counts / counts.sum(axis=1, keepdims=True)
    # END SOLUTION


def bigram_loss(p: np.ndarray, inputs: np.ndarray, targets: np.ndarray) -> float:
    """The cross-entropy for each character, on average, in natural logs."""
    # BEGIN SOLUTION
    return -np.log(p[inputs, targets]).mean()
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import ALPHABET, stories

    seen, unseen = (examples("".join(stories(300, seed)), ALPHABET, 38) for seed in (0, 1))
    print("guessing", np.log(len(ALPHABET)))
    print("bigram  ", bigram_loss(bigram(*seen, len(ALPHABET), 0.01), *unseen))  # about 1.4


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, expect_like_library

OFF_LIMITS = ["tinygrad_edu"]


def check_the_table(student):
    """Keep nn.Parameter(torch.randn(count, width)) as self.weight."""
    found = dict(student.Embedding(50, 40).named_parameters())
    assert {name: p.shape for name, p in found.items()} == {"weight": (50, 40)}, (
        "it needs one Parameter, of (50, 40)"
    )
    assert abs(found["weight"].data.std() - 1) < 0.1, (
        "the starting values should have a standard deviation of 1"
    )


def check_looking_up(student):
    """Index the weight Tensor with the indices. Your `getitem` does the rest."""
    indices = np.array([[1, 3, 1], [0, 1, 3]])
    expect_like_library(
        student, "layer(i)", "F.embedding(i, weight)", layer=student.Embedding(5, 2), i=indices
    )


def check_examples(student):
    """The targets are the same numbers, starting one later. So the text's last character is never an input."""
    inputs, targets = student.examples("abcabbca", "cab", 3)
    expect_close('for "abcabbca" in the alphabet "cab", inputs', inputs, [[1, 2, 0], [1, 2, 2]])
    expect_close('for "abcabbca" in the alphabet "cab", targets', targets, [[2, 0, 1], [2, 2, 0]])
    expect_close(
        "6 characters give one whole row of 3, but inputs",
        student.examples("abcabc", "cab", 3)[0],
        [[1, 2, 0]],
    )


def check_the_bigram(student):
    """Start every count at `smoothing`, add 1 for each pair, and divide each row by its own sum."""
    got = student.bigram(np.array([[0, 1, 0, 1, 0]]), np.array([[1, 0, 1, 0, 2]]), 3, 0.5)
    expect_close("for 0 1 0 1 0 2, p", got, [[1 / 9, 5 / 9, 3 / 9], [5 / 7, 1 / 7, 1 / 7], [1 / 3] * 3])


def check_its_loss(student):
    """Pick p[input, target] for each pair, and take the mean of -log."""
    got = student.bigram_loss(
        np.array([[0.9, 0.1], [0.4, 0.6]]), np.array([[0, 0, 1]]), np.array([[0, 1, 1]])
    )
    expect_close("the loss", got, -np.log(0.9 * 0.1 * 0.6) / 3)


# MISTAKES
# torch.randn(count, width) => torch.rand(count, width)
# torch.rand is uniform between 0 and 1. The normal one is torch.randn.

# self.weight[indices] => Tensor(self.weight.data[indices.data])
# Looking up in `.data` leaves the graph, so the table would never learn.

# numbers[1 : used + 1] => numbers[:used]
# The targets equal the inputs, so a model would only learn to copy. Shift them by one.

# np.add.at(counts, (inputs, targets), 1) => counts[inputs, targets] += 1
# A pair that occurs twice is counted once. Use np.add.at, or a loop.

# counts.sum(axis=1, keepdims=True) => counts.sum(axis=1)
# The columns are divided by the rows' sums. Use keepdims=True.

# -np.log(p[inputs => -np.log2(p[inputs
# That is in bits. The course uses natural logs throughout.
