"""Getting a distribution's parameters into order."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.ops.creation import tensor
from tinygrad_edu.ops.views import broadcast_tensors
from tinygrad_edu.tensor import Tensor


def broadcast_all(*values: Any) -> tuple[Tensor, ...]:
    """Tensors and numbers as tensors of one shape. A number takes the dtype of the first tensor."""
    tensors = [value for value in values if isinstance(value, Tensor)]
    if len(tensors) < len(values):
        if not all(isinstance(value, Tensor | int | float | np.number) for value in values):
            raise ValueError("Parameters must be Tensors or numbers. Convert others with torch.tensor(...).")
        dtype = tensors[0].dtype if tensors else dtypes.get_default_dtype()
        tensors = [value if isinstance(value, Tensor) else tensor(value, dtype=dtype) for value in values]
    if len({value._array.shape for value in tensors}) > 1:
        return tuple(broadcast_tensors(*tensors))
    return tuple(tensors)


def clamp_probs(probs: Tensor) -> Tensor:
    """Probabilities kept a rounding error away from 0 and 1, so that their logs are finite."""
    eps = float(np.finfo(probs._array.dtype).eps)
    return probs.clamp(eps, 1 - eps)


def one_of(probs: Any, logits: Any) -> Any:
    """Whichever was given."""
    if (probs is None) == (logits is None):
        raise ValueError("Give either `probs` or `logits`, but not both.")
    return logits if probs is None else probs
