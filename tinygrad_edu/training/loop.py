"""The training loop, for any module, loss and optimizer."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias

from tqdm import tqdm

import tinygrad_edu
from tinygrad_edu.errors import InputError
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training.batches import Batches
from tinygrad_edu.training.divergence import BLOW_UP, all_finite, diverged
from tinygrad_edu.training.history import History
from tinygrad_edu.training.progress import Checkpoint

Loss: TypeAlias = Callable[[Any, Tensor], Tensor]
# A tuple of arrays (inputs, targets), or anything that yields such tuples of Tensors, as a DataLoader does.
Data: TypeAlias = tuple[Any, ...] | Iterable[Sequence[Tensor]]


def fit(
    model: Any,
    loss: Loss,
    optimizer: Any,
    data: Data,
    *,
    epochs: int,
    batch_size: int | None = None,
    validation: Data | None = None,
    scheduler: Any = None,
    schedule_every: Literal["epoch", "batch"] | None = None,
    patience: int | None = None,
    clip_norm: float | None = None,
    stop: Callable[[History], bool] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> History:
    """Train `model` to lower `loss(model(inputs), targets)`, and leave it in evaluation mode.

    batch_size      for data given as arrays, which are shuffled each epoch; by default one batch of all rows
    schedule_every  when the scheduler steps; by default each batch for OneCycleLR and CyclicLR, else each epoch
    patience        stop after this many epochs without a lower validation loss, and restore the best weights
    clip_norm       scale down gradients whose joint norm is larger
    stop            asked after each epoch whether to end there
    checkpoint      a file that keeps the progress, also on Ctrl-C; if it exists, training goes on from it

    Raises DivergenceError if the loss blows up.
    """
    batches = Batches(*data, batch_size=batch_size, shuffle=True) if isinstance(data, tuple) else data
    if isinstance(validation, tuple):
        validation = Batches(*validation, batch_size=batch_size)
    per_batch = (
        schedule_every == "batch"
        if schedule_every
        else type(scheduler).__name__ in ("OneCycleLR", "CyclicLR")
    )
    saver = Checkpoint(checkpoint, model=model, optimizer=optimizer, scheduler=scheduler)
    state, history = saver.progress, saver.progress.history
    steps = len(batches) if isinstance(batches, Sized) else 0
    bar = tqdm(
        total=epochs * steps or None, initial=history.epochs * steps + state.steps, disable=not progress
    )
    with saver, bar:
        while history.epochs < epochs and not history.stopped_early:
            epoch, rate = history.epochs + 1, optimizer.param_groups[0]["lr"]
            model.train()
            for *inputs, targets in saver.rest_of_epoch(batches):
                optimizer.zero_grad()
                batch_loss = loss(model(*inputs), targets)
                if not math.isfinite(value := batch_loss.item()):
                    raise diverged(value, state.first_loss, epoch, rate, (*inputs, targets))
                batch_loss.backward()
                if clip_norm is not None:
                    tinygrad_edu.nn.utils.clip_grad_norm_(model.parameters(), clip_norm)
                optimizer.step()
                if per_batch:
                    scheduler.step()
                state.add_step(value, len(targets))
                bar.update()
            if (mean := state.end_epoch(rate)) > BLOW_UP * (abs(state.first_loss or 0) + 1):
                raise diverged(mean, state.first_loss, epoch, rate, ())
            if validation is not None:
                history.validation_loss.append(evaluate(model, loss, validation))
            if scheduler is not None and not per_batch:
                scheduler.step(*[history.watched_loss] * (type(scheduler).__name__ == "ReduceLROnPlateau"))
            if patience is not None and state.epochs_since_best(model) >= patience or stop and stop(history):
                history.stopped_early = True
        saver.save()
    if state.best_weights is not None:
        model.load_state_dict(state.best_weights)
    model.eval()
    return history


def evaluate(model: Any, loss: Loss, data: Data) -> float:
    """The mean loss per row, in evaluation mode and without gradients."""
    total, rows = 0.0, 0
    with _evaluating(model):
        for *inputs, targets in Batches(*data) if isinstance(data, tuple) else data:
            total += loss(model(*inputs), targets).item() * len(targets)
            rows += len(targets)
    return total / rows


def predict(model: Any, batches: Iterable[Sequence[Tensor]]) -> Tensor:
    """The model's outputs for batches of inputs, joined."""
    with _evaluating(model):
        return tinygrad_edu.cat([model(*inputs) for inputs in batches])


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    was_training = model.training
    model.eval()
    try:
        with tinygrad_edu.no_grad():
            yield
    finally:
        model.train(was_training)
