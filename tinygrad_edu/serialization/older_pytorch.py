"""PyTorch's files from before version 1.6, in which much is still published.

Most are five pickles and then the storages. The earliest are a tar of `storages`, `tensors` and `pickle`.
"""

from __future__ import annotations

import io
import struct
import tarfile
from typing import IO, Any

from tinygrad_edu.serialization.damage import Damage, malformed_as_damage
from tinygrad_edu.serialization.tensors import Block, bytes_left, rebuild_tensor
from tinygrad_edu.serialization.unpickling import Reader

_MAGIC = b"\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"  # a number, pickled


def recognises(opening: bytes) -> bool:
    """Whether a file that starts with these bytes is of either kind."""
    return _MAGIC in opening[:32] or opening[257:262] == b"ustar"


def read(file: IO[bytes], reader: Reader) -> Any:
    """What the file holds. It is left at the end of this checkpoint."""
    start, size = file.tell(), bytes_left(file)
    is_tar = _MAGIC not in file.read(32)
    file.seek(start)
    return (_read_tar if is_tar else _read_pickles)(file, reader, size)


def _read_pickles(file: IO[bytes], reader: Reader, room: int) -> Any:
    blocks: dict[str, Block] = {}

    def storage(reference: Any) -> Any:
        nonlocal room
        with malformed_as_damage():
            if reference[0] == "module":  # a class, with its source code
                return reference[1]
            _, kind, key, _, count, part = reference
            if key not in blocks:
                blocks[key] = Block(kind, count, room)
                room -= blocks[key].stored_bytes
            return blocks[key] if part is None else blocks[key].part(*part[1:])

    for _ in ("magic number", "version", "machine"):
        reader.unpickle(file)
    found, keys = reader.unpickle(file, storage), reader.unpickle(file)
    with malformed_as_damage():
        if sorted(keys) != sorted(blocks):
            raise Damage("its list of storages is wrong")
        for key in keys:
            if _integers(file, 1) != (blocks[key].values.size,):
                raise Damage("a storage has the wrong size")
            blocks[key].fill(file)
    return found


def _read_tar(file: IO[bytes], reader: Reader, room: int) -> Any:
    found: dict[int, Any] = {}
    with malformed_as_damage(), tarfile.open(fileobj=file, mode="r:") as tar:
        members: list[Any] = [tar.extractfile(name) for name in ("storages", "tensors", "pickle")]
        storages, tensors, pickle = members[0], io.BytesIO(members[1].read()), io.BytesIO(members[2].read())
        for _ in range(reader.unpickle(storages)):
            key, _, kind = reader.unpickle(storages)
            found[key] = Block(kind, _integers(storages, 1)[0], room)
            found[key].fill(storages)
            room -= found[key].stored_bytes
        for key, whole, offset, count in reader.unpickle(storages):
            found[key] = found[whole].part(offset, count)
        for _ in range(reader.unpickle(tensors)):
            key, block, _ = reader.unpickle(tensors)
            rank = _integers(tensors, 1)[0] % 2**32
            shape, strides, (offset,) = (_integers(tensors, count) for count in (rank, rank, 1))
            found[key] = rebuild_tensor(found[block], offset, shape, strides)
    return reader.unpickle(pickle, lambda key: key[0] if isinstance(key, tuple) else found[int(key)])


def _integers(file: IO[bytes], count: int) -> tuple[int, ...]:
    if len(data := file.read(8 * count)) < 8 * count:
        raise EOFError
    return struct.unpack(f"<{count}q", data)
