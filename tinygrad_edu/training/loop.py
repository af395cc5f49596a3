"""The training loop, for any module, loss and optimizer."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias

import tinygrad_edu as te
from tinygrad_edu import nn
from tinygrad_edu.errors import InputError
from tinygrad_edu.optim import lr_scheduler
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training.batches import Data, as_batches
from tinygrad_edu.training.divergence import check_epoch, diverged
from tinygrad_edu.training.history import History
from tinygrad_edu.training.resuming import Checkpoint

Loss: TypeAlias = Callable[[Any, Tensor], Tensor]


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
    checkpoint      a file that keeps the progress, also on Ctrl-C; if it exists, training goes on from it

    Raises DivergenceError if the loss blows up.
    """
    batches = as_batches(data, model, batch_size, shuffle=True)
    held_out = None if validation is None else as_batches(validation, model, batch_size)
    schedule_every = _when_to_step(scheduler, schedule_every)
    saver = Checkpoint(checkpoint, model=model, optimizer=optimizer, scheduler=scheduler)
    state, history = saver.progress, saver.progress.history

    with saver, state.bar(epochs, batches, shown=progress) as bar:
        while history.epochs < epochs and not history.stopped_early:
            model.train()
            for *inputs, targets in saver.rest_of_epoch(batches):
                optimizer.zero_grad()
                batch_loss = loss(model(*inputs), targets)
                if not math.isfinite(value := batch_loss.item()):
                    raise diverged(value, state, [(*inputs, targets)])
                batch_loss.backward()
                if clip_norm is not None:
                    nn.utils.clip_grad_norm_(model.parameters(), clip_norm)
                optimizer.step()
                state.add_step(value, len(targets), optimizer.param_groups[0]["lr"])
                if schedule_every == "batch":
                    scheduler.step()
                bar.update()

            state.end_epoch(None if held_out is None else evaluate(model, loss, held_out))
            check_epoch(state, held_out)
            bar.set_postfix_str(history.latest(), refresh=False)
            if isinstance(scheduler, lr_scheduler.ReduceLROnPlateau):
                scheduler.step(history.watched_loss)
            elif schedule_every == "epoch":
                scheduler.step()
            out_of_patience = patience is not None and state.epochs_since_best(model) >= patience
            history.stopped_early = out_of_patience or bool(stop and stop(history))
        bar.total = bar.n  # an early stop is a finish too
        saver.save()

    if state.best_weights is not None:
        model.load_state_dict(state.best_weights)
    if not all(weights.isfinite().all() for weights in model.parameters()):  # no loss has seen the last step
        raise diverged(math.nan, state)
    model.eval()
    return history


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


def evaluate(model: Any, loss: Loss, data: Data, batch_size: int | None = None) -> float:
    """The mean loss per row, in evaluation mode and without gradients."""
    total, rows = 0.0, 0
    with _evaluating(model):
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
    with _evaluating(model):
        return te.cat([model(*batch) for batch in batches])


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    was_training = model.training
    model.eval()
    try:
        with te.no_grad():
            yield
    finally:
        model.train(was_training)
