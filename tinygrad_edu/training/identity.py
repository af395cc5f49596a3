"""What tells one training from another, so that a checkpoint is taken up only by the one that wrote it.

An identity is a dict from words, such as "the optimizer's lr", to text. It is stored, and a later release will
compare its own with it: so it holds what the user chose, and nothing of the library's inner workings.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tinygrad_edu.training.fingerprints import of_code, of_data

# What a scheduler counts as it goes, beside its private names.
_MOVING = {"last_epoch", "best", "num_bad_epochs", "cooldown_counter", "T_cur", "T_i"}


def identify(loop: Any) -> dict[str, str]:
    """The identity of a Loop."""
    facts = {
        "the training data": of_data(loop.batches),
        "the validation data": of_data(loop.validation),
        "the batch size": str(getattr(loop.batches, "batch_size", None)),
        **formulas(loop),
        "the optimizer": type(loop.optimizer).__name__,
        "the scheduler": "None" if loop.scheduler is None else type(loop.scheduler).__name__,
    }
    facts |= {name: str(value) for name, value in {"patience": loop.patience, **loop.settings}.items()}
    schedule = {} if loop.scheduler is None else loop.scheduler.state_dict()
    return facts | rates(loop.optimizer.param_groups, schedule)


def formulas(loop: Any) -> dict[str, str]:
    """The part of an identity that is read from code. Training may move it, if that code keeps a counter."""
    names = {id(parameter): name for name, parameter in loop.model.named_parameters()}
    trained = ([names.get(id(each)) for each in group["params"]] for group in loop.optimizer.param_groups)
    schedulers = getattr(loop.scheduler, "_schedulers", [loop.scheduler])
    return {
        "the model": of_code(loop.model),
        "the loss": of_code(loop.loss),
        "the optimizer's parameters": of_data(list(trained)),
        "the scheduler's function": of_code([getattr(each, "lr_lambdas", None) for each in schedulers]),
    }


def rates(groups: list[dict[str, Any]], schedule: Mapping[str, Any]) -> dict[str, str]:
    """The settings in an optimizer's groups and a scheduler's state, without those that a schedule moves."""
    values: dict[str, list[Any]] = {}
    for group in groups:
        moved = {"params", "initial_lr", *(("momentum", "betas") if "max_momentum" in group else ())}
        for key, value in (group | {"lr": group.get("initial_lr", group.get("lr"))}).items():
            if key not in moved:
                values.setdefault(f"the optimizer's {key}", []).append(value)
    for part in (schedule, *schedule.get("_schedulers", ())):
        for key, value in part.items():
            if key not in _MOVING and not key.startswith("_") and not callable(value):
                values.setdefault(f"the scheduler's {key}", []).append(value)
    return {name: ", ".join(map(_text, each)) for name, each in values.items()}


def _text(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_text, value))})"
    if isinstance(value, Mapping):
        return _text(list(value.items()))
    if isinstance(value, int | float):
        return f"{value:.12g}"
    return str(value) if isinstance(value, str | None) else type(value).__name__
