"""Modules that hold other modules or parameters, and register them."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.modules.support.registry import Registry
from tinygrad_edu.nn.parameter import Parameter
from tinygrad_edu.tensor import Tensor

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


class _HoldsModules(Module):
    @property
    def _members(self) -> Registry:
        return self._modules

    def _put(self, name: str, member: Any) -> None:
        self.add_module(name, member)

    def __len__(self) -> int:
        return len(self._members)


class _HoldsParameters(_HoldsModules):
    @property
    def _members(self) -> Registry:
        return self._parameters

    def _put(self, name: str, member: Any) -> None:
        plain_tensor = isinstance(member, Tensor) and not isinstance(member, Parameter)
        self.register_parameter(name, Parameter(member) if plain_tensor else member)

    def extra_repr(self) -> str:
        return "\n".join(
            f"  ({name}): Parameter containing: [{p.dtype} of size {'x'.join(map(str, p.shape))}]"
            for name, p in self._members.items()
        )


class _List(_HoldsModules):
    """Behaves like a list. Members are named by their positions."""

    def _name(self, index: int) -> str:
        names, position = list(self._members), operator.index(index)
        if not -len(names) <= position < len(names):
            raise IndexError(f"index {position} is out of range")
        return names[position]

    def _renumber(self, members: list[Any]) -> None:
        self._members.replace({})
        self.extend(members)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._members.values())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])  # type: ignore[call-arg]
        return self._members[self._name(index)]

    def __setitem__(self, index: int, member: Any) -> None:
        self._put(self._name(index), member)

    def __delitem__(self, index: int | slice) -> None:
        members = list(self)
        del members[index]
        self._renumber(members)

    def append(self, module: Any) -> Self:
        """Add one at the end."""
        self._put(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Any]) -> Self:
        """Add several at the end."""
        for module in list(modules):
            self.append(module)
        return self

    __iadd__ = extend

    def insert(self, index: int, module: Any) -> Self:
        """Add one before position `index`."""
        members = list(self)
        self._renumber([*members[:index], module, *members[index:]])
        return self

    def pop(self, key: int | slice) -> Any:
        """Remove and return what is at a position."""
        member = self[key]
        del self[key]
        return member


class _Dict(_HoldsModules):
    """Behaves like a dict."""

    def __getitem__(self, key: str) -> Any:
        return self._members[key]

    def __setitem__(self, key: str, member: Any) -> None:
        self._put(key, member)

    def __delitem__(self, key: str) -> None:
        del self._members[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def keys(self) -> Iterable[str]:
        """The names."""
        return self._members.keys()

    def values(self) -> Iterable[Any]:
        """The members."""
        return self._members.values()

    def items(self) -> Iterable[tuple[str, Any]]:
        """The names with their members."""
        return self._members.items()

    def pop(self, key: str) -> Any:
        """Remove and return a member."""
        return self._members.pop(key)

    def clear(self) -> None:
        """Remove all members."""
        self._members.replace({})

    def update(self, members: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> None:
        """Add members from a dict or from pairs."""
        for key, member in dict(members).items():
            self[key] = member


class Sequential(_List):
    """Layers that are run one after another."""

    def __init__(self, *args: Any) -> None:
        super().__init__()
        named = len(args) == 1 and isinstance(args[0], OrderedDict)
        for name, module in args[0].items() if named else enumerate(args):
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        for module in self._modules.values():
            input = module(input)
        return input

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Sequential(OrderedDict(list(self._modules.items())[index]))
        return super().__getitem__(index)

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential(*self, *other)

    def __mul__(self, times: int) -> Sequential:
        return Sequential(*list(self) * times)


class ModuleList(_List):
    """A list of layers whose parameters, unlike those in a plain list, are found and trained."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def _child_lines(self) -> list[str]:
        lines, start = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            lines.append(
                f"({start}): {text}" if count == 1 else f"({start}-{start + count - 1}): {count} x {text}"
            )
            start += count
        return lines


class ModuleDict(_Dict):
    """A dict of layers whose parameters, unlike those in a plain dict, are found and trained."""

    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)


class ParameterList(_HoldsParameters, _List):
    """A list of parameters."""

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        super().__init__()
        self.extend(() if values is None else values)


class ParameterDict(_HoldsParameters, _Dict):
    """A dict of parameters. Those given in a plain dict are put in order of name, as in PyTorch."""

    def __init__(self, parameters: Mapping[str, Tensor] | Iterable[tuple[str, Tensor]] | None = None) -> None:
        super().__init__()
        self.update(sorted(parameters.items()) if type(parameters) is dict else parameters or {})
