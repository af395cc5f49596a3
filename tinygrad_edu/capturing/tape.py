"""The recording: each call that passed the door, with a variable in place of each array."""

from __future__ import annotations

import dis
import functools
import sys
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from tinygrad_edu.autograd.engine import unbroadcast
from tinygrad_edu.autograd.function import FunctionCall, FunctionOutput
from tinygrad_edu.autograd.leaf import AccumulateGrad
from tinygrad_edu.autograd.op import Array, Op, tick
from tinygrad_edu.autograd.passes import Outputs
from tinygrad_edu.autograd.support.door import Passage, compute, compute_several, run_forward, write
from tinygrad_edu.autograd.support.patchwork import Patchwork
from tinygrad_edu.autograd.support.source import Source, describe, is_library_file, user_source
from tinygrad_edu.autograd.support.traced import is_traced, own_copy
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.tensor import Tensor

_ADAPTERS = (FunctionCall, FunctionOutput, Outputs)  # they only hand on arrays that have passed the door
_REPLAYED = {
    door.__code__ for door in (run_forward, compute, compute_several, write)
}  # all that runs within these


class CaptureError(RuntimeError):
    """A step does something that a replay would get wrong."""


def refuse(problem: str, source: Source | None = None) -> NoReturn:
    """Raise, naming the user's line."""
    raise CaptureError(f"capture cannot replay {describe(source or user_source())}: {problem}")


@dataclass(eq=False)
class Variable:
    """An array of the program."""

    array: Array  # as it was when recorded
    stands_for: Op | None = None  # for a gradient, what it is the gradient of
    source: Source | None = None
    hint: str = "value"
    name: str = ""  # in the program's text


@dataclass(eq=False)
class Line:
    """`results = function(*arguments)`. For an op, `function` is the Op and `kind` names the method."""

    kind: str
    function: Any
    arguments: Sequence[Any]
    results: Sequence[Variable | None] = ()
    source: Source | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # the op's attributes, as the call found them
    answer: Any = None  # what a read gave; for a backward, whether it gave a tuple


class Start(NamedTuple):
    """How a tensor from outside the step stood before it."""

    array: Array
    node: Op | None
    grad: Tensor | None
    version: int


class Tape:
    """An onlooker at the door. `inputs` are the tensors that exist already, with a name for each."""

    def __init__(self, inputs: dict[Tensor, str]) -> None:
        self.lines: list[Line] = []
        self.variables: dict[int, Variable] = {}  # by the id of the array
        self.all_variables: list[Variable] = []
        self.inputs: dict[Variable, tuple[Tensor, str]] = {}  # the tensor, and the path from it to the array
        self.start = {x: Start(x._array, x._node, x._grad, x._storage.version) for x in inputs}
        self.outputs: dict[Op, Variable] = {}
        self.pending: dict[Op, Variable] = {}  # as in the backward loop
        self.scratch: list[Op] = []
        self.must_run_eagerly = ""  # the reason, if there is one
        self.has_hooks, self.is_finite, self.returns_item = False, True, False
        self._thread, self._began, self._depth = threading.get_ident(), tick(), len(list(_frames()))
        self._in_second_derivative = self._read_is_returned = False
        self._alive: list[Array] = []  # so that no new array can take an id that is in `variables`
        for x, name in inputs.items():
            for holder, path, hint in ((x, "_array", name), (x._grad, "_grad._array", f"{name}_grad")):
                if holder is not None and not self.knows(holder._array):
                    self.inputs[self._new(holder._array, hint=hint)] = x, path

    def __call__(self, passage: Passage) -> None:
        if threading.get_ident() == self._thread:
            getattr(self, f"_{passage.kind}")(passage.function, passage.arrays, passage.result)

    def variable_for(self, tensor: Tensor) -> Variable:
        """The variable for a tensor that is to leave the step."""
        if tensor._storage.own_layout:
            self._compute(np.ascontiguousarray, [tensor._array], exposed(tensor))
        self._wrap(None, (), tensor._array)
        return self.variables[id(tensor._array)]

    def take_returned_item(self, result: Any) -> Variable | None:
        """If the step ended in `return x.item()`, drop that read, and give the variable for x."""
        if not (self._read_is_returned and self.lines[-1].kind == "read" and self.lines[-1].answer is result):
            return None
        self.returns_item = True
        return self.lines.pop().arguments[0]  # type: ignore[no-any-return]

    def knows(self, array: Array) -> bool:
        """Whether the array has a variable."""
        return id(array) in self.variables

    def abstract(self, value: Any) -> Any:
        """The value, with a variable for each array that has one. Any other array is a constant."""
        if type(value) in (tuple, list):
            return type(value)(map(self.abstract, value))
        if self._in_second_derivative and isinstance(value, np.ndarray | dict) and not self.knows(value):
            self.must_run_eagerly = "a second derivative uses values that do not pass the door"
        return self.variables.get(id(value), value)

    def _new(self, array: Array, **about: Any) -> Variable:
        return self._bind(array, self._variable(array, **about))

    def _variable(self, array: Array, stands_for: Op | None = None, **about: Any) -> Variable:
        self.all_variables.append(Variable(array, stands_for, **about))
        return self.all_variables[-1]

    def _bind(self, array: Array, variable: Variable) -> Variable:
        self._alive.append(array)
        self.variables[id(array)] = variable
        return variable

    def _add(
        self, kind: str, function: Any, arrays: Sequence[Any], results: Sequence[Any], hint: str
    ) -> Line:
        line = Line(kind, function, self.abstract(list(arrays)), source=user_source())
        line.results = [
            None if self.knows(x) else self._new(x, source=line.source, hint=hint) for x in results
        ]
        if any(self.knows(x) for x in _closed_over(function)):
            self.must_run_eagerly = (
                f"a function used at {describe(user_source())} holds on to a tensor's values"
            )
        self.lines.append(line)
        return line

    # ---- One method for each kind of passage

    def _forward(self, op: Op, arrays: Sequence[Array], out: Array) -> None:
        if not isinstance(op, _ADAPTERS):
            names = {name for kind in type(op).__mro__[:-1] for name in _assigned_by_init(kind)} - set(
                op.keeps
            )
            state = op.own_state[0] if hasattr(op, "own_state") else vars(op)
            settings = {name: self.abstract(state[name]) for name in sorted(names & state.keys())}
            self._add("forward", op, arrays, [out], f"{type(op).__name__}_out").settings = settings
            if isinstance(getattr(op, "scratch", None), dict):
                self.scratch.append(op)
        elif not self.knows(out):
            self._wrap(None, (), out)
        self.outputs[op] = self.variables[id(out)]

    def _compute(self, function: Any, arrays: Sequence[Array], out: Array) -> None:
        hint = getattr(function, "__name__", "value").replace("<lambda>", "value") + "_out"
        self._add("compute" if type(out) is not tuple else "several", function, arrays, _as_tuple(out), hint)

    def _wrap(self, function: None, arrays: Any, out: Array) -> None:
        if not self.knows(out):
            self._add("constant", None, [out.copy("K")], [out], "constant")

    def _write(self, function: Any, arrays: Sequence[Array], result: None) -> None:
        if getattr(function, "func", None) is not setattr:
            self._add("write", function, arrays, [], "")
        elif function.args[0] in self.start:  # x.data = y. Of a tensor made within the step, nothing is left
            self._add("rebind", function.args[0], arrays, [], "")

    def _read(self, function: Any, arrays: Sequence[Array], answer: Any) -> None:
        if isinstance(answer, np.ndarray):
            refuse(
                "it hands a tensor's values to Python or NumPy, as printing and .numpy() do, and a replay runs "
                "no Python. Return the tensor, and look at it outside the step."
            )
        self._add("read", function, arrays, [], "").answer = answer
        frames = list(_frames())[: 2 - self._depth]  # those within the step
        is_item = function is np.ndarray.item and self.knows(arrays[0])
        self._read_is_returned = is_item and all(map(_returns_next, frames))

    def _draw(self, generator: Any, arrays: Any, result: None) -> None:
        if not any(frame.f_code in _REPLAYED for frame in list(_frames())[: 2 - self._depth]):
            refuse(
                "it draws random numbers for Python to use, as image transforms and shuffling loaders do, and a "
                "replay runs no Python. Do that outside the step, and pass the result in."
            )

    def _arrive(self, node: Op, arrays: Any, grad: Array) -> None:
        self._in_second_derivative = is_traced(grad) and any(node.needs_grad)
        self.has_hooks |= bool(node.hooks and node.hooks.functions)
        if node.hooks and node.hooks.after:
            self.must_run_eagerly = "a hook runs after a node's derivative"
        if (node.parents and node not in self.outputs) or (node.hooks and node.hooks.retainer):
            self.must_run_eagerly = (
                "it keeps a gradient that is not a leaf's, or goes back past its own start"
            )
        variable = self.pending.pop(node, None)
        if variable is None and not is_traced(grad) and not isinstance(grad, dict):  # the root of a pass
            if self.pending or not self.knows(grad):
                self.must_run_eagerly = "one backward pass runs inside another"
                self._wrap(None, (), grad)
            if (loss := self.outputs.get(node)) is not None and not isinstance(node, Outputs):
                self.is_finite &= bool(np.isfinite(loss.array).all())
                self.lines.append(Line("check", None, [loss], source=user_source()))
            self.variables[id(grad)].stands_for = node
        elif variable is not None:
            if node.owns_grad:  # it was sent as patches
                variable = self._derived(Patchwork.assemble, [variable], node)
            self._bind(grad, variable).array = grad

    def _backward(self, node: Op, arguments: Sequence[Array], returned: Any) -> None:
        self._in_second_derivative, shares = False, _as_tuple(returned)
        if type(node) is AccumulateGrad:
            return self._accumulate(node, arguments[0])
        wanted = list(zip(node.needs_grad, shares, strict=False))
        if is_traced(arguments[0]) or any(map(is_traced, shares)):  # then each of its calls passed the door
            return None
        if isinstance(node, _ADAPTERS):
            variables = [self.variables.get(id(share)) for share in shares]
        else:
            variables = [
                self._variable(x, parent) if parent and x is not None else None for parent, x in wanted
            ]
            variables += [None] * (len(shares) - len(variables))
            line = Line(
                "backward",
                node,
                self.abstract(list(arguments)),
                variables,
                node.source,
                answer=type(returned) is tuple,
            )
            line.settings = {"needs_grad": tuple(map(bool, node.needs_grad)), "owns_grad": node.owns_grad}
            self.lines.append(line)
        for (parent, share), variable in zip(wanted, variables, strict=False):
            if parent is not None and variable is not None:
                if share.shape != parent.shape:
                    variable = self._derived(unbroadcast, [variable, parent.shape], parent)
                if parent in self.pending:
                    variable = self._derived("+", [self.pending[parent], variable], parent)
                self.pending[parent] = variable
        return None

    def _derived(self, function: Any, arguments: list[Any], node: Op) -> Variable:
        """What the backward loop itself does to a gradient."""
        self.lines.append(Line("engine", function, arguments, [result := self._variable(None, node)]))
        return result

    def _accumulate(self, node: AccumulateGrad, grad: Array) -> None:
        leaf = node.variable
        if leaf is None or leaf._grad is None or is_traced(grad):
            return
        if (node.number < self._began and leaf not in self.start) or not self.knows(leaf._grad._array):
            self.must_run_eagerly = "it trains a tensor that cannot be found from its variables"
            return
        self.is_finite &= bool(np.isfinite(grad).all())
        share, total = self.variables[id(grad)], self.variables[id(leaf._grad._array)]
        last = self.lines[-1]
        if last.kind != "constant" or last.results != [total]:
            self.lines.append(Line("engine", "+=", [total, share]))
            return
        self.lines.pop()  # it was wrapped just now, as a copy of the share
        total.stands_for, total.source = node, None
        if self._is_unshared(share, total.array):
            self._bind(total.array, share)
        else:
            self.lines.append(Line("engine", own_copy, [share, total.array.dtype], [total]))

    def _is_unshared(self, share: Variable, copy: Array) -> bool:
        """Whether a gradient is a new array that nothing else refers to, so that `.grad` may be that very array."""
        grad = share.array
        if type(grad) is not np.ndarray or (grad.dtype, grad.strides) != (copy.dtype, copy.strides):
            return False
        maker = next((line for line in reversed(self.lines) if share in line.results), None)
        if maker is None or maker.kind != "backward":
            return maker is not None and maker.kind == "engine"
        others = [
            x.array for x in (*maker.arguments, *maker.results) if isinstance(x, Variable) and x is not share
        ]
        return grad.flags.writeable and not any(
            type(x) is Patchwork or np.may_share_memory(grad, x) for x in others
        )


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if type(value) is tuple else (value,)


@functools.cache
def _assigned_by_init(kind: type) -> tuple[str, ...]:
    return tuple(vars(kind)["__init__"].__code__.co_names) if "__init__" in vars(kind) else ()


def _closed_over(function: Any) -> Iterator[Any]:
    for cell in getattr(function, "__closure__", None) or ():
        value = cell.cell_contents
        yield value._array if isinstance(value, Tensor) else value
        yield from _closed_over(value)


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


def _returns_next(frame: FrameType) -> bool:
    """Whether the user's code will do nothing with the result of its current call but return it."""
    later = (each.opname for each in dis.get_instructions(frame.f_code) if each.offset > frame.f_lasti)
    return is_library_file[frame.f_code.co_filename] or next(later) == "RETURN_VALUE"
