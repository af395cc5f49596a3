"""All that a step's Python can see from outside: variables, settings of modules and optimizers, and tensors.

A program holds only while none of that changes, so it is gathered once and compared before each replay.
"""

from __future__ import annotations

import collections
import dis
import functools
import itertools
import operator
import pickle
import random
import re
import sys
import sysconfig
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tinygrad_edu.autograd.support.source import Source, is_library_file
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.capturing.tape import CaptureError
from tinygrad_edu.generator import Generator
from tinygrad_edu.nn import Module
from tinygrad_edu.nn.modules.support.hooks import every_module
from tinygrad_edu.optim.elementwise import ElementwiseOptimizer
from tinygrad_edu.tensor import Tensor

MOST_VALUES = 200_000
PLAIN = (int, float, complex, str, bytes, range, slice, frozenset, type(None), np.generic, np.dtype)
_CONTAINERS = (dict, list, set, collections.deque)
_ALWAYS_USED = {"forward", "backward", "setup_context", "step", "update", "training"}
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_BOOKKEEPING = (
    "tinygrad_edu.mistakes",
    "tinygrad_edu.autograd",
    "tinygrad_edu.dtypes",
    "tinygrad_edu.devices",
)

_WRAPPERS = (
    types.MethodType,
    types.BuiltinMethodType,
    property,
    functools.partial,
    staticmethod,
    classmethod,
)
_WRAPPED = ("__func__", "__self__", "fget", "func", "args", "keywords")
_REGISTRIES = ("_parameters", "_buffers", "_modules")

_form = operator.attrgetter("_array.shape", "_array.dtype", "_array.strides")
_array, _node = operator.attrgetter("_array"), operator.attrgetter("_node")


class Surroundings:
    """What can be reached from `roots`, as it is now."""

    def __init__(self, roots: dict[str, Any]) -> None:
        self.tensors: dict[Tensor, str] = {}
        # The roots are kept alive, since they are known by their ids.
        self.has_hooks = False
        self._roots = roots
        self._views: dict[str, Any] = {}  # live views of whole containers, by the path that led to each
        self._probes: list[tuple[str, Callable[[], Any]]] = []  # single values
        self._contents: list[tuple[str, Callable[[], Any]]] = []  # values that are compared, not identified
        self._streams: dict[str, Callable[[], Any]] = {
            "random": random.getstate
        }  # the step must not move them
        self._mentions: dict[str, Source] = {}  # each name in the user's code, and its first line
        self._seen: dict[int, Any] = {}
        # For their name to be used.
        self._waiting: dict[str, list[tuple[Any, str]]] = collections.defaultdict(list)
        self._todo = collections.deque((value, name) for name, value in roots.items())
        self._todo.append((vars(every_module), "every module"))
        while self._todo:
            self._visit(*self._todo.popleft())
            if len(self._seen) + len(self._todo) > MOST_VALUES:
                raise CaptureError(
                    f"The step can reach over {MOST_VALUES:,} Python values, too many to check before each replay. "
                    "Pick the batch outside the step, and pass it in as tensors."
                )
        if "numpy.random" in sys.modules:
            self._streams["np.random"] = lambda: pickle.dumps(np.random.get_state())
        self._empty = [view for view in self._views.values() if not view]
        self._filled = [view for view in self._views.values() if view]
        self._calls = [probe for _, probe in self._probes]
        self._lengths, self._values = list(map(len, self._filled)), list(self._live_values())
        self._compared = [probe() for _, probe in self._contents]
        self._arrays, self._forms = list(map(_array, self.tensors)), list(map(_form, self.tensors))
        self._before = self._by_path()
        del self._seen, self._waiting

    # ---- Comparing

    def _live_values(self) -> Iterator[Any]:
        return itertools.chain(*self._filled, map(operator.call, self._calls), map(_node, self.tensors))

    def are_unchanged(self) -> bool:
        """Whether the step would do just what it did. Only the numbers in the tensors may differ."""
        if any(self._empty) or list(map(len, self._filled)) != self._lengths:
            return False
        if not all(map(operator.is_, self._live_values(), self._values)):
            if not all(map(_equivalent, values := list(self._live_values()), self._values)):
                return False
            self._values = values
        if not all(map(operator.is_, map(_array, self.tensors), self._arrays)):  # as after `x.data = y`
            shared = len(set(map(id, self._arrays))) < len(self._arrays)
            if shared or list(map(_form, self.tensors)) != self._forms:
                return False
            self._arrays = list(map(_array, self.tensors))
        return not self._contents or [probe() for _, probe in self._contents] == self._compared

    def _by_path(self) -> list[tuple[str, Any]]:
        entries = [(path, list(view)) for path, view in self._views.items()]
        entries += [
            (path, [probe()]) for path, probe in (*self._probes, *self._contents, *self._streams.items())
        ]
        return entries + [(f"{path}.requires_grad", [x._node]) for x, path in self.tensors.items()]

    def changed_by_step(self) -> tuple[str, Source | None] | None:
        """Just after a step has run: something that it changed in Python, and the line that mentions it."""
        for (path, before), (_, after) in zip(self._before, self._by_path(), strict=True):
            if len(before) != len(after) or not all(map(_equivalent, before, after)):
                words = [word for word in reversed(re.findall(r"\w+", path)) if word in self._mentions]
                return path, self._mentions[words[0]] if words else None
        return None

    # ---- Gathering

    def _visit(self, value: Any, path: str) -> None:
        if isinstance(value, Tensor) and ".params" in self.tensors.get(value, ""):
            self.tensors[value] = path  # a better name than the one that its optimizer gave
        if isinstance(value, PLAIN) or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, Tensor):
            self._visit_tensor(value, path)
        elif isinstance(value, np.ndarray):
            self._contents.append((path, value.tobytes))
        elif isinstance(value, (*_CONTAINERS, tuple)):
            self._visit_container(value, path)
        elif isinstance(value, types.FunctionType):
            self._visit_function(value, path)
        elif isinstance(value, random.Random) or _home(value).startswith("numpy.random"):
            self._streams[path] = functools.partial(pickle.dumps, value)
        elif isinstance(value, Iterator) and "next" in self._mentions:
            self._streams[path] = object  # a new value each time: there is no telling whether it has moved
        elif "__wrapped__" in getattr(value, "__dict__", ()) and not isinstance(
            value, staticmethod | classmethod
        ):
            self._todo.append((value.__wrapped__, path))
        elif not (isinstance(value, Generator) or _home(value).startswith(_BOOKKEEPING)):
            self._visit_object(value, path)

    def _visit_tensor(self, tensor: Tensor, path: str) -> None:
        exposed(tensor)
        self.tensors[tensor] = path
        if (node := tensor._node) is not None:
            self._probes.append((f"{path}.hooks", functools.partial(getattr, node, "hooks")))
            if node.hooks:
                self._todo.append((vars(node.hooks), f"{path}.hooks"))

    def _visit_container(self, container: Any, path: str) -> None:
        self.has_hooks |= bool(container) and "hooks" in path
        is_dict = isinstance(container, dict)
        if not isinstance(container, tuple):
            self._views[self._unique(path)] = container.values() if is_dict else container
        for key, item in container.items() if is_dict else enumerate(container):
            self._todo.append((item, f"{path}.{key}" if type(key) in (str, int) else path))

    def _unique(self, path: str) -> str:
        return path if path not in self._views else f"{path} #{len(self._views)}"

    def _watch(self, path: str, probe: Callable[[], Any]) -> None:
        self._probes.append((path, probe))
        self._todo.append((probe(), path))

    def _visit_function(self, function: Any, path: str) -> None:
        code = function.__code__
        # A decorator or a library's hook may still hold the user's function.
        if not _is_users(code.co_filename):
            cells = [_contents(cell) for cell in function.__closure__ or ()]
            self._todo += [(value, path) for value in cells if callable(value)]
            return
        global_names, mentions = _names_in(code)
        for name, source in mentions.items():
            self._mentions.setdefault(name, source)
            for probe, where in self._waiting.pop(name, ()):
                self._watch(where, probe)
        for name in global_names:
            self._watch(name, functools.partial(function.__globals__.get, name))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._watch(name, functools.partial(_contents, cell))
        self._todo += [(function.__defaults__, path), (function.__kwdefaults__, path)]
        self._watch_if_used(vars(function), path)

    def _watch_if_used(self, attributes: Any, path: str, names: Any = None) -> None:
        for name in attributes if names is None else names:
            probe, where = functools.partial(attributes.get, name), f"{path}.{name}"
            if name in self._mentions or name in _ALWAYS_USED or (name[:2] == "__" and callable(probe())):
                self._watch(where, probe)
            else:
                self._waiting[name].append((probe, where))

    def _visit_object(self, value: Any, path: str) -> None:
        if isinstance(value, _WRAPPERS):
            self._todo += [(getattr(value, name, None), path) for name in _WRAPPED]
            return
        if isinstance(value, type | types.ModuleType):
            if _is_users_type(value):
                self._watch_if_used(vars(value), path, [name for name in vars(value) if name != "__init__"])
                self._todo += [(base, path) for base in getattr(value, "__bases__", ())]
            return
        self._todo.append((type(value), path))
        for name in getattr(type(value), "__slots__", ()):
            self._watch(f"{path}.{name}", functools.partial(getattr, value, name, None))
        attributes = getattr(value, "__dict__", {})
        bases = [kind for kind in type(value).__mro__ if kind not in (Module, object, types.SimpleNamespace)]
        if isinstance(value, ElementwiseOptimizer):
            self._visit_optimizer(value, path)
        elif all(map(_is_users_type, bases)):  # only the attributes that the user's code names can matter
            inherited = [
                name
                for kind in bases
                for name in vars(kind)
                if name[0] != "_" and not callable(vars(kind)[name])
            ]
            self._watch_if_used(attributes, path, dict.fromkeys([*attributes, *inherited]))
            for name in attributes if isinstance(value, Module) else ():
                if name[0] == "_" and name not in self._mentions:
                    self._watch(
                        path if name in _REGISTRIES else f"{path}.{name}",
                        functools.partial(attributes.get, name),
                    )
        elif attributes and (isinstance(value, Module) or _home(value).startswith("tinygrad_edu")):
            self._views[self._unique(path)] = attributes.values()
            self._todo += [
                (item, path if name in _REGISTRIES else f"{path}.{name}") for name, item in attributes.items()
            ]
        elif attributes and not callable(
            value
        ):  # another library's object, such as parsed arguments or a logger
            self._views[self._unique(path)] = attributes.values()
            self._todo += [(item, f"{path}.{name}") for name, item in attributes.items() if name[0] != "_"]

    def _visit_optimizer(self, optimizer: Any, path: str) -> None:
        """Its `update` reads the settings afresh at each replay. What matters is which arrays it works on."""
        self._views[self._unique(path)] = vars(optimizer).values()
        for view in (optimizer.param_groups, optimizer._plans.values(), optimizer.state.values()):
            self._views[self._unique(f"{path}.state")] = view
        for entry in optimizer.state.values():
            self._views[self._unique(f"{path}.state")] = entry.values()
        for group in optimizer.param_groups:
            self._contents.append((f"{path}.param_groups", functools.partial(_state_names, optimizer, group)))
            self._watch(f"{path}.params", functools.partial(group.get, "params"))
        self._todo += [(item, f"{path}.{name}") for name, item in vars(optimizer).items() if "hook" in name]
        for name in ("param_groups", "defaults"):  # unless the step itself reads them
            if name in self._mentions:
                self._todo.append((getattr(optimizer, name), f"{path}.{name}"))
            else:
                self._waiting[name].append((functools.partial(getattr, optimizer, name), f"{path}.{name}"))


def _state_names(optimizer: ElementwiseOptimizer, group: dict[str, Any]) -> tuple[str, ...]:
    return tuple(optimizer.initial_state(group))


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # the variable is not bound
        return cell


def _equivalent(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if type(a) is tuple:
        return len(a) == len(b) and all(map(_equivalent, a, b))
    return isinstance(a, PLAIN) and bool(a == b)


def _is_users(filename: str) -> bool:
    return not (
        is_library_file[filename]
        or filename.startswith("<frozen")
        or (filename.startswith(_INSTALLED) and "tinygrad_edu" not in filename)
    )


def _is_users_type(kind: Any) -> bool:
    module = kind if isinstance(kind, types.ModuleType) else sys.modules.get(kind.__module__)
    if module is None or module.__name__ == "__main__":
        return True
    return _is_users(getattr(module, "__file__", None) or "<frozen>")


@functools.lru_cache(maxsize=1024)
def _names_in(code: types.CodeType) -> tuple[list[str], dict[str, Source]]:
    """The global variables that some code uses, and where it first mentions each name of any kind."""
    global_names: dict[str, None] = {}
    mentions: dict[str, Source] = {}
    for instruction in dis.get_instructions(code):
        if isinstance(name := instruction.argval, types.CodeType):
            inner_globals, inner_mentions = _names_in(name)
            global_names |= dict.fromkeys(inner_globals)
            mentions = inner_mentions | mentions
        elif isinstance(name, str) and "FAST" not in instruction.opname:
            mentions.setdefault(name, (code, instruction.offset))
            if "GLOBAL" in instruction.opname:
                global_names[name] = None
    return list(global_names), mentions


def _home(value: Any) -> str:
    """The module of its type. For Cython's own types, `__module__` is no string."""
    return str(type(value).__module__)
