"""PyTorch's way to define an op, `autograd.Function`, as an adapter onto `Op`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.mode import mode, no_grad, set_grad_enabled
from tinygrad_edu.autograd.op import Array, Op, tick
from tinygrad_edu.autograd.support.door import is_tensor, wrap
from tinygrad_edu.autograd.support.failures import fits_into
from tinygrad_edu.autograd.support.own_ops import RunsUsersCode
from tinygrad_edu.autograd.support.saved import Packed, check_unchanged, freed_error, packers
from tinygrad_edu.autograd.support.traced import Traced, as_gradient, is_traced
from tinygrad_edu.autograd.support.views import FROM_FUNCTION, View, exposed, replace_node

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


class FunctionCtx:
    """Carries values from a Function's `forward` to its `backward`. Set any attribute on it."""

    def __init__(self, inputs: tuple[Any, ...]) -> None:
        self.needs_input_grad = tuple(is_tensor(x) and x.requires_grad for x in inputs)
        self._to_save: tuple[Tensor | None, ...] = ()
        self._for_forward: tuple[Tensor | None, ...] = ()
        self._dirty: tuple[Tensor, ...] = ()
        self._non_differentiable: tuple[Tensor, ...] = ()
        self._materialize_grads = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `backward`, which finds them in `saved_tensors`."""
        if not all(tensor is None or is_tensor(tensor) for tensor in tensors):
            raise TypeError("save_for_backward takes only Tensors. Keep anything else as ctx.name = value.")
        self._to_save = tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `jvp`, the rule for forward mode, which finds them in `saved_tensors`."""
        self._for_forward = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given."""
        return self._to_save

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare the inputs that `forward` changed in place."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Declare the outputs that have no gradient."""
        self._non_differentiable = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """With False, `backward` gets None instead of zeros for an output that was not used."""
        self._materialize_grads = value


class Function:
    """Subclass this with static `forward(ctx, ...)` and `backward(ctx, grad)`, and call `apply`."""

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute the result from Tensors."""
        raise NotImplementedError("a Function needs a static forward(ctx, ...)")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """Define this to fill `ctx` here; `forward` then takes no `ctx`."""

    @staticmethod
    def backward(*args: Any, **kwargs: Any) -> Any:
        """Return one gradient, or None, for each input of `forward`."""
        raise NotImplementedError("a Function needs a static backward(ctx, grad) to be differentiated")

    def __init_subclass__(cls) -> None:
        if "vjp" in vars(cls):  # PyTorch's other name for backward
            cls.backward = vars(cls)["vjp"]  # type: ignore[method-assign]

    def __call__(self, *args: Any) -> Any:
        raise RuntimeError(f"Call {type(self).__name__}.apply(...) instead of making an instance.")

    @classmethod
    def apply(cls, *inputs: Any, **named_inputs: Any) -> Any:
        """Run `forward`, and record the call in the graph."""
        takes_ctx = cls.setup_context is Function.setup_context
        if named_inputs or not takes_ctx:
            arguments = inspect.signature(cls.forward).bind(*[None] * takes_ctx, *inputs, **named_inputs)
            arguments.apply_defaults()
            inputs = arguments.args[takes_ctx:]
        ctx = FunctionCtx(inputs)
        with no_grad():
            if takes_ctx:
                returned = cls.forward(ctx, *inputs)
            else:
                returned = cls.forward(*inputs)
                cls.setup_context(ctx, inputs, returned)
        if not (mode.grad_enabled and any(ctx.needs_input_grad)):
            return returned
        outputs = FunctionCall(cls, ctx).connect(
            inputs, returned if isinstance(returned, tuple) else (returned,)
        )
        return outputs if isinstance(returned, tuple) else outputs[0]


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a Function's `backward` as not differentiable, so that create_graph=True is refused."""

    @functools.wraps(backward)
    def guarded(*args: Any) -> Any:
        if mode.grad_enabled:
            raise RuntimeError(f"{backward.__qualname__} is @once_differentiable, so create_graph=True fails")
        return backward(*args)

    return guarded


class OutputGrads(dict[int, Array]):
    """The gradients of a Function's outputs by position, which pass through the engine as one."""

    shape = ()

    def __add__(self, other: OutputGrads) -> OutputGrads:
        return OutputGrads({**self, **other})


class FunctionOutput(Op):
    """out = one of the results of a Function that has several

    grad_results = grad, at this result's position
    """

    def __init__(self, position: int, array: Array) -> None:
        self.position, self.result = position, [array]

    def forward(self, results: Array) -> Array:
        return self.result.pop()

    def backward(self, grad: Array) -> Array:
        return OutputGrads({self.position: grad})


class FunctionCall(RunsUsersCode):
    """out = function.forward(ctx, *inputs)

    grad_inputs = function.backward(ctx, grad)
    """

    scratch: Sequence[Any] = ()  # the saved tensors

    def __init__(self, function: type[Function], ctx: FunctionCtx) -> None:
        self.function, self.ctx, self.label = function, ctx, f"{function.__name__}Backward"

    def forward(self, *inputs: Array) -> Array:
        return self.result.pop()

    def backward(self, grad: Array) -> Array:
        arrived = grad if isinstance(grad, OutputGrads) else {0: grad}
        recording = any(map(is_traced, arrived.values()))
        grad_outputs = [self._grad_output(arrived.get(i), form) for i, form in enumerate(self.output_forms)]
        self.ctx._to_save = self.saved_tensors()
        try:
            with set_grad_enabled(recording):
                returned = self.function.backward(self.ctx, *grad_outputs)
        finally:
            self.ctx._to_save = ()
        return self._checked(
            tuple(returned) if isinstance(returned, tuple | list) else (returned,), recording
        )

    def connect(self, inputs: tuple[Any, ...], returned: tuple[Any, ...]) -> tuple[Any, ...]:
        """Put this node between the inputs and the outputs that `forward` has already computed."""
        ctx = self.ctx
        self.output_forms = [(x._array.shape, x._array.dtype) if is_tensor(x) else None for x in returned]
        self.input_forms = [(x.shape, x.dtype) if is_tensor(x) else None for x in inputs]
        alone = len(returned) == 1 and self._is_differentiable(returned[0])
        self.result = [exposed(returned[0]) if alone else np.zeros(())]
        joined = self.apply(*inputs)
        outputs = list(returned)
        for position, output in enumerate(returned):
            if self._is_differentiable(output):
                linked = joined if alone else FunctionOutput(position, exposed(output)).apply(joined)
                if any(output is dirty for dirty in ctx._dirty):
                    if output._view is not None or (output.requires_grad and output.is_leaf):
                        raise RuntimeError(
                            "mark_dirty cannot be used on a view or on a leaf: clone() it first"
                        )
                    replace_node(output, linked._node)
                else:
                    linked._storage = output._storage
                    for x in inputs:
                        if is_tensor(x) and x._storage is output._storage:  # as in `return x.view_as(x)`
                            linked._view = View(x if x._view is None else x._view.base)
                            linked._view.restriction = FROM_FUNCTION
                    outputs[position] = linked
        # An output is kept by its position, not its node: that would be a reference cycle.
        positions = {id(x): i for i, x in enumerate(returned) if self._is_differentiable(x)}
        for x in inputs:
            if not any(x is dirty for dirty in ctx._dirty):
                positions.pop(id(x), None)
        self.saved_at = tick()
        if ctx._to_save:
            keep = packers.active[-1] if packers.active else exposed
            self.keeps = ("scratch",)
            self.scratch = [
                x if x is None else (keep(x), x._storage, positions.get(id(x), x._current_node()))
                for x in ctx._to_save
            ]
        ctx._to_save = ctx._dirty = ctx._non_differentiable = ()
        return tuple(outputs)

    def _is_differentiable(self, output: Any) -> bool:
        excluded = any(output is marked for marked in self.ctx._non_differentiable)
        return is_tensor(output) and output.is_floating_point() and not excluded

    def saved_tensors(self) -> tuple[Tensor | None, ...]:
        """What `ctx.save_for_backward` was given, joined to the graph again."""
        if self.saved is None:
            raise freed_error(self)
        return tuple(entry and self._restore(*entry) for entry in self.scratch)

    def _restore(self, array: Array, storage: Any, origin: Op | int | None) -> Tensor:
        array = exposed(array.unpack()) if type(array) is Packed else array
        check_unchanged(self, storage, self.saved_at, array.shape)
        tensor = wrap(array, storage)
        if not isinstance(origin, int):
            tensor._node = origin
        elif len(self.output_forms) == 1:
            tensor._node = self
        else:
            joined = wrap(np.zeros(()))
            joined._node = self
            with set_grad_enabled(True):
                tensor._node = FunctionOutput(origin, array).apply(joined)._node
        return tensor

    def _grad_output(self, grad: Array, form: Any) -> Tensor | None:
        if grad is not None:
            return as_gradient(grad, form[1])
        return wrap(np.zeros(*form)) if form and self.ctx._materialize_grads else None

    def _checked(self, grads: tuple[Any, ...], recording: bool) -> tuple[Array, ...]:
        expected = len(self.parents)
        if len(grads) < expected or any(extra is not None for extra in grads[expected:]):
            raise RuntimeError(
                f"function {self.label} returned an incorrect number of gradients (expected {expected}, got "
                f"{len(grads)}). Return one for each input of forward, and None where there is none."
            )
        shares: list[Array] = []
        for position, (parent, storage, grad) in enumerate(
            zip(self.parents, self.storages, grads, strict=False)
        ):
            if grad is not None and not is_tensor(grad):
                raise TypeError(f"{self.label} must return Tensors or None, not {type(grad).__name__}")
            if grad is not None and storage is None:
                raise RuntimeError(
                    f"{self.label} returned a gradient for input {position}, which is no Tensor"
                )
            if grad is None or parent is None:
                shares.append(None)
            elif fits_into(parent.shape, grad.shape):
                shares.append(
                    Traced(grad).astype(parent.dtype)
                    if recording
                    else as_gradient(grad._array, parent.dtype)._array
                )
            else:
                raise RuntimeError(
                    f"Function {self.label} returned an invalid gradient at index {position} - got "
                    f"{list(grad.shape)} but expected shape compatible with {list(parent.shape)}"
                )
        return tuple(shares)
