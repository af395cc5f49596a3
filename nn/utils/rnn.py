"""Batches of sequences that differ in length."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from tinygrad_edu.ops.creation import arange, as_tensor
from tinygrad_edu.tensor import Tensor


def pad_sequence(
    sequences: Sequence[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack sequences, filling out the shorter ones with `padding_value`."""
    listed = list(sequences)
    if not listed or padding_side not in ("left", "right"):
        raise RuntimeError(
            "pad_sequence needs at least one sequence, and a padding_side of 'left' or 'right'"
        )
    longest, first = max(map(len, listed)), listed[0]
    out = first.new_full(
        (*((len(listed), longest) if batch_first else (longest, len(listed))), *first.shape[1:]),
        padding_value,
    )
    for i, sequence in enumerate(listed):
        steps = slice(len(sequence)) if padding_side == "right" else slice(longest - len(sequence), None)
        out[(i, steps) if batch_first else (steps, i)] = sequence
    return out


class _Packed(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_Packed):
    """Sequences without their padding: step by step, the elements of those that have not yet ended."""

    def __new__(
        cls, data: Any, batch_sizes: Any = None, sorted_indices: Any = None, unsorted_indices: Any = None
    ) -> Self:
        if batch_sizes is None:
            data, batch_sizes = data
        if unsorted_indices is None and sorted_indices is not None:
            unsorted_indices = sorted_indices.argsort()
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def stretches(self) -> list[Tensor]:
        """The data as tensors of shape (steps, batch, ...), one for each run of steps with the same batch size."""
        shapes = [(len(list(run)), batch) for batch, run in itertools.groupby(self.batch_sizes.tolist())]
        parts = self.data.split([steps * batch for steps, batch in shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, shapes, strict=True)]

    def to(self, *args: Any, **kwargs: Any) -> PackedSequence:
        """Convert the data, as `Tensor.to` does."""
        return self._replace(data=self.data.to(*args, **kwargs))


def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Drop the padding, so that a recurrent layer stops at each sequence's true end."""
    x, counts = input.transpose(0, 1) if batch_first else input, as_tensor(lengths).long()
    if counts.shape != (x.shape[1],) or counts.min() <= 0 or counts.max() > len(x):
        raise RuntimeError(f"Expected {x.shape[1]} lengths from 1 to {len(x)}, but got {counts.tolist()}")
    order = None
    if not enforce_sorted:
        counts, order = counts.sort(descending=True)
        x = x[:, order]
    elif (counts[1:] > counts[:-1]).any():
        raise RuntimeError(
            "`lengths` must be sorted in decreasing order. Otherwise pass enforce_sorted=False."
        )
    present = arange(counts[0]).unsqueeze(1) < counts
    return PackedSequence(x[: len(present)][present], present.sum(1), order)


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack a list of sequences."""
    return pack_padded_sequence(pad_sequence(sequences), [len(x) for x in sequences], False, enforce_sorted)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The padded batch, and each sequence's length."""
    data, batch_sizes, _, order = sequence
    present = arange(batch_sizes[0]) < batch_sizes.unsqueeze(1)
    if total_length is not None and total_length < len(present):
        raise ValueError(f"total_length is {total_length}, but the longest sequence has {len(present)} steps")
    out = data.new_full((total_length or len(present), present.shape[1], *data.shape[1:]), padding_value)
    out[: len(present)][present] = data
    out, lengths = (out, present.sum(0)) if order is None else (out[:, order], present.sum(0)[order])
    return out.transpose(0, 1) if batch_first else out, lengths


def unpad_sequence(padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False) -> list[Tensor]:
    """The sequences of a padded batch, each cut to its length."""
    rows = padded_sequences if batch_first else padded_sequences.transpose(0, 1)
    return [row[:length] for row, length in zip(rows, as_tensor(lengths).tolist(), strict=True)]


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """The list that was packed."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
