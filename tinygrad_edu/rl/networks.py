"""The network that agents with vector observations are built from."""

from __future__ import annotations

from tinygrad_edu import nn


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """Two hidden ReLU layers of `hidden` units, and a linear output."""
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, outputs)
    )
