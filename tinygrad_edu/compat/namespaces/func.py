"""`torch.func`: functions that take a function and return another, such as its gradient. They can be nested.

Each runs the function on ordinary tensors and uses the ordinary graph. Arguments and results may be tensors, or
tuples, lists and dicts of them. `vmap` is a loop, so it gives PyTorch's numbers and no speed.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

from tinygrad_edu import autograd, random
from tinygrad_edu.autograd.mode import enable_grad, mode, set_grad_enabled
from tinygrad_edu.autograd.more.forward_ad import Unrecorded, has_history_before, pushforward, tracked
from tinygrad_edu.autograd.op import tick
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.compat.batched_draws import BatchedDraws
from tinygrad_edu.compat.stateless import functional_call, stack_module_state
from tinygrad_edu.compat.trees import flatten, spread, tree_map
from tinygrad_edu.ops.compare import equal
from tinygrad_edu.ops.join import stack
from tinygrad_edu.tensor import Tensor

__all__ = [
    "functional_call", "grad", "grad_and_value", "hessian", "jacfwd", "jacrev", "jvp", "stack_module_state", "vjp",
    "vmap",
]  # fmt: skip

Function = Callable[..., Any]
Argnums = int | tuple[int, ...]


class _Call:
    """One recorded call of a function, to be differentiated with respect to the arguments at `argnums`."""

    def __init__(
        self, func: Function, args: Sequence[Any], kwargs: Any, argnums: Argnums, has_aux: bool
    ) -> None:
        self.start, self.caller_records, self.has_aux = tick(), mode.grad_enabled, has_aux
        positions, args = (argnums,) if isinstance(argnums, int) else argnums, list(args)
        if not positions or not all(-len(args) <= position < len(args) for position in positions):
            raise RuntimeError(f"argnums is {argnums}, but there are {len(args)} positional arguments")
        for position in positions:
            args[position] = tree_map(tracked, _all_tensors(args[position], "differentiated"))
        chosen = args[argnums] if isinstance(argnums, int) else tuple(args[position] for position in argnums)
        self.inputs, self.like_inputs = flatten(chosen)
        nodes = [x._node for x in self.inputs]
        with enable_grad():
            value = func(*args, **kwargs)
        self.inputs = [_at_node(x, node) for x, node in zip(self.inputs, nodes, strict=True)]
        if has_aux and not (isinstance(value, tuple) and len(value) == 2):
            raise RuntimeError("With has_aux=True, the function must return a pair: (output, aux)")
        self.value: Any = value[0] if has_aux else value
        self.aux: Any = value[1] if has_aux else None
        self.outputs, self.like_outputs = flatten(_all_tensors(self.value, "returned"))
        self.is_needed = self._is_needed(*self.outputs)

    def _is_needed(self, *tensors: Tensor) -> bool:
        """Whether anything outside this call may want a gradient of these."""
        return self.caller_records and has_history_before(self.start, *tensors)

    def released(self, tree: Any) -> Any:
        """The tensors, without any history that was only this call's."""
        return tree_map(lambda x: x.detach() if is_tensor(x) and not self._is_needed(x) else x, tree)

    def with_aux(self, *results: Any) -> Any:
        """The results and any auxiliary value, or just the one result."""
        results = (*results, self.released(self.aux)) if self.has_aux else results
        return results if len(results) > 1 else results[0]

    def pull(self, cotangents: Sequence[Tensor | None], keep: bool = True) -> list[Tensor]:
        """One backward pass: the inputs' gradients, given the outputs'."""
        pairs = [
            (y, u) for y, u in zip(self.outputs, cotangents, strict=True) if u is not None and y.requires_grad
        ]
        found: Sequence[Any] = [None] * len(self.inputs)
        if pairs:
            roots, seeds = zip(*pairs, strict=True)
            recording = mode.grad_enabled and (self.is_needed or any(u.requires_grad for u in seeds))
            found = autograd.grad(roots, self.inputs, seeds, keep or recording, recording, allow_unused=True)
        return _or_zeros(found, self.inputs)

    def pusher(self) -> Callable[[Sequence[Tensor]], list[Tensor]]:
        """A function that gives the outputs' tangents, given the inputs'."""
        push = pushforward(self.outputs, self.inputs)

        def pushed(tangents: Sequence[Tensor]) -> list[Tensor]:
            recording = self.is_needed or (mode.grad_enabled and any(v.requires_grad for v in tangents))
            return _or_zeros(push(tangents, recording), self.outputs)

        return pushed


def _at_node(x: Tensor, node: Any) -> Tensor:
    """An input as it was given, though the function may have changed it in place."""
    given = x.detach()
    given._node = node
    return given


def _all_tensors(tree: Any, role: str) -> Any:
    if others := [leaf for leaf in flatten(tree)[0] if not is_tensor(leaf)]:
        raise ValueError(
            f"Only tensors can be {role} here, not a {type(others[0]).__name__}. Use torch.tensor(...)."
        )
    return tree


def _or_zeros(found: Sequence[Tensor | None], like: Sequence[Tensor]) -> list[Tensor]:
    return [x.new_zeros(x.shape) if each is None else each for each, x in zip(found, like, strict=True)]


def _matching(tree: Any, tensors: Sequence[Tensor], name: str) -> list[Tensor]:
    given = flatten(tree)[0]
    if [getattr(x, "shape", None) for x in given] != [x.shape for x in tensors]:
        raise RuntimeError(f"The {name} must be tensors of shapes {[list(x.shape) for x in tensors]}")
    return given


def grad_and_value(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that returns the gradient of `func`, which must give one number, and also its result."""

    @functools.wraps(func, updated=())
    def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        call = _Call(func, args, kwargs, argnums, has_aux)
        if not is_tensor(call.value) or call.value.ndim:
            raise RuntimeError(
                "grad needs a function that returns a scalar tensor. For more, use vjp or jacrev."
            )
        gradients = call.pull([call.value.new_ones(())], keep=False)
        return call.like_inputs(gradients), call.with_aux(call.released(call.value))

    return both


def grad(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that returns the gradient of `func` with respect to its arguments at `argnums`."""

    @functools.wraps(func, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        gradients, value = grad_and_value(func, argnums, has_aux)(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return gradient


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> Any:
    """The function's result, and a function that multiplies a vector by its Jacobian."""
    call = _Call(func, primals, {}, tuple(range(len(primals))), has_aux)

    def pull(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        with set_grad_enabled(mode.grad_enabled if create_graph is None else create_graph):
            return call.like_inputs(call.pull(_matching(cotangents, call.outputs, "cotangents")))

    return call.with_aux(call.released(call.value), pull)


def _forward_call(*arguments: Any) -> _Call:
    with Unrecorded() as unrecorded:
        call = _Call(*arguments)
    unrecorded.check(*call.outputs)
    return call


def jvp(func: Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False) -> Any:
    """The function's result, and its Jacobian times the tangents: its derivative in that direction."""
    if not isinstance(primals, tuple) or not isinstance(tangents, tuple):
        raise RuntimeError("jvp takes the primals and the tangents as tuples: jvp(f, (x,), (v,))")
    call = _forward_call(func, primals, {}, tuple(range(len(primals))), has_aux)
    if strict and not all(y.requires_grad for y in call.outputs):
        raise RuntimeError("an output does not depend on the inputs, which strict=True forbids")
    pushed = call.pusher()(_matching(tangents, call.inputs, "tangents"))
    return call.with_aux(call.released(call.value), call.like_outputs(pushed))


def _by_unit_vectors(
    product: Function, tensors: Sequence[Tensor], others: Sequence[Tensor]
) -> list[list[Tensor]]:
    """For each tensor and each other, the `product` of every unit vector, in shape tensor.shape + other.shape."""
    blocks = []
    for position, x in enumerate(tensors):
        rows = []
        for element in range(x.numel()):
            unit = x.new_zeros(x.numel())
            unit[element] = 1
            rows.append(product([unit.view(x.shape) if i == position else None for i in range(len(tensors))]))
        columns = [stack([row[i] for row in rows]) if rows else y.new_zeros(0) for i, y in enumerate(others)]
        blocks.append([column.view(x.shape + y.shape) for column, y in zip(columns, others, strict=True)])
    return blocks


def jacrev(
    func: Function, argnums: Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> Function:
    """A function that returns the Jacobian of `func`, found with one pass for each number in its result."""

    @functools.wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        call = _Call(func, args, {}, argnums, has_aux)
        blocks = _by_unit_vectors(call.pull, call.outputs, call.inputs)
        return call.with_aux(call.like_outputs([call.like_inputs(row) for row in blocks]))

    return jacobian


def jacfwd(
    func: Function, argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error"
) -> Function:
    """A function that returns the Jacobian of `func`, found with one pass for each number in its input."""

    @functools.wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        call = _forward_call(func, args, {}, argnums, has_aux)
        push = call.pusher()
        blocks = _by_unit_vectors(
            lambda units: push(_or_zeros(units, call.inputs)), call.inputs, call.outputs
        )
        rows = [
            [
                block[i].permute([*range(x.ndim, x.ndim + y.ndim), *range(x.ndim)])
                for block, x in zip(blocks, call.inputs, strict=True)
            ]
            for i, y in enumerate(call.outputs)
        ]
        return call.with_aux(call.like_outputs([call.like_inputs(row) for row in rows]))

    return jacobian


def hessian(func: Function, argnums: Argnums = 0) -> Function:
    """A function that returns the second derivatives of `func`."""
    return jacrev(jacrev(func, argnums), argnums)


def vmap(
    func: Function,
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Function:
    """A function that calls `func` on each slice of its arguments along `in_dims`, and stacks the results."""
    if randomness not in ("error", "same", "different"):
        raise RuntimeError(f"randomness must be 'error', 'same' or 'different', not {randomness!r}")

    @functools.wraps(func, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, like_args = flatten(args)
        dims = spread(in_dims, args, "in_dims")
        if any(
            dim is not None and not (is_tensor(x) and x.ndim) for x, dim in zip(leaves, dims, strict=True)
        ):
            raise ValueError(
                "vmap maps only over tensors with a dimension. Give in_dims None for other arguments."
            )
        slices = {i: leaves[i].unbind(dim) for i, dim in enumerate(dims) if dim is not None}
        if len(sizes := set(map(len, slices.values()))) != 1 or 0 in sizes:
            raise ValueError(
                f"vmap needs tensors of one size, above 0, along in_dims, but got {sorted(sizes)}"
            )
        results, state = [], random.get_rng_state()
        draws = BatchedDraws(count := sizes.pop())
        for step in range(count):
            if step and randomness == "same":
                random.set_rng_state(state)
            arguments = like_args([slices[i][step] if i in slices else x for i, x in enumerate(leaves)])
            with draws.for_step(step) if randomness == "different" else contextlib.nullcontext():
                result = func(*arguments, **kwargs)
            if not step and randomness == "error" and not equal(state, random.get_rng_state()):
                random.set_rng_state(state)
                raise RuntimeError(
                    "vmap: the function draws random numbers. Give randomness='different' or 'same'."
                )
            parts, like_result = flatten(result)
            results.append(parts)
        columns = zip(zip(*results, strict=True), spread(out_dims, result, "out_dims"), strict=True)
        return like_result(
            [each[0] if dim is None else stack(_all_tensors(each, "returned"), dim) for each, dim in columns]
        )

    return mapped
