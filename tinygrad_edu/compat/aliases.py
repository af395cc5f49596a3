"""Makes `import torch` and `import torchvision` give this package's own module objects.

Aliasing the top name alone would not do: Python would then load `torch.nn` afresh from our files, and there
would be two `Module` classes. So a finder answers for every name below `torch` too.
"""

from __future__ import annotations

import importlib
import os
import sys

import tinygrad_edu
from tinygrad_edu.autograd.support.node_extras import disguises
from tinygrad_edu.compat.libraries import Refuser
from tinygrad_edu.compat.nodes import as_pytorch_node
from tinygrad_edu.compat.version import PYTORCH_VERSION, Version
from tinygrad_edu.module_paths import AliasFinder, home_of

ALIASES = {"torch": "tinygrad_edu", "torchvision": "tinygrad_edu.vision"}
_SHIMS = os.path.join(os.path.dirname(__file__), "shims")


def _our_name(name: str) -> str | None:
    top, dot, rest = name.partition(".")
    return home_of(ALIASES[top] + dot + rest) if top in ALIASES else None


_FINDER = AliasFinder(_our_name)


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
    sys.meta_path[:0] = _FINDER, Refuser()
    disguises.append(as_pytorch_node)
    sys.path.insert(1, _SHIMS)  # a spawned worker process inherits sys.path, but no finder
    tinygrad_edu.__version__ = Version(f"{PYTORCH_VERSION}+tinygrad.edu.{tinygrad_edu.__version__}")


def replace_shim(name: str) -> None:
    """Swap a module of `shims/`, which is being imported under this name, for the module it stands for."""
    if name in ALIASES:
        del sys.modules[name]
        use_as_torch()
        importlib.import_module(name)
