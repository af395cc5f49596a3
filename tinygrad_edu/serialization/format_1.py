"""The reader of the first release's checkpoints: a fixed prefix, a JSON header, and blocks of raw bytes.

The header lists the blocks' sizes, and each array as [block, offset, dtype, shape, strides]. It then has either
the number of the array that holds a pickle, or the value itself. There None, numbers and text stand for
themselves, and anything else is a tag and its parts: `{1: (2, 3)}` is `["dict", 1, ["tuple", 2, 3]]`.
"""

from __future__ import annotations

import base64
import io
import json
import math
import re
import struct
import zlib
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.storage import Storage
from tinygrad_edu.devices import device
from tinygrad_edu.nn.parameter import Parameter
from tinygrad_edu.serialization.damage import Damage, malformed_as_damage, untrusted
from tinygrad_edu.serialization.tensors import bytes_left
from tinygrad_edu.serialization.unpickling import Reader
from tinygrad_edu.size import Size
from tinygrad_edu.tensor import Tensor

MAGIC = b"\x89tinygrad_edu\r\n\x1a"
MAX_HEADER_BYTES = 256 * 2**20
MAX_NESTING = 100  # of the header's brackets

_PREFIX = struct.Struct("<16sIQI")  # magic, version, the header's length, a CRC-32 of all that follows
_RAW_DTYPE = re.compile(r"[<>|][biufcSUMm][1-9]\d*(\[\w+\])?")  # numbers, fixed-width text and dates


def recognises(opening: bytes) -> bool:
    """Whether a file that starts with these bytes is in format 1."""
    return opening.startswith(MAGIC)


def read(file: IO[bytes], reader: Reader) -> Any:
    """What the file holds. It is left at the end of this checkpoint."""
    with malformed_as_damage():
        contents, blocks = _header_and_blocks(file)
        arrays = [_array_at(blocks, *place) for place in contents["arrays"]]
        if "pickle" not in contents:
            return _decode(contents, arrays)
        pickle = io.BytesIO(arrays[contents["pickle"]])
        if not reader.trusted:
            raise untrusted(str(contents["holds"]))
    return reader.unpickle(pickle, lambda number: arrays[int(number)])


def _header_and_blocks(file: IO[bytes]) -> tuple[dict[str, Any], list[Array]]:
    """Every size is checked against the file's before it is allocated."""
    if (remaining := bytes_left(file) - _PREFIX.size) < 0:
        raise EOFError
    _, version, header_size, checksum = _PREFIX.unpack(file.read(_PREFIX.size))
    if version != 1:
        raise Damage(f"it claims to have format {version}")
    if header_size > remaining:
        raise Damage(f"it is cut short: its header needs {header_size} bytes and {remaining} remain")
    if header_size > MAX_HEADER_BYTES:
        raise Damage(f"its header is over the limit of {MAX_HEADER_BYTES >> 20} MiB")
    header, remaining = file.read(header_size), remaining - header_size
    if _nesting(header) > MAX_NESTING:
        raise Damage(f"it is nested deeper than the limit of {MAX_NESTING}")
    contents = json.loads(header.decode("ascii"))
    sizes = contents["blocks"]
    if min(sizes, default=0) < 0 or sum(sizes) > remaining:
        raise Damage(f"it is cut short: its data needs {sum(sizes)} bytes and {remaining} remain")
    blocks, total = [np.empty(size, np.uint8) for size in sizes], zlib.crc32(header)
    for block in blocks:
        file.readinto(block.data)  # type: ignore[attr-defined]
        total = zlib.crc32(block.data, total)
    if total != checksum:
        raise Damage("its checksum does not match")
    return contents, blocks


def _nesting(header: bytes) -> int:
    """How deep the brackets outside strings go, found without the recursion that parsing needs."""
    unescaped = header.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = b"".join(unescaped.split(b'"')[::2])
    others = bytes(set(range(256)) - set(b"[{]}"))
    steps = structure.translate(bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff"), others)
    return int(np.frombuffer(steps, np.int8).cumsum(dtype=np.int32).max(initial=0))


def _array_at(
    blocks: list[Array], block: int, offset: int, dtype: str, shape: list[int], strides: list[int]
) -> Array:
    if not _RAW_DTYPE.fullmatch(dtype) or len(shape) > 64 or min(shape, default=0) < 0:
        raise Damage("it describes an array of an impossible type or shape")
    if 0 in shape:
        return np.empty(shape, dtype)
    itemsize, size = np.dtype(dtype).itemsize, len(blocks[block])
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    first = offset + sum(reach for reach in reaches if reach < 0)
    last = offset + sum(reach for reach in reaches if reach > 0)
    if first < 0 or last + itemsize > size or math.prod(shape) * itemsize > size:
        raise Damage(f"an array of shape {list(shape)} claims more data than the file holds")
    return np.ndarray(shape, dtype, blocks[block], offset, strides)


def _pairs(parts: list[Any]) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


_FACTORIES = {None: None, "list": list, "dict": dict, "set": set, "int": int, "float": float}
_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {
    **{kind.__name__: kind for kind in (list, tuple, set, frozenset, Size)},
    "deque": lambda parts: deque(parts[1:], parts[0]),
    "dict": _pairs,
    "OrderedDict": lambda parts: OrderedDict(_pairs(parts)),
    "Counter": lambda parts: Counter(_pairs(parts)),
    "defaultdict": lambda parts: defaultdict(_FACTORIES[parts[0]], _pairs(parts[1:])),
    "bytes": lambda parts: base64.b64decode(*parts),
    "complex": lambda parts: complex(*parts),
    "range": lambda parts: range(*parts),
    "dtype": lambda parts: dtypes.from_numpy_dtype(np.dtype(parts[0])),
    "device": lambda parts: device(*parts),
}


def _decode(contents: dict[str, Any], arrays: list[Array]) -> Any:
    tensors: list[Tensor] = []
    storages = defaultdict[int, Storage](Storage)  # tensors on one block must see each other's writes

    def visit(node: Any) -> Any:
        if node is None or isinstance(node, int | float | str):
            return node
        tag, parts = node[0], [visit(part) for part in node[1:]]
        if tag in ("ndarray", "scalar"):
            return arrays[parts[0]] if tag == "ndarray" else arrays[parts[0]][()]
        if tag == "same tensor":
            return tensors[parts[0]]
        if tag not in ("Tensor", "Parameter"):
            return _BUILDERS[tag](parts)
        number, requires_grad, *attributes = parts
        dtypes.from_numpy_dtype(arrays[number].dtype)
        tensor = wrap(arrays[number], storages[contents["arrays"][number][0]])
        tensor = (
            Parameter(tensor, requires_grad) if tag == "Parameter" else tensor.requires_grad_(requires_grad)
        )
        vars(tensor).update({name: item for name, item in _pairs(attributes).items() if name[0] != "_"})
        tensors.append(tensor)
        return tensor

    return visit(contents["value"])
