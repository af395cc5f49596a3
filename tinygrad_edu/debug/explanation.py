"""The chain rule worked through in words and numbers, node by node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from tinygrad_edu.autograd.op import Array, Op, Pointwise
from tinygrad_edu.autograd.passes import starting_point
from tinygrad_edu.autograd.support.source import line_text
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.formatting import Report, count, hanging, listing, numbers, shape_text
from tinygrad_edu.debug.naming import GivenNames, Names
from tinygrad_edu.debug.stepping import Visit, rehearse
from tinygrad_edu.tensor import Tensor

_MOST_LISTED = 8  # operands of one node, or branches into one

FREED = (
    "There are no gradients here, because backward() has already freed the values that they need. "
    "To see them, do this before backward(), or call backward(retain_graph=True)."
)


class Account(NamedTuple):
    """One node's part in the backward pass, as text."""

    title: str
    place: str
    line: str
    sections: dict[str, str]  # by heading


def explain(
    loss: Tensor, gradient: Tensor | None = None, *, names: GivenNames = None, limit: int | None = 200
) -> Report:
    """The first `limit` nodes of the backward pass, worked through as text. It changes nothing."""
    nodes = graph.newest_first(graph.reachable(root_of(loss)))
    known = Names(nodes, names)
    top = known[nodes[0]]
    parts = [f"The backward pass from {top} visits {count(len(nodes), 'node')}, newest first."]
    if graph.is_freed(nodes):
        parts[0] += f"\n{FREED}"
    for number, account in enumerate(islice(accounts(loss, nodes, known, gradient), limit), 1):
        lines = [f"Step {number}: {account.title}", f"  {account.place}  {account.line}".rstrip()]
        lines += [hanging(f"    {heading:<10}", text) for heading, text in account.sections.items()]
        parts.append("\n".join(lines))
    if left := len(nodes) - len(parts) + 1:
        parts.append(f"... and {count(left, 'more node')}. Pass limit=None to see them all.")
    return Report("\n\n".join(parts))


def root_of(loss: Tensor) -> Op:
    """The loss's node. If it has none, this raises what `backward()` would."""
    return graph.node_of(loss) or starting_point(loss, None)[0]


def accounts(
    loss: Tensor, nodes: Sequence[Op], names: Names, gradient: Tensor | None = None
) -> Iterator[Account]:
    """An account of each of `nodes`, which are the whole graph behind `loss`, newest first."""
    top = names[nodes[0]]
    if gradient is not None or loss.numel() != 1:
        top = f"sum({top})" if gradient is None else f"sum(gradient * {top})"
    visits = iter(()) if graph.is_freed(nodes) else rehearse(loss, nodes, gradient)
    visit = next(visits, None)
    arrivals: dict[Op, list[str]] = defaultdict(list)  # what has been sent to each waiting node
    for number, node in enumerate(nodes, 1):
        formula, rule = graph.formula_and_rule(node)
        sections = {"formula": formula, "operands": _operands(node, names)} if node.parents else {}
        if visit is not None and visit.node is node:
            sections["receives"] = _received(visit, f"d {top} / d {names[node]}", arrivals.pop(node, []))
            sections["rule"] = rule
            sections["sends"] = _sent(visit, number, names, arrivals) if node.parents else ""
            visit = next(visits, None)
        else:  # freed, or behind a Function that returned None
            sections["rule"] = rule
        if node.hooks and node.hooks.functions:
            sections["note"] = "This tensor has a hook, which is not run here and may change its gradient."
        if not node.parents and (leaf := graph.leaf_of(node)) is not None and leaf.grad is not None:
            sections["so far"] = hanging(f"{names[node]}.grad = ", numbers(leaf.grad._array))
        filled = {heading: text for heading, text in sections.items() if text}
        yield Account(_title(node, names), graph.place(node.source), line_text(node.source), filled)


def _title(node: Op, names: Names) -> str:
    if not node.parents:
        return f"{names[node]}, a leaf, {shape_text(node.shape)}"
    inside = f", in {names.dotted(path)}" if (path := names.path(node)) else ""
    return f"{graph.op_name(node)} made {names[node]}, {shape_text(node.shape)}{inside}"


def _operands(node: Op, names: Names) -> str:
    saved, lines = graph.saved_operands(node), []
    for position, operand in enumerate(graph.operand_names(node)):
        parent, name = node.parents[position], names.of_operand(node, position)
        label = operand if name in (None, operand) else f"{operand} is {name}"
        if position in saved:
            lines.append(hanging(f"{label} = ", numbers(saved[position])))
        elif parent is not None:
            lines.append(f"{label}, {shape_text(parent.shape)}")
        elif node.storages[position] is not None or isinstance(node, Pointwise):  # or else it was left out
            lines.append(f"{label}, a constant")
    if -1 in saved:
        lines.append(hanging("out = ", numbers(saved[-1])))
    return _some(lines)


def _received(visit: Visit, derivative: str, arrivals: list[str]) -> str:
    total = hanging(f"grad = {derivative} = ", numbers(visit.grad))
    if len(arrivals) < 2:
        return total
    return (
        f"{total}\nIt was used {len(arrivals):,} times, so that is the sum over branches:\n{_some(arrivals)}"
    )


def _sent(visit: Visit, number: int, names: Names, arrivals: dict[Op, list[str]]) -> str:
    node, lines = visit.node, []
    for operand, parent, returned, sent in zip(
        graph.operand_names(node), node.parents, visit.returned, visit.sent, strict=True
    ):
        if parent is None or returned is None or sent is None:
            continue
        text, result = hanging(f"to {names[parent]}: grad_{operand} = ", numbers(returned)), numbers(sent)
        if sent is not returned:
            text += f"\n  {_broadcast(names[parent], parent.shape, returned)}:\n{hanging('  ', result)}"
        lines.append(text)
        arrivals[parent].append(hanging(f"  from step {number} ({graph.op_name(node)}): ", result))
    return _some(lines) or "nothing"


def _broadcast(name: str, shape: tuple[int, ...], grad: Array) -> str:
    padded = (0,) * (grad.ndim - len(shape)) + shape
    axes = [str(axis) for axis, (old, new) in enumerate(zip(padded, grad.shape, strict=True)) if old != new]
    return (
        f"{name} was broadcast from {shape_text(shape)} to {shape_text(grad.shape)}, "
        f"so sum over {'axis' if len(axes) == 1 else 'axes'} {listing(axes, most=32)}"
    )


def _some(lines: list[str]) -> str:
    hidden = len(lines) - _MOST_LISTED
    return "\n".join([*lines[:_MOST_LISTED], f"  ... and {hidden:,} more"] if hidden > 0 else lines)
