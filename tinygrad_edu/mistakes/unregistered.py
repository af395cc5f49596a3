"""Layers kept in a plain list or dict, which `parameters()` does not find and so nothing trains."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tinygrad_edu.autograd.op import tick
from tinygrad_edu.autograd.support.source import Source
from tinygrad_edu.mistakes.activity import is_parameter
from tinygrad_edu.mistakes.advice import is_module
from tinygrad_edu.mistakes.warning import warn_once

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

_MOST_ITEMS = 1000  # a longer list holds data, not layers


class Suspect(NamedTuple):
    """A plain container with layers in it. It is a mistake only if they turn out to be left untrained."""

    model: weakref.ref[Any]
    hidden: list[weakref.ref[Tensor]]
    layers: list[weakref.ref[Any]]
    since: int
    message: str
    source: Source


suspects: list[Suspect] = []


def _members(value: Any, depth: int = 0) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict | set):
        if depth < 3 and len(value) <= _MOST_ITEMS:
            for item in value.values() if isinstance(value, dict) else value:
                yield from _members(item, depth + 1)
    elif is_module(value) or is_parameter(value):
        yield value


def look_for_unregistered(module: Any, model: Any, containers: dict[str, Source]) -> None:
    """Search the plain containers among a module's attributes. `model` is the outermost running module."""
    pending = list(containers.items())
    containers.clear()  # first, since looking at parameters() would start the search again
    for name, source in pending:
        value = vars(module).get(name)
        members = list(_members(value))
        if found := [p for each in members for p in (each.parameters() if is_module(each) else [each])]:
            registered = {*model.parameters(), *module.parameters()}
            if hidden := [weakref.ref(p) for p in found if p.requires_grad and p not in registered]:
                fix = "Dict" if isinstance(value, dict) else "List"
                message = (
                    f"{type(module).__name__}.{name} is a plain {type(value).__name__}, so parameters() does not "
                    "find what it holds, and that part of the model is never trained or saved. "
                    f"Use nn.Module{fix} for layers, or nn.Parameter{fix} for parameters."
                )
                layers = [weakref.ref(each) for each in members if is_module(each)]
                suspects.append(Suspect(weakref.ref(model), hidden, layers, tick(), message, source))


def _updated(parameter: Tensor, since: int) -> bool:
    return parameter._storage.touched_at > since


def check_unregistered() -> None:
    """Once a suspect's model has been updated, warn if the hidden layers had a gradient and were left out."""
    for suspect in list(suspects):
        model = suspect.model()
        if model is not None and not any(_updated(p, suspect.since) for p in model.parameters()):
            continue
        suspects[:] = [other for other in suspects if other is not suspect]
        hidden = [parameter for reference in suspect.hidden if (parameter := reference()) is not None]
        judges = [layer for each in suspect.layers if (layer := each()) is not None and not layer.training]
        set_aside = {parameter for layer in judges for parameter in layer.parameters()}
        hidden = [parameter for parameter in hidden if parameter not in set_aside]
        cared_for = any(p._storage.optimized or _updated(p, suspect.since) for p in hidden)
        if model is not None and not cared_for and any(p._grad is not None for p in hidden):
            warn_once(suspect.message, suspect.source, kind="unregistered")
