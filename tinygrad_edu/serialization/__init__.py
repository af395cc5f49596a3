"""Saving and loading checkpoints. docs/saving.md describes the file format."""

from tinygrad_edu.serialization.checkpoint import load, save
from tinygrad_edu.serialization.container import FORMAT_VERSION, CheckpointError

__all__ = ["FORMAT_VERSION", "CheckpointError", "load", "save"]
