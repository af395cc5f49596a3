"""Choosing the boxes of a picture: one for each node or, in a big or tangled graph, one for each module or line."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.naming import Names, Path


@dataclass(eq=False)
class Group:
    """The nodes that share one box, oldest first."""

    members: list[Op]
    module: Path | None = None  # if they are all that this module did


def foldings(nodes: Sequence[Op], names: Names, max_boxes: int) -> Iterator[list[Group]]:
    """Ways to put `nodes` (oldest first) in at most `max_boxes`, from the most detailed down to a single box.

    Modules fold from the innermost out. If need be, as for a loop, the ops of each line fold too, and then neighbours.
    """
    paths = {node: names.path(node) for node in nodes}
    containers = {path[:end] for path in paths.values() for end in range(len(path))}
    places = {source: graph.place(source) for source in {node.source for node in nodes}}
    shallowest = max(2, len(shared_path(list(paths.values()))) + 1)  # any less, and all would be one box
    depths = range(max(shallowest, *map(len, paths.values())), shallowest - 1, -1)
    groups = finest = [Group([node]) for node in nodes]
    if len(groups) <= max_boxes:
        yield groups
    for by_line, depth in itertools.product((False, True), depths):
        keyed: dict[Hashable, Group] = {}
        for node, path in paths.items():
            if len(path) >= depth or (path and path not in containers):
                group = keyed.setdefault(path[:depth], Group([], path[:depth]))
            else:
                key = (path, places[node.source], bool(node.parents)) if by_line else node
                group = keyed.setdefault(key, Group([]))
            group.members.append(node)
        groups = list(keyed.values())
        if len(groups) <= max_boxes:
            yield groups
    in_order = sorted(groups if len(groups) > 2 else finest, key=lambda group: group.members[-1].number)
    sources = [group.members[-1].source for group in in_order]
    turn = len(set(sources))
    # Or else each box holds whole turns of a loop.
    if turn == len(sources) or sources[turn:] != sources[:-turn]:
        turn = 1
    size = turn * math.ceil(len(in_order) / turn / max_boxes)
    while True:
        runs = [in_order[at : at + size] for at in range(0, len(in_order), size)]
        yield [run[0] if len(run) == 1 else _joined(run) for run in runs]
        if len(runs) == 1:
            return
        size *= 2


def _joined(groups: list[Group]) -> Group:
    return Group(sorted((node for group in groups for node in group.members), key=lambda node: node.number))


def shared_path(paths: list[Path]) -> Path:
    """The innermost module that holds all of these."""
    shared = itertools.takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))
    return tuple(parts[0] for parts in shared)
