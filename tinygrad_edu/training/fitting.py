"""The usual training loop, for any module, loss and optimizer."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Literal

from tinygrad_edu import nn
from tinygrad_edu.errors import InputError
from tinygrad_edu.optim import lr_scheduler
from tinygrad_edu.training.batches import Data, as_batches
from tinygrad_edu.training.evaluation import Loss
from tinygrad_edu.training.history import History
from tinygrad_edu.training.loop import Loop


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

    data            arrays (inputs, targets), or batches of them, such as a DataLoader gives
    batch_size      for arrays, which are shuffled each epoch; by default there is one batch of all rows
    schedule_every  when the scheduler steps; by default each batch if it is cyclic, and else each epoch
    patience        stop after this many epochs without a lower validation loss; restore the best weights
    clip_norm       scale down gradients whose joint norm is larger
    stop            asked after each epoch whether to end there
    checkpoint      a file that keeps the progress, also on Ctrl-C. If it exists, training goes on from it,
                    provided that the data, the model and the settings are the same

    Raises DivergenceError if the loss blows up.
    """
    batches = as_batches(data, model, batch_size, shuffle=True)
    held_out = None if validation is None else as_batches(validation, model, batch_size)
    schedule_every = _when_to_step(scheduler, schedule_every)

    def after_epoch(history: History) -> bool:
        if isinstance(scheduler, lr_scheduler.ReduceLROnPlateau):
            scheduler.step(history.watched_loss)
        elif schedule_every == "epoch":
            scheduler.step()
        return bool(stop and stop(history))

    with Loop(
        model,
        optimizer,
        batches,
        epochs,
        scheduler=scheduler,
        loss=loss,
        validation=held_out,
        patience=patience,
        stop=after_epoch,
        checkpoint=checkpoint,
        settings={"clip_norm": clip_norm, "schedule_every": schedule_every},
        progress=progress,
    ) as loop:
        for *inputs, targets in loop:
            optimizer.zero_grad()
            batch_loss = loss(model(*inputs), targets)
            loop.add(batch_loss)
            batch_loss.backward()
            if clip_norm is not None:
                nn.utils.clip_grad_norm_(model.parameters(), clip_norm)
            optimizer.step()
            if schedule_every == "batch":
                scheduler.step()
    return loop.history


def _when_to_step(scheduler: Any, asked: Any) -> Any:
    if asked not in (None, "epoch", "batch"):
        raise InputError(f'schedule_every must be "epoch" or "batch", not {asked!r}.')
    if scheduler is None or isinstance(scheduler, lr_scheduler.ReduceLROnPlateau):
        return None
    return asked or ("batch" if type(scheduler).__name__ in ("OneCycleLR", "CyclicLR") else "epoch")


def one_cycle(optimizer: Any, steps: int) -> lr_scheduler.OneCycleLR:
    """A schedule that warms up to the optimizer's learning rate, then decays to nearly 0 by the last step."""
    rates = [group["lr"] for group in optimizer.param_groups]
    return lr_scheduler.OneCycleLR(optimizer, rates, total_steps=steps)
