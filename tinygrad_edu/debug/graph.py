"""Reading the graph: which nodes it has, and what each can say about itself."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import linecache
import os
import re
import textwrap
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from tinygrad_edu.autograd.function import FunctionCall
from tinygrad_edu.autograd.op import Array, Op, Pointwise
from tinygrad_edu.autograd.support.source import Source, line_number, line_text
from tinygrad_edu.nn import Module
from tinygrad_edu.nn.functional.support.reduction import Loss
from tinygrad_edu.tensor import Tensor


def node_of(tensor: Tensor) -> Op | None:
    """The node behind a tensor that a user has passed in, or None if it requires no gradient."""
    if not isinstance(tensor, Tensor):
        hint = " Pass the loss itself, not loss.item()." if isinstance(tensor, float) else ""
        raise TypeError(f"Expected a Tensor, but got {type(tensor).__name__}.{hint}")
    node: Op | None = tensor._current_node()
    return node


def reachable(*roots: Op) -> Iterator[Op]:
    """The roots and each node behind them, in no special order."""
    found, frontier = set(roots), list(roots)
    while frontier:
        yield (node := frontier.pop())
        for parent in node.parents:
            if parent is not None and parent not in found:
                found.add(parent)
                frontier.append(parent)


def newest_first(nodes: Iterable[Op]) -> list[Op]:
    """The nodes in the order that a backward pass visits them."""
    return sorted(nodes, key=lambda node: -node.number)


def graph_of(tensor: Tensor) -> list[Op]:
    """The nodes behind a tensor, newest first."""
    root = node_of(tensor)
    return [] if root is None else newest_first(reachable(root))


def computed_from(origins: Iterable[Op], nodes: Iterable[Op]) -> set[Op]:
    """The origins, and those of `nodes` that were computed from any of them."""
    found = set(origins)
    for node in reversed(newest_first(nodes)):
        if not found.isdisjoint(node.parents):
            found.add(node)
    return found


def is_freed(nodes: Iterable[Op]) -> bool:
    """Whether a backward pass has already freed values that these nodes need."""
    return any(node.saved is None for node in nodes)


def leaf_of(node: Op | None) -> Tensor | None:
    """The tensor whose `.grad` this node fills, if it is a leaf's node and the program still has the leaf."""
    return getattr(node, "variable", None)


def modules_of(node: Op) -> Iterator[Module]:
    """The modules that were running when the node was made, innermost first."""
    scope = node.scope
    while scope is not None:
        reference, scope = scope
        if (module := reference()) is not None:
            yield module


def _definition(node: Op) -> Any:
    return node.function if isinstance(node, FunctionCall) else type(node)


def op_name(node: Op) -> str:
    """The name of the class that defines the op, such as `Mul`, or of the user's Function."""
    return str(_definition(node).__name__)


def formula_and_rule(node: Op) -> tuple[str, str]:
    """What the op computes and its derivative, from its docstring or else from its code."""
    formula, rule = _formula_and_rule(_definition(node))
    return _as_reduced(node, formula, rule) if isinstance(node, Loss) else (formula, rule)


def _as_reduced(loss: Loss, formula: str, rule: str) -> tuple[str, str]:
    """A loss's docstring is written for a plain mean. This puts in the reduction and weights that it really had."""
    weighted = getattr(loss, "weights", None) is not None
    if not (parts := re.fullmatch(r"out = mean\((.*?)\)(, where (?:p =|no log).*)?", formula)):
        return formula, rule
    each, where = parts[1], parts[2] or ""
    if weighted:
        each, rule = f"weight * {each}", re.sub(r"\bgrad\b", "grad * weight", rule)
        where += (
            f"{' and' if where else ', where'} each row's weight is that of its class, or 0 if it is ignored"
        )
    if loss.reduction == "mean":
        return (
            f"out = {f'sum({each}) / n' if weighted else f'mean({each})'}{where}",
            rule + ", where n = sum(weight)" * weighted,
        )
    return f"out = {each if loss.reduction == 'none' else f'sum({each})'}{where}", rule.replace(" / n", "")


@functools.lru_cache(maxsize=512)
def _formula_and_rule(definition: Any) -> tuple[str, str]:
    formula, _, rest = inspect.cleandoc(definition.__doc__ or "").partition("\n\n")
    if rules := [paragraph for paragraph in rest.split("\n\n") if "grad" in paragraph and "=" in paragraph]:
        return formula, rules[0]
    return formula or _body(definition.forward), _body(definition.backward)


def _body(function: Any) -> str:
    try:
        tree: Any = ast.parse(textwrap.dedent(inspect.getsource(function)))
        return ast.unparse(tree.body[0].body)
    except (OSError, SyntaxError, AttributeError):  # typed at a prompt, or not made by `def`
        return f"see {function.__qualname__}"


def operand_names(node: Op) -> list[str]:
    """What the op's `forward` calls each operand."""
    named, starred = _arguments(_definition(node))
    rest = [f"{starred}[{position}]" for position in range(len(node.parents) - len(named))]
    return (named + rest)[: len(node.parents)]


@functools.lru_cache(maxsize=512)
def _arguments(definition: Any) -> tuple[list[str], str | None]:
    arguments = inspect.getfullargspec(definition.forward)
    takes_context = issubclass(definition, Op) or "setup_context" not in vars(definition)
    return arguments.args[takes_context:], arguments.varargs


def saved_operands(node: Op) -> dict[int, Array]:
    """The values that the node saved and still has, by operand position. Its result is at -1."""
    values = {}
    for position, value in zip(node.saves, node.saved or (), strict=False):
        storage = node.storages[position]
        since = getattr(node, "written_at", node.number) if position == -1 else node.number
        if value is not None and (storage is None or storage.written_at <= since):
            values[position] = value
    return values


def constants(node: Op) -> dict[int, Array]:
    """The values of the operands that have no node, by position, where they can still be had."""
    values = {at: value for at, value in saved_operands(node).items() if at >= 0 and node.parents[at] is None}
    kept = node.storages[-1].constants
    for position, value in enumerate(kept if len(kept) == len(node.parents) else ()):
        value, storage = value() if isinstance(value, weakref.ref) else value, node.storages[position]
        if value is not None and (storage is None or storage.touched_at < node.number):
            values.setdefault(position, value)
    return values


def is_absent(node: Op, position: int) -> bool:
    """Whether this operand was None, as a missing bias is."""
    if node.parents[position] is not None or node.storages[position] is not None:
        return False
    return position not in constants(node) and not (node.saved is None and isinstance(node, Pointwise))


def place(source: Source) -> str:
    """`file:line` without the folders, which are noise in a picture and private in a shared one."""
    return f"{os.path.basename(source[0].co_filename)}:{line_number(source)}"


def line_in_parts(source: Source) -> tuple[str, str, str]:
    """The line, split around the expression that made the node. If that is not known, all is in the first part."""
    code, line = source[0], linecache.getline(source[0].co_filename, line_number(source)).encode()
    first, last, start, end = next(itertools.islice(code.co_positions(), source[1] // 2, None), (None,) * 4)
    if start is None or first != last:
        return line_text(source), "", ""
    before, made, after = (
        part.decode(errors="replace") for part in (line[:start], line[start:end], line[end:])
    )
    return before.lstrip(), made, after.rstrip()


def quote(source: Source) -> str:
    """`file:line`, and the text of the line if it can be read."""
    text = line_text(source)
    return f"{place(source)} (`{text}`)" if text else place(source)
