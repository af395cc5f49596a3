"""Helpers for training: clipping gradients, and batching sequences."""

from tinygrad_edu.nn.utils import rnn
from tinygrad_edu.nn.utils.clip_grad import clip_grad_norm, clip_grad_norm_, clip_grad_value_
from tinygrad_edu.nn.utils.convert_parameters import parameters_to_vector, vector_to_parameters
from tinygrad_edu.nn.utils.reparametrize import spectral_norm, weight_norm

__all__ = [
    "clip_grad_norm",
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "rnn",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]
