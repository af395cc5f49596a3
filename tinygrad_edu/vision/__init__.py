"""Image data sets, transforms and grids, with torchvision's interface."""

from tinygrad_edu import __version__
from tinygrad_edu.vision import datasets, transforms, utils

__all__ = ["__version__", "datasets", "transforms", "utils"]
