"""A text as rows of character numbers, split into training, validation and test parts."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.data.splits import split_indices
from tinygrad_edu.errors import InputError
from tinygrad_edu.random import randint
from tinygrad_edu.training.batches import Batches

MAX_BYTES = 50 * 2**20
SHORT_LINE = 24  # in characters, on average: names and words, but not verse
PADDING = -100  # the target that cross-entropy ignores


def read_text(path: Path | None) -> str:
    """The text of a UTF-8 file, with any kind of line ending. Without one, the start of what `help()` shows."""
    if path is None:
        from pydoc_data.topics import topics

        return "\n".join(topics.values())[:200_000]
    if not path.is_file():
        raise InputError(
            f"{path} {'is not a file' if path.exists() else 'does not exist'}. Give a text file."
        )
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB. Train on a part of it.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (see byte {error.start}). Save it as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{path} holds zero bytes, so it is binary or UTF-16. Save it as UTF-8 text.")
    return text


class TextTask:
    """Batches of (characters, the characters that follow them), at most `context` long.

    A file of short lines, not indented, is a list of separate examples: a random tenth is the test part, and a
    twentieth of the rest is for validation. Running text gives its end for testing, and what comes just before
    for validation. Neither split depends on the seed.
    """

    def __init__(
        self,
        text: str,
        context: int,
        batch_size: int | None = None,
        split: str = "auto",
        usual_lines: int = 64,
    ) -> None:
        lines = [line for line in map(str.rstrip, text.split("\n")) if line]
        short = sum(map(len, lines)) <= SHORT_LINE * len(lines)
        nested = sum(line[0].isspace() for line in lines) > len(lines) / 10  # as code is, and no list
        self.by_line = split == "lines" or (split == "auto" and short and not nested)
        if len(lines) < 25 if self.by_line else len(text) < 100:
            raise InputError(
                "The text is too short to hold out a part: it needs 25 short lines or 100 characters."
            )
        if self.by_line:
            rest, test = split_indices(len(lines), 0.1, seed=42)
            validation, training = np.split(rest, [len(rest) // 20])
            parts = [[f"\n{lines[row]}\n" for row in rows] for rows in (training, validation, test)]
        else:
            first, second = len(text) * 85 // 100, len(text) * 90 // 100
            parts = [["\n" + text[:first]], [text[first - 1 : second]], [text[second - 1 :]]]
        self.text = "\n".join(lines) if self.by_line else text
        self.alphabet = "".join(sorted({"\n", *self.text}))
        self.batch_size = batch_size = batch_size or (usual_lines if self.by_line else 16)
        training, validation, test = (self._rows(part, context) for part in parts)
        self.training = Batches(training, batch_size=batch_size, shuffle=True, prepare=_shifted)
        self.validation = Batches(validation, batch_size=batch_size, prepare=_shifted)
        self.test = Batches(test, batch_size=batch_size, prepare=_shifted)

    def cut_at_random(self) -> None:
        """Cut running text at new places in each epoch, so that no character is always at one place in its row."""
        rows = self.training.arrays[0]
        if self.by_line or len(rows) < 2:
            return
        context, text = rows.shape[1] - 1, np.concatenate([rows[0, :1], rows[:, 1:].ravel()])
        windows = np.lib.stride_tricks.sliding_window_view(text[text != PADDING], context + 1)

        def cut(_: Array, numbers: Array) -> tuple[Array, Array]:
            starts = numbers * context + randint(context, numbers.shape).numpy()
            return _shifted(windows[starts % len(windows)])

        numbers = np.arange(len(rows))
        self.training = Batches(rows, numbers, batch_size=self.batch_size, shuffle=True, prepare=cut)

    def example(self) -> str:
        """The longest of the first few validation rows, as text."""
        rows = (
            "".join(self.alphabet[n] for n in row if n != PADDING) for row in self.validation.arrays[0][:20]
        )
        return max(rows, key=len)

    def _rows(self, passages: list[str], context: int) -> Array:
        """Rows overlap by one character, so that each but a passage's first is predicted exactly once."""
        pieces = [text[at : at + context + 1] for text in passages for at in range(0, len(text) - 1, context)]
        code_points = np.array(pieces)[:, None].view(np.int32)  # NumPy pads short strings with zeros
        numbers = np.full(ord(self.alphabet[-1]) + 1, PADDING, np.int32)
        numbers[list(map(ord, self.alphabet))] = range(len(self.alphabet))
        return numbers[code_points]


def characters(batches: Batches) -> int:
    """How many characters there are to predict."""
    return int(np.count_nonzero(batches.arrays[0][:, 1:] != PADDING))


def _shifted(rows: Array) -> tuple[Array, Array]:
    rows = rows[:, : (rows != PADDING).sum(1).max()].astype(np.int64)  # only as long as the batch's longest
    return rows[:, :-1].clip(0), rows[:, 1:]
