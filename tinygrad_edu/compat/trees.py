"""Nests of tuples, lists and dicts, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any


def _children(tree: Any) -> list[Any] | None:
    return (
        list(tree.values())
        if isinstance(tree, dict)
        else list(tree)
        if isinstance(tree, tuple | list)
        else None
    )


def flatten(tree: Any) -> tuple[list[Any], Callable[[Iterable[Any]], Any]]:
    """The leaves, and a function that puts other values in their places."""
    return list(_leaves(tree)), lambda leaves: _rebuilt(tree, iter(leaves))


def _leaves(tree: Any) -> Iterator[Any]:
    if (children := _children(tree)) is None:
        yield tree
    for child in children or ():
        yield from _leaves(child)


def _rebuilt(tree: Any, leaves: Iterator[Any]) -> Any:
    if (children := _children(tree)) is None:
        return next(leaves)
    children = [_rebuilt(child, leaves) for child in children]
    if isinstance(tree, dict):
        twin = tree.copy()
        twin.update(zip(tree, children, strict=True))
        return twin
    return getattr(tree, "_make", type(tree))(children)


def tree_map(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same nest, with `function` of each leaf."""
    return _rebuilt(tree, map(function, _leaves(tree)))


def spread(choices: Any, tree: Any, name: str) -> list[Any]:
    """One choice for each leaf. A single choice stands for all the leaves below its place."""
    own, children = _children(choices), _children(tree)
    if own is None:
        return [choices for _ in _leaves(tree)]
    if children is None and len(own) == 1:
        return own
    if children is None or len(own) != len(children):
        raise ValueError(f"{name} has {len(own)} entries, where there are {len(children or [tree])} values")
    if isinstance(choices, dict):
        own = [choices[key] for key in tree]
    return [each for pair in zip(own, children, strict=True) for each in spread(*pair, name)]
