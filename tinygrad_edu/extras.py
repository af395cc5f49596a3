"""Optional packages, imported when they are first needed."""

from __future__ import annotations

import importlib
from typing import Any


class MissingExtraError(ImportError):
    """An optional package is not installed."""


def require(module: str, package: str | None = None) -> Any:
    """Import an optional module, or say in one line how to install it."""
    top = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != top:
            raise
        name = package or top
        raise MissingExtraError(
            f"This needs {name}, an optional extra. Install it: pip install {name}"
        ) from None
