"""The layers. Each holds its parameters and settings, and leaves the arithmetic to `nn.functional`."""

from tinygrad_edu.nn.modules.module import Module

__all__ = ["Module"]
