"""The ways to start a backward pass: `Tensor.backward`, `autograd.backward` and `autograd.grad`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.engine import BackwardPass
from tinygrad_edu.autograd.leaf import AccumulateGrad
from tinygrad_edu.autograd.mode import set_grad_enabled
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.around_backward import around_backward, for_every_node, watchers
from tinygrad_edu.autograd.support.door import is_tensor, onlookers, registered, wrap
from tinygrad_edu.autograd.support.failures import quietly
from tinygrad_edu.autograd.support.saved import free
from tinygrad_edu.autograd.support.storage import note_event
from tinygrad_edu.autograd.support.traced import Traced, as_gradient

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


def backward(
    loss: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Tensor | Iterable[Tensor] | None = None,
) -> None:
    """Add the derivative of this tensor to the `.grad` of every leaf that it was computed from."""
    if create_graph or inputs is not None:
        return backward_all(loss, gradient, retain_graph, create_graph, inputs=inputs)
    root, seed = starting_point(loss, gradient)
    backward_pass = BackwardPass(root, seed)
    quietly().run(backward_pass.run, partial(around_backward, copy_context()))  # step in here
    registered.check_pass(loss, seed, backward_pass.visited)  # for common mistakes
    if not retain_graph:
        free(backward_pass.visited)


def starting_point(loss: Tensor, gradient: Tensor | None) -> tuple[Op, Array]:
    """The node that a backward pass starts from, and the gradient that it starts with."""
    root = loss._node if loss._view is None else loss._current_node()
    if root is not None and gradient is None and loss._array.size == 1 and not (watchers or onlookers):
        return root, np.array(1, root.dtype, ndmin=len(root.shape))  # d loss / d loss
    note_event()
    if root is None:
        raise RuntimeError(
            "element 0 of tensors does not require grad and does not have a grad_fn: nothing that it was "
            "computed from has requires_grad=True, or the link was cut by detach(), .data, .item(), "
            ".numpy() or no_grad(). debug.why_no_grad(loss, tensor) finds the cut."
        )
    if gradient is None and loss._array.size == 1:
        return root, wrap(np.ones(root.shape, root.dtype))._array
    if gradient is None:
        raise RuntimeError(
            f"grad can be implicitly created only for scalar outputs, and this one has shape "
            f"{list(root.shape)}. Reduce it with .mean() or .sum(), or pass a gradient of that shape."
        )
    if not is_tensor(gradient):
        raise TypeError(f"gradients can be either Tensors or None, but got {type(gradient).__name__}")
    if gradient.shape != root.shape:
        raise RuntimeError(
            f"Mismatch in shape: the gradient has shape {list(gradient.shape)} "
            f"and the output has shape {list(root.shape)}."
        )
    return root, door.compute(np.ndarray.astype, gradient, root.dtype)._array


class Outputs(Op):
    """Joins several outputs into one root, so that a single pass differentiates them all.

    grad_output = the gradient that the caller gave for that output
    """

    def __init__(self, gradients: Sequence[Array]) -> None:
        self.gradients = tuple(gradients)

    def forward(self, *outputs: Array) -> Array:
        return np.zeros(())

    def backward(self, grad: Array) -> Array:
        return self.gradients


def _as_tuple(tensors: Any) -> tuple[Any, ...]:
    return (tensors,) if is_tensor(tensors) else tuple(tensors)


def _join(outputs: Any, gradients: Any, create_graph: bool) -> Tensor:
    outputs = _as_tuple(outputs)
    gradients = (None,) * len(outputs) if gradients is None else _as_tuple(gradients)
    if len(gradients) != len(outputs):
        raise RuntimeError(f"got {len(outputs)} tensors and {len(gradients)} gradients")
    seeds = []
    with set_grad_enabled(True):
        for output, gradient in zip(outputs, gradients, strict=True):
            seed = starting_point(output, gradient)[1]
            if create_graph:
                seed = Traced(wrap(seed) if gradient is None else gradient.to(output.dtype))
            seeds.append(seed)
        return Outputs(seeds).apply(*outputs)


def _leading_to(targets: set[Op], root: Op) -> set[Op | None]:
    """The targets, and the nodes between them and the root."""
    oldest = min(target.number for target in targets)
    found, frontier = {root}, [root]
    while frontier:
        for parent in frontier.pop().parents:
            if parent is not None and parent.number >= oldest and parent not in found:
                found.add(parent)
                frontier.append(parent)
    wanted: set[Op | None] = set(targets)
    for node in sorted(found, key=lambda node: node.number):
        if not wanted.isdisjoint(node.parents):
            wanted.add(node)
    return wanted


def backward_all(
    tensors: Tensor | Sequence[Tensor],
    grad_tensors: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensor | Iterable[Tensor] | None = None,
) -> None:
    """`Tensor.backward` for several tensors at once. With `inputs`, only those get a `.grad`."""
    if inputs is not None:
        leaves = tuple(dict.fromkeys(_as_tuple(inputs)))
        gradients = grad(tensors, leaves, grad_tensors, retain_graph, create_graph, allow_unused=True)
        with set_grad_enabled(create_graph):
            for leaf, gradient in zip(leaves, gradients, strict=True):
                if gradient is not None and not leaf.retains_grad:
                    AccumulateGrad(leaf).backward(Traced(gradient) if create_graph else gradient._array)
        return
    joined = _join(tensors, grad_tensors, create_graph)
    root, seed = starting_point(joined, None)
    backward_pass = BackwardPass(root, seed)
    visited = backward_pass.visited
    with set_grad_enabled(create_graph):
        quietly().run(backward_pass.run, for_every_node(create_graph=create_graph))
    if not create_graph:
        registered.check_pass(joined, seed, visited)
    if not (create_graph if retain_graph is None else retain_graph):
        free(visited)


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """Return the derivatives of `outputs` with respect to `inputs`, leaving `.grad` alone."""
    if is_grads_batched:
        raise NotImplementedError("is_grads_batched is not supported: call grad() once for each gradient")
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads=True needs allow_unused to be True or left out")
    sources = _as_tuple(inputs)
    if not sources or not all(map(is_tensor, sources)):
        raise RuntimeError("all inputs have to be Tensors, and there must be at least one")
    root, seed = starting_point(_join(outputs, grad_outputs, create_graph), None)
    nodes = [source._current_node() for source in sources]
    if None in nodes:
        raise RuntimeError(
            f"One of the differentiated Tensors does not require grad: input {nodes.index(None)}"
        )

    for source in sources:
        source._storage.grad_reads += 1
    found: dict[Op, Tensor] = {}
    targets = set(nodes)
    backward_pass = BackwardPass(root, seed)
    seam = for_every_node(create_graph=create_graph, wanted=_leading_to(targets, root))

    def collecting(node: Op, gradient: Array) -> Any:
        derivative, gradient, saved = seam(node, gradient)
        if node in targets:
            found[node] = as_gradient(gradient, node.dtype)
        return derivative, gradient, saved

    with set_grad_enabled(create_graph):
        quietly().run(backward_pass.run, collecting)
    if not (create_graph if retain_graph is None else retain_graph):
        free([node for node in backward_pass.visited if any(node.needs_grad)])

    for position, (source, node) in enumerate(zip(sources, nodes, strict=True)):
        if node not in found and materialize_grads:
            found[node] = source.new_zeros(source.shape, requires_grad=create_graph)
        elif node not in found and not allow_unused:
            raise RuntimeError(
                f"The differentiated Tensor at index {position} appears to not have been used in the graph. "
                "Set allow_unused=True if this is the desired behavior."
            )
    return tuple(found.get(node) for node in nodes)
