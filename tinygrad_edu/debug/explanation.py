"""The chain rule worked through in words and numbers, node by node."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.passes import starting_point
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.formatting import (
    Report,
    Row,
    beside,
    brief,
    count,
    hanging,
    listing,
    numbers,
    shape_text,
)
from tinygrad_edu.debug.naming import GivenNames, Names
from tinygrad_edu.debug.rules import Rule
from tinygrad_edu.debug.stepping import Visit, rehearse
from tinygrad_edu.debug.trouble import find_trouble
from tinygrad_edu.debug.values import Values
from tinygrad_edu.tensor import Tensor

_MOST_LISTED = 8  # operands of one node, or branches into one

FREED = (
    "There are no gradients here, because backward() has already freed the values that they need. "
    "To see them, do this before backward(), or call backward(retain_graph=True)."
)


class Account(NamedTuple):
    """One node's part in the two passes, as text."""

    title: str
    place: str
    line: tuple[str, str, str]  # the middle part made the node
    sections: dict[str, list[Row]]  # by heading
    computes: list[Row]  # the formula, worked out
    gradient: str  # if it is short enough to stand in a box


def explain(
    loss: Tensor, gradient: Tensor | None = None, *, names: GivenNames = None, limit: int | None = 200
) -> Report:
    """The first `limit` nodes of the backward pass, worked through as text. It changes nothing."""
    nodes = graph.newest_first(graph.reachable(root_of(loss)))
    story = Story(loss, gradient, nodes, names)
    parts = [
        f"The backward pass from {story.names[nodes[0]]} visits {count(len(nodes), 'node')}, newest first."
    ]
    if story.trouble:
        parts[0] += f"\n{story.trouble.message} See step {nodes.index(story.trouble.node) + 1}."
    if graph.is_freed(nodes):
        parts[0] += f"\n{FREED}"
    for number, account in enumerate(islice(story.accounts(), limit), 1):
        before, made, after = account.line
        is_all_of_it = not made or (before.endswith("= ") and after.strip()[:1] in ("", "#"))
        code = before + made + after if is_all_of_it else made
        lines = [f"Step {number}: {account.title}", f"  {account.place}  {code}".rstrip()]
        for heading, rows in account.sections.items():
            lines.append(hanging(f"    {heading:<10}", "\n".join(map(beside, rows))))
        parts.append("\n".join(lines))
    if left := len(nodes) - len(parts) + 1:
        parts.append(f"... and {count(left, 'more node')}. Pass limit=None to see them all.")
    return Report("\n\n".join(parts))


def root_of(loss: Tensor) -> Op:
    """The loss's node. If it has none, this raises what `backward()` would."""
    return graph.node_of(loss) or starting_point(loss, None)[0]


class Story:
    """All that can be told of `nodes`, which are the whole graph behind `loss`, newest first."""

    def __init__(self, loss: Tensor, gradient: Tensor | None, nodes: list[Op], given: GivenNames) -> None:
        self._loss, self._gradient, self.nodes = loss, gradient, nodes
        self.names = Names(nodes, given)
        self._line_in_parts = functools.cache(graph.line_in_parts)
        self.values = Values(nodes, [loss, *self.names.variables()])
        self.trouble = find_trouble(loss, gradient, nodes, self.names, self.values)

    def accounts(self) -> Iterator[Account]:
        """An account of each node."""
        top = self.names[self.nodes[0]]
        if self._gradient is not None or self._loss.numel() != 1:
            top = f"sum({top})" if self._gradient is None else f"sum(gradient * {top})"
        visits = iter(()) if graph.is_freed(self.nodes) else rehearse(self._loss, self.nodes, self._gradient)
        upcoming = next(visits, None)
        arrivals: dict[Op, list[Row]] = defaultdict(list)  # what has been sent to each waiting node
        for number, node in enumerate(self.nodes, 1):
            # There is no visit if the graph is freed, or behind a Function that returned None.
            visit = upcoming if upcoming is not None and upcoming.node is node else None
            received = self._received(visit, top, arrivals.pop(node, [])) if visit else []
            if node.parents:
                sections, computes = self._of_op(node, number, visit, received, arrivals)
            else:
                sections, computes = self._of_leaf(node, received), []
            yield Account(
                self._title(node),
                graph.place(node.source),
                self._line_in_parts(node.source),
                {heading: rows for heading, rows in {**sections, "note": self._notes(node)}.items() if rows},
                computes,
                brief(visit.grad) if visit else "",
            )
            upcoming = next(visits, None) if visit else upcoming

    def _title(self, node: Op) -> str:
        names = self.names
        if not node.parents:
            return f"{names[node]}, a leaf, {shape_text(node.shape)}"
        inside = (
            f", in {'layer ' * (len(path) > 1)}{names.dotted(path)}" if (path := names.path(node)) else ""
        )
        return f"{graph.op_name(node)} made {names[node]}, {shape_text(node.shape)}{inside}"

    def _of_leaf(self, node: Op, received: list[Row]) -> dict[str, list[Row]]:
        name, leaf = self.names[node], graph.leaf_of(node)
        return {
            "values": [] if self.values[node] is None else [_value(name, self.values[node], node.shape)],
            "receives": received,
            "rule": [[f"{name}.grad += grad_{name}"]],
            "so far": []
            if leaf is None or leaf._grad is None
            else [_value(f"{name}.grad", leaf._grad._array)],
        }

    def _of_op(
        self, node: Op, number: int, visit: Visit | None, received: list[Row], arrivals: dict[Op, list[Row]]
    ) -> tuple[dict[str, list[Row]], list[Row]]:
        operands, result, name = self.values.operands(node), self.values[node], self.names[node]
        called = self._operand_names(node, operands)
        rule = Rule(node, [*called, name])
        listed = {
            rule.label(at): _value(rule.label(at), value, None if parent is None else parent.shape)
            for at, (parent, value) in enumerate(zip(node.parents, operands, strict=True))
            if called[at] and not (rule.is_named and _is_number(called[at]))
        }
        known = dict(zip([*graph.operand_names(node), "out"], [*operands, result], strict=True))
        worked = rule.with_numbers("out", known)
        sections = {
            "formula": [[line] for line in rule.formula()],
            "values": [*_some(list(listed.values())), _value(name, result, node.shape)],
            "receives": received,
            "rule": [[line] for line in rule.rule()],
            "sends": self._sent(visit, number, rule, known, arrivals) if visit else [],
        }
        return sections, [
            [f"{name} = ", *worked, " = ", numbers(result)]
        ] if worked and result is not None else []

    def _operand_names(self, node: Op, operands: list[Array | None]) -> list[str | None]:
        """The student's name for each operand. A plain number stands for itself, and one left out has none."""
        names: list[str | None] = []
        for at, (letter, value) in enumerate(zip(graph.operand_names(node), operands, strict=True)):
            name = self.names.of_operand(node, at)
            if (
                name is None
                and value is not None
                and isinstance(value, int | float | np.ndarray)
                and not np.ndim(value)
            ):
                name = numbers(value)
            elif name is None and not graph.is_absent(node, at):
                name = letter if len(letter) > 2 and letter.isidentifier() else "constant"
                name += "'" * sum(str(other).rstrip("'") == name for other in names)
            names.append(name)
        return names

    def _received(self, visit: Visit, top: str, arrivals: list[Row]) -> list[Row]:
        name = self.names[visit.node]
        rows = [[f"grad_{name} = d {top} / d {name} = ", numbers(visit.grad)]]
        if len(arrivals) > 1:
            rows += [
                [f"It was used {len(arrivals):,} times, so that is the sum over branches:"],
                *_some(arrivals),
            ]
        return rows

    def _sent(
        self, visit: Visit, number: int, rule: Rule, known: dict[str, Array], arrivals: dict[Op, list[Row]]
    ) -> list[Row]:
        node, rows, shares = visit.node, [], 0
        for letter, parent, returned, sent in zip(
            graph.operand_names(node), node.parents, visit.returned, visit.sent, strict=True
        ):
            if parent is None or returned is None or sent is None:
                continue
            arrivals[parent].append([f"  from step {number} ({graph.op_name(node)}): ", numbers(sent)])
            if (shares := shares + 1) > _MOST_LISTED:
                continue
            worked = rule.with_numbers(f"grad_{letter}", {**known, "grad": visit.grad})
            rows.append([f"to {self.names[parent]}: ", *worked, *[" = "] * bool(worked), numbers(returned)])
            if sent is not returned:
                rows += [
                    [f"  {_broadcast(self.names[parent], parent.shape, returned)}:"],
                    ["  ", numbers(sent)],
                ]
        return [*rows, *_more(shares)] or [["nothing"]]

    def _notes(self, node: Op) -> list[Row]:
        notes, value = [], self.values[node]
        if self.trouble and node is self.trouble.node:
            notes.append("This is where the trouble begins.")
        elif value is not None and not self.trouble and not np.isfinite(value).all():
            notes.append(
                "These values that are not finite do no harm: they reach neither the loss nor a gradient."
            )
        if node.hooks and node.hooks.functions:
            notes.append("This tensor has a hook, which is not run here and may change its gradient.")
        return [[note] for note in notes]


def _is_number(name: str | None) -> bool:
    try:
        float(name or "")
    except ValueError:
        return False
    return True


def _value(name: str, value: Array | None, shape: tuple[int, ...] | None = None) -> Row:
    if value is not None:
        return [f"{name} = ", numbers(value)]
    return [
        f"{name}: {'a constant' if shape is None else shape_text(shape)}, whose values are no longer known"
    ]


def _broadcast(name: str, shape: tuple[int, ...], grad: Array) -> str:
    padded = (0,) * (grad.ndim - len(shape)) + shape
    axes = [str(axis) for axis, (old, new) in enumerate(zip(padded, grad.shape, strict=True)) if old != new]
    return (
        f"{name} was broadcast from {shape_text(shape)} to {shape_text(grad.shape)}, "
        f"so sum over {'axis' if len(axes) == 1 else 'axes'} {listing(axes, most=32)}"
    )


def _some(rows: list[Row]) -> list[Row]:
    return [*rows[:_MOST_LISTED], *_more(len(rows))]


def _more(total: int) -> list[Row]:
    return [[f"  ... and {total - _MOST_LISTED:,} more"]] * (total > _MOST_LISTED)
