"""Choosing the boxes of a picture: one for each node or, in a big graph, one for each module or line."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.formatting import count, listing, shape_text
from tinygrad_edu.debug.naming import Names, Path

_MOST_CONSTANTS = 12  # named data, such as a batch, drawn beside the nodes


@dataclass
class Box:
    """One box of the picture."""

    kind: Literal["op", "leaf", "fold", "constant"]
    inside: Path  # the module whose frame it is drawn in
    title: str
    details: list[str]


@dataclass
class Picture:
    """Boxes and the arrows between them, before they have been laid out."""

    boxes: list[Box] = field(default_factory=list)
    arrows: dict[tuple[int, int], None] = field(default_factory=dict)  # an ordered set of (from, to)
    box_of: dict[Op, int] = field(default_factory=dict)
    frames: dict[Path, str] = field(default_factory=dict)  # the caption of each module

    def tangle(self) -> int:
        """About how many rows the arrows pass by on their way, which is what makes a layout slow."""
        rows: dict[int, int] = {}
        for start, end in self.arrows:
            rows.setdefault(start, rows.get(end, 1) - 1)
            rows[end] = max(rows.get(end, 0), rows[start] + 1)
        return sum(abs(rows[end] - rows[start]) - 1 for start, end in self.arrows)


def fold(nodes: Sequence[Op], names: Names, max_boxes: int) -> Picture:
    """The most detailed picture in which `nodes` (newest first) take at most `max_boxes`."""
    paths = {node: names.path(node) for node in reversed(nodes)}
    picture = Picture(frames={path: f"{path[-1]} ({kind})" for path, kind in names.kinds.items()})
    for key, members in _groups(paths, max_boxes).items():
        picture.box_of.update(dict.fromkeys(members, len(picture.boxes)))
        picture.boxes.append(_box(key, members, [paths[node] for node in members], names))
    constants: dict[str, int] = {}
    for node in paths:
        for position, parent in enumerate(node.parents):
            name = names.of_operand(node, position)
            if parent is None and name and name not in constants and len(constants) < _MOST_CONSTANTS:
                constants[name] = len(picture.boxes)
                picture.boxes.append(Box("constant", (), name, []))
            start = constants.get(name or "") if parent is None else picture.box_of[parent]
            if start is not None and start != picture.box_of[node]:
                picture.arrows[start, picture.box_of[node]] = None
    return picture


def _groups(paths: dict[Op, Path], max_boxes: int) -> dict[Hashable, list[Op]]:
    """Fold modules, from the innermost out. If need be, as for a loop, fold lines too, and then neighbours."""
    groups: dict[Hashable, list[Op]] = {node: [node] for node in paths}
    containers = {path[:end] for path in paths.values() for end in range(len(path))}
    places = {source: graph.place(source) for source in {node.source for node in paths}}
    depths = range(max(2, *map(len, paths.values())), 1, -1)  # at depth 1 a whole model would be one box
    for by_line, depth in itertools.product((False, True), depths):
        if len(groups) <= max_boxes:
            return groups
        groups = {}
        for node, path in paths.items():
            key: Hashable = node
            if len(path) >= depth or (path and path not in containers):
                key = path[:depth]
            elif by_line:
                key = (path, places[node.source], bool(node.parents))
            groups.setdefault(key, []).append(node)
    if len(groups) <= max_boxes:
        return groups
    in_order = sorted(groups.values(), key=lambda members: members[-1].number)
    size = math.ceil(len(in_order) / max_boxes)
    return {at: list(itertools.chain(*in_order[at : at + size])) for at in range(0, len(in_order), size)}


def _box(key: Hashable, members: list[Op], paths: list[Path], names: Names) -> Box:
    last, ops = members[-1], [node for node in members if node.parents]
    result = shape_text(last.shape)
    if len(members) == 1 and not ops:
        return Box("leaf", paths[0], names[last], [result])
    if not names[last].startswith(f"{graph.op_name(last).lower()}_out"):  # that would only repeat the op
        result = f"{names[last]}: {result}"
    if len(members) == 1:
        return Box("op", paths[0], graph.op_name(last), [result, graph.place(last.source)])

    size = sum(math.prod(node.shape) for node in members if not node.parents)
    contents = ", ".join(count(n, noun) for n, noun in ((len(ops), "op"), (size, "parameter")) if n)
    if isinstance(key, tuple) and key in names.kinds:
        return Box("fold", key[:-1], names.dotted(key), [names.kinds[key], contents, result])
    shared = itertools.takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))
    inside = tuple(parts[0] for parts in shared)
    if paths[0] != inside != paths[-1]:
        title = " to ".join(names.dotted(path[: len(inside) + 1]) for path in (paths[0], paths[-1]))
    else:
        kinds = list(dict.fromkeys(map(graph.op_name, ops))) or [names[node] for node in members]
        title = listing(kinds) if len(kinds) <= 3 else f"{kinds[0]}, ..., {kinds[-1]}"
    return Box("fold", inside, title, [contents, graph.place(last.source)])
