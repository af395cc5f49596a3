"""The data that the lessons and exercises use. None of it is downloaded."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.data import datasets

ALPHABET = "\n .abcdefghijklmnopqrstuvwxyz"
_NAMES = ["ann", "bob", "eva", "kim", "leo", "max"]
_COLOURS = ["blue", "gold", "pink", "teal"]
_ANIMALS = ["cat", "dog", "fox", "hen", "owl", "rat"]


class Digits(NamedTuple):
    """1,150 digits to train on, 288 to choose settings with, and 359 to test on. Pixels run from 0 to 1."""

    x_train: Array
    y_train: Array
    x_val: Array
    y_val: Array
    x_test: Array
    y_test: Array


def digits(images: bool = False) -> Digits:
    """Rows of 64 float32 pixels or, as `images`, arrays of shape (N, 1, 8, 8). Alpaydin and Kaynak (1998)."""
    table = datasets.digits()
    shape = (-1, 1, 8, 8) if images else (-1, 64)
    x, x_test = ((pixels / 16).astype(np.float32).reshape(shape) for pixels in (table.x_train, table.x_test))
    return Digits(x[288:], table.y_train[288:], x[:288], table.y_train[:288], x_test, table.y_test)


def stories(count: int, seed: int = 0) -> list[str]:
    """Made-up lines of 38 characters, such as "ann has a pink owl. the owl likes ann\\n".

    The second sentence repeats the animal and the name, so only a model with a memory can predict it.
    """
    rng = np.random.default_rng(seed)
    draws = zip(*(rng.choice(words, count) for words in (_NAMES, _COLOURS, _ANIMALS)), strict=True)
    return [f"{name} has a {colour} {animal}. the {animal} likes {name}\n" for name, colour, animal in draws]


def story_numbers(count: int, seed: int = 0) -> Array:
    """`stories` as rows of 39 positions in ALPHABET. Each row starts with a newline, to predict the first from."""
    return np.array([[ALPHABET.index(letter) for letter in f"\n{line}"] for line in stories(count, seed)])
