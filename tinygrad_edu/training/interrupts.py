"""Being asked to stop: by Ctrl-C, or by the SIGTERM that a job scheduler, `timeout` or a shutdown sends."""

from __future__ import annotations

import os
import signal
import threading
from typing import Any, Self

_USUAL: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


class Terminated(KeyboardInterrupt):
    """SIGTERM, raised as a kind of Ctrl-C so that both take one path."""


class Interrupts:
    """Within its `with` block, either signal raises KeyboardInterrupt. A program's own handlers are left alone.

    With `wait`, the first signal is only noted as `waiting`, for the program to raise at a safe moment.
    """

    def __init__(self, wait: bool = False) -> None:
        self.wait, self.process = wait, os.getpid()
        self.waiting: KeyboardInterrupt | None = None
        self._replaced: dict[int, Any] = {}

    def __call__(self, number: int, frame: object) -> None:
        if os.getpid() != self.process:  # a forked worker has nothing to save
            signal.signal(number, _USUAL[number])
            signal.raise_signal(number)
        interrupt = Terminated() if number == signal.SIGTERM else KeyboardInterrupt()
        if self.waiting or not self.wait:
            raise interrupt
        self.waiting = interrupt

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number, usual in _USUAL.items():
                if (handler := signal.getsignal(number)) is usual or isinstance(handler, Interrupts):
                    self._replaced[number] = signal.signal(number, self)
        return self

    def __exit__(self, *_: object) -> None:
        while self._replaced:
            signal.signal(*self._replaced.popitem())
