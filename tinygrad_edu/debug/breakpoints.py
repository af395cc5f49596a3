"""Stopping a backward pass in the debugger, at one chosen derivative."""

from __future__ import annotations

import difflib
import functools
import re
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from tinygrad_edu import kernels
from tinygrad_edu.autograd import Function
from tinygrad_edu.autograd.function import FunctionCall
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import own_ops
from tinygrad_edu.autograd.support.around_backward import watchers
from tinygrad_edu.autograd.support.storage import note_event
from tinygrad_edu.debug.formatting import listing
from tinygrad_edu.debug.graph import modules_of, node_of, op_name, quote
from tinygrad_edu.debug.stepping import rehearsing
from tinygrad_edu.nn import Module
from tinygrad_edu.tensor import Tensor

# What users call an op, where that is not the name of its class.
_SYNONYMS = {
    "conv": "convolution",
    "convtranspose": "transposedconvolution",
    "bce": "binarycrossentropy",
    "bcewithlogits": "binarycrossentropywithlogits",
    "mm": "matmul",
    "bmm": "matmul",
    "view": "reshape",
    "transpose": "permute",
}


def break_at(target: Tensor | Module | str | type) -> Breakpoint:
    """Stop the next backward pass that reaches the derivative of a tensor, a module or an op such as "relu".

    It stops once, through `breakpoint()`, one step before the op's own `backward`.
    """
    if isinstance(target, Tensor):
        if (node := node_of(target)) is None:
            raise ValueError(
                "This tensor does not require grad, so no backward pass will reach it. "
                "debug.why_no_grad(loss, tensor) says why."
            )
        number = node.number  # holding the node itself would keep its whole graph alive
        return Breakpoint(lambda node: node.number == number)
    if isinstance(target, Module):
        parts = {id(module): module for module in target.modules()}  # a ModuleList never runs, but they do
        return Breakpoint(lambda node: any(id(module) in parts for module in modules_of(node)))
    if isinstance(target, type) and issubclass(target, Op | Function | Module):
        target = target.__name__
    if not isinstance(target, str):
        raise TypeError(f'break_at takes a Tensor, a Module or an op name such as "relu", not {target!r}')
    wanted = _checked_key(target)
    return Breakpoint(lambda node: wanted in map(_key, _aliases(node)))


class Breakpoint:
    """A stop that is waiting for its node. `remove()` cancels it, as does leaving a `with` block."""

    def __init__(self, matches: Callable[[Op], bool]) -> None:
        self._matches = matches
        watchers.append(self._watch)
        note_event()  # for a pass that is already under way

    def remove(self) -> None:
        """Cancel the stop, if it has not happened yet."""
        if self._watch in watchers:
            watchers.remove(self._watch)

    def __enter__(self) -> Breakpoint:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()

    def _watch(self, node: Op, grad: Array, derivative: Callable[..., Array]) -> Callable[..., Array] | None:
        if rehearsing.get() or not self._matches(node):
            return None
        self.remove()
        print(f"break_at: {op_name(node)}, made at {quote(node.source)}. Step in to reach its backward.")
        if isinstance(node, FunctionCall):
            return functools.partial(_stop_inside_adapter, node, derivative)
        if own_ops.is_own(node):
            return functools.partial(_stop_inside_guard, node, derivative)
        return functools.partial(_stop_plainly, node, derivative)


def stop_before(node: Op, backward: Callable[..., Any], /, *grad_and_saved: Any) -> Any:
    """Where the debugger opens. `node` is the op, and the next line calls its derivative."""
    open_debugger = sys.__breakpointhook__ if _breakpoint_is_deaf() else breakpoint
    open_debugger()
    return backward(*grad_and_saved)  # step in here


def _breakpoint_is_deaf() -> bool:
    """Jupyter hands `breakpoint()` to debugpy, which does nothing unless an editor's debugger is attached."""
    is_debugpys = str(getattr(sys.breakpointhook, "__module__", "")).startswith("debugpy.")
    return is_debugpys and not sys.modules["debugpy"].is_client_connected()


def _stop_plainly(node: Op, derivative: Callable[..., Array], *grad_and_saved: Any) -> Array:
    """Stop with the kernels' definitions in force, so that stepping further shows those."""
    with kernels.plain():
        return stop_before(node, derivative, *grad_and_saved)


def _stop_inside_guard(node: Any, guarded: Callable[..., Array], *grad_and_saved: Any) -> Array:
    """Stop at the `backward` of a user's Op, and not at the checks around it."""
    node.backward = functools.partial(stop_before, node, node.backward)
    try:
        return guarded(*grad_and_saved)
    finally:
        del node.backward


def _stop_inside_adapter(node: Any, adapter: Callable[..., Array], grad: Array) -> Array:
    """Stop at the `backward` that the user wrote, and not at the adapter that calls it."""
    function = node.function
    node.function = SimpleNamespace(
        __name__=function.__name__, backward=functools.partial(stop_before, node, function.backward)
    )
    try:
        return adapter(grad)
    finally:
        node.function = function


def _aliases(node: Op) -> Iterator[str]:
    yield op_name(node)
    yield node.name()
    yield from (type(module).__name__ for module in modules_of(node))


def _key(name: str) -> str:
    """One spelling for `cross_entropy`, `CrossEntropy` and `CrossEntropyLoss`, or `conv2d` and `Convolution`."""
    key = re.sub(r"(loss|[123]d)?(backward\d*)?$", "", name.lower().replace("_", ""), count=1)
    return _SYNONYMS.get(key, key)


def _checked_key(name: str) -> str:
    """Refuse a name that no node can have, since a stop that never comes looks like a pass that skips it."""
    known = {_key(kind.__name__): kind.__name__ for base in (Module, Function, Op) for kind in _family(base)}
    if _key(name) not in known and not re.search(r"Backward\d$", name):
        close = [known[key] for key in difflib.get_close_matches(_key(name), known)]
        raise ValueError(
            f"No op is called {name!r}. {f'The closest names are {listing(close)}. ' if close else ''}"
            "Some functions are composed of other ops: print(debug.explain(loss)) names those in a graph."
        )
    return _key(name)


def _family(base: type) -> Iterator[type]:
    kinds: list[type] = base.__subclasses__()
    for kind in kinds:
        yield kind
        yield from _family(kind)
