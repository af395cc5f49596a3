"""Which layer is running, so that an error can say where in the model it happened."""

from __future__ import annotations

from typing import Any

from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.support.source import is_library_file


def running_modules() -> list[Any]:
    """The modules that are being called, outermost first."""
    modules, scope = [], mode.scope
    while scope is not None:
        reference, scope = scope
        modules.append(reference())
    return modules[::-1]


def add_layer_path(error: Exception) -> None:
    """Add the innermost running layer to the message of an error that the library raised in it."""
    trace = error.__traceback__
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    ours = trace is not None and is_library_file[trace.tb_frame.f_code.co_filename]
    if not ours or hasattr(error, "layer") or len(error.args) != 1 or not isinstance(error.args[0], str):
        return
    model, *_, layer = running_modules() * 2
    path = next((name for name, module in model.named_modules() if module is layer), None)
    description = f"{layer._get_name()}({layer.extra_repr()})"
    place = f"layer '{path}' of {model._get_name()}, {description}" if path else description
    error.layer = path  # type: ignore[attr-defined]
    error.args = (f"{error.args[0]} [in {place}]",)
