"""Boxes and the arrows between them, before they have been laid out."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.explanation import Story
from tinygrad_edu.debug.folding import Group, shared_path
from tinygrad_edu.debug.formatting import brief, count, listing, shape_text
from tinygrad_edu.debug.naming import Path

_MOST_CONSTANTS = 12  # named data, such as a batch, drawn beside the nodes
_MOST_SLICES = 3  # of one variable, before they share a box
_MOST_ARROWS = 6  # at one box, once a picture has been thinned


@dataclass
class Box:
    """One box of the picture."""

    kind: Literal["op", "leaf", "fold", "constant"]
    inside: Path  # the module whose frame it is drawn in
    title: str
    details: list[str] = field(default_factory=list)
    place: str = ""
    value: str = ""
    gradient: str = ""


class Picture:
    """A box for each of `groups`, in their order, and then boxes for the named data that those in `focus` use."""

    def __init__(
        self, story: Story, gradients: Mapping[Op, str], groups: Sequence[Group], focus: Collection[Group]
    ) -> None:
        self._story, self._gradients, self.groups, self.focus = story, gradients, groups, focus
        self.frames = {path: f"{path[-1]} ({kind})" for path, kind in story.names.kinds.items()}
        self.boxes = [self._box(group) for group in groups]
        self.arrows: dict[tuple[int, int], None] = {}  # an ordered set of (from, to)
        box_of = {node: number for number, group in enumerate(groups) for node in group.members}
        nodes = graph.newest_first(box_of)[::-1]
        data = self._add_data([node for node in nodes if groups[box_of[node]] in focus])
        for node in nodes:
            for position, parent in enumerate(node.parents):
                start = data.get((node, position)) if parent is None else box_of.get(parent)
                if start is not None and start != box_of[node]:
                    self.arrows[start, box_of[node]] = None

    def tangle(self) -> int:
        """About how many rows the arrows pass by on their way, which makes a layout slow and hard to read."""
        rows: dict[int, int] = {}
        for start, end in self.arrows:
            rows.setdefault(start, rows.get(end, 1) - 1)
            rows[end] = max(rows.get(end, 0), rows[start] + 1)
        return sum(abs(rows[end] - rows[start]) - 1 for start, end in self.arrows)

    def thin(self) -> None:
        """Where a box has a great many arrows, as a loop's weights do, draw one and say how many there are."""
        for side, keep, wording in ((0, 0, "used by"), (1, -1, "made from")):
            at_box = defaultdict(list)
            for arrow in self.arrows:
                at_box[arrow[side]].append(arrow)
            for box, arrows in at_box.items():
                if len(arrows) > _MOST_ARROWS:
                    # An arrow stays if it is all that joins its other end to the picture.
                    others = [other[1 - side] for other in self.arrows if other[side] != box]
                    others += [other[side] for other in self.arrows]
                    dropped = [
                        arrow for arrow in arrows if arrow != arrows[keep] and arrow[1 - side] in others
                    ]
                    for arrow in dropped:
                        del self.arrows[arrow]
                    if dropped:
                        self.boxes[box].details.append(f"{wording} {len(arrows)} boxes, not all joined here")

    def _add_data(self, nodes: list[Op]) -> dict[tuple[Op, int], int]:
        """Add boxes for the named constants, and say which box each such operand has."""
        names = {
            (node, position): name
            for node in nodes
            for position, parent in enumerate(node.parents)
            if parent is None and (name := self._story.names.of_operand(node, position))
        }
        slices = Counter(name.partition("[")[0] for name in set(names.values()))
        boxes: dict[str, int] = {}
        found = {}
        for (node, position), name in names.items():
            value = graph.constants(node).get(position)
            shown = "" if value is None else brief(value) or _shape(value.shape)
            if slices[whole := name.partition("[")[0]] > _MOST_SLICES:
                name, shown = whole, count(slices[whole], "part")
            if name not in boxes and len(boxes) < _MOST_CONSTANTS:
                boxes[name] = len(self.boxes)
                self.boxes.append(Box("constant", (), name, value=shown))
            if name in boxes:
                found[node, position] = boxes[name]
        return found

    def _box(self, group: Group) -> Box:
        names, members = self._story.names, group.members
        ops = [node for node in members if node.parents]
        last = (ops or members)[-1]
        value = "" if self._story.values[last] is None else brief(self._story.values[last])
        gradient = self._gradients[last] and f"grad {self._gradients[last]}"
        result, place = value or _shape(last.shape), graph.place(last.source)
        if len(members) == 1 and not ops:
            return Box("leaf", names.path(last), names[last], value=result, gradient=gradient)
        repeats_the_title = len(members) == 1 and names[last] == f"{graph.op_name(last).lower()}_out"
        if not repeats_the_title:
            result = f"{names[last]}{' = ' if value else ': '}{result}"
        if len(members) == 1:
            return Box("op", names.path(last), graph.op_name(last), [], place, result, gradient)

        size = sum(math.prod(node.shape) for node in members if not node.parents)
        contents = ", ".join(count(n, noun) for n, noun in ((len(ops), "op"), (size, "parameter")) if n)
        if not ops:
            result = gradient = ""
        if (module := group.module) in names.kinds:
            return Box(
                "fold", module[:-1], names.dotted(module), [contents], names.kinds[module], result, gradient
            )
        paths = [names.path(node) for node in ops or members]
        inside = shared_path([names.path(node) for node in members])
        if paths[0] != inside != paths[-1]:
            title = " to ".join(
                dict.fromkeys(names.dotted(path[: len(inside) + 1]) for path in (paths[0], paths[-1]))
            )
        else:
            kinds = list(dict.fromkeys(map(graph.op_name, ops))) or [names[node] for node in members]
            title = listing(kinds) if len(kinds) <= 3 else f"{kinds[0]}, ..., {kinds[-1]}"
        return Box("fold", inside, title, [contents], place, result, gradient)


def _shape(shape: Sequence[int]) -> str:
    """With the word, since in a box `[2, 3]` alone is a value."""
    return f"shape {shape_text(shape)}" if shape else "scalar"
