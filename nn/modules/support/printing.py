"""Writing a layer's settings for `print(model)`."""

from __future__ import annotations

from typing import Any


def listed(module: Any, *names: str) -> str:
    """name=value for each of these attributes."""
    return ", ".join(f"{name}={getattr(module, name)}" for name in names)


def changed(module: Any, **defaults: Any) -> str:
    """A comma and name=value, for each of these attributes that differs from its default."""
    return "".join(
        f", {listed(module, name)}" for name, default in defaults.items() if getattr(module, name) != default
    )
