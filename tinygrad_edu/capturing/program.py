"""The code that is made from a tape: a function of plain arrays, which calls the ops' own methods."""

from __future__ import annotations

import collections
import functools
import itertools
import keyword
import linecache
import math
import operator
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Op, Value, tick
from tinygrad_edu.autograd.support import own_ops
from tinygrad_edu.autograd.support.failures import NUMPY_OBJECTS
from tinygrad_edu.autograd.support.source import Source, line_text
from tinygrad_edu.capturing.blowups import check_loss
from tinygrad_edu.capturing.tape import Line, Tape, Variable, refuse
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.naming import assigned_name
from tinygrad_edu.ops.writes import WriteInPlace

_WIDTH = 100
_LARGE = 16384  # bytes, from which an array is let go after its last use
_TAKE_SCALARS = ("tinygrad_edu.ops.arithmetic", "tinygrad_edu.ops.elementary")  # far quicker than 0-d arrays


def _differs(source: Source) -> None:
    refuse(
        "what it does depends on a tensor's values (a number read by Python, an `if`, a check of arguments, "
        "or the length of a selection), and they differ from when it was recorded. Use tensor ops, such as "
        "where(), or do that part outside the step.",
        source,
    )


class Program:
    """The text of the program, and the function compiled from it. It takes `parameters`, and gives `results`."""

    def __init__(self, tape: Tape, name: str, first: Sequence[Variable], results: Sequence[Variable]) -> None:
        self.globals: dict[str, Any] = {"asarray": np.asarray, "check_loss": check_loss, "differs": _differs}
        self._tape = tape
        self._names = dict[int, str]()
        self._taken = collections.Counter(self.globals.keys())
        self._assigned = {
            line.source: line for line in tape.lines if line.kind != "backward" and line.results
        }
        last_use: dict[Variable, Line | None] = {x: line for line in tape.lines for x in _variables(line)}
        last_use.update(dict.fromkeys(results))
        self._as_arrays = {
            x for line in tape.lines if not _takes_scalars(line) for x in _variables(line, False)
        }
        self._as_arrays.update(results)
        self._changing = [x.array for x in results] + [
            x.array for line in tape.lines if _writes(line) for x in _variables(line, False)
        ]
        self._forward_lines = {line.function: line for line in tape.lines if line.kind == "forward"}
        self._passes = collections.Counter(line.function for line in tape.lines if line.kind == "backward")
        self.parameters = [x for x in tape.inputs if x in first or x in last_use]
        # A scalar is a copy, and so would miss a write to the memory that it came from.
        late = {
            x
            for line in itertools.dropwhile(lambda line: not _writes(line), tape.lines)
            for x in _variables(line)
        }
        self.scalars = set(filter(self._may_be_scalar, self.parameters)) - late
        expiring = collections.defaultdict(list)
        for variable, line in last_use.items():
            if (
                getattr(variable.array, "nbytes", 0) >= _LARGE
                and variable not in tape.inputs
                and NUMPY_OBJECTS
            ):
                expiring[line].append(variable)

        text = [f"def {_identifier(name)}({', '.join(map(self._spell, self.parameters))}):"]
        self.line_at: dict[int, Line] = {}  # by its number in the text
        shown: tuple[Any, ...] = ()
        for line in tape.lines:
            if line.kind == "constant" and last_use.get(line.results[0]) is line:  # type: ignore[arg-type]
                continue
            if line.source and shown != (shown := (graph.place(line.source), line.kind == "backward")):
                text += [
                    "",
                    f"    # {'back through ' * shown[1]}{shown[0]}  {line_text(line.source)}".rstrip(),
                ]
            for statement in self._statements(line):
                text.append(f"    {statement}")
                self.line_at[len(text)] = line
            if expiring[line]:
                text.append(f"    del {', '.join(map(self._spell, expiring[line]))}")
        self.text = "\n".join([*text, f"    return {self._spell(tuple(results))}", ""])
        self.name = _identifier(name)
        del self._tape, self._names, self._assigned, self._as_arrays, self._changing

    def compile(self) -> Any:
        """The function. Its text is registered as a file, so that a debugger can step through it."""
        filename = f"<captured {self.name} {tick()}>"
        linecache.cache[filename] = len(self.text), None, self.text.splitlines(keepends=True), filename
        functions: dict[str, Any] = {}
        exec(compile(self.text, filename, "exec"), self.globals, functions)
        self.globals["__lines__"] = self.line_at
        return functions[self.name]

    def __repr__(self) -> str:
        return self.text

    # ---- Statements

    def _statements(self, line: Line) -> list[str]:
        if line.kind in ("forward", "backward"):
            return self._op_statements(line)
        results = ", ".join(self._spell(x) if x else "_" for x in line.results)
        if line.kind == "constant" and self._may_be_scalar(line.results[0]):
            return [f"{results} = {self._constant(line.arguments[0][()], 'number')}"]
        arguments = [self._spell(x) for x in line.arguments]
        if line.kind == "constant":
            changes = any(np.may_share_memory(line.results[0].array, x) for x in self._changing)  # type: ignore[union-attr]
            return [f"{results} = {arguments[0]}" + ".copy('K')" * changes]
        if line.kind == "check":
            return [f"check_loss({arguments[0]})"]
        if line.kind == "rebind":
            return [f"{self._constant(line.function, 'tensor')}._array = {arguments[0]}"]
        if line.function in ("+", "+="):
            return [f"{results} = {' + '.join(arguments)}" if results else " += ".join(arguments)]
        call = f"{self._spell(line.function)}({', '.join(arguments)})"
        if line.kind == "write" or getattr(line.function, "__annotations__", {}).get("return") == "None":
            return (
                [call]
                if len(call) < _WIDTH
                else [f"{call.partition('(')[0]}(", *(f"    {x}," for x in arguments), ")"]
            )
        if line.kind == "read":
            return [
                f"if {call} != {self._spell(line.answer)}: differs({self._constant(line.source, 'place')})"
            ]
        if line.kind == "several":
            results += ","
        elif line.kind == "compute" and getattr(line.results[0], "array", np.empty(1)).ndim == 0:
            call = f"asarray({call})"
        may_vary = (
            line.kind != "engine" and not isinstance(line.function, np.ufunc) and _variables(line, False)
        )
        return [f"{results} = {call}", *(self._shape_guards(line) if may_vary else ())]

    def _op_statements(self, line: Line) -> list[str]:
        op, arguments = line.function, ", ".join(map(self._spell, line.arguments))
        name, results = self._spell(op), ", ".join(self._spell(x) if x else "_" for x in line.results)
        call = f"{name}.{line.kind}({arguments})"
        if line.kind == "forward":
            varying = {key: value for key, value in line.settings.items() if _contains_variable(value)}
            before = [f"{name}.{key} = {self._spell(value)}" for key, value in varying.items()]
            if own_ops.is_own(op):
                call = f"{self._spell(own_ops.run_forward)}({name}, [{arguments}])[0]"
            elif (out := line.results[0]) and out.array.ndim == 0 and not self._may_be_scalar(out):
                call = f"asarray({call})"
            return [*before, f"{results} = {call}", *(self._shape_guards(line) if _has_mask(varying) else ())]
        before = self._rules(line)
        if self._passes[op] > 1:
            before += [f"{name}.{key} = {value}" for key, value in line.settings.items()]
        if own_ops.is_own(op):
            call = f"{self._spell(own_ops.run_backward)}({name}, {arguments})"
        return [*before, f"{results}{',' * (line.answer and len(line.results) == 1)} = {call}"]

    def _may_be_scalar(self, variable: Any) -> bool:
        return variable.array.ndim == 0 and variable not in self._as_arrays

    def _rules(self, line: Line) -> list[str]:
        """The op's rule for each gradient that is wanted, with the program's names put in."""
        op, forward = line.function, self._forward_lines[line.function]
        names = {"grad": self._spell(line.arguments[0]), "out": self._spell(self._tape.outputs[op])}
        wanted = set()
        for operand, given, result in zip(
            graph.operand_names(op), forward.arguments, line.results, strict=False
        ):
            names[operand] = self._spell(given)
            if result:
                names[f"grad_{operand}"] = self._spell(result)
                wanted.add(f"grad_{operand}")
        rules = [
            rule for rule in graph.formula_and_rule(op)[1].splitlines() if re.split(r"\W", rule)[0] in wanted
        ]
        return [
            "# " + re.sub(r"(?<![.\w])\w+", lambda word: names.get(word[0], word[0]), rule) for rule in rules
        ]

    def _shape_guards(self, line: Line) -> list[str]:
        place, given = self._constant(line.source, "place"), [x for x in line.arguments if type(x) is tuple]
        return [
            f"if {self._spell(x)}.shape != {x.array.shape}: differs({place})"
            for x in line.results
            if x and x.array.ndim and x.array.shape not in given
        ]

    # ---- Names

    def _spell(self, value: Any) -> str:
        if isinstance(value, Variable):
            value.name = value.name or self._name(value, self._hint(value))
            return value.name
        if type(value) in (tuple, list):
            items = ", ".join(map(self._spell, value))
            return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
        if value is None or value is ... or type(value) in (bool, int, str, slice):
            return (
                repr(value)
                if type(value) is not slice or "np." not in repr(value)
                else self._constant(value, "part")
            )
        if type(value) is float and math.isfinite(value):
            return repr(value)
        if isinstance(owner := getattr(value, "__self__", None), Op):
            return f"{self._spell(owner)}.{value.__name__}"
        if isinstance(value, Op):
            return self._constant(value, f"{type(value).__name__}1", numbered=True)
        if isinstance(value, np.ndarray):
            return self._constant(value, "one" if value.size == 1 and value == 1 else "fixed")
        if isinstance(value, dict):
            return self._constant(value, "group" if "params" in value else "settings")
        hint = getattr(value, "__qualname__", None) or getattr(value, "name", None) or type(value).__name__
        return self._constant(value, str(hint).replace(".<locals>", "").replace("<lambda>", "rule"))

    def _hint(self, variable: Variable) -> str:
        subject: Any = variable.stands_for
        if subject is not None:
            leaf = getattr(subject, "variable", None)
            subject = (
                self._tape.outputs.get(subject) if leaf is None else self._tape.variables.get(id(leaf._array))
            )
            return f"grad_{self._spell(subject)}" if subject else "grad"
        line = self._assigned.get(variable.source) if variable.source else None
        is_last = variable.source and line is not None and variable is line.results[0]
        return (
            assigned_name(variable.source) if is_last and variable.source else None
        ) or variable.hint.lower()

    def _constant(self, value: Any, hint: str, numbered: bool = False) -> str:
        if id(value) not in self._names:
            self.globals[self._name(value, hint.removesuffix("1") if numbered else hint, numbered)] = value
        return self._names[id(value)]

    def _name(self, value: Any, hint: str, numbered: bool = False) -> str:
        stem = name = _identifier(hint)
        while self._taken[name] or (numbered and name == stem):
            self._taken[f"{stem}#"] += 1
            name = f"{stem}_{self._taken[f'{stem}#'] + (not numbered)}"
        self._taken[name] += 1
        self._names[id(value)] = name
        return name


def _identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_") or "value"
    return (
        f"layer{name}"
        if name[0].isdigit()
        else f"{name}_"
        if keyword.iskeyword(name) or name == "slice"
        else name
    )


def _flattened(value: Any) -> list[Any]:
    if type(value) in (tuple, list, dict):
        return [x for item in (value.values() if type(value) is dict else value) for x in _flattened(item)]
    return [value]


def _variables(line: Line, with_results: bool = True) -> list[Variable]:
    parts = [line.arguments, line.settings, line.results if with_results else ()]
    return [x for x in _flattened(parts) if isinstance(x, Variable)]


def _contains_variable(value: Any) -> bool:
    return any(isinstance(x, Variable) for x in _flattened(value))


def _has_mask(settings: dict[str, Any]) -> bool:
    return any(isinstance(x, Variable) and x.array.dtype == bool for x in _flattened(settings))


def _takes_scalars(line: Line) -> bool:
    return line.kind in ("forward", "backward") and type(line.function).__module__ in _TAKE_SCALARS


def _writes(line: Line) -> bool:
    return (
        line.kind in ("write", "rebind") or line.function == "+=" or isinstance(line.function, WriteInPlace)
    )


def first_difference(old: Sequence[Line], new: Sequence[Line]) -> Line | None:
    """The first line at which two recordings of a step disagree, if they do."""
    numbers: tuple[dict[int, int], dict[int, int]] = {}, {}

    def same(a: Any, b: Any) -> bool:
        if type(a) is not type(b):
            return False
        if isinstance(a, Variable) and a.hint != b.hint:
            return False
        if isinstance(a, Variable | Op):  # each must play the same part
            return numbers[0].setdefault(id(a), len(numbers[0])) == numbers[1].setdefault(
                id(b), len(numbers[1])
            )
        if isinstance(a, np.ndarray | np.generic):
            return a is b or (a.shape, a.dtype, a.tobytes()) == (b.shape, b.dtype, b.tobytes())
        if a is b:
            return True
        if isinstance(a, tuple | list):
            return len(a) == len(b) and all(map(same, a, b))
        return same(_parts(a), _parts(b)) if callable(a) or type(a) is dict else _equal(a, b)

    describe = operator.attrgetter("kind", "function", "arguments", "results", "settings", "answer")
    for first, second in zip(old, new, strict=False):
        if not same(describe(first), describe(second)):
            return second
    return None if len(old) == len(new) else max(old, new, key=len)[min(len(old), len(new))]


def _parts(value: Any) -> Any:
    """What a dict or a function is made of."""
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if hasattr(value, "__self__"):
        return value.__name__, value.__self__
    return id(getattr(value, "__code__", value)), [
        cell.cell_contents for cell in getattr(value, "__closure__", None) or ()
    ]


def _equal(a: Any, b: Any) -> bool:
    return not isinstance(a, Value) and bool(a == b or (a != a and b != b))
