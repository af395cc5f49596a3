"""`torch.cuda.amp`: the older home of mixed precision, which is off without a GPU."""

from typing import Any

from tinygrad_edu.compat import precision


def autocast(enabled: bool = True, dtype: Any = None, cache_enabled: bool = True) -> precision.autocast:
    """A block or decorator that changes nothing."""
    return precision.autocast("cuda", dtype, enabled)


def GradScaler(*scaling: Any, enabled: bool = True, **options: Any) -> precision.GradScaler:
    """A loss scaler that is switched off."""
    return precision.GradScaler("cuda", enabled=enabled)
