"""The checkpoint file: a fixed prefix, a JSON header, and blocks of raw bytes."""

from __future__ import annotations

import json
import os
import pickle
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.errors import InputError

MAGIC = b"\x89tinygrad_edu\r\n\x1a"
FORMAT_VERSION = 1
MAX_HEADER_BYTES = 256 * 2**20
MAX_NESTING = 100  # of the header's brackets

_PREFIX = struct.Struct("<16sIQI")  # magic, version, the header's length, a CRC-32 of all that follows


class CheckpointError(InputError, pickle.UnpicklingError, RuntimeError):
    """A file cannot be loaded. It is also of the types that PyTorch raises, so handlers for those work."""


def assemble(contents: dict[str, Any], blocks: list[Array]) -> list[Any]:
    """The pieces of the file, in order."""
    sizes = [len(block) for block in blocks]
    header = json.dumps({"blocks": sizes, **contents}, separators=(",", ":")).encode("ascii")
    if len(header) > MAX_HEADER_BYTES:
        raise InputError(
            f"A checkpoint holds at most {MAX_HEADER_BYTES >> 20} MiB of Python values, and this has "
            f"{len(header) >> 20} MiB. Turn long lists into tensors, which have no limit."
        )
    prefix = _PREFIX.pack(MAGIC, FORMAT_VERSION, len(header), _checksum(header, blocks))
    return [prefix, header, *(block.data for block in blocks)]


def read(file: IO[bytes], name: str) -> tuple[dict[str, Any], list[Array]]:
    """The header and the blocks. Every size is checked against the file's before it is allocated."""
    start = file.tell()
    remaining = file.seek(0, os.SEEK_END) - start - _PREFIX.size
    file.seek(start)
    if remaining < 0:
        raise ValueError("it is cut short")
    _, version, header_size, checksum = _PREFIX.unpack(file.read(_PREFIX.size))
    if version > FORMAT_VERSION:
        raise CheckpointError(
            f"{name} has format {version}, and this tinygrad_edu reads up to format {FORMAT_VERSION}. "
            "Upgrade tinygrad_edu to open it."
        )
    if version < 1:
        raise ValueError("it has no format version")
    if header_size > remaining:
        raise ValueError(f"it is cut short: its header needs {header_size} bytes and {remaining} remain")
    if header_size > MAX_HEADER_BYTES:
        raise ValueError(f"its header is over the limit of {MAX_HEADER_BYTES >> 20} MiB")
    header, remaining = file.read(header_size), remaining - header_size
    if _nesting(header) > MAX_NESTING:
        raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING}")
    contents = json.loads(header.decode("ascii"))
    sizes = contents["blocks"]
    if min(sizes, default=0) < 0 or sum(sizes) > remaining:
        raise ValueError(f"it is cut short: its data needs {sum(sizes)} bytes and {remaining} remain")
    blocks = [np.empty(size, np.uint8) for size in sizes]
    for block in blocks:
        file.readinto(block.data)  # type: ignore[attr-defined]
    if _checksum(header, blocks) != checksum:
        raise ValueError("its checksum does not match")
    return contents, blocks


@contextmanager
def malformed_as_damage(name: str) -> Iterator[None]:
    """Whatever a malformed file makes its reader trip over, report it as one kind of error."""
    try:
        yield
    except CheckpointError:
        raise
    except (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError, AttributeError) as problem:
        cause = str(problem)[:200] if type(problem) is ValueError else "its header is malformed"
        raise CheckpointError(f"{name} is damaged: {cause}. Copy it or save it again.") from problem


def _checksum(header: bytes, blocks: list[Array]) -> int:
    total = zlib.crc32(header)
    for block in blocks:
        total = zlib.crc32(block, total)
    return total


def _nesting(header: bytes) -> int:
    """How deep the brackets outside strings go, found without the recursion that parsing needs."""
    unescaped = header.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = b"".join(unescaped.split(b'"')[::2])
    others = bytes(set(range(256)) - set(b"[{]}"))
    steps = structure.translate(bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff"), others)
    return int(np.frombuffer(steps, np.int8).cumsum(dtype=np.int32).max(initial=0))
