"""Weights to and from PyTorch, by way of the safetensors format."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.errors import InputError
from tinygrad_edu.extras import require
from tinygrad_edu.ops.creation import tensor
from tinygrad_edu.serialization.container import MAGIC, CheckpointError

_OLD_PYTORCH_MAGIC = b"\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"  # before version 1.6, which moved to zip files
_CONVERSION = (
    "import torch, safetensors.torch; weights = torch.load('model.pt', map_location='cpu'); "
    "safetensors.torch.save_file({k: v.contiguous().clone() for k, v in weights.items()}, "
    "'model.safetensors')"
)


def to_safetensors(weights: Any) -> bytes:
    """The bytes of a safetensors file. Tied weights are written under each of their names."""
    if not isinstance(weights, Mapping) or not all(
        isinstance(name, str) and is_tensor(value) for name, value in weights.items()
    ):
        raise InputError(
            "A .safetensors file holds one flat dict of named tensors, such as model.state_dict(). "
            "For anything else, use a name such as checkpoint.pt."
        )
    arrays = {name: np.asarray(value._array, order="C") for name, value in weights.items()}
    return bytes(require("safetensors.numpy").save(arrays, metadata={"format": "pt"}))


def read_foreign(file: IO[bytes], opening: bytes, name: str) -> Any:
    """Read a safetensors file, or else say what the file is. `opening` is its first few bytes."""
    if opening[5:9] == b"\0\0\0{":  # the top of a 64-bit length, and the start of a JSON header
        return _from_safetensors(file.read(), name)
    if (opening.startswith(b"PK") and b"data.pkl" in opening) or _OLD_PYTORCH_MAGIC in opening:
        raise CheckpointError(
            f"{name} was saved by PyTorch, in a format that only PyTorch reads. Convert its state dict to "
            f"safetensors, and load that. With real PyTorch, run: {_CONVERSION}"
        )
    if not opening and file.tell():
        raise CheckpointError(f"{name} is positioned at its end. Call .seek(0) on it before loading.")
    if MAGIC.startswith(opening):
        raise CheckpointError(f"{name} is {'cut short' if opening else 'empty'}. Copy it or save it again.")
    raise CheckpointError(
        f"{name} is not a checkpoint: it starts with {opening[:16]!r}. "
        "Give a file written by save(), or a safetensors file."
    )


def _from_safetensors(data: bytes, name: str) -> Any:
    safetensors = require("safetensors")
    try:
        arrays = require("safetensors.numpy").load(data)
        return OrderedDict((key, tensor(arrays[key])) for key in sorted(arrays))
    except safetensors.SafetensorError as problem:
        raise CheckpointError(f"{name} is damaged: {problem}. Copy it or save it again.") from problem
    except (KeyError, TypeError) as problem:
        raise CheckpointError(
            f"{name} holds a dtype that tinygrad_edu lacks, such as bfloat16. "
            "Call .float() on the model in PyTorch before saving it."
        ) from problem
