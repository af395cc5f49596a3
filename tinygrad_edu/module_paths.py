"""PyTorch's paths for modules that are kept elsewhere here, so that each path gives the one module object."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_NAMESPACES = os.listdir(os.path.join(os.path.dirname(__file__), "compat", "namespaces"))

# Both sides are relative to the package. What lies below a path moves with it.
MOVED = {
    **{
        name: f"compat.namespaces.{name}"
        for name in (each.removesuffix(".py") for each in _NAMESPACES)
        if name[0] != "_"
    },
    **{f"autograd.{name}": f"autograd.more.{name}" for name in ("forward_ad", "graph", "profiler")},
    **dict.fromkeys(("_C", "_utils", "storage"), "compat.internals"),
    "autograd.grad_mode": "autograd.mode",
    "autograd.variable": "compat.legacy",
    "profiler": "autograd.more.profiler",
    "nn.common_types": "compat.internals",
    "nn.parallel": "compat.parallel",
    "nn.utils.stateless": "compat.namespaces.func",
    "nn.modules.utils": "compat.internals",
    "nn.modules.batchnorm": "nn.modules.normalization",
    "nn.modules.instancenorm": "nn.modules.more.instance_norm",
    "nn.modules.sparse": "nn.modules.linear",
    "nn.modules.lazy": "nn.modules.more.lazy",
    "nn.modules.distance": "nn.modules.more.margins",
    **{f"nn.modules.{name}": "nn.modules.shape" for name in ("flatten", "padding", "upsampling")},
    **{f"nn.modules.{name}": "nn.modules.more.rearranging" for name in ("fold", "pixelshuffle")},
    **{f"optim.{name}": "optim.more.adaptive" for name in ("adadelta", "adagrad", "rmsprop")},
    **{f"optim.{name}": "optim.more.adam_variants" for name in ("adamax", "nadam", "radam")},
    "optim.adamw": "optim.adam",
    "optim.lbfgs": "optim.more.lbfgs",
    "utils.data._utils": "utils.data",
    "utils.data.distributed": "compat.parallel",
    "utils.hooks": "autograd.support.hooks",
    "vision.models.mobilenet": "vision.models.mobilenetv2",
    "vision.transforms.autoaugment": "vision.transforms.policies",
}


def home_of(name: str) -> str:
    """The real name of one of our modules."""
    path = name.removeprefix("tinygrad_edu.").split(".")
    for length in range(len(path), 0, -1):
        if (home := MOVED.get(".".join(path[:length]))) is not None:
            return ".".join(["tinygrad_edu", home, *path[length:]])
    return name


class AliasFinder:
    """Answers an import with a module of another name. Python would otherwise load its file a second time."""

    def __init__(self, real_name: Callable[[str], str | None]) -> None:
        self.real_name = real_name

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """A plan to import the real module, if there is one."""
        real = self.real_name(fullname)
        if real in (None, fullname) or (
            real not in sys.modules and importlib.util.find_spec(str(real)) is None
        ):
            return None
        return ModuleSpec(fullname, self, origin=real)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave it to Python to make a blank module."""

    def exec_module(self, module: ModuleType) -> None:
        """An import gives whatever it finds in sys.modules afterwards, so the blank module is dropped."""
        real = sys.modules[module.__name__] = importlib.import_module(str(self.real_name(module.__name__)))
        # A first import also makes a submodule an attribute of its parent, which would hide a function of
        # the same name, such as `autograd.gradcheck`. Those count as imported already.
        for name, value in list(vars(real).items()):
            if (submodule := sys.modules.get(f"{real.__name__}.{name}", value)) is not value:
                sys.modules[f"{module.__name__}.{name}"] = submodule


def moved_submodule(package: str, name: str) -> Any:
    """The end of a package's `__getattr__`: the module that PyTorch has at this path, imported on first use."""
    if f"{package}.{name}".removeprefix("tinygrad_edu.") not in MOVED:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return importlib.import_module(f"{package}.{name}")


def lend_classes(package: str, *folders: str) -> None:
    """Let each file in these folders give any class of the package, since PyTorch groups them in other ways."""

    def lent(name: str) -> Any:
        if not name[0].isupper():
            raise AttributeError(f"this module of {package!r} has no attribute {name!r}")
        return getattr(sys.modules[package], name)

    for name, module in list(sys.modules.items()):
        if name.startswith(folders):
            vars(module).setdefault("__getattr__", lent)


sys.meta_path.insert(0, AliasFinder(lambda name: home_of(name) if name.startswith("tinygrad_edu.") else None))
