"""Checks that fit any model of the next character."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu.exercises import material
from tinygrad_edu.exercises.expect import numbers_of


def expect_language_model(torch: Any, model: Any, size: int) -> None:
    """Its scores at a position must depend on the row's earlier characters, and on nothing else."""
    rows = np.array([[0, 1, 2, 3, 4], [4, 3, 2, 1, 0]])
    before = numbers_of(model.eval()(torch.tensor(rows)))
    assert before.shape == (2, 5, size), f"rows of shape (2, 5) give scores of shape {before.shape}"
    rows[0, 2] = 5
    moved = np.abs(numbers_of(model(torch.tensor(rows))) - before).max(axis=2) > 1e-6
    assert not moved[1].any(), "a change in one row changes the scores of another"
    assert not moved[0, :2].any(), "a character changes the scores before it, so the model can see the future"
    assert moved[0, 2:].all(), (
        "a character does not affect the scores at its own position and at each later one"
    )


def bigram_on_new_stories() -> float:
    """The least loss that any bigram can have there, which is that of one counted on those very rows."""
    rows, counts = material.story_numbers(200, seed=2), np.zeros((len(material.ALPHABET),) * 2)
    np.add.at(counts, (rows[:, :-1], rows[:, 1:]), 1)
    return float(-np.log(counts[rows[:, :-1], rows[:, 1:]] / counts.sum(axis=1)[rows[:, :-1]]).mean())


def loss_on_new_stories(torch: Any, model: Any) -> float:
    """The cross-entropy for each character, on a fresh draw of `material.stories`."""
    rows = material.story_numbers(200, seed=2)
    with torch.no_grad():
        expect_language_model(torch, model, len(material.ALPHABET))
        scores = numbers_of(model(torch.tensor(rows[:, :-1])))
    right = np.take_along_axis(scores, rows[:, 1:, None], axis=2)[..., 0]
    return float(np.mean(np.logaddexp.reduce(scores, axis=2) - right))
