"""Leaves that get a gradient pass after pass, and that nothing trains.

That is often meant: an input, a judge, a body under a new head. So each warning needs evidence of its cause.
A leaf is looked at only on a few of its passes, and compared with the look before.
"""

from __future__ import annotations

import gc
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.source import Source, line_text, location
from tinygrad_edu.autograd.support.storage import Storage
from tinygrad_edu.mistakes.activity import changes, is_parameter, latest
from tinygrad_edu.mistakes.warning import warn_once

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

DUE = frozenset({2, 8, *range(72, 100_000, 64)})  # the passes of a leaf's life at which it is looked at
_SHORT, _LONG = 6, 60  # passes without a step: where the loop plainly trains, and where it only seems to


class Look(NamedTuple):
    """A leaf as it was at one pass."""

    at: int
    passes: int
    attention: int  # changes of its values, and reads of its gradient
    gradient: Storage
    additions: int
    resets: int
    neglected: int  # for how many passes it has had no attention


class Strays:
    """The neglected leaves that no optimizer holds, as of the latest look."""

    found_at = 0
    leaves: Sequence[Any] = ()
    heads: Collection[Op] = ()  # those that are applied to what an optimizer's parameters have computed
    models: Sequence[weakref.ref[Any]] = ()


strays = Strays()
_newcomers: dict[Source, list[tuple[Any, int]]] = {}  # leaves on their first pass at the look before, by line


def look_at_leaves(visited: list[Op]) -> None:
    """Compare each leaf that is due with the look before."""
    neglected, trained_since = [], 0
    for node in latest.leaves:
        if node.reached in DUE and (leaf := node.leaf()) is not None and leaf._grad is not None:
            before, now = node.look, _attention(node)
            passes = 0 if before is None or before.attention != now else node.reached - before.passes
            grad, span = leaf._grad._storage, passes and before.neglected + passes
            node.look = Look(latest.pass_at, node.reached, now, grad, grad.version, latest.resets, span)
            if passes:
                neglected.append((node, before))
            elif before is not None and is_parameter(leaf):
                trained_since = before.at
    _check_newcomers(bool(trained_since) and bool(_newcomers) and _has_trained_layer(visited))
    if len(neglected) == len(latest.leaves):
        _check_for_step(neglected, visited)
    loose = [node for node, _ in neglected if not node.storages[0].optimized]
    if loose:
        strays.found_at, strays.leaves = latest.pass_at, list(loose)
        strays.heads = _heads(loose, visited)
        strays.models = list({id(each[0]): each[0] for each in _scopes(visited) if each[1] is None}.values())
    loose += [node for node in latest.leaves if node.number < trained_since and node.leaf() is None]
    if trained_since and loose:
        _check_attributes(loose, visited)


def _attention(node: Op) -> int:
    return changes(node.storages[0]) + int(node.storages[0].grad_reads)


def _scopes(visited: list[Op]) -> Iterator[Any]:
    for scope in {id(node.scope): node.scope for node in visited}.values():
        while scope is not None:
            yield scope
            scope = scope[1]


def _check_for_step(neglected: list[tuple[Any, Look]], visited: list[Op]) -> None:
    """Gradients are computed for an optimizer's parameters and thrown away, and nothing else is done."""
    held = [(node, before) for node, before in neglected if node.storages[0].optimized]
    if not held or not all(node.storages[0].optimized or is_parameter(node.leaf()) for node, _ in neglected):
        return  # a gradient for an input is a saliency map or an attack
    node, before = held[0]
    now: Look = node.look
    piling_up = (
        now.gradient is before.gradient and now.additions - before.additions == now.passes - before.passes
    )
    if latest.step_at > before.at or piling_up or any(each.hooks or each.careful for each in visited):
        return
    signs = (latest.step_at < node.storages[0].optimized) + (now.resets > before.resets)
    if signs and now.neglected >= (_SHORT if signs == 2 else _LONG):
        warn_once(
            f"The gradients of the last {now.neglected} backward passes were reset without being used, so nothing "
            "is learned. Call optimizer.step(), with its brackets, after each backward().",
            kind="no step",
        )


def _has_trained_layer(visited: list[Op]) -> bool:
    """Whether a lasting module has run. If all are new, random networks are being sampled on purpose."""
    return any(p._node and p._node.reached > 1 for module in _modules(visited) for p in module.parameters())


def _modules(visited: list[Op]) -> list[Any]:
    found = {id(scope[0]): scope[0]() for scope in _scopes(visited)}
    return [module for module in found.values() if module is not None]


def _check_newcomers(trained: bool) -> None:
    """A line that made layers for one pass, which were then dropped untouched, has done so again.

    A layer is known by its constructor's writing to its weights. A normalisation's does not, and is sound as it is.
    """
    earlier = dict(_newcomers)
    _newcomers.clear()
    made_layers = {node.source for node in latest.leaves if node.storages[0].written_by == node.source}
    for node in latest.leaves:
        if node.reached <= 1 and node.source in made_layers:
            _newcomers.setdefault(node.source, []).append((node, _attention(node)))
    lines = set()
    for source in [each for each in earlier if each in _newcomers] if trained else ():
        if location(source) not in lines and all(_lived_for_one_pass(*each) for each in earlier[source]):
            lines.add(location(source))
            warn_once(
                "This line makes a new layer, with new weights, for every pass, so that layer never learns. "
                "Make it once, in __init__ and before the optimizer, and only call it here.",
                source,
                kind="layer in forward",
            )


def _lived_for_one_pass(node: Any, attention: int) -> bool:
    storage = node.storages[0]
    as_made = storage.written_by == node.source and not storage.bypasses + storage.replacements
    is_gone = node.reached <= 1 and node not in latest.leaves
    return as_made and is_gone and _attention(node) == attention and not storage.optimized


def _check_attributes(loose: list[Any], visited: list[Op]) -> None:
    """A module keeps a tensor that asks for a gradient, or one computed from that, in place of a Parameter."""
    modules = _modules(visited)
    suspects = set(loose) - {p._node for module in modules for p in module.parameters()}
    suspects -= _examples_among(suspects, visited)
    for module in (each for each in modules if each.training and suspects):
        for name, value in vars(module).items():
            for tensor in filter(is_tensor, _items(value)):
                node: Any = tensor._node
                leaf = _only_leaf(node)
                # A Parameter in a plain list has its own warning, and what was only stored here may be an input.
                if leaf not in suspects or is_parameter(tensor) or leaf.source[0] is not node.source[0]:
                    continue
                if node.source[0].co_name == "__init__" or (
                    node is leaf and f".{name}" in line_text(node.source)
                ):
                    warn_once(
                        f"{type(module).__name__}.{name} asks for a gradient but is no nn.Parameter, so "
                        "parameters() does not find it, and it is never trained or saved. Make nn.Parameter(...) "
                        "the last thing that is done to it, or else make it without requires_grad.",
                        leaf.source,
                        kind="no parameter",
                    )


def _examples_among(leaves: set[Op], visited: list[Op]) -> set[Op]:
    """Those whose rows are all that a trained layer is given, like the points of a physics-informed network."""
    behind: dict[Op | None, set[Op]] = {leaf: {leaf} for leaf in leaves}
    examples: set[Op] = set()
    for node in reversed(visited if leaves else ()):
        if node.parents and all(parent is None or parent in behind for parent in node.parents):
            behind[node] = set().union(*(behind.get(parent, ()) for parent in node.parents))
        elif node.parents and type(node).__name__ in ("Linear", "MatMul", "Convolution"):
            given = behind.get(node.parents[0], ())
            examples.update(leaf for leaf in given if leaf.shape[:1] == node.shape[:1])
    return examples


def _items(value: Any) -> Iterable[Any]:
    if type(value) not in (list, tuple, dict):
        return [value]
    return islice(value.values() if type(value) is dict else value, 100)


def _only_leaf(node: Any) -> Any:
    """The leaf that a node was computed from with constants alone, or else None."""
    while node is not None and node.parents:
        node, *others = filter(None, node.parents)
        node = None if others else node
    return node


def _heads(loose: list[Any], visited: list[Op]) -> set[Op]:
    from_trained: set[Op | None] = {node for node in latest.leaves if node.storages[0].optimized}
    heads: set[Any] = set()
    for node in reversed(visited):
        if not from_trained.isdisjoint(node.parents):
            from_trained.add(node)
            if node.scope and (layer := node.scope[0]()) is not None and layer.training:
                heads.update(node.parents)
    return heads.intersection(loose)


def check_replaced(checks: Any, parameters: Sequence[Tensor]) -> None:
    """For a working optimizer: have newer leaves taken the place of some of its parameters, or joined them?"""
    newer = [node for node in strays.leaves if node.number > checks.identity and node.leaf() is not None]
    if not newer or newer[0].number == checks.replacement_judged or strays.found_at != latest.pass_at:
        return
    checks.replacement_judged, reached = newer[0].number, set(latest.leaves)
    left_out = [p for p in parameters if p._node is not None and p._node not in reached]
    used = {p for p in parameters if p._node in reached}
    for node in newer if used else ():
        made_together = [other.leaf() for other in newer if other.source == node.source]
        if left_out and (_in_one_model(node.leaf(), used, left_out) or _dropped_for(left_out, made_together)):
            return warn_once(
                "These parameters were made after the optimizer, which still holds the ones that they replaced, "
                "so they are never trained. Make the optimizer again, after the last change to the model.",
                node.source,
                kind="replaced",
            )
        if node in strays.heads and _was_added(node, set(parameters), checks.identity):
            return warn_once(
                "These parameters joined the model after its optimizer was made, so they keep their first values. "
                "Make every layer in __init__, and the optimizer after the last change to the model.",
                node.source,
                kind="replaced",
            )


def _models() -> list[set[Tensor]]:
    return [set(model.parameters()) for reference in strays.models if (model := reference()) is not None]


def _was_added(node: Any, held: set[Tensor], since: int) -> bool:
    """Whether a layer, still as it was made, is in a model whose older parameters are just those of the optimizer."""
    storage = node.storages[0]
    if storage.written_by != node.source or storage.bypasses + storage.replacements:
        return False  # it was given weights, as a judge or a fixed filter is
    older = (
        {p for p in each if p._node is None or p._node.number < since}
        for each in _models()
        if node.leaf() in each
    )
    return held in older


def _in_one_model(new: Tensor, used: set[Tensor], left_out: list[Tensor]) -> bool:
    return any(new in each and used <= each and not each.issuperset(left_out) for each in _models())


def _dropped_for(left_out: list[Tensor], new: list[Tensor]) -> bool:
    """Whether the old parameters are like the new ones, and belong to no module any more."""
    form = (lambda p: (p.ndim,)) if is_parameter(new[0]) else (lambda p: tuple(p.shape))
    if sorted(map(form, left_out)) != sorted(map(form, new)) or type(left_out[0]) is not type(new[0]):
        return False
    return not any(type(holder).__name__ == "Registry" for holder in gc.get_referrers(*left_out))
