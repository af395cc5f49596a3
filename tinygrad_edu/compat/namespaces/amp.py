"""`torch.amp`: mixed precision, which is always off."""

from tinygrad_edu.compat.precision import GradScaler, autocast

__all__ = ["GradScaler", "autocast"]
