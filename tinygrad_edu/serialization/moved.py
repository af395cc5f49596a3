"""Finding a class or function that a pickle names by the file that PyTorch, or an earlier release, kept it in."""

from __future__ import annotations

import functools
import importlib
import os
import pkgutil
from typing import Any

_PARTS = (
    "nn", "optim", "ops", "mistakes", "autograd", "compat", "vision", "training", "zoo", "data", "rl", "utils",
    "distributions", "debug",
)  # fmt: skip
_PACKAGES = {
    "tinygrad_edu": ["tinygrad_edu"],
    "torch": ["tinygrad_edu"],
    "torchvision": ["tinygrad_edu", "vision"],
}
_ELSEWHERE = {"torch._C._nn": "torch.nn.functional", "torch.nn.parallel.data_parallel": "torch.compat"}


def is_pytorchs(module: str) -> bool:
    """Whether this is a module of PyTorch or torchvision."""
    return module.partition(".")[0] in ("torch", "torchvision")


@functools.cache
def find_moved(module: str, name: str) -> Any:
    """What was `module.name`: the definition of that name in the same part of the package, and nearest by path."""
    if (module, name) == ("torch._C", "_VariableFunctionsClass"):  # the owner of `torch.relu` and its kin
        return importlib.import_module("tinygrad_edu")
    if module.startswith("torch.") and name.startswith("Uninitialized"):  # ours is made in another way
        return None
    top, *rest = _ELSEWHERE.get(module, module).split(".")
    if top not in _PACKAGES:
        return None
    old = _PACKAGES[top] + rest
    first, *attributes = name.split(".")
    if len(old) > 1 and old[1] in _PARTS:
        package = importlib.import_module(".".join(old[:2]))
        homes = [found.name for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
        for home in sorted(homes, key=lambda home: -len(os.path.commonprefix([home.split("."), old]))):
            if ".shims" not in home and ".namespaces" not in home:
                found = getattr(importlib.import_module(home), first, None)
                if getattr(found, "__module__", None) == home or (
                    found is not None and home == ".".join(old)
                ):
                    return functools.reduce(getattr, attributes, found)
    return getattr(importlib.import_module("tinygrad_edu"), name, None) if module == "torch" else None
