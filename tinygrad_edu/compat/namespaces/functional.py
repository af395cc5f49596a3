"""`torch.functional`, whose functions are all at the top level too. Layers' functions are in `nn.functional`."""

import sys
from typing import Any

from tinygrad_edu.nn import functional as F

__all__ = ["F"]


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(sys.modules["tinygrad_edu"], name)
