"""Calling a module with other tensors than its own."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.ops.join import stack
from tinygrad_edu.tensor import Tensor

Named = dict[str, Tensor]


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call the module with these tensors, by name, in place of its parameters and buffers."""
    dicts = parameter_and_buffer_dicts
    pairs = [pair for each in ([dicts] if isinstance(dicts, Mapping) else dicts) for pair in each.items()]
    if len(given := dict(pairs)) < len(pairs):
        raise ValueError("A name appears in more than one of the dicts given to functional_call")
    own = dict(
        (*module.named_parameters(remove_duplicate=False), *module.named_buffers(remove_duplicate=False))
    )
    if tie_weights:
        for_each = {own[name]: tensor for name, tensor in given.items() if name in own}
        if any(for_each[own[name]] is not tensor for name, tensor in given.items() if name in own):
            raise ValueError("Tied weights were given different values. Give one, or pass tie_weights=False.")
        given |= {name: for_each[tensor] for name, tensor in own.items() if tensor in for_each}
    if strict and given.keys() != own.keys():
        missing, unexpected = sorted(own.keys() - given.keys()), sorted(given.keys() - own.keys())
        raise RuntimeError(f"Missing key(s): {missing}. Unexpected key(s): {unexpected}.")
    with contextlib.ExitStack() as restoring:
        for name, tensor in given.items():
            path, _, attribute = name.rpartition(".")
            owner = module.get_submodule(path)
            places = owner._parameters, owner._buffers
            place = next((each for each in places if attribute in each), vars(owner))
            if attribute in place:
                restoring.callback(place.__setitem__, attribute, place[attribute])
            else:
                restoring.callback(place.pop, attribute)
            place[attribute] = tensor
        return module(*(() if args is None else args if isinstance(args, tuple) else (args,)), **kwargs or {})


def stack_module_state(models: Sequence[Module]) -> tuple[Named, Named]:
    """The parameters and the buffers of several like models, each stacked along a new first dimension."""
    if len({(type(model), model.training) for model in models}) != 1:
        raise RuntimeError(
            "stack_module_state needs models of one class, all in training or all in evaluation"
        )

    def stacked(members: list[Any]) -> Named:
        return {
            name: stack([each[name].detach() for each in members]).requires_grad_(first.requires_grad)
            for name, first in members[0].items()
        }

    parameters = [dict(model.named_parameters()) for model in models]
    return stacked(parameters), stacked([dict(model.named_buffers()) for model in models])
