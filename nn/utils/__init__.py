"""Helpers for training: clipping gradients, batching sequences, pruning and parametrizing."""

import functools
import sys
from typing import TYPE_CHECKING

from tinygrad_edu.module_paths import moved_submodule
from tinygrad_edu.nn.utils import parametrizations, parametrize, prune, reparametrize, rnn
from tinygrad_edu.nn.utils.clip_grad import clip_grad_norm, clip_grad_norm_, clip_grad_value_
from tinygrad_edu.nn.utils.convert_parameters import parameters_to_vector, vector_to_parameters
from tinygrad_edu.nn.utils.reparametrize import (
    remove_spectral_norm,
    remove_weight_norm,
    spectral_norm,
    weight_norm,
)

__all__ = [
    "clip_grad_norm",
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "parametrizations",
    "parametrize",
    "prune",
    "remove_spectral_norm",
    "remove_weight_norm",
    "rnn",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]

if not TYPE_CHECKING:
    for _name in ("spectral_norm", "weight_norm"):  # in PyTorch each is a module too
        sys.modules[f"{__name__}.{_name}"] = reparametrize
    __getattr__ = functools.partial(moved_submodule, __name__)
