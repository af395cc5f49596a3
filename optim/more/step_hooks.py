"""Users' functions that run before or after an optimizer's step."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class HookedStep:
    """Stands in for one optimizer's `step`, so that optimizers without hooks pay nothing for them."""

    def __init__(self, optimizer: Any) -> None:
        self.optimizer, self.step = optimizer, optimizer.step
        self.before: dict[int, Callable[..., Any]] = {}
        self.after: dict[int, Callable[..., Any]] = {}

    @classmethod
    def of(cls, optimizer: Any) -> HookedStep:
        """The optimizer's, made on first use."""
        if not isinstance(optimizer.step, cls):
            optimizer.step = cls(optimizer)
        return optimizer.step

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        args = self.optimizer, *args
        for hook in list(self.before.values()):
            args, kwargs = hook(self.optimizer, args, kwargs) or (args, kwargs)
        result = self.step(*args[1:], **kwargs)
        for hook in list(self.after.values()):
            hook(self.optimizer, args, kwargs)
        return result
