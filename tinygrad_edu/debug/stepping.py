"""The engine's own backward pass, one node at a time: for real, or as a rehearsal that changes nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.autograd import engine, passes
from tinygrad_edu.autograd.function import OutputGrads
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support.around_backward import Seam, for_every_node, turns
from tinygrad_edu.autograd.support.door import registered, wrap
from tinygrad_edu.autograd.support.failures import quietly
from tinygrad_edu.autograd.support.patchwork import Patchwork
from tinygrad_edu.autograd.support.saved import free
from tinygrad_edu.autograd.support.source import line_text, location
from tinygrad_edu.debug.formatting import hanging, numbers
from tinygrad_edu.debug.graph import formula_and_rule, node_of, op_name, operand_names
from tinygrad_edu.tensor import Tensor

rehearsing = ContextVar("rehearsing", default=False)  # breakpoints wait for a real pass


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """What one node did in a backward pass. The gradients are copies, so they are safe to keep."""

    op: str  # such as "Mul". A leaf's is "AccumulateGrad"
    source: str  # the user's file:line that made the node
    line: str  # the text of that line
    formula: str
    rule: str
    grad_output: Tensor  # d loss / d out
    grad_inputs: tuple[Tensor | None, ...]  # one for each operand, in its shape; None if it needs none
    node: Op

    def __repr__(self) -> str:
        names = ["grad", *(f"grad_{name}" for name in operand_names(self.node))]
        rows = zip(names, (self.grad_output, *self.grad_inputs), strict=True)
        values = [hanging(f"  {name} = ", numbers(grad._array)) for name, grad in rows if grad is not None]
        return "\n".join([f"{self.op} at {self.source}: {self.line}", hanging("  ", self.rule), *values])


class Visit(NamedTuple):
    """One turn of the engine's loop, in plain arrays that are valid until the next turn."""

    node: Op
    grad: Array
    returned: list[Array | None]  # by the op's backward, for each operand
    sent: list[Array | None]  # the same, summed over any axes that were broadcast


def steps(loss: Tensor, gradient: Tensor | None = None, retain_graph: bool | None = None) -> Iterator[Step]:
    """Run `loss.backward()`, pausing with a `Step` after each node. At its end every `.grad` is filled."""
    node_of(loss)
    root, seed = passes.starting_point(loss, gradient)  # outside the generator, so that errors come at once

    def run() -> Iterator[Step]:
        backward_pass = engine.BackwardPass(root, seed)
        for node, grad, _, sent in _visits(backward_pass, for_every_node()):
            yield Step(
                op_name(node),
                location(node.source),
                line_text(node.source),
                *formula_and_rule(node),
                _copy(grad),
                tuple(None if share is None else _copy(share) for share in sent),
                node,
            )
        registered.check_pass(loss, seed, backward_pass.visited)
        if not retain_graph:
            free(backward_pass.visited)

    return run()


def rehearse(loss: Tensor, nodes: Iterable[Op], gradient: Tensor | None = None) -> Iterator[Visit]:
    """The backward pass through `nodes`, but with no `.grad` changed, no hook run and nothing freed.

    A loss of several elements is differentiated as their sum, unless `gradient` is given.
    """
    root, seed = passes.starting_point(loss, loss.new_ones(loss.shape) if gradient is None else gradient)
    seam = for_every_node(wanted=set(nodes), run_hooks=False)

    def rehearsed(node: Op, grad: Array) -> Any:
        rehearsing.set(True)  # in the context of this turn alone
        return seam(node, grad)

    return _visits(engine.BackwardPass(root, seed), rehearsed)


def _visits(backward_pass: engine.BackwardPass, seam: Seam) -> Iterator[Visit]:
    for turn in turns(backward_pass, seam):
        yield quietly().run(_visit, *turn)


def _visit(node: Op, grad: Array, grads: tuple[Array, ...]) -> Visit:
    if any(type(share) is Patchwork for share in grads):
        # The engine has by now added other branches into it, so ask again for this node's part alone.
        again = node.backward(grad, *node.saved or ())
        grads = again if type(again) is tuple else (again,)
    visit = Visit(node, _plain(grad), [], [])
    for parent, share in zip_longest(node.needs_grad if grads else node.parents, grads[: len(node.parents)]):
        returned = sent = None
        if share is not None and parent is not None:
            returned = _plain(share)
            sent = returned if share.shape == parent.shape else engine.unbroadcast(returned, parent.shape)
        visit.returned.append(returned)
        visit.sent.append(sent)
    return visit


def _plain(grad: Array) -> Array:
    if isinstance(grad, OutputGrads):  # the gradients of a Function's several results, end to end
        return np.concatenate([np.ravel(grad[position]) for position in sorted(grad)])
    return np.asarray(grad)


def _copy(array: Array) -> Tensor:
    return wrap(np.array(array, order="C"))
