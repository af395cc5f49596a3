"""One recording, ready to run: from tensors to the program's arrays, and from its arrays back to tensors."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.storage import Storage, mark_written
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.capturing import blowups
from tinygrad_edu.capturing.program import Program
from tinygrad_edu.capturing.surroundings import PLAIN, Surroundings
from tinygrad_edu.capturing.tape import Line, Tape
from tinygrad_edu.debug.graph import graph_of, is_freed
from tinygrad_edu.tensor import Tensor

# Given the program's results and the tensors that it read.
Rebuild = Callable[[Sequence[Array], list[Tensor]], Any]


def flatten(value: Any, tensors: list[Tensor]) -> Hashable:
    """All about some arguments but the numbers in their tensors. The tensors are added to the list."""
    if isinstance(value, Tensor):
        tensors.append(value)
        array, node = exposed(value) if value._storage.own_layout else value._array, value._node
        return (
            array.shape,
            array.strides,
            array.dtype,
            node and (not node.parents, node.hooks),
            value._grad is None,
            value._storage.channels_last,
        )
    if isinstance(value, tuple | list):
        return type(value), *map(flatten, value, itertools.repeat(tensors))
    if isinstance(value, dict):
        return tuple(value), flatten(list(value.values()), tensors)
    if isinstance(value, np.ndarray):
        raise TypeError("A captured step takes tensors, not NumPy arrays. Pass torch.from_numpy(array).")
    return repr(value) if isinstance(value, PLAIN) else id(value)


class Replay:
    """A recording, with the conditions under which it holds."""

    def __init__(self, tape: Tape, arguments: list[Tensor], surroundings: Surroundings, result: Any) -> None:
        self.surroundings = surroundings
        self.allowed = self.calls_left = 0  # replays between one recording and the next
        given = set(arguments)
        self._outside = [x for x in tape.start if x not in given or x in surroundings.tensors]
        self._pool = [*arguments, *self._outside]
        place = {x: at for at, x in reversed(list(enumerate(self._pool)))}
        self._had_no_grad = [tape.start[x].grad is None for x in self._outside]
        self._sharing = _sharing([tape.start[x].array for x in self._pool])
        self._may_share = self._sharing != list(range(len(self._pool))) or any(x._node for x in arguments)
        self._written = [place[x] for x, start in tape.start.items() if x._storage.version != start.version]

        self._tape, self._place, self._results = tape, place, list[Any]()
        regraded = [x for x, start in tape.start.items() if x._grad is not start.grad]
        self._grads = [(place[x], None if x._grad is None else self._number(x._grad)) for x in regraded]
        self._rebuild = self._plan(result)
        for x in arguments:
            if (x._node, id(x._array)) != (tape.start[x].node, id(tape.start[x].array)) or (
                x._node and x._node.hooks
            ):
                tape.must_run_eagerly = "it changes what an argument is, or an argument has a hook"
        self.lines = [*tape.lines, Line("return", None, [self._results, self._grads, _outline(result, tape)])]
        self.must_run_eagerly = tape.must_run_eagerly
        self._scratch, self._ops = tape.scratch, [op for op in tape.outputs if op.keeps]

    def write_program(self, name: str, count: int) -> None:
        """Make the code, whose first `count` parameters stand for the arguments."""
        inputs, arguments = self._tape.inputs, set(self._pool[:count])
        first = [x for x, (tensor, path) in inputs.items() if tensor in arguments and path == "_array"]
        self.program = Program(self._tape, name, first, self._results)
        self._loads = [
            (_loader(inputs[x][1], x in self.program.scalars), self._place[inputs[x][0]])
            for x in self.program.parameters
        ]

    def forget_values(self) -> None:
        """Keep the lines, for comparing, but none of the numbers that they were recorded with."""
        for variable in self._tape.all_variables:
            variable.array = None
        del self._tape, self._place, self._pool

    def allow(self, replays: int) -> None:
        """A second recording has agreed with this one."""
        if not self.allowed:
            self._function = self.program.compile()
            self.let_go()
        self.allowed = self.calls_left = replays

    def let_go(self) -> None:
        """Drop what the ops have kept from the last replay."""
        for op in self._ops if not self.must_run_eagerly else ():
            vars(op).update(dict.fromkeys(op.keeps))
        for op in self._scratch if not self.must_run_eagerly else ():
            vars(op)["scratch"] = {}

    def fits(self, arguments: list[Tensor]) -> bool:
        """Whether the step would now do what it did, given arguments of the same form."""
        return (
            [x._grad is None for x in self._outside] == self._had_no_grad
            and self.surroundings.are_unchanged()
            and (
                not self._may_share
                or _sharing([x._array for x in arguments + self._outside]) == self._sharing
            )
        )

    def run(self, arguments: list[Tensor]) -> Any:
        """Replay, and leave the tensors as the step would have."""
        self.calls_left -= 1
        pool, context = arguments + self._outside, blowups.watching()
        results = context.run(self._function, *[load(pool[at]) for load, at in self._loads])
        for at, number in self._grads:
            pool[at]._grad = None if number is None else wrap(results[number], Storage())
        if self._written:
            mark_written([pool[at]._storage for at in self._written])
        if len(context) > 1:
            blowups.check_gradients(
                context, [results[number] for _, number in self._grads if number is not None]
            )
        return self._rebuild(results, pool)

    def _number(self, tensor: Tensor) -> int:
        """Make a tensor's array one of the program's results, and give its position among them."""
        if tensor.requires_grad and not is_freed(graph_of(tensor)):
            self._tape.must_run_eagerly = (
                "it returns a tensor with its graph, for a backward() outside the step"
            )
        self._results.append(self._tape.variable_for(tensor))
        return len(self._results) - 1

    def _plan(self, value: Any) -> Rebuild:
        if isinstance(value, Tensor) and value in self._place:
            at = self._place[value]
            return lambda results, pool: pool[at]
        if isinstance(value, Tensor):
            number = self._number(value)
            return lambda results, pool: wrap(results[number], Storage())
        if isinstance(value, dict):
            kind, keys, values = type(value), list(value), self._plan(list(value.values()))
            return lambda results, pool: kind(zip(keys, values(results, pool), strict=True))
        if isinstance(value, tuple | list):
            make, parts = getattr(value, "_make", type(value)), list(map(self._plan, value))
            return lambda results, pool: make([part(results, pool) for part in parts])
        if (variable := self._tape.take_returned_item(value)) is not None:
            self._results.append(variable)
            return lambda results, pool: results[-1].item()
        if not isinstance(value, PLAIN):
            self._tape.must_run_eagerly = (
                f"it returns a {type(value).__name__}, and not tensors or plain values"
            )
        return lambda results, pool: value


def _loader(path: str, as_scalar: bool) -> Callable[[Tensor], Array]:
    load = operator.attrgetter(path)
    return (lambda tensor: load(tensor)[()]) if as_scalar else load


def _sharing(arrays: list[Array]) -> list[int]:
    """For each array, the first position at which that very array stands."""
    first: dict[int, int] = {}
    return [first.setdefault(id(array), at) for at, array in enumerate(arrays)]


def _outline(result: Any, tape: Tape) -> Any:
    """The Python values among a step's results."""
    if isinstance(result, dict | tuple | list):
        return [_outline(item, tape) for item in (result.items() if isinstance(result, dict) else result)]
    return None if isinstance(result, Tensor) or tape.returns_item else result
