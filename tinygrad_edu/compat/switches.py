"""PyTorch's switches for speed and repeatability. None changes a result here, so they are only remembered."""

from __future__ import annotations

import os
from typing import Any

from tinygrad_edu import devices

__all__ = [
    "are_deterministic_algorithms_enabled", "compile", "get_default_device", "get_float32_matmul_precision",
    "get_num_threads", "set_default_device", "set_float32_matmul_precision", "set_num_interop_threads",
    "set_num_threads", "use_deterministic_algorithms",
]  # fmt: skip

_chosen: dict[str, Any] = {"threads": os.cpu_count() or 1, "deterministic": False, "precision": "highest"}


def set_default_device(device: Any) -> None:
    """Choose where new tensors go. Only the CPU is accepted."""
    devices.require_cpu(device)


def get_default_device() -> devices.device:
    """The CPU."""
    return devices.CPU


def set_num_threads(threads: int, /) -> None:
    """Remember a thread count. NumPy takes its own from the OMP_NUM_THREADS variable when it starts."""
    if threads < 1:
        raise RuntimeError(f"set_num_threads expects a positive integer, not {threads}")
    _chosen["threads"] = threads


def get_num_threads() -> int:
    """The count given to `set_num_threads`, or else the number of cores."""
    return int(_chosen["threads"])


def set_num_interop_threads(threads: int, /) -> None:
    """Does nothing: operations run one after another."""


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Remember the wish. Every algorithm here is deterministic already."""
    _chosen["deterministic"] = mode


def are_deterministic_algorithms_enabled() -> bool:
    """What `use_deterministic_algorithms` was last given."""
    return bool(_chosen["deterministic"])


def set_float32_matmul_precision(precision: str) -> None:
    """Remember the permission to round more. Products are always computed in full float32."""
    _chosen["precision"] = precision


def get_float32_matmul_precision() -> str:
    """What `set_float32_matmul_precision` was last given."""
    return str(_chosen["precision"])


def compile(model: Any = None, **options: Any) -> Any:
    """Return the model or function as it is: there is no compiler, and it runs eagerly."""
    return compile if model is None else model
