"""Module: the base of every layer and model. It keeps track of parameters, buffers and child modules."""

from __future__ import annotations

import builtins
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.leaf import reset_gradients
from tinygrad_edu.autograd.mode import mode, no_grad
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.source import Source, user_source
from tinygrad_edu.mistakes import advice
from tinygrad_edu.mistakes.unregistered import look_for_unregistered
from tinygrad_edu.nn.modules.support.hooks import (
    TABLES,
    call_with_hooks,
    register_module_backward_hook as register_module_backward_hook,
    register_module_forward_hook as register_module_forward_hook,
    register_module_forward_pre_hook as register_module_forward_pre_hook,
    register_module_full_backward_hook as register_module_full_backward_hook,
    register_module_full_backward_pre_hook as register_module_full_backward_pre_hook,
)
from tinygrad_edu.nn.modules.support.registry import Registry, registered_member
from tinygrad_edu.nn.modules.support.scope import add_layer_path
from tinygrad_edu.nn.modules.support.state import HasState
from tinygrad_edu.nn.parameter import Buffer, Parameter
from tinygrad_edu.ops.creation import zeros
from tinygrad_edu.tensor import Tensor

__all__ = ["Module"]

_REGISTRIES = ("_parameters", "_buffers", "_modules")


class Module(HasState):
    """Subclass this, make the layers in `__init__`, and write `forward`. Then call the module like a function.

    `state_dict`, `load_state_dict` and the hooks are inherited, from `support/state.py` and `support/hooks.py`.
    """

    training: bool
    _parameters: Registry
    _buffers: Registry
    _modules: Registry
    _non_persistent_buffers_set: set[str]
    _plain_containers: dict[str, Source]  # attributes that may hide layers, and are yet to be searched

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if args:
            advice.check_construction(cls, args)
        return super().__new__(cls)

    def __init__(self) -> None:
        vars(self).update({name: Registry(self) for name in _REGISTRIES})
        vars(self).update(training=True, _non_persistent_buffers_set=set(), _plain_containers={})

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """The computation that calling the module performs."""
        raise NotImplementedError(
            f'Module [{type(self).__name__}] is missing the required "forward" function{advice.no_forward(self)}'
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = mode.scope
        mode.scope = weakref.ref(self), outer  # so that nodes and errors can say which layer they belong to
        try:
            if self._plain_containers:
                look_for_unregistered(self, advice.running_modules()[0], self._plain_containers)
            hooked = self._has_hook_tables
            result = call_with_hooks(self, args, kwargs) if hooked else self.forward(*args, **kwargs)
            if result is None:
                advice.note_no_result(self)
            return result
        except (RuntimeError, IndexError, ValueError, TypeError, AttributeError) as error:
            add_layer_path(error, args)
            raise
        finally:
            mode.scope = outer

    # ---- Registering members

    def __setattr__(self, name: str, value: Any) -> None:
        if "_modules" not in vars(self):
            if isinstance(value, Parameter | Module):
                raise AttributeError(
                    f"cannot assign {name!r} before Module.__init__() call. Call super().__init__() first."
                )
            object.__setattr__(self, name, value)
        elif name in _REGISTRIES:
            getattr(self, name).replace(value)
        elif name in TABLES:
            vars(self).update({name: value, "_has_hook_tables": True})
        elif isinstance(value, Parameter) or (name in self._parameters):
            self._take_over(name, value, Parameter, self._parameters)
        elif isinstance(value, Module) or name in self._modules:
            self._take_over(name, value, Module, self._modules)
        elif isinstance(value, Buffer):
            self._take_over(name, value, Tensor, self._buffers)
            self.register_buffer(name, value, value.persistent)
        elif name in self._buffers:
            self._take_over(name, value, Tensor, self._buffers)
        else:
            if isinstance(value, list | dict | set) or (
                type(value) is tuple and value and type(value[0]) is not int
            ):
                self._plain_containers[name] = user_source()
            object.__setattr__(self, name, value)

    def _take_over(self, name: str, value: Any, kind: builtins.type, registry: Registry) -> None:
        if value is not None and not isinstance(value, kind):
            raise TypeError(
                f"cannot assign a {type(value).__name__} as {name!r}: nn.{kind.__name__} or None expected. To "
                f"change a weight's values, write `with no_grad(): layer.{name}.copy_(values)`."
            )
        for other in (self._parameters, self._buffers, self._modules):
            if other is not registry and name in other:
                del other[name]
                self._non_persistent_buffers_set.discard(name)
        registry[name] = vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        for registry in (self._parameters, self._buffers, self._modules):
            if name in registry:
                del registry[name]
                self._non_persistent_buffers_set.discard(name)
                return
        object.__delattr__(self, name)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # It will call ours, which until now would only have slowed every layer.
        if hasattr(cls, "__getattr__"):
            Module.__getattr__ = registered_member  # type: ignore[method-assign]

    def _register(self, name: str, value: Any, kind: builtins.type, registry_name: str) -> None:
        if registry_name not in vars(self):
            raise AttributeError(f"cannot assign {name!r} before Module.__init__() call")
        registry = getattr(self, registry_name)
        if not isinstance(name, str) or not (value is None or isinstance(value, kind)):
            raise TypeError(
                f"expected a name and a {kind.__name__}, but got {name!r} and a {type(value).__name__}."
                + advice.not_a_layer(value) * (kind is Module)
            )
        if not name or "." in name or (hasattr(self, name) and name not in registry):
            raise KeyError(f"the name {name!r} is empty, has a dot in it, or is already an attribute")
        registry[name] = value

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter under a name."""
        self._register(name, param, Parameter, "_parameters")

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that belongs to the module's state but is not learned."""
        self._register(name, tensor, Tensor, "_buffers")
        unsaved = self._non_persistent_buffers_set
        unsaved.discard(name) if persistent else unsaved.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a child module under a name."""
        self._register(name, module, Module, "_modules")

    register_module = add_module

    def __getstate__(self) -> dict[str, Any]:
        return (
            vars(self) | {name: dict(getattr(self, name)) for name in _REGISTRIES} | {"_plain_containers": {}}
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Also takes the state of a module that PyTorch pickled, or an earlier release."""
        state = {"_non_persistent_buffers_set": set(), "_plain_containers": {}} | state
        if hasattr(state.get("_hooks"), "as_tables"):
            state |= state.pop("_hooks").as_tables()
        state = {
            name: value
            for name, value in state.items()
            if name != "_has_hook_tables" and (name not in TABLES or value)
        }
        vars(self).update(state | {name: Registry(self, state[name]) for name in _REGISTRIES})
        if not TABLES.isdisjoint(state):
            self._has_hook_tables = True

    # ---- Walking the tree

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, with their dotted paths."""
        seen, waiting = set() if memo is None else memo, [(prefix, self)]
        while waiting:
            path, module = waiting.pop()
            if module is not None and module not in seen:
                if remove_duplicate:
                    seen.add(module)
                yield path, module
                if children := module._modules:
                    stem = path and path + "."
                    waiting += [(stem + name, children[name]) for name in reversed(children)]

    def _named_tensors(
        self, registry: str, prefix: str, recurse: bool, unique: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, module in self.named_modules(None, prefix, unique) if recurse else [(prefix, self)]:
            if module._plain_containers:  # also here, for a program that calls forward() itself
                look_for_unregistered(module, self, module._plain_containers)
            for name, tensor in getattr(module, registry).items():
                if tensor is not None and not (unique and tensor in seen):
                    seen.add(tensor)
                    yield f"{path}.{name}" if path else name, tensor

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters, with their dotted names. A shared one comes once."""
        return self._named_tensors("_parameters", prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers, with their dotted names."""
        return self._named_tensors("_buffers", prefix, recurse, remove_duplicate)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The modules directly below this one, with their names."""
        seen = {None}
        for name, child in self._modules.items():
            if child not in seen:
                seen.add(child)
                yield name, child

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The tensors to be learned, which is what an optimizer wants."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The tensors that are state but are not learned, such as running averages."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def children(self) -> Iterator[Module]:
        """The modules directly below this one."""
        return (child for _, child in self.named_children())

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """This module and all below it."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def get_submodule(self, target: str) -> Any:
        """The member at a dotted path."""
        return functools.reduce(getattr, target.split("."), self) if target else self

    get_parameter = get_buffer = get_submodule

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Put a module at a dotted path. With `strict`, one must be there already."""
        path, _, name = target.rpartition(".")
        if strict:
            self.get_submodule(target)
        setattr(self.get_submodule(path), name, module)

    def apply(self, fn: Callable[[Any], Any]) -> Self:
        """Call `fn` on every module below this one, and then on this one."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # ---- Changing the whole tree

    def train(self, mode: bool = True) -> Self:
        """Switch to training behaviour, which matters to Dropout and BatchNorm."""
        if not isinstance(mode, bool):
            raise ValueError("training mode is expected to be boolean")
        vars(self)["training"] = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Switch to evaluation behaviour: no dropout, and fixed BatchNorm statistics."""
        return self.train(False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients of all parameters."""
        reset_gradients(self.parameters(), set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or unfreeze all parameters."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Convert the floating-point parameters and buffers to a dtype. The only device is the CPU."""
        if "meta" in map(str, (*args, *kwargs.values())):  # a model whose own values will not be used
            return self
        # Converting an empty bool tensor shows which dtype, if any, the arguments ask for.
        dtype = zeros(0, dtype=dtypes.bool_).to(*args, **kwargs).dtype
        if dtype is dtypes.bool_:
            return self._apply(lambda x: x)
        if not dtype.is_floating_point:
            raise TypeError(f"nn.Module.to only accepts floating point dtypes, but got {dtype}")
        return self._apply(lambda x: x.to(dtype) if x.is_floating_point() else x)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Replace each tensor by `fn` of it. A parameter stays the same object, since an optimizer may hold it."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        for parameter in filter(is_tensor, self._parameters.values()):
            with no_grad():
                if (converted := fn(parameter)) is not parameter:
                    parameter.data = converted
                    parameter._grad = None if parameter._grad is None else fn(parameter._grad)
        self._buffers.update({name: fn(x) for name, x in self._buffers.items() if x is not None})
        return self

    def type(self, dst_type: Any) -> Self:
        """Convert to a dtype, or to that of a type such as FloatTensor."""
        return self.to(zeros(0).type(dst_type).dtype)

    def float(self) -> Self:
        """Convert to float32."""
        return self.to(dtypes.float32)

    def double(self) -> Self:
        """Convert to float64."""
        return self.to(dtypes.float64)

    def half(self) -> Self:
        """Convert to float16."""
        return self.to(dtypes.float16)

    def cpu(self) -> Self:
        """The module itself, since everything is on the CPU."""
        return self

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Does nothing: there is no compiler."""

    def cuda(self, device: Any = None) -> Self:
        """Fails, since there is only the CPU."""
        return self.to("cuda")

    # ---- Printing

    def _get_name(self) -> str:
        return self.__class__.__name__

    def extra_repr(self) -> str:
        """The settings that `print(module)` shows."""
        return ""

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        settings, children = self.extra_repr().splitlines(), self._child_lines()
        if len(settings) <= 1 and not children:
            return f"{self._get_name()}({''.join(settings)})"
        return f"{self._get_name()}(\n  " + "\n".join(settings + children).replace("\n", "\n  ") + "\n)"
