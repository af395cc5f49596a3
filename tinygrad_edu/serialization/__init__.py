"""Saving and loading checkpoints, in PyTorch's format. docs/saving.md describes it."""

from tinygrad_edu.serialization.checkpoint import load, save
from tinygrad_edu.serialization.damage import CheckpointError
from tinygrad_edu.serialization.trust import (
    add_safe_globals,
    clear_safe_globals,
    get_safe_globals,
    safe_globals,
)

__all__ = [
    "CheckpointError", "add_safe_globals", "clear_safe_globals", "get_safe_globals", "load", "safe_globals",
    "save",
]  # fmt: skip
