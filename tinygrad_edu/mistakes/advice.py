"""The fix for an argument of the wrong type, chosen by its cause. Where that is not known, there is no advice.

Each piece of advice is empty or begins with a space, ready to follow an error's own sentence.
"""

from __future__ import annotations

import difflib
import inspect
import numbers
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.op import tick
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.mistakes.activity import latest

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

_RECURRENT = ("RNN", "LSTM", "GRU", "LSTMCell", "MultiheadAttention")  # their result is a pair
_TAKE_A_TENSOR = ("weight", "values", "parameters")  # the first arguments of layers that may be one


def is_module(value: Any) -> bool:
    """Whether this is a layer or model. (`nn` lies above this package.)"""
    return hasattr(type(value), "named_parameters")


def running_modules() -> list[Any]:
    """The modules that are being called, outermost first."""
    modules, scope = [], mode.scope
    while scope is not None:
        reference, scope = scope
        modules.append(reference())
    return modules[::-1]


class Silent:
    """The latest module whose call gave None."""

    name, at = "", 0

    def lately(self, ticks: int) -> bool:
        """Whether so little has happened since that a None in the wrong place must be that one."""
        return bool(self.name) and latest.pass_at < self.at > tick() - ticks


_silent = Silent()


def note_no_result(module: Any) -> None:
    """Remember this module for the error that its None may be about to cause, unless it only passed that on."""
    if not _silent.lately(4):
        _silent.name = type(module).__name__
    _silent.at = tick()


def not_a_tensor(value: Any) -> str:
    """For a value that stands where a Tensor should."""
    if value is None:
        name, _silent.name = _silent.name * _silent.lately(200), ""
        return name and f" {name}.forward gave None: end it with `return` and its result."
    if inspect.isclass(value):
        return (
            f" {value.__name__} is a class. Make one, and call that on the input: {value.__name__}(...)(x)."
        )
    if inspect.isroutine(value):
        name = value.__name__
        name = name[:-1] if name in ("float_", "int_", "bool_", "long_") else name  # as Tensor spells them
        return f" {name} has not been called: write {name}(), with any arguments."
    if is_module(value):
        return " That is a layer or model, and not its output. Call it on the input, as in model(x)."
    if isinstance(value, tuple | list) and any(map(is_tensor, value)):
        return _several_tensors(value)
    if isinstance(value, dict):
        return f" Pick one of its entries: {', '.join(map(repr, list(value)[:6]))}." if value else ""
    if hasattr(type(value), "to_numpy"):
        return " Convert it first with torch.tensor(table.to_numpy(), dtype=torch.float32)."
    if type(value).__module__.startswith("PIL."):
        return " Convert an image first with transforms.ToTensor()."
    if type(value).__name__ == "DataLoader":
        return " Loop over it, and pass each batch: `for x, y in loader:`."
    return " Convert it first with torch.tensor(...)." if _holds_numbers(value) else ""


def _holds_numbers(value: Any) -> bool:
    while isinstance(value, list | tuple | range) and value:
        value = value[0]
    return isinstance(value, numbers.Number) or (isinstance(value, np.ndarray) and value.dtype.kind in "fiub")


def _several_tensors(group: Any) -> str:
    if fields := getattr(group, "_fields", None):
        return f" It has the parts {' and '.join(fields[:2])}. Take one, as in result.{fields[0]}."
    if (before := type(_layer_before()).__name__) in _RECURRENT:
        return (
            f" The {before} before it returns a pair, which Sequential cannot take apart. "
            f"Write a module whose forward has `output, _ = self.{before.lower()}(...)`."
        )
    if len(group) == 1:
        return " It holds one tensor: take that with [0], or remove a stray comma."
    layer = _maker_of(group[-1]) if type(group) is tuple and len(group) == 2 else ""
    if layer == "MultiheadAttention":
        return f" {layer} returns (output, weights). Take the output: `output, _ = layer(q, k, v)`."
    if layer in ("LSTM", "LSTMCell"):
        return " An LSTM's state is a pair, (h, c). Take h."
    if type(group) is tuple and len(group) == 2 and _looks_recurrent(*group):
        return " An RNN, GRU or LSTM returns (output, state). Take the output: `output, _ = layer(x)`."
    if type(group) is list and all(is_tensor(each) and each.shape == group[0].shape for each in group):
        return " To make one tensor of several, use torch.stack(...) or torch.cat(...)."
    return f" It holds {len(group)} things. Unpack it, and pass the one that is meant."


def _maker_of(value: Any) -> str:
    """The kind of layer that computed a tensor, if the graph knows."""
    scope = getattr(getattr(value, "_node", None), "scope", None)
    return type(scope[0]()).__name__ if scope else ""


def _looks_recurrent(output: Any, state: Any) -> bool:
    state = state[0] if type(state) is tuple and state else state
    if not (is_tensor(output) and is_tensor(state) and output.ndim == state.ndim > 1):
        return False
    return output.shape != state.shape and output.shape[-1] in (state.shape[-1], 2 * state.shape[-1])


def _layer_before() -> Any:
    """In a Sequential, the layer before the one that is running."""
    running = running_modules()
    for outer, inner in zip(running[-2::-1], running[::-1], strict=False):
        layers = list(outer._modules.values()) if type(outer).__name__ == "Sequential" else [inner]
        if inner in layers[1:]:
            return layers[layers.index(inner, 1) - 1]
    return None


def other_dtype(first: Tensor, second: Tensor) -> str:
    """For two operands that should have one dtype. Data comes first, and weights or targets second."""
    kinds = first._array.dtype, second._array.dtype
    if kinds[0] == np.uint8 and kinds[1].kind == "f":
        return " If these are pixels, scale them as you convert them: x.float() / 255."
    if (kinds[0].kind == "f") != (kinds[1].kind == "f"):
        floats, others = (first, second) if kinds[0].kind == "f" else (second, first)
        return f" Convert the {others.dtype} one with {_conversion(floats)}."
    if type(second).__name__ == "Parameter" and kinds[1] != np.float32:
        return (
            f" The layer is {second.dtype}: convert the data with {_conversion(second)}, or the model back."
        )
    if np.dtype(np.float64) in kinds and np.dtype(np.float32) in kinds:
        return " Data from NumPy is usually float64, and layers are float32: convert the data with .float()."
    return ""


def _conversion(like: Tensor) -> str:
    return {2: ".half()", 4: ".float()", 8: ".double()"}[like._array.dtype.itemsize]


def not_a_layer(value: Any) -> str:
    """For a value that stands where a module should."""
    if inspect.isclass(value) and hasattr(value, "named_parameters"):
        return f" {value.__name__} is a class. Make a layer of it: {value.__name__}(), with any sizes."
    if isinstance(value, list | tuple) and any(map(is_module, value)):
        return " Give the layers one by one, or unpack them: nn.Sequential(*layers)."
    if inspect.isroutine(value):
        return f" {value.__name__} is a function. Use a layer, such as nn.ReLU(), or call it in a forward."
    return ""


def no_forward(module: Any) -> str:
    """For a module that has been called and has no `forward`."""
    if hasattr(module, "__iter__") and hasattr(module, "__getitem__"):
        return ". It only holds layers: loop over them, or use nn.Sequential."
    if close := difflib.get_close_matches("forward", vars(type(module)), 1, 0.75):
        return f". It has {close[0]}: correct the spelling."
    return ""


def not_parameters(value: Any) -> str:
    """For a value that an optimizer was given in place of parameters."""
    if inspect.isroutine(value):
        return f" {value.__name__} has not been called: write {value.__name__}()."
    if is_module(value):
        return " Give it the parameters and not the layers: model.parameters()."
    if inspect.isgenerator(value) or isinstance(value, list):
        return " Join several lists into one: [*first.parameters(), *second.parameters()]."
    return ""


def check_construction(kind: type, arguments: tuple[Any, ...]) -> None:
    """Refuse `nn.ReLU(x)`, `nn.MSELoss(output, target)` and `Net(x)`, where the class stands for an instance."""
    first, name = arguments[0], kind.__name__
    code = getattr(kind.__init__, "__code__", None)  # type: ignore[misc]
    if code is None or not is_tensor(first):
        return
    parameters = code.co_varnames[1 : code.co_argcount]
    takes_nothing = not parameters and not code.co_flags & inspect.CO_VARARGS
    is_layer = kind.__module__.startswith("tinygrad_edu.nn.") and bool(parameters)
    is_data = first.numel() > 1 and first.is_floating_point()
    is_pair = name.endswith("Loss") and len(arguments) > 1 and is_tensor(arguments[1])
    if takes_nothing or (is_layer and (is_pair or (is_data and parameters[0] not in _TAKE_A_TENSOR))):
        if not takes_nothing and not is_pair and sys._getframe(2).f_code.co_name == "__init__":
            outer = sys._getframe(2).f_code.co_qualname.removesuffix(".__init__").rpartition(".")[2]
            raise TypeError(
                f"{name} was given a tensor as its {parameters[0]}. If {outer}(x) was meant to run the model, "
                f"make it first, as in `model = {outer}()`, and then call model(x)."
            )
        given = "output, target" if is_pair else "x"
        raise TypeError(
            f"{name} is a class, and {name}({given}) makes a module instead of running one. "
            f"Make it first, as in `module = {name}()` with any settings, and then call module({given})."
        )
