"""Joining a student's files into `mytorch`, with the course's version in place of any that is not ready."""

from __future__ import annotations

import builtins
import linecache
import sys
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from tinygrad_edu.exercises.syllabus import built_in

NAMESPACES = ("mytorch", "mytorch.nn", "mytorch.nn.functional", "mytorch.optim")


class Framework:
    """`parts` gives the names that each file defines. A file is run when one of its names is first used.

    With no `folder`, every file is the course's.
    """

    def __init__(
        self, parts: dict[str, str], folder: Path | None, stuck_on: Collection[str | int] = ()
    ) -> None:
        self.homes = {f"mytorch.{name}": part for part, names in parts.items() for name in names.split()}
        self.folder, self.stuck_on = folder, stuck_on
        self.modules: dict[str, ModuleType] = {}
        self.borrowed: list[str] = []
        self.has_a_script = False  # whether one of the files is being run as a program

    def install(self, top: ModuleType) -> None:
        """Make `top` the module `mytorch`, with `nn` and `optim` inside it."""
        for name in NAMESPACES:
            module = sys.modules[name] = top if name == "mytorch" else ModuleType(name)
            vars(module)["__getattr__"] = partial(self._find, module, name)
            if parent := name.rpartition(".")[0]:
                setattr(sys.modules[parent], name.rpartition(".")[2], module)

        if self.folder and hasattr(top, "__file__") and hasattr(builtins, "get_ipython"):
            self._forget_when_edited(self.folder, builtins.get_ipython().events)

    def _forget_when_edited(self, folder: Path, events: Any) -> None:
        """In a notebook, make the next `import mytorch` or `%run` read the files as they now are."""

        def times() -> list[int]:
            files = [folder / f"{name}.py" for name in ("mytorch", *self.homes.values())]
            return [file.stat().st_mtime_ns for file in files if file.is_file()]

        def before_a_cell(*_: object) -> None:
            if self.has_a_script or times() != at_first:
                events.unregister("pre_run_cell", before_a_cell)
                for name in (*NAMESPACES, *self.homes.values()):
                    sys.modules.pop(name, None)

        at_first = times()
        events.register("pre_run_cell", before_a_cell)

    def _find(self, module: ModuleType, prefix: str, name: str) -> Any:
        if (part := self.homes.get(f"{prefix}.{name}")) is None:
            raise AttributeError(f"{prefix} has no `{name}`. mytorch.py lists all that it has.")
        value = getattr(self.modules.get(part) or self._run(part), name)
        setattr(module, name, value)
        return value

    def _run(self, part: str) -> ModuleType:
        exercise = built_in(part)
        path = self.folder and self.folder / exercise.path.name
        script = sys.modules["__main__"]
        if path and Path(getattr(script, "__file__", None) or "").resolve() == path:
            self.has_a_script = True
            return script  # a second copy would have a second Tensor class
        stuck = not {exercise.number, str(exercise.week)}.isdisjoint(map(str, self.stuck_on))
        if path and path.is_file() and not stuck and not exercise.is_untouched(path):
            code = compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
        else:
            code = _stand_in(part)
            self.borrowed.append(exercise.number)
        module = self.modules[part] = sys.modules[part] = ModuleType(part)
        module.__file__ = code.co_filename
        try:
            exec(code, vars(module))
        except BaseException:
            del self.modules[part]
            raise
        return module


@cache
def _stand_in(part: str) -> CodeType:
    text, name = built_in(part).solved(), f"the course's {part}.py"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name  # for tracebacks and pdb
    return compile(text, name, "exec", dont_inherit=True)
