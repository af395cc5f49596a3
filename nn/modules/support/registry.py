"""The dicts in which a module lists its members."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any


class Registry(OrderedDict[str, Any]):
    """A dict whose entries are also ordinary attributes of its module, so that `self.weight` is quick to read."""

    def __init__(self, module: Any, entries: Mapping[str, Any] | None = None) -> None:
        self._module = weakref.ref(module)
        super().__init__(entries or {})

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        vars(self._module())[name] = value

    def __delitem__(self, name: str) -> None:
        super().__delitem__(name)
        vars(self._module()).pop(name, None)

    def pop(self, name: str, *default: Any) -> Any:
        if name in self:
            vars(self._module()).pop(name, None)
        return super().pop(name, *default)

    def clear(self) -> None:
        self.replace({})

    def copy(self) -> Any:
        return OrderedDict(self)

    def replace(self, entries: Mapping[str, Any]) -> None:
        """Hold these entries and no others."""
        entries = dict(entries)
        for name in list(self):
            del self[name]
        self.update(entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a copy belongs to no module

    def __repr__(self) -> str:
        return repr(dict(self))


def registered_member(module: Any, name: str) -> Any:
    """What PyTorch's `Module.__getattr__` gives: a parameter, buffer or child module."""
    for registry in ("_parameters", "_buffers", "_modules"):
        if name in vars(module).get(registry, ()):
            return vars(module)[registry][name]
    raise AttributeError(f"{type(module).__name__!r} object has no attribute {name!r}")
