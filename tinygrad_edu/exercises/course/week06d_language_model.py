"""A recurrent language model.

Put the week together: an Embedding, your RNNCell run by `unroll`, and a Linear layer that turns each state into a
score for every character. One pass over a row of text makes a prediction at every position, and all of them count
in the loss.

To write, a model draws a character from its own prediction, takes that as its next input, and so on. The scores
are first divided by a temperature. Below 1 it plays safe, and above 1 it takes chances.

The text is made of lines such as "ann has a pink owl. the owl likes ann". A bigram's loss on it is about 1.4.
"""

import mytorch as torch
import numpy as np
from mytorch import Tensor, nn, optim
from mytorch.nn import functional as F


class CharRNN(nn.Module):
    """`size` is the number of characters in the alphabet."""

    def __init__(self, size: int, width: int = 16, hidden: int = 48) -> None:
        super().__init__()
        # BEGIN SOLUTION
        self.embedding = nn.Embedding(size, width)
        self.cell = nn.RNNCell(width, hidden)
        self.head = nn.Linear(hidden, size)
        # END SOLUTION

    def forward(self, rows: Tensor) -> Tensor:
        """From characters of shape (batch, steps), to scores of shape (batch, steps, size) for each next one."""
        # BEGIN SOLUTION
        states = torch.unroll(self.cell, self.embedding(rows).transpose(0, 1))
        return self.head(states.transpose(0, 1))
        # END SOLUTION


def next_character_loss(model: nn.Module, rows: Tensor) -> Tensor:
    """Give the model all but the last character of each row. Return the cross-entropy of all but the first."""
    # BEGIN SOLUTION
    scores = model(rows[:, :-1])
    return F.cross_entropy(scores.reshape(-1, scores.shape[-1]), rows[:, 1:].reshape(-1))
    # END SOLUTION


def sample(model: nn.Module, prompt: list[int], count: int, temperature: float = 1.0) -> list[int]:
    """Return a new list: the prompt and `count` more characters. `np.random.choice(size, p=...)` draws one."""
    # BEGIN SOLUTION
    text = list(prompt)
    with torch.no_grad():
        for _ in range(count):
            scores = model(torch.tensor([text]))[0, -1]
            text.append(int(np.random.choice(len(scores), p=F.softmax(scores / temperature, 0).data)))
    return text
    # END SOLUTION


def train(rows: Tensor, size: int) -> nn.Module:
    """Return a CharRNN with a loss below 0.4 on new rows. Use random batches, Adam and torch.clip_grad_norm_."""
    # BEGIN SOLUTION
    model = CharRNN(size)
    optimizer = optim.Adam(model.parameters(), lr=0.01)
    for _ in range(120):
        loss = next_character_loss(model, rows[torch.randperm(len(rows))[:16]])
        optimizer.zero_grad()
        loss.backward()
        torch.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    return model
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import ALPHABET, story_numbers

    model = train(torch.tensor(story_numbers(500)), len(ALPHABET))
    print("loss on new rows", next_character_loss(model, torch.tensor(story_numbers(100, seed=1))))
    for _ in range(4):  # it can spell, but does it remember who has which animal?
        print("".join(ALPHABET[number] for number in sample(model, [0], 37, 0.7)).strip())


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_like_library, material
from tinygrad_edu.exercises.language import expect_language_model, loss_on_new_stories

OFF_LIMITS = ["tinygrad_edu"]
SLOW = {"check_a_loss_below_the_target": 120}
POINTS = {"check_the_model": 3, "check_the_loss": 2, "check_sampling": 2, "check_a_loss_below_the_target": 7}


def _counter(student, strength):
    """A model that favours the character after the last one."""
    model = student.torch.nn.Module()
    model.forward = lambda rows: student.torch.tensor(strength * np.eye(5)[(rows.data + 1) % 5])
    return model


def check_the_model(student):
    """`unroll` wants the steps on the first axis, so transpose on the way in and on the way out."""
    expect_language_model(student.torch, student.CharRNN(7), size=7)


def check_the_loss(student):
    """F.cross_entropy takes a matrix of scores and a vector of targets, so merge the batch and step axes in both."""
    reference = "F.cross_entropy(weight[rows[:, :-1]].transpose(1, 2), rows[:, 1:])"
    given = {"layer": student.torch.nn.Embedding(4, 4), "rows": np.array([[0, 1, 3, 2], [2, 2, 0, 1]])}
    expect_like_library(student, "student.next_character_loss(layer, rows)", reference, **given)


def check_sampling(student):
    """Run the model on all the text so far, as a batch of one, and draw from the scores at the last position."""
    prompt = [0, 3]
    text = student.sample(_counter(student, 50), prompt, 4)
    assert list(text) == [0, 3, 4, 0, 1, 2], (
        f"a model that counts to 4 went on from [0, 3] to give {list(map(int, text))}"
    )
    assert prompt == [0, 3], "the caller's prompt was changed"


def check_temperature(student):
    """Divide the scores by the temperature before the softmax, and then draw at random."""
    text = student.sample(_counter(student, np.log(2)), [0], 300, 0.5)
    share = np.mean(np.diff(text) % 5 == 1)
    how = "always" if share == 1 else "too often" if share > 0.5 else "too seldom"
    assert 0.4 < share < 0.6, (
        f"at temperature 0.5 the favourite should be drawn half the time, but is drawn {how}"
    )


def check_a_loss_below_the_target(student):
    """Print the loss as you go. About 120 steps of Adam at 0.01, on batches of 16 rows, are enough."""
    model = student.train(student.torch.tensor(material.story_numbers(500)), len(material.ALPHABET))
    loss = loss_on_new_stories(student.torch, model)
    assert loss < 0.4, f"its loss on new rows is {loss:.3f}"


# MISTAKES
# (rows).transpose(0, 1)) => (rows))
# states.transpose(0, 1) => states
# The cell runs along the batch, and not along the text. `unroll` takes the first axis as time.

# rows[:, 1:].reshape => rows[:, :-1].reshape
# The targets are the inputs themselves. Each should be the character one place later.

# [text]))[0, -1] => [text]))[0, 0]
# You draw from the first position's scores. The next character is predicted at the last.

# text = list(prompt) => text = prompt
# Appending to `prompt` changes the caller's list. Copy it.

# int(np.random.choice(len(scores), p=F.softmax(scores / temperature, 0).data)) => scores.argmax().item()
# Always taking the best character gives the same text every time. Draw from the probabilities.

# scores / temperature => scores * temperature
# The temperature is ignored, or multiplies the scores. Divide by it, so that a low one sharpens them.
