"""Feeding a model (`utils.data`) and logging its progress (`utils.tensorboard`)."""

import functools
from typing import TYPE_CHECKING

from tinygrad_edu.module_paths import moved_submodule
from tinygrad_edu.utils import checkpoint, data, tensorboard

__all__ = ["checkpoint", "data", "tensorboard"]

if not TYPE_CHECKING:
    __getattr__ = functools.partial(moved_submodule, __name__)
