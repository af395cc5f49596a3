"""Makes `import torch` and `import torchvision` give this package's own module objects.

Aliasing the top name alone would not do: Python would then load `torch.nn` afresh from our files, and there
would be two `Module` classes. So a finder answers for every name below `torch` too.
"""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import tinygrad_edu
from tinygrad_edu.compat.version import PYTORCH_VERSION, Version

# Modules that PyTorch keeps in another place come first, since the first prefix that fits is used.
ALIASES = {
    "torch.autograd.variable": "tinygrad_edu.compat.legacy",
    "torch.nn.modules.batchnorm": "tinygrad_edu.nn.modules.normalization",
    "torch.nn.modules.utils": "tinygrad_edu.compat.internals",
    "torch.nn.common_types": "tinygrad_edu.compat.internals",
    "torch.optim.adadelta": "tinygrad_edu.optim.more.adaptive",
    "torch.optim.adagrad": "tinygrad_edu.optim.more.adaptive",
    "torch.optim.adamw": "tinygrad_edu.optim.adam",
    "torch.optim.rmsprop": "tinygrad_edu.optim.more.adaptive",
    "torch.utils.data.distributed": "tinygrad_edu.compat.parallel",
    "torch.nn.parallel": "tinygrad_edu.compat.parallel",
    "torch": "tinygrad_edu",
    "torchvision": "tinygrad_edu.vision",
}
_SHIMS = os.path.join(os.path.dirname(__file__), "shims")


def _our_name(name: str) -> str | None:
    for theirs, ours in ALIASES.items():
        if name == theirs or name.startswith(f"{theirs}."):
            return ours + name.removeprefix(theirs)
    return None


class _AliasFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        ours = _our_name(fullname)
        if ours is None or (ours not in sys.modules and importlib.util.find_spec(ours) is None):
            return None
        return ModuleSpec(fullname, self, origin=ours)

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever it finds in sys.modules afterwards, so the blank module is dropped.
        ours = sys.modules[module.__name__] = importlib.import_module(str(_our_name(module.__name__)))
        # A first import also makes a submodule an attribute of its parent, which would hide a function of
        # the same name, such as `autograd.gradcheck`. Those count as imported already.
        for name, value in list(vars(ours).items()):
            if (submodule := sys.modules.get(f"{ours.__name__}.{name}", value)) is not value:
                sys.modules[f"{module.__name__}.{name}"] = submodule


_FINDER = _AliasFinder()


def use_as_torch() -> None:
    """From now on, let `import torch` and `import torchvision` give tinygrad_edu. Call it before they run."""
    if _FINDER in sys.meta_path:
        return
    for name in ("torch", "torchvision"):
        if sys.modules.get(name) is not None:
            raise RuntimeError(
                f"The real {name} is already imported, and the two cannot be mixed. Restart Python (in a "
                "notebook, the kernel) and call tinygrad_edu.use_as_torch() first."
            )
    sys.meta_path.insert(0, _FINDER)
    sys.path.insert(1, _SHIMS)  # a spawned worker process inherits sys.path, but no finder
    tinygrad_edu.__version__ = Version(f"{PYTORCH_VERSION}+tinygrad.edu.{tinygrad_edu.__version__}")


def replace_shim(name: str) -> None:
    """Swap a module of `shims/`, which is being imported under this name, for the module it stands for."""
    if name in ALIASES:
        del sys.modules[name]
        use_as_torch()
        importlib.import_module(name)
