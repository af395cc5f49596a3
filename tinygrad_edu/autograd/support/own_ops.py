"""Guarding a learner's own `Op`, so that a slip in it gives an error and never a wrong gradient.

Its methods get copies of the arrays, so they may change, keep or return them. What it keeps on `self` is held
apart from the node's own attributes, and what it returns is checked.
"""

from __future__ import annotations

import contextvars
import copy
import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.failures import fits_into, has_objected, noting_within, shape_error
from tinygrad_edu.autograd.support.storage import Storage
from tinygrad_edu.autograd.support.traced import Traced

_NODE_ATTRIBUTES = frozenset([*Op.__annotations__, "careful", "owns_grad"])
_DEEPEST = 4  # how far into containers a kept value is looked for


class RunsUsersCode(Op):
    """A library op whose `backward` calls the user's code, which must see the context of its caller."""

    careful = True


def is_own(node: Op) -> bool:
    """Whether a user wrote this op."""
    return hasattr(node, "own_state")


def run_forward(op: Any, arrays: list[Array]) -> tuple[Array, bool]:
    """The result of `forward`, and whether NumPy objected to a value on the way."""
    vars(op).pop("own_state", None)
    settings: list[Any] = []
    _with_floats_replaced(vars(op), lambda value: settings.append(value))
    context = noting_within(contextvars.copy_context())
    try:
        out = context.run(op.forward, *_copies(arrays))
    except ValueError as problem:
        if "broadcast together" not in str(problem):
            raise
        raise shape_error(type(op).__name__, arrays, problem) from problem
    if not isinstance(out, np.ndarray | np.generic | int | float):
        raise TypeError(
            f"{type(op).__name__}.forward must return one NumPy array, not {_described(out)}. "
            "To work on Tensors or give several results, write an autograd.Function."
        )
    out = np.array(out, dtypes.get_default_dtype().numpy if type(out) is float else None, order="C")
    dtypes.from_numpy_dtype(out.dtype)
    op.own_state = dict(vars(op)), settings
    op.careful, op.hooks = True, None
    op.keeps = ("kept", "own_state") if getattr(op, "kept", None) is not None else ()
    return out, has_objected(context)


def guarded(node: Op, caller: contextvars.Context) -> Callable[..., Array]:
    """The op's `backward`, among its checks."""
    return functools.partial(noting_within(caller.copy()).run, run_backward, node)


def run_backward(node: Any, *arguments: Array) -> Array:
    """Call `backward` on copies, and check what it returns."""
    with _OwnState(node, type(arguments[0]) is Traced):
        shares = node.backward(*_copies(arguments))  # step in here
    return _checked(node, shares)


class _OwnState:
    """Within this block `self` holds what `forward` left there, even under names that the node also uses."""

    def __init__(self, node: Any, recording: bool) -> None:
        state, settings = node.own_state
        self.node, self.hidden = node, state.keys() if recording else state.keys() & _NODE_ATTRIBUTES
        self.state = _with_floats_replaced(state, _refusing(node, settings)) if recording else state

    def __enter__(self) -> None:
        self.before = vars(self.node).copy()
        vars(self.node).update(self.state)

    def __exit__(self, *exception: object) -> None:
        for name in self.hidden:
            vars(self.node)[name] = self.before[name]


def _copies(arrays: Iterable[Array]) -> Iterable[Array]:
    return map(copy.copy, arrays)


def _described(value: Any) -> str:
    return "None (is a `return` missing?)" if value is None else f"a {type(value).__name__}"


def _checked(node: Op, returned: Any) -> tuple[Array, ...]:
    name, shares = type(node).__name__, returned if isinstance(returned, tuple) else (returned,)
    count = len(node.parents)
    if returned is None or any(node.parents[len(shares) :]) or any(x is not None for x in shares[count:]):
        raise RuntimeError(
            f"{name}.backward must return a gradient for each operand, as a tuple if there are several. "
            f"It has {count}, and returned {_described(returned) if returned is None else len(shares)}."
        )
    checked = []
    for parent, share in zip(node.parents, shares, strict=False):
        if parent is not None and share is not None:
            if not isinstance(share, Traced | np.ndarray | np.generic | int | float):
                raise TypeError(f"{name}.backward must return NumPy arrays, not {_described(share)}.")
            share = share if type(share) is Traced else np.array(share, parent.dtype)
            if not fits_into(parent.shape, share.shape):
                raise RuntimeError(
                    f"{name}.backward returned shape {share.shape} for an operand of shape {parent.shape}"
                )
        checked.append(share)
    return tuple(checked)


class Unfollowable(Op):
    """out = a value that a learner's `forward` kept on self

    grad_operands = an error, since nothing recorded how the value depends on them
    """

    def __init__(self, owner: str) -> None:
        self.owner = owner

    def forward(self, value: Array, *operands: Array) -> Array:
        return np.array(value)

    def backward(self, grad: Array) -> Array:
        raise RuntimeError(
            f"{self.owner}.backward uses a value that forward kept on self, so it has no second derivative: "
            "nothing recorded how that value depends on the operands. Name `out` or the operands as "
            "parameters of backward, and compute it from those. If it is a constant, set it in __init__."
        )


def _refusing(node: Op, settings: list[Any]) -> Callable[[Any], Any]:
    """A function that gives a kept value a node which refuses to be differentiated."""
    operands = [wrap(np.zeros(()), Storage()) for _ in node.parents]
    for operand, parent in zip(operands, node.parents, strict=True):
        operand._node = parent

    def refuse(value: Any) -> Any:
        if any(value is setting for setting in settings):
            return value
        kept = np.asarray(value, node.dtype if type(value) is float else None)
        return Traced(Unfollowable(type(node).__name__).apply(kept, *operands))

    return refuse


def _with_floats_replaced(value: Any, replace: Callable[[Any], Any], depth: int = 0) -> Any:
    if isinstance(value, float | np.floating) or (isinstance(value, np.ndarray) and value.dtype.kind == "f"):
        return replace(value)
    inner = functools.partial(_with_floats_replaced, replace=replace, depth=depth + 1)
    if depth > _DEEPEST or callable(value) or isinstance(value, type(np)):
        return value
    if isinstance(value, dict):
        return {key: inner(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(list(map(inner, value)))
    if type(value).__module__.startswith("tinygrad_edu") or not hasattr(value, "__dict__"):
        return value
    twin = copy.copy(value)
    if twin is not value:
        vars(twin).update(inner(vars(value)))
    return twin
