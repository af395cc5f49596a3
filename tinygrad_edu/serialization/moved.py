"""Finding a class or function that a pickle names by a file which an earlier release kept it in."""

from __future__ import annotations

import functools
import importlib
import os
import pkgutil
from typing import Any

_PARTS = ("nn", "optim", "ops", "mistakes", "autograd", "compat", "vision", "training", "zoo")


def find_moved(module: str, name: str) -> Any:
    """What was `module.name`: the definition of that name in the same part of the package, and nearest by path."""
    old = module.split(".")
    if old[0] == "tinygrad_edu" and len(old) > 2 and old[1] in _PARTS:
        package = importlib.import_module(".".join(old[:2]))
        homes = [found.name for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
        for home in sorted(homes, key=lambda home: -len(os.path.commonprefix([home.split("."), old]))):
            if ".shims" not in home and ".namespaces" not in home:
                found = getattr(importlib.import_module(home), name.partition(".")[0], None)
                if getattr(found, "__module__", None) == home:
                    return functools.reduce(getattr, name.split(".")[1:], found)
    return None
