"""Running code around every `Op.apply` for a while. While nothing asks for that, it costs nothing."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tinygrad_edu.autograd.op import Op

# Given the call to make, the op and its operands.
Wrapper = Callable[[Callable[[], Any], Op, tuple[Any, ...]], Any]

_plain_apply = Op.apply
wrappers: list[tuple[int, Wrapper]] = []


def _wrapped_apply(op: Op, *operands: Any) -> Any:
    call = functools.partial(_plain_apply, op, *operands)
    for thread, wrapper in wrappers:
        if thread == threading.get_ident():
            call = functools.partial(wrapper, call, op, operands)
    return call()


@contextmanager
def around_apply(wrapper: Wrapper) -> Iterator[None]:
    """Within this block, each op of this thread is applied through the wrapper."""
    wrappers.append(entry := (threading.get_ident(), wrapper))
    Op.apply = _wrapped_apply  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        wrappers.remove(entry)
        if not wrappers:
            Op.apply = _plain_apply  # type: ignore[method-assign]
