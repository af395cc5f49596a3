"""The seam around `forward`, and the one door for all that makes, changes or reads a tensor's numbers.

Ops come through `run_forward`. What has no derivative comes through `compute`, `write` or `read`, and numbers
from outside through `wrap`. Each of `onlookers` is told of every passage, of each node's `backward`, and
of each draw from a generator.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeGuard

import numpy as np

from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.op import Array, Op, Pointwise, Value
from tinygrad_edu.autograd.support import channels_last
from tinygrad_edu.autograd.support.failures import find_blowup, noting, quietly, shape_error
from tinygrad_edu.autograd.support.source import is_library_file
from tinygrad_edu.autograd.support.storage import (
    SMALL,
    Storage,
    constants_among,
    has_own_layout,
    note_cut,
    pass_on_cut,
)

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class Passage(NamedTuple):
    """One call that has just come through the door: `result = function(*arrays)`."""

    kind: Literal["forward", "arrive", "backward", "compute", "write", "read", "wrap", "draw"]
    function: Any  # for the first three kinds, the Op. A gradient arrives, and is then given to backward
    operands: Sequence[Any]  # Tensors, where `arrays` has their arrays
    arrays: Sequence[Any]
    result: Any


onlookers: list[Callable[[Passage], None]] = []
inspectors: dict[
    type[Op], Callable[[Op, list[Array]], None]
] = {}  # shown each new node of a kind, scalars apart


class Registered:
    """What the layers above have handed down, so that this file need not import them."""

    tensor_type: type[Tensor]
    run_own_op: Callable[[Op, list[Array]], tuple[Array, bool]]
    check_pass: Callable[[Tensor, Array, list[Op]], None]  # given the loss, the seed and the visited nodes
    advise_on_type: Callable[[Any], str]  # for a value that is no Tensor
    advise_on_dtypes: Callable[[Tensor, Tensor], str]


registered = Registered()
_library_ops: set[type[Op]] = set()
_allocate = object.__new__


def run_forward(op: Op, operands: Sequence[Any]) -> tuple[Tensor, list[Array], Sequence[Op | None]]:
    """`plain_forward` in `op.py`, with views, grad mode, memory order, source lines and the evidence for a NaN."""
    if op.storages is not None:
        raise RuntimeError(
            f"This {type(op).__name__} is already a node of a graph, and an Op stands for one use only. "
            f"Make a new one each time: {type(op).__name__}().apply(...)."
        )
    arrays: list[Array] = []
    parents: list[Op | None] = []
    storages: list[Any] = []
    tensor_type, recording = registered.tensor_type, mode.grad_enabled
    for operand in operands:
        if isinstance(operand, tensor_type):
            arrays.append(operand._array)
            if recording:
                if operand._view is not None:  # it is part of a tensor that may have been changed in place
                    operand._view.catch_up(operand)
                parents.append(operand._node)
                storages.append(operand._storage)
        else:  # a plain number, which has no history
            arrays.append(operand)
            parents.append(None)
            storages.append(None)

    if type(op) in _library_ops or _is_library_op(type(op)):
        context = noting()
        try:
            out = np.asarray(context.run(op.forward, *arrays))
        except ValueError as problem:
            raise shape_error(type(op).__name__, arrays, problem) from None
        objected = len(context) > 1
    else:
        out, objected = registered.run_own_op(op, arrays)

    # `wrap` and `user_source` are written out here, where two calls would add a tenth to a small op.
    result = _allocate(tensor_type)
    result._array = out
    result._storage = storage = Storage()
    result._node = result._view = result._grad = None
    if objected:
        storage.blowup = find_blowup(type(op).__name__, arrays, out)
    if not out.flags.c_contiguous:  # some ops order their memory in a way of their own, for speed
        storage.own_layout = not isinstance(op, Pointwise) or has_own_layout(operands)
    if out.ndim == 4:
        channels_last.follow(op, operands, result)
    if onlookers:
        announce("forward", op, operands, arrays, out)
    if not (recording and any(parents)):
        pass_on_cut(storage, operands)  # lets debug.why_no_grad say why there is no node
        return result, arrays, ()

    frame = sys._getframe(2)
    while is_library_file[frame.f_code.co_filename] and (caller := frame.f_back):
        frame = caller
    storages.append(storage)
    op.storages = storages
    op.dtype = out.dtype
    op.source = frame.f_code, frame.f_lasti
    op.scope = mode.scope
    if None in parents and len(op.saves) < len(parents):  # so that debug.explain can show them
        is_small = out.size <= SMALL and isinstance(op, Pointwise)  # and so are all its operands
        storage.constants = arrays if is_small else constants_among(arrays, parents)
    if out.ndim and type(op) in inspectors:
        inspectors[type(op)](op, arrays)
    return result, arrays, parents


def _is_library_op(kind: type[Op]) -> bool:
    if all(is_library_file[method.__code__.co_filename] for method in (kind.forward, kind.backward)):
        _library_ops.add(kind)
    return kind in _library_ops


def compute(
    function: Callable[..., Array], *operands: Any, cut_by: str = "a conversion to integers or a comparison"
) -> Tensor:
    """A Tensor of `function(*arrays)`, which has no gradient: a comparison, a search or a random draw."""
    arrays, storage = list(operands), Storage()
    for position, x in enumerate(operands):
        if isinstance(x, Value):
            arrays[position] = x._array
            if x._node is not None:
                note_cut(storage, cut_by, x._node)
    try:
        out = np.asarray(quietly().run(function, *arrays))
    except ValueError as problem:
        raise shape_error(function.__name__, arrays, problem) from None
    if not out.flags.c_contiguous:
        storage.own_layout = has_own_layout(operands)
    if onlookers:
        announce("compute", function, operands, arrays, out)
    return wrap(out, storage)


def compute_several(function: Callable[..., Sequence[Array]], *operands: Any) -> tuple[Tensor, ...]:
    """`compute`, for a function that gives several arrays."""
    arrays = [x._array if isinstance(x, Value) else x for x in operands]
    results = tuple(quietly().run(function, *arrays))
    if onlookers:
        announce("compute", function, operands, arrays, results)
    return tuple(wrap(result, Storage()) for result in results)


def write(function: Callable[..., Any], *operands: Any) -> None:
    """Run `function(*arrays)`, which changes some of them in place."""
    arrays = []
    for x in operands:
        arrays.append(x._array if isinstance(x, Value) else x)
    quietly().run(function, *arrays)
    if onlookers:
        announce("write", function, operands, arrays, None)


def read(function: Callable[..., Any], *operands: Any) -> Any:
    """`function(*arrays)`, for Python to use: a number, an index, the answer to an `if`, or a check that raises."""
    arrays = []
    for x in operands:
        arrays.append(x._array if isinstance(x, Value) else x)
    result = function(*arrays)
    if onlookers:
        announce("read", function, operands, arrays, result)
    return result


def wrap(array: Array, storage: Storage | None = None) -> Tensor:
    """A Tensor on this very ndarray, outside any graph. Without a storage, its numbers come from no tensor."""
    x = _allocate(registered.tensor_type)
    x._array, x._storage, x._node, x._view, x._grad = array, storage or Storage(), None, None, None
    if onlookers and storage is None:
        announce("wrap", None, (), (), array)
    return x


def share(array: Array) -> Tensor:
    """A Tensor on the memory of a user's ndarray, which they may go on changing."""
    view = array.view(np.ndarray)
    if onlookers:
        announce("compute", np.ndarray.view, (array, np.ndarray), (array, np.ndarray), view)
    return wrap(view, Storage())


def announce(*passage: Any) -> None:
    """Tell the onlookers."""
    for onlooker in list(onlookers):
        onlooker(Passage(*passage))


def is_tensor(obj: object) -> TypeGuard[Tensor]:
    """Whether `obj` is a Tensor."""
    return isinstance(obj, Value)
