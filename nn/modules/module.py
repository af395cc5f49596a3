"""Module: the base of every layer and model. It keeps track of parameters, buffers and child modules."""

from __future__ import annotations

import builtins
import functools
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.leaf import reset_gradients
from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.hooks import RemovableHandle
from tinygrad_edu.autograd.support.source import Source, user_source
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.mistakes.unregistered import look_for_unregistered
from tinygrad_edu.nn.modules.support.hooks import ModuleHooks
from tinygrad_edu.nn.modules.support.loading import LoadReport, load_into
from tinygrad_edu.nn.modules.support.registry import Registry
from tinygrad_edu.nn.modules.support.scope import add_layer_path, running_modules
from tinygrad_edu.nn.parameter import Parameter
from tinygrad_edu.ops.creation import zeros
from tinygrad_edu.tensor import Tensor

__all__ = ["Module"]

_REGISTRIES = ("_parameters", "_buffers", "_modules")


class Module:
    """Subclass this, make the layers in `__init__`, and write `forward`. Then call the module like a function."""

    training: bool
    _parameters: Registry
    _buffers: Registry
    _modules: Registry
    _non_persistent_buffers_set: set[str]
    _plain_containers: dict[str, Source]  # attributes that may hide layers, and are yet to be searched
    _hooks: ModuleHooks | None

    def __init__(self) -> None:
        vars(self).update({name: Registry(self) for name in _REGISTRIES})
        vars(self).update(training=True, _non_persistent_buffers_set=set(), _plain_containers={}, _hooks=None)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """The computation that calling the module performs."""
        raise NotImplementedError(
            f'Module [{type(self).__name__}] is missing the required "forward" function'
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = mode.scope
        mode.scope = weakref.ref(self), outer  # so that nodes and errors can say which layer they belong to
        try:
            if self._plain_containers:
                look_for_unregistered(self, running_modules()[0], self._plain_containers)
            if self._hooks is None:
                return self.forward(*args, **kwargs)
            return self._hooks.call(self, args, kwargs)
        except (RuntimeError, IndexError, ValueError) as error:
            add_layer_path(error)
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
        elif isinstance(value, Parameter) or (name in self._parameters):
            self._take_over(name, value, Parameter, self._parameters)
        elif isinstance(value, Module) or name in self._modules:
            self._take_over(name, value, Module, self._modules)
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
        registry[name] = value

    def __delattr__(self, name: str) -> None:
        for registry in (self._parameters, self._buffers, self._modules):
            if name in registry:
                del registry[name]
                self._non_persistent_buffers_set.discard(name)
                return
        object.__delattr__(self, name)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def _register(self, name: str, value: Any, kind: builtins.type, registry_name: str) -> None:
        if registry_name not in vars(self):
            raise AttributeError(f"cannot assign {name!r} before Module.__init__() call")
        registry = getattr(self, registry_name)
        if not isinstance(name, str) or not (value is None or isinstance(value, kind)):
            raise TypeError(
                f"expected a name and a {kind.__name__}, but got {name!r} and a {type(value).__name__}"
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
        vars(self).update(state | {name: Registry(self, state[name]) for name in _REGISTRIES})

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
        # Converting an empty bool tensor shows which dtype, if any, the arguments ask for.
        dtype = zeros(0, dtype=dtypes.bool_).to(*args, **kwargs).dtype
        if dtype is dtypes.bool_:
            return self
        if not dtype.is_floating_point:
            raise TypeError(f"nn.Module.to only accepts floating point dtypes, but got {dtype}")
        for module in self.modules():
            for name, buffer in list(module._buffers.items()):
                if buffer is not None and buffer.is_floating_point():
                    module._buffers[name] = buffer.to(dtype)
        for parameter in self.parameters():
            if parameter.is_floating_point() and parameter.dtype is not dtype:
                parameter.data = parameter.detach().to(dtype)
                parameter._grad = None if parameter._grad is None else parameter._grad.to(dtype)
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

    # ---- Saving and loading

    def state_dict(
        self, *, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Tensor]:
        """The parameters and buffers by name. They share the module's memory: deepcopy them for a snapshot."""
        state: dict[str, Tensor] = OrderedDict() if destination is None else destination
        for name, tensor in (*self._parameters.items(), *self._buffers.items()):
            if tensor is not None and name not in self._non_persistent_buffers_set:
                state[prefix + name] = tensor if keep_vars else wrap(exposed(tensor), tensor._storage)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> LoadReport:
        """Copy saved values into the parameters and buffers. If anything does not fit, nothing is changed."""
        if assign:
            raise NotImplementedError(
                "load_state_dict(assign=True) is not supported. Leave it out to copy the values."
            )
        return load_into(Module.state_dict(self, keep_vars=True), state_dict, strict, type(self).__name__)

    # ---- Hooks

    def _add_hook(
        self, kind: str, hook: Any, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        self._hooks = self._hooks or ModuleHooks()
        return self._hooks.add(kind, hook, prepend, with_kwargs)

    def register_forward_pre_hook(
        self, hook: Any, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args)` before `forward`. What it returns replaces the arguments."""
        return self._add_hook("before", hook, prepend, with_kwargs)

    def register_forward_hook(
        self, hook: Any, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args, output)` after `forward`. What it returns replaces the output."""
        if always_call:
            raise NotImplementedError("register_forward_hook(always_call=True) is not supported")
        return self._add_hook("after", hook, prepend, with_kwargs)

    def register_full_backward_hook(self, hook: Any, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` in the backward pass. What it returns replaces grad_input."""
        return self._add_hook("backward", hook, prepend)

    register_backward_hook = register_full_backward_hook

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
