"""The answers to questions about accelerators and other machines, since none is ever present."""

from __future__ import annotations

from typing import Any, NoReturn


def is_available() -> bool:
    """False: tinygrad_edu runs on the CPU, in one process."""
    return False


def device_count() -> int:
    """0: tinygrad_edu runs on the CPU."""
    return 0


def do_nothing(*args: Any, **kwargs: Any) -> None:
    """Does nothing, since there is no such device."""


def no_device(*args: Any, **kwargs: Any) -> NoReturn:
    """Fails, since there is no such device."""
    raise AssertionError(  # the type that a CPU-only PyTorch raises
        "tinygrad_edu runs on the CPU only, so there is no GPU. Check torch.cuda.is_available() first."
    )


def one_process(*args: Any, **kwargs: Any) -> NoReturn:
    """Fails, since there are no other processes to train with."""
    raise NotImplementedError("Distributed training is not supported: tinygrad_edu trains in one process.")
