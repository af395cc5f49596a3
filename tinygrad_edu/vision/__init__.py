"""Image data sets, transforms and grids, with torchvision's interface."""

from tinygrad_edu.vision import datasets, io, models, transforms, tv_tensors, utils

__version__ = "0.28.0+tinygrad.edu"  # the torchvision whose behaviour this follows

__all__ = ["datasets", "io", "models", "transforms", "tv_tensors", "utils"]
