"""A worker in a process of its own, which loads batches while the main program trains."""

from __future__ import annotations

import contextlib
import multiprocessing
import pickle
import signal
import socket
import sys
import threading
import time
from collections import deque
from queue import SimpleQueue
from typing import Any

from tinygrad_edu.utils.data.workers.worker import Worker, running

PATIENCE_SECONDS = 5  # for a worker to finish its batch, which may be writing a file, before it is killed


class MetBreakpoint(BaseException):
    """The data set called for a debugger, which cannot be typed to in another process."""


class ForkedWorker:
    """Forks, which gives the worker its copy of everything, and then talks to it over a pair of sockets."""

    def __init__(self, worker: Worker) -> None:
        self.waiting: deque[Any] = deque()
        self._line, theirs = socket.socketpair()
        self._process = multiprocessing.get_context("fork").Process(
            target=_serve, args=(worker, theirs, self._line), daemon=True
        )
        with theirs:
            self._process.start()
        self._answers = self._line.makefile("rb")

    def ask(self, request: Any) -> None:
        """Add to the requests that are `waiting`."""
        self.waiting.append(request)
        with contextlib.suppress(ConnectionError):  # `answer` will report that the worker has gone
            self._line.sendall(pickle.dumps(request))

    def answer(self, timeout: float) -> Any:
        """The answer to the oldest request."""
        self._line.settimeout(timeout or None)
        try:
            answer = pickle.load(self._answers)
        except TimeoutError:
            self._process.kill()
            raise RuntimeError(f"DataLoader timed out after {timeout} seconds") from None
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            self._process.join(PATIENCE_SECONDS)
            raise RuntimeError(
                f"DataLoader worker (pid(s) {self._process.pid}) exited unexpectedly, with code "
                f"{self._process.exitcode}. It may have run out of memory. Use num_workers=0 to see the cause."
            ) from None
        self._line.settimeout(None)
        if answer is MetBreakpoint:
            raise MetBreakpoint
        self.waiting.popleft()
        return answer

    def hang_up(self) -> None:
        """Tell the worker to end."""
        with self._line, self._answers, contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)

    def end(self, deadline: float) -> None:
        """Wait for the process, and kill it if it is still there at this `time.monotonic()`."""
        self._process.join(max(deadline - time.monotonic(), 0))
        self._process.kill()
        self._process.join()


def _serve(worker: Worker, line: socket.socket, other_end: socket.socket) -> None:
    """The worker's whole life. It ends when the main program hangs up, or dies."""
    other_end.close()
    line.settimeout(None)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main program to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.addaudithook(_refuse_debuggers)
    running.worker, requests, answers = worker, line.makefile("rb"), SimpleQueue[bytes]()
    threading.Thread(target=_send, args=(answers, line), daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        try:
            worker.start()
            while True:
                request = pickle.load(requests)
                line.send(b"")  # fails if nobody wants the answer any more
                answer = worker.answer(request)
                print(end="", flush=True)
                answers.put(answer)
        except MetBreakpoint:
            answers.put(pickle.dumps(MetBreakpoint))
            requests.read()  # until the main program hangs up


def _send(answers: SimpleQueue[bytes], line: socket.socket) -> None:
    """Runs in a thread, so that the next batch can be made before the main program has taken this one."""
    with contextlib.suppress(ConnectionError):
        while True:
            line.sendall(answers.get())


def _refuse_debuggers(event: str, args: Any) -> None:
    if event in ("builtins.breakpoint", "pdb.Pdb"):
        raise MetBreakpoint
