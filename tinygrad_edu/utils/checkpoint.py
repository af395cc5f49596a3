"""Trading time for memory: a stretch of the network saves nothing, and is run again in the backward pass.

This has nothing to do with checkpoint files.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from tinygrad_edu.autograd.mode import enable_grad
from tinygrad_edu.autograd.more.graph import saved_tensors_hooks
from tinygrad_edu.nn.modules.container import Sequential
from tinygrad_edu.random import get_rng_state, set_rng_state
from tinygrad_edu.tensor import Tensor

__all__ = ["checkpoint", "checkpoint_sequential"]


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`, whose nodes keep only a number for each tensor that they would have saved."""
    start, numbers, recomputed = get_rng_state(), itertools.count(), dict[int, Tensor]()

    def recompute() -> None:
        now, tensors = get_rng_state(), list[Tensor]()
        set_rng_state(start if preserve_rng_state else now)  # so that dropout drops the same units
        with enable_grad(), saved_tensors_hooks(lambda x: tensors.append(x.detach()), Tensor):
            function(*args, **kwargs)
        if preserve_rng_state:
            set_rng_state(now)
        if len(tensors) != count:
            raise RuntimeError("A checkpointed function must do the same each time that it is called")
        recomputed.update(enumerate(tensors))

    def unpack(number: int) -> Tensor:
        if number not in recomputed:
            recompute()
        return recomputed.pop(number)

    with saved_tensors_hooks(lambda x: next(numbers), unpack):
        result = function(*args, **kwargs)
    count = next(numbers)
    return result


def checkpoint_sequential(
    functions: Any, segments: int, input: Any, use_reentrant: Any = None, **options: Any
) -> Any:
    """Run layers one after another, in `segments` stretches of which all but the last are checkpointed."""
    layers = list(functions)
    size = len(layers) // segments
    for start in range(0, size * (segments - 1), size):
        input = checkpoint(Sequential(*layers[start : start + size]), input, **options)
    return Sequential(*layers[size * (segments - 1) :])(input)
