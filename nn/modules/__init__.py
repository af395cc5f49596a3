"""The layers. Each holds its parameters and settings, and leaves the arithmetic to `nn.functional`."""

import sys
from typing import TYPE_CHECKING, Any

from tinygrad_edu.module_paths import moved_submodule
from tinygrad_edu.nn.modules.module import Module as Module

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:  # as in PyTorch, each layer of `nn` can be imported from here too
        if name == "__all__":
            return [each for each in vars(sys.modules["tinygrad_edu.nn"]) if each[0].isupper()]
        if name[0].isupper():
            return getattr(sys.modules["tinygrad_edu.nn"], name)
        return moved_submodule(__name__, name)
