"""`torch.jit`. There is no compiler, so a scripted function or model is the original, run eagerly."""

from typing import Any

from tinygrad_edu.nn.modules.module import Module


def script(obj: Any, *args: Any, **options: Any) -> Any:
    """Return the model or function as it is."""
    return obj


def is_scripting() -> bool:
    """False."""
    return False


is_tracing = is_scripting
export = unused = script_method = script


class ScriptModule(Module):
    """A name for libraries to test for. Nothing is ever compiled, so a subclass is an ordinary module."""
