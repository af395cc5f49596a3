"""Random numbers for `vmap`'s loop, in the order of a `vmap` that does the whole batch at once."""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from collections.abc import Iterator
from typing import Any

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.generator import default_generator

_DRAWS = ("uniform", "hits", "integers", "exponential", "normal")


class BatchedDraws:
    """The first step of the loop draws for all the steps, and each later one takes its share."""

    def __init__(self, steps: int) -> None:
        self.shares = [deque[Array]() for _ in range(steps)]
        self.outer = {
            name: vars(default_generator)[name] for name in _DRAWS if name in vars(default_generator)
        }

    @contextlib.contextmanager
    def for_step(self, step: int) -> Iterator[None]:
        """Within this block, the default generator gives this step's numbers."""
        door.write(_stand_in, {name: functools.partial(self._draw, step, name) for name in _DRAWS})
        try:
            yield
        finally:
            door.write(_stand_in, self.outer)

    def _draw(self, step: int, name: str, count: int, *settings: Any, **options: Any) -> Array:
        if not step:
            own = _stand_in(self.outer)
            try:
                drawn = getattr(default_generator, name)(count * len(self.shares), *settings, **options)
            finally:
                _stand_in(own)
            for waiting, share in zip(self.shares, drawn.reshape(len(self.shares), count), strict=True):
                waiting.append(share)
        if not self.shares[step] or len(self.shares[step][0]) != count:
            raise RuntimeError(
                "vmap: how many random numbers are drawn must not depend on the values of a slice"
            )
        return self.shares[step].popleft()


def _stand_in(methods: dict[str, Any]) -> dict[str, Any]:
    """Put these in the place of the default generator's methods, and return those that stood there."""
    before = {name: vars(default_generator).pop(name) for name in _DRAWS if name in vars(default_generator)}
    vars(default_generator).update(methods)
    return before
