"""Copying a state dict into a module."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from tinygrad_edu.autograd.mode import no_grad
from tinygrad_edu.tensor import Tensor


class LoadReport(NamedTuple):
    """The names that only the module had, and those that only the state dict had."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


def load_into(own: Mapping[str, Tensor], saved: Mapping[str, Any], strict: bool, model: str) -> LoadReport:
    """Check every entry first, and only then copy."""
    if not isinstance(saved, Mapping):
        raise TypeError(f"Expected state_dict to be dict-like, got {type(saved).__name__}.")
    missing = [name for name in own if name not in saved and not name.endswith("num_batches_tracked")]
    report = LoadReport(missing, [name for name in saved if name not in own])
    problems = [
        f"{kind} key(s) in state_dict: " + ", ".join(f'"{name}"' for name in names) + "."
        for kind, names in zip(("Missing", "Unexpected"), report, strict=True)
        if names and strict
    ]
    shared = [name for name in own if name in saved]
    for name in shared:
        if not isinstance(saved[name], Tensor):
            problems.append(f'"{name}" should be a Tensor, but is a {type(saved[name]).__name__}.')
        elif hasattr(own[name], "materialize"):  # a lazy layer takes any size
            continue
        elif saved[name]._array.shape != own[name]._array.shape:
            problems.append(
                f"size mismatch for {name}: copying a param with shape {saved[name].shape} from checkpoint, "
                f"the shape in current model is {own[name].shape}."
            )
    if problems:
        raise RuntimeError("\n\t".join([f"Error(s) in loading state_dict for {model}:", *problems]))
    with no_grad():
        for name in shared:
            own[name].copy_(saved[name])
    return report
