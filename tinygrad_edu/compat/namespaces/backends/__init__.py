"""`torch.backends`: flags for libraries that are not used here. Setting one has no effect."""

from . import cuda, cudnn, mps

__all__ = ["cuda", "cudnn", "mps"]
