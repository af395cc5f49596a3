"""What tells one training from another, so that a checkpoint is taken up only by the one that wrote it.

An identity is a dict from words, such as "the optimizer's lr", to text. It is stored, and a later release will
compare its own with it: so it holds what the user chose, and nothing of the library's inner workings.
"""

from __future__ import annotations

import functools
import hashlib
import inspect
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.training.batches import Batches
from tinygrad_edu.utils.data import DataLoader

# What a scheduler counts as it goes, beside its private names.
_MOVING = {"last_epoch", "best", "num_bad_epochs", "cooldown_counter", "T_cur", "T_i"}


def identify(loop: Any) -> dict[str, str]:
    """The identity of a Loop."""
    facts = {
        "the training data": _digest(_contents(loop.batches, {})),
        "the validation data": _digest(_contents(loop.validation, {})),
        "the batch size": str(getattr(loop.batches, "batch_size", None)),
        "the model": _digest(_code(loop.model)),
        "the loss": _digest(_code(loop.loss)),
        "the optimizer": type(loop.optimizer).__name__,
        "the scheduler": "None" if loop.scheduler is None else type(loop.scheduler).__name__,
    }
    facts |= {name: str(value) for name, value in {"patience": loop.patience, **loop.settings}.items()}
    schedule = {} if loop.scheduler is None else loop.scheduler.state_dict()
    return facts | rates(loop.optimizer.param_groups, schedule)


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


def _digest(pieces: Iterator[Any]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        if is_tensor(piece):
            piece = piece.detach().numpy()
        if isinstance(piece, np.ndarray):
            digest.update(str(piece.shape).encode())
            digest.update(np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data)
        else:
            digest.update(f"{piece!r},".encode())
    return f"#{digest.hexdigest()}"


def _contents(data: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """The arrays, numbers and file names that some batches or a data set are made of. None is loaded."""
    if isinstance(data, str | bytes | int | float | None) or is_tensor(data):
        yield data
    elif isinstance(data, os.PathLike):
        yield os.fspath(data)
    elif isinstance(data, np.ndarray | np.generic) or hasattr(data, "to_numpy"):  # the last is pandas
        array = np.asarray(data)
        yield from _contents(array.tolist(), seen) if array.dtype.hasobject else [array]
    elif id(data) not in seen:
        seen[id(data)] = data
        for part in _parts(data):
            yield from _contents(part, seen)


def _parts(data: Any) -> Any:
    if isinstance(data, Batches):
        return data.arrays
    if isinstance(data, DataLoader):
        order = data.batch_sampler if data.sampler is None else data.sampler
        return data.dataset, data.drop_last, type(order).__name__, order
    if isinstance(data, list | tuple | range):
        return data
    if isinstance(data, Mapping):
        return data.items()
    if inspect.isroutine(data) or inspect.isclass(data) or inspect.ismodule(data):
        return [getattr(data, "__name__", "")]
    if hasattr(data, "tobytes"):  # a Pillow image
        return [hashlib.sha256(data.tobytes()).digest()]
    fields = getattr(data, "__dict__", {})
    return [fields[name] for name in sorted(fields) if not (_is_ours(type(data)) and name.startswith("_"))]


def _code(thing: Any) -> Iterator[Any]:
    """A model or a loss: its layers, shapes and settings, and what the user's own code names."""
    if isinstance(thing, functools.partial):
        yield from (*_code(thing.func), _text(thing.args), _text(thing.keywords))
    elif hasattr(thing, "named_modules"):
        for name, layer in thing.named_modules():
            yield name, type(layer).__name__
            if _is_ours(type(layer)):
                yield layer.extra_repr()  # PyTorch's wording, which stays
            else:
                yield from _code(type(layer).forward)
            if not _is_ours(type(layer)) or "Loss" in type(layer).__name__:
                yield _settings({key: value for key, value in vars(layer).items() if key[0] != "_"})
            if "Loss" in type(layer).__name__:
                yield from layer.buffers()  # the weights of the classes
        yield [(tuple(each.shape), str(each.dtype), each.requires_grad) for each in thing.parameters()]
    else:
        yield getattr(thing, "__name__", type(thing).__name__)
        if inspect.isfunction(function := getattr(thing, "__func__", thing)) and not _is_ours(function):
            code, outside = function.__code__, inspect.getclosurevars(function)
            yield sorted(code.co_names), sorted(c for c in code.co_consts if isinstance(c, float))
            yield _settings({**outside.globals, **outside.nonlocals}), _text(function.__defaults__)


def _settings(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Rates and choices. Whole numbers are left out: they either show in a shape, or are counters."""
    return sorted((name, _text(value)) for name, value in values.items() if isinstance(value, float | str))


def _is_ours(thing: Any) -> bool:
    return str(thing.__module__).startswith("tinygrad_edu.")
