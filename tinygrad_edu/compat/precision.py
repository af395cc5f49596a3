"""Mixed precision. Programs switch it on for a GPU and off for the CPU, and only off is supported."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any

__all__ = ["GradScaler", "autocast", "bfloat16"]


class _Bfloat16:
    """A name for programs to mention, as in a table of dtypes. NumPy has no such type, so no tensor can."""

    def __repr__(self) -> str:
        return "torch.bfloat16 (not supported by tinygrad_edu)"


bfloat16 = _Bfloat16()


def _stay_off(feature: str, device: str, enabled: bool) -> None:
    if enabled and device == "cpu":
        raise NotImplementedError(f"{feature} is not supported: tinygrad_edu has no mixed precision.")
    if enabled:
        warnings.warn(f"{feature} for {device} is disabled: tinygrad_edu runs on the CPU.", stacklevel=3)


class autocast(contextlib.nullcontext[None], contextlib.ContextDecorator):
    """A block or decorator that changes nothing. Enabling it for the CPU is an error."""

    def __init__(
        self, device_type: str, dtype: Any = None, enabled: bool = True, cache_enabled: bool | None = None
    ) -> None:
        super().__init__()
        _stay_off("autocast", device_type, enabled and str(dtype) != "torch.float32")


class GradScaler:
    """A loss scaler that is switched off, as PyTorch's is without a GPU."""

    def __init__(self, device: str = "cuda", *scaling: Any, enabled: bool = True, **options: Any) -> None:
        _stay_off("GradScaler", str(device), enabled)

    def scale(self, outputs: Any) -> Any:
        """The loss, unchanged."""
        return outputs

    def unscale_(self, optimizer: Any) -> None:
        """Does nothing, since nothing was scaled."""

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Call `optimizer.step()`."""
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale: Any = None) -> None:
        """Does nothing, since the scale stays 1."""

    def get_scale(self) -> float:
        """1."""
        return 1.0

    def is_enabled(self) -> bool:
        """False."""
        return False

    def state_dict(self) -> dict[str, Any]:
        """An empty dict."""
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Does nothing, since there is no state."""
