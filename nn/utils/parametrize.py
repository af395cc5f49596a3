"""Parametrizations: a layer's `weight` becomes a function of a hidden parameter, worked out each time it is read."""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Iterator
from typing import Any, TypeVar

from tinygrad_edu.autograd.mode import no_grad
from tinygrad_edu.nn.modules.container import ModuleDict, ModuleList
from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.parameter import Parameter
from tinygrad_edu.tensor import Tensor

Layer = TypeVar("Layer", bound=Module)

_caches: list[dict[Any, Tensor]] = []


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Within this block, each parametrized tensor is worked out only once."""
    _caches.append(_caches[-1] if _caches else {})
    try:
        yield
    finally:
        _caches.pop()


class ParametrizationList(ModuleList):
    """The hidden tensor, `original`, or several, `original0` and so on, and the modules that it goes through."""

    def __init__(self, modules: list[Module], original: Tensor) -> None:
        super().__init__(modules)
        hidden = self._inverse(original)
        self.is_tensor = isinstance(hidden, Tensor)
        if self.is_tensor:
            original.data = hidden  # it stays the same object, which an optimizer may hold
            _register(self, "original", original, isinstance(original, Parameter))
        for position, part in enumerate(() if self.is_tensor else hidden):
            learned = isinstance(original, Parameter)
            _register(
                self,
                f"original{position}",
                Parameter(part, original.requires_grad) if learned else part,
                learned,
            )

    def originals(self) -> list[Tensor]:
        """The hidden tensors."""
        return [*self._parameters.values(), *self._buffers.values()]

    def forward(self) -> Any:
        first, *rest = self
        return functools.reduce(lambda value, module: module(value), rest, first(*self.originals()))

    def right_inverse(self, value: Tensor) -> None:
        """Set the hidden tensors so that they give this value."""
        if lacking := [module for module in self if not hasattr(module, "right_inverse")]:
            raise RuntimeError(f"To be assigned to, {type(lacking[0]).__name__} needs a right_inverse method")
        hidden = self._inverse(value)
        for original, part in zip(self.originals(), [hidden] if self.is_tensor else hidden, strict=True):
            original.data = part

    @no_grad()
    def _inverse(self, value: Any) -> Any:
        for module in reversed(list(self)):
            with contextlib.suppress(NotImplementedError):
                value = module.right_inverse(value) if hasattr(module, "right_inverse") else value
        return value


def _register(module: Module, name: str, tensor: Any, learned: bool) -> None:
    module.register_parameter(name, tensor) if learned else module.register_buffer(name, tensor)


def _read(name: str, module: Module) -> Any:
    steps = module.parametrizations[name]
    if _caches and steps not in _caches[-1]:
        _caches[-1][steps] = steps()
    return _caches[-1][steps] if _caches else steps()


def _write(name: str, module: Module, value: Tensor) -> None:
    module.parametrizations[name].right_inverse(value)


def _give_own_class(module: Module, plain: type) -> None:
    """A property lives on a class, so the module gets a class of its own with one for each parametrized name."""
    members: dict[str, Any] = {"__deepcopy__": _deep_copy, "__reduce_ex__": _refuse_pickling}
    for name in module.parametrizations:
        members[name] = property(functools.partial(_read, name), functools.partial(_write, name))
    module.__class__ = (
        type(f"Parametrized{plain.__name__}", (plain,), members) if module.parametrizations else plain
    )


def _deep_copy(module: Module, memo: dict[int, Any]) -> Any:
    twin = memo[id(module)] = object.__new__(type(module))
    twin.__setstate__(copy.deepcopy(module.__getstate__(), memo))
    return twin


def _refuse_pickling(module: Module, protocol: int) -> None:
    raise RuntimeError("A parametrized module cannot be saved whole. Save its state_dict().")


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether the module has a parametrization, or one of this name."""
    found = module._modules.get("parametrizations")
    return isinstance(found, ModuleDict) and (len(found) > 0 if tensor_name is None else tensor_name in found)


def type_before_parametrizations(module: Module) -> type:
    """The module's ordinary class."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def register_parametrization(
    module: Layer, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> Layer:
    """Make `module.weight`, say, give `parametrization(weight)`. A second one is applied after the first."""
    again = is_parametrized(module, tensor_name)
    if not again and tensor_name not in module._parameters and tensor_name not in module._buffers:
        raise ValueError(f"This {type(module).__name__} has no parameter or buffer named {tensor_name!r}")
    parametrization.train(module.training)
    before = getattr(module, tensor_name)
    form = before.shape, before.dtype
    steps = module.parametrizations[tensor_name] if again else ParametrizationList([parametrization], before)
    if not unsafe:
        after = parametrization(before) if again else steps()
        if not isinstance(after, Tensor) or (after.shape, after.dtype) != form:
            raise ValueError(
                f"A parametrization must keep the shape and dtype of {tensor_name}, or pass unsafe=True"
            )
    if again:
        steps.append(parametrization)
        return module
    plain = type_before_parametrizations(module)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        module.add_module("parametrizations", ModuleDict())
    module.parametrizations[tensor_name] = steps
    _give_own_class(module, plain)
    return module


def remove_parametrizations(module: Layer, tensor_name: str, leave_parametrized: bool = True) -> Layer:
    """Go back to an ordinary tensor, which holds the present value or else the hidden one."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"{tensor_name!r} of this {type(module).__name__} is not parametrized")
    steps, plain = module.parametrizations[tensor_name], type_before_parametrizations(module)
    tensor = steps.originals()[0]
    if not steps.is_tensor and not leave_parametrized:
        raise ValueError("There are several hidden tensors, so leave_parametrized must be True")
    if leave_parametrized:
        with no_grad():
            value = steps()
        if steps.is_tensor:
            tensor.data = value
        else:
            tensor = Parameter(value, tensor.requires_grad) if isinstance(tensor, Parameter) else value
    del module.parametrizations[tensor_name]
    _give_own_class(module, plain)
    if not module.parametrizations:
        del module.parametrizations
    _register(module, tensor_name, tensor, isinstance(tensor, Parameter))
    return module
