"""The safetensors format: one flat dict of tensors, in which many weights are published."""

from __future__ import annotations

import io
import math
from collections import OrderedDict
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from tinygrad_edu.autograd.support import door
from tinygrad_edu.errors import InputError
from tinygrad_edu.extras import require
from tinygrad_edu.serialization.damage import Damage, Refusal
from tinygrad_edu.serialization.tensors import Block

_KINDS = {
    "BOOL": "bool", "U8": "uint8", "I8": "int8", "I16": "int16", "I32": "int32", "I64": "int64", "F16": "float16",
    "F32": "float32", "F64": "float64", "BF16": "bfloat16", "U16": "uint16",
}  # fmt: skip


def encode(weights: Any) -> bytes:
    """The bytes of a file. Tied weights are written under each of their names."""
    if not isinstance(weights, Mapping) or not all(
        isinstance(name, str) and door.is_tensor(value) for name, value in weights.items()
    ):
        raise InputError(
            "A .safetensors file holds one flat dict of named tensors, such as model.state_dict(). "
            "For anything else, use a name such as checkpoint.pt."
        )
    arrays = {name: door.read(np.asarray, value, None, "C") for name, value in weights.items()}
    return bytes(require("safetensors.numpy").save(arrays, metadata={"format": "pt"}))


def recognises(opening: bytes) -> bool:
    """Whether these bytes are the top of a 64-bit length, and the start of a JSON header."""
    return opening[5:9] == b"\0\0\0{"


def read(file: IO[bytes], reader: object) -> Any:
    """The tensors, in order of name."""
    safetensors = require("safetensors")
    try:
        entries = dict(safetensors.deserialize(file.read()))
    except safetensors.SafetensorError as problem:
        raise Damage(problem) from problem
    found = OrderedDict()
    for name in sorted(entries):
        kind, shape, data = map(entries.pop(name).get, ("dtype", "shape", "data"))
        if kind not in _KINDS:
            raise Refusal(
                f"holds {kind} numbers, which tinygrad_edu lacks. Convert them in PyTorch with .float()."
            )
        block = Block(_KINDS[kind], math.prod(shape), len(data))
        block.fill(io.BytesIO(data))
        found[name] = door.wrap(block.values.reshape(shape))
    return found
