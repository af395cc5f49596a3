"""Running a model on held-out data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import tinygrad_edu as te
from tinygrad_edu.errors import InputError
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training.batches import Data, as_batches

Loss: TypeAlias = Callable[[Any, Tensor], Tensor]


def evaluate(model: Any, loss: Loss, data: Data, batch_size: int | None = None) -> float:
    """The mean loss per row, in evaluation mode and without gradients."""
    total, rows = 0.0, 0
    with evaluating(model):
        for *inputs, targets in as_batches(data, model, batch_size):
            total += loss(model(*inputs), targets).item() * len(targets)
            rows += len(targets)
    if not rows:
        raise InputError("The held-out data gave no batches. A generator is soon used up: pass a list.")
    return total / rows


def predict(model: Any, inputs: Any, batch_size: int = 256) -> Tensor:
    """The model's outputs for an array of inputs, or for batches of (inputs, targets), a batch at a time."""
    batches: Iterable[Sequence[Tensor]]
    if hasattr(inputs, "shape"):
        batches = as_batches((inputs,), model, batch_size)
    else:
        batches = (batch[:-1] or batch for batch in as_batches(inputs, model, batch_size))
    with evaluating(model):
        return te.cat([model(*batch) for batch in batches])


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Evaluation mode with no gradients, and afterwards the mode that the model had."""
    was_training = model.training
    model.eval()
    try:
        with te.no_grad():
            yield
    finally:
        model.train(was_training)
