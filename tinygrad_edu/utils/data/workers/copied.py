"""A worker in this process, for where there is no safe fork: Windows, macOS, a browser, or under a debugger.

Starting a fresh Python there, as PyTorch does, would fail in a notebook and in a script with no `__main__` guard.
"""

from __future__ import annotations

import copyreg
import io
import pickle
import random
import types
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tinygrad_edu.generator import Generator, default_generator
from tinygrad_edu.utils.data.workers.worker import Worker, get_worker_info, running


class CopiedWorker:
    """Works on a copy of the data set when an answer is wanted, with its generators in place of the program's."""

    def __init__(self, worker: Worker, waiting: Iterable[Any] = ()) -> None:
        self.waiting = deque(waiting)
        self._worker = copy_of(worker)
        self._generators = vars(Generator()), random.getstate(), np.random.get_state(legacy=False)
        self._run(self._worker.start)

    def ask(self, request: Any) -> None:
        """Add to the requests that are `waiting`."""
        self.waiting.append(request)

    def answer(self, timeout: float) -> Any:
        """The answer to the oldest request."""
        return pickle.loads(self._run(self._worker.answer, self.waiting.popleft()))

    def _run(self, function: Callable[..., Any], *args: Any) -> Any:
        outer, running.worker = get_worker_info(), self._worker
        self._swap_generators()
        try:
            return function(*args)
        finally:
            self._swap_generators()
            running.worker = outer

    def _swap_generators(self) -> None:
        ours, python, numpy = self._generators
        self._generators = vars(default_generator), random.getstate(), np.random.get_state(legacy=False)
        default_generator.__dict__ = ours
        random.setstate(python)
        np.random.set_state(numpy)


def copy_of(original: Any) -> Any:
    """A deep copy that shares what cannot be copied, such as an open file, where `copy.deepcopy` would fail."""
    file, shared = io.BytesIO(), list[Any]()

    class Writer(pickle.Pickler):
        def persistent_id(self, obj: Any) -> int | None:
            if type(obj) in _PLAIN or not _is_shared(obj):
                return None
            shared.append(obj)
            return len(shared) - 1

    class Reader(pickle.Unpickler):
        def persistent_load(self, pid: int) -> Any:
            return shared[pid]

    arrays: list[pickle.PickleBuffer] = []  # kept out of the file, so that each is copied only once
    Writer(file, protocol=5, buffer_callback=arrays.append).dump(original)
    file.seek(0)
    return Reader(file, buffers=(bytearray(array.raw()) for array in arrays)).load()


_PLAIN = {type(None), bool, int, float, str, bytes, tuple, list, dict, set, frozenset, pickle.PickleBuffer}
_GENERATORS = {id(default_generator), id(vars(random)["_inst"]), id(vars(np.random.mtrand)["_rand"])}


def _is_shared(obj: Any) -> bool:
    if isinstance(obj, np.ndarray):  # these two kinds may be far larger than the memory that they use
        return isinstance(obj, np.memmap) or not obj.flags.writeable
    if isinstance(obj, type | types.FunctionType) or type(obj) is object or id(obj) in _GENERATORS:
        return True
    try:
        return type(obj) not in copyreg.dispatch_table and isinstance(obj.__reduce_ex__(5), str)
    except Exception:  # it cannot be pickled
        return True
