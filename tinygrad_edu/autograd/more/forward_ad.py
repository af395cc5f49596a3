"""Forward mode, from the ops' backward rules alone.

A backward pass is linear in the gradient `u` that it starts from: it gives `u @ J`. So differentiating that
with respect to `u`, along a direction `v`, gives `J @ v`, which is what forward mode computes.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tinygrad_edu.autograd.function import Function, FunctionCall
from tinygrad_edu.autograd.mode import enable_grad, mode, set_grad_enabled
from tinygrad_edu.autograd.op import Array, Op, tick
from tinygrad_edu.autograd.passes import grad
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.around_backward import watchers

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["UnpackedDualTensor", "dual_level", "make_dual", "unpack_dual"]


def has_history_before(moment: int, *tensors: Tensor) -> bool:
    """Whether a gradient of these tensors would reach any node that was made before this tick."""
    waiting = [node for tensor in tensors if (node := tensor._current_node()) is not None]
    seen = set(waiting)
    while waiting:
        if (node := waiting.pop()).number < moment:
            return True
        waiting += (parents := {parent for parent in node.parents if parent is not None} - seen)
        seen |= parents
    return False


@enable_grad()
def tracked(tensor: Tensor) -> Tensor:
    """The same values with a node of their own, so that a derivative can be taken with respect to just this use."""
    return tensor.clone() if tensor.requires_grad else tensor.detach().requires_grad_().clone()


@enable_grad()
def pushforward(outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> Callable[..., list[Tensor | None]]:
    """A function from the inputs' tangents to the outputs'. It gives None for an output that depends on no input."""
    starts = {i: y.new_zeros(y.shape, requires_grad=True) for i, y in enumerate(outputs) if y.requires_grad}
    pulled: Sequence[Any] = [None] * len(inputs)
    if starts and inputs:
        watchers.append(_use_own_jvp)
        try:
            roots = [outputs[i] for i in starts]
            pulled = grad(roots, inputs, list(starts.values()), create_graph=True, allow_unused=True)
        finally:
            watchers.remove(_use_own_jvp)

    def push(tangents: Sequence[Tensor], create_graph: bool) -> list[Tensor | None]:
        pairs = [(x, v) for x, v in zip(pulled, tangents, strict=True) if x is not None and x.requires_grad]
        found: dict[int, Tensor] = {}
        if pairs:
            roots, seeds = zip(*pairs, strict=True)
            pushed = grad(roots, list(starts.values()), seeds, True, create_graph, allow_unused=True)
            found = dict(zip(starts, pushed, strict=True))
        return [found.get(i) for i in range(len(outputs))]

    return push


def _use_own_jvp(node: Op, gradient: Array, derivative: Any) -> Any:
    """A Function's backward need not be differentiable, so its `jvp` is used if it has one."""
    if not isinstance(node, FunctionCall):
        return None
    function = node.function

    def transposed_jvp(ctx: Any, *grad_outputs: Any) -> Any:
        return _Transposed.apply(node, function, ctx.saved_tensors, *grad_outputs)

    def checked_backward(ctx: Any, *grad_outputs: Any) -> Any:
        returned = function.backward(ctx, *grad_outputs)
        grads = [x for x in (returned if isinstance(returned, tuple | list) else [returned]) if x is not None]
        if grads and not any(x.requires_grad for x in grads):
            raise NotImplementedError(
                f"For forward mode, {function.__name__} needs a static jvp(ctx, *tangents)"
            )
        return returned

    def run(*arguments: Array) -> Array:
        backward = transposed_jvp if hasattr(function, "jvp") else checked_backward
        node.function = type(function.__name__, (Function,), {"backward": staticmethod(backward)})
        try:
            return derivative(*arguments)
        finally:
            node.function = function

    return run


class _Transposed(Function):
    """Stands for a Function's backward, which is only ever given zeros here. Its own backward is that `jvp`."""

    @staticmethod
    def forward(ctx: Any, node: Any, function: Any, saved: Any, *grad_outputs: Any) -> Any:
        ctx.node, ctx.function, ctx.saved = node, function, saved
        like = next(x for x in grad_outputs if x is not None)
        return tuple(form and like.new_zeros(form[0], dtype=form[1]) for form in node.input_forms)

    @staticmethod
    def backward(ctx: Any, *tangents: Any) -> Any:
        own = ctx.node.ctx
        own._to_save = own._for_forward or ctx.saved
        try:
            pushed = ctx.function.jvp(own, *tangents)
        finally:
            own._to_save = ()
        return None, None, None, *(pushed if isinstance(pushed, tuple) else (pushed,))


class Unrecorded:
    """Notices values computed from tracked tensors under `no_grad`. No graph leads to them, nor any tangent."""

    def __init__(self) -> None:
        self.since, self.lost = tick(), dict[int, Array]()

    def __enter__(self) -> Unrecorded:
        door.onlookers.append(self._look)
        return self

    def __exit__(self, *exception: object) -> None:
        door.onlookers.remove(self._look)

    def _look(self, passage: door.Passage) -> None:
        if passage.kind == "forward":
            nodes = () if mode.grad_enabled else (getattr(x, "_node", None) for x in passage.operands)
            self.lost.pop(id(passage.result), None)  # a Function's result was first computed under no_grad
            if any(id(x) in self.lost for x in passage.arrays) or any(
                x and x.number > self.since for x in nodes
            ):
                self.lost[id(passage.result)] = passage.result

    def check(self, *tensors: Tensor) -> None:
        """Refuse to give a tangent that would be wrong."""
        if any(id(tensor._array) in self.lost for tensor in tensors):
            raise NotImplementedError(
                "Forward mode follows the graph here, and part of this result was computed under no_grad(). "
                "Put no_grad() outside dual_level() or jvp(), or use detach() to make a value constant."
            )


class UnpackedDualTensor(NamedTuple):
    """A value, and its derivative along the chosen direction, or None."""

    primal: Tensor
    tangent: Tensor | None


class _Level(NamedTuple):
    duals: list[tuple[Tensor, Tensor]]
    given: dict[Op | None, Tensor]  # the tangents, by the nodes of what `make_dual` returned
    unrecorded: Unrecorded
    was_recording: bool


_levels: list[_Level] = []


@contextlib.contextmanager
def dual_level() -> Iterator[int]:
    """The block within which `make_dual` can be used, and tangents exist."""
    if _levels:
        raise RuntimeError("Nested forward mode AD is not supported. Nest func.jvp instead.")
    with Unrecorded() as unrecorded:
        _levels.append(_Level([], {}, unrecorded, mode.grad_enabled))
        try:
            with enable_grad():
                yield 0
        finally:
            _levels.pop()


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """A tensor that carries a tangent: the direction along which results are differentiated."""
    if not _levels:
        raise RuntimeError("make_dual must be called within `with forward_ad.dual_level():`")
    if tangent.shape != tensor.shape:
        raise RuntimeError(
            f"The tangent has shape {list(tangent.shape)}, and the tensor {list(tensor.shape)}"
        )
    with enable_grad():
        dual = tracked(tensor)
        anchor = dual.clone()  # whose node stays, even if the dual is changed in place
    _levels[-1].duals.append((dual, tangent))
    _levels[-1].given[anchor._node] = tangent
    return anchor


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """A tensor's value and its tangent, which is None if it came from no dual tensor."""
    if not _levels:
        return UnpackedDualTensor(tensor, None)
    duals, given, unrecorded, was_recording = _levels[-1]
    unrecorded.check(tensor)
    inputs, tangents = [x for x, _ in duals], [v for _, v in duals]
    recording = was_recording and has_history_before(unrecorded.since, tensor, *tangents)
    if (tangent := given.get(tensor._current_node())) is None:
        with set_grad_enabled(recording):
            (tangent,) = pushforward([tensor], inputs)(tangents, recording)
    return UnpackedDualTensor(tensor if recording or tangent is None else tensor.detach(), tangent)
