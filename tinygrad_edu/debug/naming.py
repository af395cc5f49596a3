"""Names for the nodes of a graph, taken from the user's own modules and variables."""

from __future__ import annotations

import bisect
import dis
import functools
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType
from typing import Any, TypeAlias

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.autograd.support.source import Source, is_library_file
from tinygrad_edu.autograd.support.storage import Storage
from tinygrad_edu.debug.graph import constants, leaf_of, modules_of, op_name, quote
from tinygrad_edu.debug.slices import fills_its_memory, part_of
from tinygrad_edu.nn import Module
from tinygrad_edu.tensor import Tensor

Path = tuple[str, ...]  # from an outermost module down to one inside it, as ("model", "encoder", "0")
GivenNames: TypeAlias = "Mapping[str, Tensor | Module] | Module | None"

_LONGEST_CONTAINER = 100  # a longer list holds data, not things with names


class Names:
    """A different name for each of `nodes` (newest first), and the path of the module that each belongs to.

    A parameter is called what its module calls it. Any other tensor takes the name of the variable that
    holds it, or that its line assigned it to, or else the name of its op. `also` is a tensor
    that may be outside the graph, and whose module is to be looked for too.
    """

    def __init__(self, nodes: Sequence[Op], given: GivenNames = None, also: Tensor | None = None) -> None:
        variables = list(visible_variables({"model": given} if isinstance(given, Module) else given or {}))
        self._paths: dict[int, Path] = {}  # by id, since a module may define its own equality
        self._parameters: dict[int, Path] = {}
        self._main: str | None = None
        self._buffers: list[tuple[Path, Tensor]] = []  # and frozen parameters
        self.kinds: dict[Path, str] = {}  # the class name of each module
        self._find_modules(nodes, [pair for pair in variables if isinstance(pair[1], Module)], also)
        self._tensors = [pair for pair in variables if isinstance(pair[1], Tensor)]
        self._constants: dict[Storage, list[tuple[str, Tensor]]] = {}  # the variables on each block of memory
        for name, x in [*((self.dotted(path), x) for path, x in self._buffers), *self._tensors]:
            self._constants.setdefault(x._storage, []).append((name, x))
        self._names = self._name_nodes(nodes)

    def __getitem__(self, node: Op) -> str:
        return self._names[node]

    def of_tensor(self, tensor: Tensor, default: str) -> str:
        """The name of any tensor, whether or not it is in the graph."""
        if id(tensor) in self._parameters:
            return self.dotted(self._parameters[id(tensor)])
        return next((name for name, held in self._tensors if held is tensor), default)

    def of_operand(self, node: Op, position: int) -> str | None:
        """The name of a node's operand, or None for a constant that no variable holds."""
        if (parent := node.parents[position]) is not None:
            return self[parent]
        holders, values = self._constants.get(node.storages[position], []), constants(node).get(position)
        parts = [(part, name) for name, x in holders if (part := part_of(x._array, values)) is not None]
        if parts:  # the variable itself, or else a slice of one
            part, name = min(parts, key=lambda pair: (pair[0] != "", not pair[0].startswith("[")))
            return name + part
        return next((f"(part of {name})" for name, x in holders if fills_its_memory(x._array)), None)

    def variables(self) -> list[Tensor]:
        """The tensors that the user's code holds."""
        return [tensor for _, tensor in self._tensors]

    def holder(self, node: Op, position: int) -> Tensor | None:
        """A variable on the same memory as a node's operand."""
        return next((x for _, x in self._constants.get(node.storages[position], [])), None)

    def path(self, node: Op) -> Path:
        """The innermost module that made the node, or that owns the parameter. Empty if there is none."""
        if not node.parents:
            return self._parameters.get(id(leaf_of(node)), ())[:-1]
        return next((self._paths[id(each)] for each in modules_of(node) if id(each) in self._paths), ())

    def dotted(self, path: Path) -> str:
        """A path as `named_parameters` spells it. The model's own name is added only if there are several."""
        return ".".join(path[1:] if len(path) > 1 and path[0] == self._main else path)

    def locate(self, node: Op) -> str:
        """A phrase that says which op this is, in which module and on which line."""
        inside = f" (layer {self.dotted(path)})" if len(path := self.path(node)) > 1 else ""
        return f"the {op_name(node)}{inside} at {quote(node.source)}"

    def _find_modules(self, nodes: Sequence[Op], held: list[tuple[str, Module]], also: Tensor | None) -> None:
        ran = {id(module): module for node in nodes for module in modules_of(node)}
        used = {id(also), *ran, *(id(leaf) for node in nodes if (leaf := leaf_of(node)) is not None)}
        candidates = [pair for pair in held if pair[0] != "self"]
        candidates += [(type(module).__name__, module) for module in ran.values()]
        candidates += [(type(module).__name__, module) for _, module in held]
        candidates.sort(key=lambda pair: -len(list(pair[1].modules())))  # a whole model before its parts
        models = []
        for name, root in candidates:
            parts = [*root.modules(), *root.parameters()]
            if id(root) in self._paths or used.isdisjoint(map(id, parts)):
                continue
            while (name,) in self.kinds:
                name += "'"
            for inner, module in root.named_modules():
                path = self._paths.setdefault(id(module), (name, *filter(None, inner.split("."))))
                self.kinds[path] = type(module).__name__
            for inner, parameter in root.named_parameters():
                self._parameters.setdefault(id(parameter), (name, *inner.split(".")))
            for inner, x in (*root.named_parameters(), *root.named_buffers()):
                if not x.requires_grad:
                    self._buffers.append(((name, *inner.split(".")), x))
            if isinstance(parts[-1], Tensor):
                models.append(name)
        self._main = models[0] if len(models) == 1 else None

    def _name_nodes(self, nodes: Sequence[Op]) -> dict[Op, str]:
        held = {tensor._node: name for name, tensor in reversed(self._tensors)}
        # One call may make several nodes, and only the last of them is what its line assigns.
        unassigned = {p for node in nodes for p in node.parents if p is not None and _of_one_call(p, node)}
        names = {}
        for node in reversed(nodes):
            parameter = self._parameters.get(id(leaf_of(node)))
            names[node] = (
                (self.dotted(parameter) if parameter else held.get(node))
                or (None if node in unassigned else assigned_name(node.source))
                or (
                    "loss" if node is nodes[0] else f"{op_name(node).lower()}_out" if node.parents else "leaf"
                )
            )
        uses, seen = Counter(names.values()), Counter[str]()
        for node, name in names.items():
            if uses[name] > 1 and held.get(node) != name:
                seen[name] += 1
                names[node] = f"{name}#{seen[name]}"
        return names


def _of_one_call(first: Op, second: Op) -> bool:
    """Whether one call on the user's line made both, and not two turns of a loop such as `h = cell(x, h)`."""
    if first.source != second.source:
        return False
    return _call_from_the_user(first) is _call_from_the_user(second)


def _call_from_the_user(node: Op) -> Any:
    """The record of the outermost call of a library layer, below the user's own modules."""
    call, scope = None, node.scope
    while scope is not None and (module := scope[0]()) is not None:
        if not type(module).__module__.startswith("tinygrad_edu.nn."):
            break
        call, scope = scope, scope[1]
    return call


def visible_variables(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The given names, then the variables of the user's code that is running, then what those contain."""
    frame = sys._getframe()
    while is_library_file[frame.f_code.co_filename] and frame.f_back:
        frame = frame.f_back
    visible = [*frame.f_locals.items(), *frame.f_globals.items()]
    visible = [(name, value) for name, value in visible if name.isidentifier() and not name.startswith("_")]
    yield from given.items()
    yield from visible
    for name, value in visible:
        if type(value) in (list, tuple, dict) and len(value) <= _LONGEST_CONTAINER and name != "Out":
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(item, Tensor | Module):
                    yield f"{name}[{key!r}]", item


def assigned_name(source: Source) -> str | None:
    """The variable that the user's code stored this call's result in, as `h` in `h = x.relu()`."""
    offsets, targets = _stores(source[0])
    name = targets.get(bisect.bisect_right(offsets, source[1]), "")
    return name if name.isidentifier() and name != "_" else None  # pytest stores values under other names


@functools.lru_cache(maxsize=64)
def _stores(code: CodeType) -> tuple[list[int], dict[int, str]]:
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    targets = {
        index: each.argval if isinstance(each.argval, str) else each.argval[0]
        for index, each in enumerate(instructions)
        if each.opname.startswith(("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF"))
    }
    return [each.offset for each in instructions], targets
