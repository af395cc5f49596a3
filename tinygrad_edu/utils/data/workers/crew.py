"""A DataLoader's workers, who give a batch each in turn."""

from __future__ import annotations

import itertools
import multiprocessing
import os
import sys
import time
import weakref
from collections import deque
from collections.abc import Iterator
from typing import Any

from tinygrad_edu.utils.data.workers.copied import CopiedWorker
from tinygrad_edu.utils.data.workers.forked import PATIENCE_SECONDS, ForkedWorker, MetBreakpoint
from tinygrad_edu.utils.data.workers.worker import Failure, RanDry, Worker


def can_fork(context: Any) -> bool:
    """Whether workers can be forked here. On macOS a fork may crash, so it is used only if asked for."""
    monitoring = getattr(sys, "monitoring", None)
    debugging = sys.gettrace() or (monitoring and monitoring.get_tool(monitoring.DEBUGGER_ID))
    if debugging or not hasattr(os, "fork") or sys.platform in ("emscripten", "wasi"):
        return False
    if isinstance(context, str):
        method: str | None = context
    else:
        method = (context or multiprocessing).get_start_method(allow_none=True)
    wanted = method == "fork" if method else sys.platform == "linux"
    return wanted and not multiprocessing.current_process().daemon


class Crew(Iterator[Any]):
    """Keeps `ahead` requests waiting with each worker. Their processes end when the crew is dropped."""

    def __init__(
        self, workers: list[Worker], fork: bool, ahead: int, timeout: float, persistent: bool
    ) -> None:
        self._workers, self._ahead, self._timeout, self._persistent = workers, ahead, timeout, persistent
        processes: list[ForkedWorker] = []
        self._end_processes = weakref.finalize(self, _end, processes, os.getpid())
        processes.extend(map(ForkedWorker, workers if fork else []))
        self.members: list[ForkedWorker | CopiedWorker] = [*processes] or [*map(CopiedWorker, workers)]
        self._turns: deque[int] = deque()  # who has each request that is waiting, oldest first

    def begin(self, order: Iterator[Any] | None) -> Crew:
        """Start a pass, over the positions in `order` or, without one, over each worker's stream."""
        while self._turns:  # left from a pass that was broken off
            self._answer(self._turns.popleft())
        self._requests = [itertools.count() if order is None else order for _ in self.members]
        for number in list(range(len(self.members))) * self._ahead:
            self._ask(number)
        return self

    def __next__(self) -> Any:
        while self._turns:
            answer = self._answer(number := self._turns.popleft())
            if isinstance(answer, RanDry):
                continue
            self._ask(number)
            if isinstance(answer, Failure):
                raise answer.error()
            return answer
        if not self._persistent:
            self._dismiss()
        raise StopIteration

    def _ask(self, number: int) -> None:
        for request in itertools.islice(self._requests[number], 1):
            self.members[number].ask(request)
            self._turns.append(number)

    def _answer(self, number: int) -> Any:
        member = self.members[number]
        try:
            return member.answer(self._timeout)
        except MetBreakpoint:  # go on with that worker here, where the debugger has the keyboard
            self.members[number] = CopiedWorker(self._workers[number], member.waiting)
        except BaseException:  # Ctrl-C, or a lost worker: an answer may be half read
            self._dismiss()
            raise
        return self._answer(number)

    def _dismiss(self) -> None:
        self.members, self._turns = [], deque()
        self._end_processes()


def _end(processes: list[ForkedWorker], owner: int) -> None:
    if os.getpid() == owner:  # a later fork has a copy of the crew, and may drop it
        deadline = time.monotonic() + PATIENCE_SECONDS
        for process in processes:
            process.hang_up()
        for process in processes:
            process.end(deadline)
