"""Whether operations are being recorded. Each thread has its own answer."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Generator
from typing import Any, Self, TypeAlias, TypeVar, cast

import numpy as np

__all__ = [
    "enable_grad", "inference_mode", "is_anomaly_enabled", "is_grad_enabled", "no_grad", "set_grad_enabled",
]  # fmt: skip

# The running modules as a linked list: (weak reference to the innermost, the scope around it), or None.
Scope: TypeAlias = "tuple[Any, Scope] | None"
F = TypeVar("F", bound=Callable[..., Any])


class Mode(threading.local):
    """The settings of the current thread."""

    def __init__(self) -> None:
        self.grad_enabled = True
        self.detect_anomaly = False
        self.scope: Scope = None
        if np.__version__ in ("2.1.0", "2.1.1"):  # they start each new thread with NumPy 1's dtype rules
            vars(np)["_set_promotion_state"]("weak")


mode = Mode()


def is_grad_enabled() -> bool:
    """Whether operations in this thread are being recorded for a backward pass."""
    return mode.grad_enabled


def is_anomaly_enabled() -> bool:
    """Whether a NaN in a backward pass in this thread is an error."""
    return mode.detect_anomaly


class _GradMode:
    """Sets the mode inside a `with` block or a decorated function."""

    enabled: bool
    _outer: list[bool]

    def __new__(cls, function: Any = None) -> Self:
        self = super().__new__(cls)
        self._outer = []
        # @no_grad works without its brackets.
        return cast(Self, self(function)) if callable(function) else self

    def __enter__(self) -> None:
        self._outer.append(mode.grad_enabled)
        mode.grad_enabled = self.enabled

    def __exit__(self, *exception: object) -> None:
        mode.grad_enabled = self._outer.pop()

    def __call__(self, function: F) -> F:
        enabled = self.enabled

        def call(*args: Any, **kwargs: Any) -> Any:
            with set_grad_enabled(enabled):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            generator = function(*args, **kwargs)
            resume, message = generator.send, None
            while True:
                try:
                    with set_grad_enabled(enabled):  # the mode must not reach the caller between items
                        item = resume(message)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, message = generator.send, (yield item)
                except BaseException as error:
                    resume, message = generator.throw, error

        return cast(F, functools.wraps(function)(generate if inspect.isgeneratorfunction(function) else call))


class no_grad(_GradMode):
    """Record nothing inside this block or decorated function."""

    enabled = False


class enable_grad(_GradMode):
    """Record operations inside this block or decorated function, even within `no_grad`."""

    enabled = True


class inference_mode(_GradMode):
    """The same as `no_grad`, unless `mode` is False."""

    def __new__(cls, mode: Any = True) -> Self:
        return cast(Self, no_grad(mode)) if callable(mode) else super().__new__(cls)

    def __init__(self, mode: bool = True) -> None:
        self.enabled = not mode


class set_grad_enabled(_GradMode):
    """Switch recording on or off: from now on, or only within a `with` block or decorated function."""

    def __new__(cls, mode: bool) -> Self:
        return super().__new__(cls)

    def __init__(self, mode: bool) -> None:
        self.enabled = bool(mode)
        super().__enter__()

    def __enter__(self) -> None:
        if not self._outer:
            super().__enter__()

    def __call__(self, function: F) -> F:
        self.__exit__()
        return super().__call__(function)


class set_detect_anomaly:
    """Make a NaN in a backward pass an error instead of a warning: from now on, or within a block."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._outer = _swap_anomaly_mode(mode and check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _swap_anomaly_mode(self._outer)


class detect_anomaly(set_detect_anomaly):
    """Within this block, a NaN in a backward pass is an error that names the op and line behind it."""

    def __init__(self, check_nan: bool = True) -> None:
        self._check_nan = check_nan

    def __enter__(self) -> None:
        self._outer = _swap_anomaly_mode(self._check_nan)


def _swap_anomaly_mode(enabled: bool) -> bool:
    outer, mode.detect_anomaly = mode.detect_anomaly, enabled
    return outer
