"""Saying where in the model an error happened."""

from __future__ import annotations

from typing import Any

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.source import is_library_file
from tinygrad_edu.mistakes.advice import not_a_tensor, running_modules


def add_layer_path(error: Exception, inputs: tuple[Any, ...]) -> None:
    """Add the innermost running layer, which was given `inputs`, to an error that the library raised in it."""
    trace = error.__traceback__
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    ours = trace is not None and is_library_file[trace.tb_frame.f_code.co_filename]
    if not ours or hasattr(error, "layer") or len(error.args) != 1 or not isinstance(error.args[0], str):
        return
    model, *_, layer = running_modules() * 2
    message, path = error.args[0], None
    if "_modules" not in vars(layer):
        message = f"{type(layer).__name__}.__init__ must call super().__init__(), with its brackets."
    else:
        if (
            isinstance(error, AttributeError)
            and inputs
            and error.obj is inputs[0]
            and not is_tensor(error.obj)
        ):
            message = f"expected a Tensor, not {type(error.obj).__name__}.{not_a_tensor(error.obj)}"
        path = next((name for name, module in model.named_modules() if module is layer), None)
        description = f"{layer._get_name()}({layer.extra_repr()})"
        place = f"layer '{path}' of {model._get_name()}, {description}" if path else description
        message += f" [in {place}]"
    error.layer = path  # type: ignore[attr-defined]
    error.args = (message,)
