"""Distances between two sets of rows."""

from __future__ import annotations

import numpy as np

from tinygrad_edu.data.checks import Floats


def squared_lengths(rows: Floats) -> Floats:
    """|a|^2 for each row a."""
    lengths: Floats = np.einsum("ij,ij->i", rows, rows)
    return lengths


def squared_distances(A: Floats, B: Floats, B_lengths: Floats | None = None) -> Floats:
    """|a - b|^2 = |a|^2 - 2 a.b + |b|^2 for all pairs of rows, by one matrix product.

    The sum cancels badly far from the origin, so centre the data first.
    """
    distances = (-2 * A) @ B.T
    distances += squared_lengths(A)[:, None]
    distances += squared_lengths(B) if B_lengths is None else B_lengths
    np.maximum(distances, 0, out=distances)
    return distances
