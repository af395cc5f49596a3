"""Users' functions that run before or after a module's forward pass, or in its backward pass."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from tinygrad_edu.autograd.function import Function
from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.support.hooks import RemovableHandle
from tinygrad_edu.autograd.support.node_extras import register_hook
from tinygrad_edu.tensor import Tensor

Hook = Callable[..., Any]


class _Table:
    """A module's hooks of one kind, by the ids of their handles. It is made when it is first asked for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, module: Any, owner: type) -> Any:
        if module is None:
            return self
        vars(module)["_has_hook_tables"] = True  # whoever asks may add to it, now or later
        return vars(module).setdefault(self.name, OrderedDict())


def _add(table: OrderedDict[int, Any], hook: Any, prepend: bool = False, *marks: Any) -> RemovableHandle:
    """Put a hook in a table, and its id in those of the `marks` that are tables."""
    marked = [each for each in marks if each is not False]
    handle = RemovableHandle(table, hook, extra_dict=marked)
    table.move_to_end(handle.id, last=not prepend)
    for each in marked:
        each[handle.id] = True
    return handle


class HasHooks:
    """The part of Module that keeps hooks. The tables have PyTorch's names, since programs read and clear them."""

    _has_hook_tables = False  # whether a call must look in the tables
    _is_full_backward_hook: bool | None = None

    _forward_pre_hooks = _Table()
    _forward_pre_hooks_with_kwargs = _Table()
    _forward_hooks = _Table()
    _forward_hooks_with_kwargs = _Table()
    _forward_hooks_always_called = _Table()
    _backward_pre_hooks = _Table()
    _backward_hooks = _Table()
    _state_dict_pre_hooks = _Table()
    _state_dict_hooks = _Table()
    _load_state_dict_pre_hooks = _Table()
    _load_state_dict_post_hooks = _Table()

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args)` before `forward`. What it returns replaces the arguments."""
        return _add(
            self._forward_pre_hooks, hook, prepend, with_kwargs and self._forward_pre_hooks_with_kwargs
        )

    def register_forward_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args, output)` after `forward`. What it returns replaces the output."""
        marks = (
            with_kwargs and self._forward_hooks_with_kwargs,
            always_call and self._forward_hooks_always_called,
        )
        return _add(self._forward_hooks, hook, prepend, *marks)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_output)` in the backward pass. What it returns replaces grad_output."""
        return _add(self._backward_pre_hooks, hook, prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` in the backward pass. What it returns replaces grad_input."""
        return self._add_backward_hook(hook, prepend, full=True)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        """The older hook. Its grad_input is that of the module's last op, which may not be the module's input."""
        return self._add_backward_hook(hook, False, full=False)

    def _add_backward_hook(self, hook: Hook, prepend: bool, full: bool) -> RemovableHandle:
        if self._backward_hooks and self._is_full_backward_hook is not full:
            raise RuntimeError(
                "A module cannot have both kinds of backward hook. Use register_full_backward_hook."
            )
        self._is_full_backward_hook = full
        return _add(self._backward_hooks, hook, prepend)

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, prefix, keep_vars)` before the module's state is gathered."""
        return _add(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, state_dict, prefix, local_metadata)` afterwards. It may change the dict."""
        return _add(self._state_dict_hooks, hook)

    _register_state_dict_hook = register_state_dict_post_hook

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, ...)` before loading, with the arguments of `_load_from_state_dict`."""
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def _register_load_state_dict_pre_hook(self, hook: Hook, with_module: bool = False) -> RemovableHandle:
        return _add(self._load_state_dict_pre_hooks, WantsModule(hook) if with_module else hook)

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, incompatible_keys)` after loading. It may change those lists."""
        return _add(self._load_state_dict_post_hooks, hook)


class WantsModule:
    """A hook for loading whose first argument is the module."""

    def __init__(self, hook: Hook) -> None:
        self.hook = hook


TABLES = frozenset(name for name, value in vars(HasHooks).items() if isinstance(value, _Table))
every_module = HasHooks()


def _for_every_module(register: Callable[..., RemovableHandle]) -> Callable[..., RemovableHandle]:
    def register_for_all(hook: Hook, **options: Any) -> RemovableHandle:
        """Like the method of Module, for every module. These hooks run before a module's own."""
        HasHooks._has_hook_tables = True
        return register(hook, **options)

    return register_for_all


register_module_forward_pre_hook = _for_every_module(every_module.register_forward_pre_hook)
register_module_forward_hook = _for_every_module(every_module.register_forward_hook)
register_module_full_backward_pre_hook = _for_every_module(every_module.register_full_backward_pre_hook)
register_module_full_backward_hook = _for_every_module(every_module.register_full_backward_hook)
register_module_backward_hook = _for_every_module(every_module.register_backward_hook)


def hooks_in(module: Any, table: str) -> list[tuple[int, Hook, dict[str, Any]]]:
    """Each hook to run, with its id and the attributes of whoever holds it."""
    owners = vars(every_module), vars(module)
    return [(key, hook, owner) for owner in owners if owner.get(table) for key, hook in owner[table].items()]


def call_with_hooks(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run `module.forward` among its hooks."""
    output, called = None, set()

    def after_forward(only_always: bool) -> None:
        nonlocal output
        for key, hook, owner in hooks_in(module, "_forward_hooks"):
            if key not in called and (
                not only_always or key in owner.get("_forward_hooks_always_called", ())
            ):
                called.add(key)
                extra = [kwargs] if key in owner.get("_forward_hooks_with_kwargs", ()) else []
                replaced = hook(module, args, *extra, output)
                output = output if replaced is None else replaced

    try:
        for key, hook, owner in hooks_in(module, "_forward_pre_hooks"):
            if key in owner.get("_forward_pre_hooks_with_kwargs", ()):
                args, kwargs = hook(module, args, kwargs) or (args, kwargs)
            elif (replaced := hook(module, args)) is not None:
                args = replaced if isinstance(replaced, tuple) else (replaced,)
        before = [hook for _, hook, _ in hooks_in(module, "_backward_pre_hooks")]
        full, older = list[Hook](), list[Hook]()
        for _, hook, owner in hooks_in(module, "_backward_hooks"):
            (older if owner.get("_is_full_backward_hook") is False else full).append(hook)
        if watching := bool(before or full) and mode.grad_enabled:
            args, at_outputs = _watch_gradients(module, args, before, full)
        output = module.forward(*args, **kwargs)
        after_forward(only_always=False)
    except Exception:
        after_forward(only_always=True)
        raise
    if watching and isinstance(output, tuple):
        outputs = BackwardHookFunction.apply(at_outputs, *output)
        output = getattr(output, "_make", tuple)(outputs)
    elif watching:
        (output,) = BackwardHookFunction.apply(at_outputs, output)
    for hook in older:
        _hook_last_op(module, hook, output)
    return output


def _hook_last_op(module: Any, hook: Hook, output: Any) -> None:
    while isinstance(output, tuple | list | dict):
        output = next(iter(output.values() if isinstance(output, dict) else output))
    if not output.is_leaf:
        register_hook(output._node, lambda grad_input, grad_output: hook(module, grad_input, grad_output))


class BackwardHookFunction(Function):
    """Passes tensors through unchanged, and shows their gradients to `visit` on the way back."""

    @staticmethod
    def forward(ctx: Any, visit: Hook, *values: Any) -> Any:
        ctx.visit = visit
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(x for x in values if isinstance(x, Tensor) and not x.requires_grad))
        return values

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return None, *ctx.visit(grads)


def _watch_gradients(
    module: Any, args: tuple[Any, ...], before: list[Hook], after: list[Hook]
) -> tuple[Any, Hook]:
    grad_outputs: list[Any] = []
    inputs_need_grad, count = any(isinstance(x, Tensor) and x.requires_grad for x in args), len(args)

    def at_inputs(grads: Any) -> Any:
        for hook in after:
            grads = _replaced(grads, hook(module, grads, tuple(grad_outputs)))
        return grads

    def at_outputs(grads: Any) -> Any:
        for hook in before:
            grads = _replaced(grads, hook(module, grads))
        grad_outputs[:] = grads
        if not inputs_need_grad:  # the pass will never get to the inputs
            at_inputs((None,) * count)
        return grads

    return BackwardHookFunction.apply(at_inputs, *args), at_outputs


def _replaced(grads: Any, returned: Any) -> Any:
    if returned is not None and (isinstance(returned, Tensor) or len(returned) != len(grads)):
        raise RuntimeError(f"A backward hook must return None, or a tuple of {len(grads)} gradients")
    return grads if returned is None else tuple(returned)


class ModuleHooks:
    """How the first release pickled a module's hooks."""

    by_kind: dict[str, OrderedDict[int, Any]]

    def as_tables(self) -> dict[str, Any]:
        """The same hooks, as a module's attributes."""
        tables: dict[str, Any] = {"_is_full_backward_hook": True}
        for kind, name in {"before": "_forward_pre", "after": "_forward", "backward": "_backward"}.items():
            table = tables[f"{name}_hooks"] = self.by_kind[kind]  # the very dict, which its handles refer to
            if wanting := {key: True for key, (_, with_kwargs) in table.items() if with_kwargs}:
                tables[f"{name}_hooks_with_kwargs"] = OrderedDict(wanting)
            table.update({key: hook for key, (hook, _) in table.items()})
        return tables
