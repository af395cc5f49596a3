"""Libraries that need the real PyTorch. Under the aliases they fail with a message that says so."""

from __future__ import annotations

import importlib.machinery
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

NEED_PYTORCH = {
    "accelerate", "deepspeed", "diffusers", "fastai", "lightning", "lightning_fabric", "peft", "pytorch_lightning",
    "tensordict", "timm", "torch_geometric", "torchaudio", "torchrl", "torchtext",
}  # fmt: skip


def _explanation(library: str) -> str:
    return (
        f"{library} is built on PyTorch's internals, so it cannot work with tinygrad_edu in PyTorch's place. "
        f"Run this program with the real PyTorch, or do without {library}."
    )


class Refuser:
    """Lets such a library be found if it is installed, since others look for it, but not imported."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """A plan that fails, for an installed library. A program's own file may have the same name."""
        found = importlib.machinery.PathFinder.find_spec(fullname) if fullname in NEED_PYTORCH else None
        if found is None or not _is_installed(found.origin or ""):
            return None
        return ModuleSpec(fullname, self, origin=found.origin)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Fails."""
        raise ImportError(_explanation(spec.name), name=spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Is never reached."""


def _is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def explain_failure(error: BaseException) -> None:
    """Add a note to an error that any other library raised on finding a part of PyTorch missing."""
    owner = getattr(error, "obj", None) if isinstance(error, AttributeError) else None
    missing = (
        error.name if isinstance(error, ImportError) else getattr(owner, "__name__", type(owner).__module__)
    )
    trace, library = error.__traceback__, None
    while trace is not None:
        package = trace.tb_frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("tinygrad_edu", "importlib"):
            library = package if _is_installed(trace.tb_frame.f_code.co_filename) else None
        trace = trace.tb_next
    if library and str(missing).partition(".")[0] in ("torch", "torchvision", "tinygrad_edu"):
        error.add_note(_explanation(library))
