"""`torch.jit`. There is no compiler, so a scripted function or model is the original, run eagerly."""

from typing import Any


def script(obj: Any, *args: Any, **options: Any) -> Any:
    """Return the model or function as it is."""
    return obj


def is_scripting() -> bool:
    """False."""
    return False


is_tracing = is_scripting
export = unused = script
