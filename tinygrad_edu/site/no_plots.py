"""What `import matplotlib` gives when it cannot be fetched: everything is accepted, and nothing is drawn."""

from __future__ import annotations

import importlib.abc
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np


class Blank:
    """A figure, an axes, a line or any other part of matplotlib."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # a notebook asks for _repr_html_, and NumPy for __array__
            raise AttributeError(name)
        return _SHAPED.get(name, self)

    def _itself(self, *arguments: Any, **options: Any) -> Blank:
        return self

    __call__ = __getitem__ = __setitem__ = __enter__ = _itself

    def __exit__(self, *exception: object) -> None:
        pass

    def __bool__(self) -> bool:
        return False

    def __iter__(self) -> Iterator[Blank]:
        yield self  # as in `line, = plt.plot(x)`

    def __repr__(self) -> str:
        return "<no plot>"


def _axes(nrows: int = 1, ncols: int = 1, *, squeeze: bool = True, **options: Any) -> Any:
    grid = np.empty((nrows, ncols), object)
    grid.fill(Blank())
    return grid.squeeze()[()] if squeeze else grid


def _limits(*arguments: Any, **options: Any) -> tuple[float, float]:
    return 0.0, 1.0


# The results that programs take apart.
_SHAPED: dict[str, Any] = {
    "subplots": _axes,
    "hist": lambda *arguments, **options: (Blank(),) * 3,
    **dict.fromkeys(["xlim", "ylim", "get_xlim", "get_ylim"], _limits),
}


class BlankLoader(importlib.abc.Loader):
    """Gives a module all of whose names are blank."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(
            __getattr__=Blank().__getattr__,
            __version__="0",
            subplots=lambda *arguments, **options: (Blank(), _axes(*arguments, **options)),
        )
