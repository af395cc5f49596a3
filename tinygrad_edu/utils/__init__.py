"""Feeding a model (`utils.data`) and logging its progress (`utils.tensorboard`)."""

from tinygrad_edu.utils import data, tensorboard

__all__ = ["data", "tensorboard"]
