"""Users' functions that run before or after a module's forward pass, or in its backward pass."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from tinygrad_edu.autograd.function import Function
from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.support.hooks import RemovableHandle
from tinygrad_edu.tensor import Tensor


class _Checkpoint(Function):
    """Passes tensors through unchanged, and shows their gradients to `visit` on the way back."""

    @staticmethod
    def forward(ctx: Any, visit: Callable[..., Any], *values: Any) -> Any:
        ctx.visit = visit
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(x for x in values if isinstance(x, Tensor) and not x.requires_grad))
        return values

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return None, *ctx.visit(grads)


class ModuleHooks:
    """The hooks of one module."""

    def __init__(self) -> None:
        self.by_kind: dict[str, OrderedDict[int, Any]] = {
            kind: OrderedDict() for kind in ("before", "after", "backward")
        }

    def add(self, kind: str, hook: Callable[..., Any], prepend: bool, with_kwargs: bool) -> RemovableHandle:
        """Register a hook."""
        handle = RemovableHandle(self.by_kind[kind], (hook, with_kwargs))
        self.by_kind[kind].move_to_end(handle.id, last=not prepend)
        return handle

    def call(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run `module.forward` among its hooks."""
        for hook, with_kwargs in list(self.by_kind["before"].values()):
            if with_kwargs:
                args, kwargs = hook(module, args, kwargs) or (args, kwargs)
            elif (replaced := hook(module, args)) is not None:
                args = replaced if isinstance(replaced, tuple) else (replaced,)
        watching = bool(self.by_kind["backward"]) and mode.grad_enabled
        if watching:
            args, watch_outputs = self._watch_gradients(module, args)
        output = module.forward(*args, **kwargs)
        for hook, with_kwargs in list(self.by_kind["after"].values()):
            replaced = hook(module, args, kwargs, output) if with_kwargs else hook(module, args, output)
            output = output if replaced is None else replaced
        if not watching:
            return output
        if isinstance(output, tuple):
            return _Checkpoint.apply(watch_outputs, *output)
        return _Checkpoint.apply(watch_outputs, output)[0]

    def _watch_gradients(self, module: Any, args: tuple[Any, ...]) -> tuple[Any, Callable[..., Any]]:
        grad_outputs: list[Any] = []
        inputs_need_grad, count = any(isinstance(x, Tensor) and x.requires_grad for x in args), len(args)

        def at_inputs(grads: Any) -> Any:
            for hook, _ in list(self.by_kind["backward"].values()):
                grads = hook(module, grads, tuple(grad_outputs)) or grads
            return grads

        def at_outputs(grads: Any) -> Any:
            grad_outputs[:] = grads
            if not inputs_need_grad:  # the pass will never get to the inputs
                at_inputs((None,) * count)
            return grads

        return _Checkpoint.apply(at_inputs, *args), at_outputs
