"""PyTorch's file: a zip of one pickle, `data.pkl`, and a record of raw bytes for each storage that it names."""

from __future__ import annotations

import io
import struct
import sys
import zipfile
from typing import IO, Any

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.serialization.damage import Damage, Refusal, malformed_as_damage
from tinygrad_edu.serialization.tensors import Block, bytes_left
from tinygrad_edu.serialization.unpickling import Reader

_ALIGNMENT = 64  # of each record in the file, for PyTorch's mmap=True
_END = struct.Struct("<4s8xII2x")  # a zip's last bytes: a signature, and the size and place of its directory
_END_SIGNATURE = b"PK\x05\x06"
_LOCATOR = struct.Struct("<4s4xQ4x")  # just before those in a 64-bit zip: where its longer ending begins
_LONG_END = 56 + _LOCATOR.size
MAX_UNPACKED_RATIO, ALWAYS_UNPACKED = 20, 2**26  # for a file that somebody has compressed


class _Forwards:
    """A file that never seeks, as a compressed stream cannot, and whose positions count from here."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.position, self.flush = file, 0, getattr(file, "flush", lambda: None)

    def write(self, data: Any) -> int:
        self.file.write(data)
        self.position += len(data)
        return len(data)


def write(file: IO[bytes], pickle: bytes, blocks: list[Array]) -> None:
    """Write the pickle, and the blocks under their numbers."""
    records: dict[str, Any] = {"data.pkl": pickle, "byteorder": sys.byteorder.encode(), "version": b"3\n"}
    records |= {f"data/{number}": block.view("u1").data for number, block in enumerate(blocks)}
    stream: Any = _Forwards(file)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in records.items():
            entry, long = zipfile.ZipInfo(f"archive/{name}"), len(data) > 2**30
            header = 30 + len(entry.filename) + 4 + 20 * long
            padding = -(stream.position + header) % _ALIGNMENT
            entry.extra = struct.pack(f"<2sH{padding}x", b"FB", padding)
            with archive.open(entry, "w", force_zip64=long) as record:
                record.write(data)


def recognises(opening: bytes) -> bool:
    """Whether a file that starts with these bytes is a zip."""
    return opening.startswith(b"PK\x03\x04")


def read(file: IO[bytes], reader: Reader) -> Any:
    """What the file holds. It is left at the end of this checkpoint."""
    start = file.tell()
    with malformed_as_damage():
        source, size = _first_zip(file)
        archive = zipfile.ZipFile(source)
        records = _records(archive, size)
        order = archive.read(records["byteorder"]).decode() if "byteorder" in records else "little"
        pickle = io.BytesIO(archive.read(records["data.pkl"]))
    blocks: dict[str, Block] = {}

    def storage(reference: Any) -> Block:
        with malformed_as_damage():
            _, kind, key, _, count = reference  # the fourth is the device that it was on
            if key not in blocks:
                entry = records[f"data/{key}"]
                blocks[key] = Block(kind, count, entry.file_size)
                with archive.open(entry) as record:
                    blocks[key].fill(record, order)
            return blocks[key]

    found = reader.unpickle(pickle, storage)
    file.seek(start + size)
    return found


def _records(archive: zipfile.ZipFile, size: int) -> dict[str, zipfile.ZipInfo]:
    """The entries, by their names within the one top folder, once their sizes are known to be honest."""
    entries = archive.infolist()
    pickles = [entry.filename for entry in entries if entry.filename.partition("/")[2] == "data.pkl"]
    if not pickles:
        raise Refusal("is not a checkpoint, but a zip of other files. Unzip it, and load the one you want.")
    folder = pickles[0].removesuffix("data.pkl")
    records = {entry.filename.removeprefix(folder): entry for entry in entries}
    if "constants.pkl" in records:
        raise Refusal(
            "is TorchScript, which only PyTorch runs. Save torch.jit.load(path).state_dict() there."
        )
    stored = sum(entry.compress_size if entry.compress_type else entry.file_size for entry in entries)
    if stored > size:
        raise Damage(f"its records need {stored} bytes, and it has {size}")
    if sum(entry.file_size for entry in entries) > max(MAX_UNPACKED_RATIO * size, ALWAYS_UNPACKED):
        raise Refusal(
            f"unpacks to over {MAX_UNPACKED_RATIO} times its size. Zip it again with no compression."
        )
    for entry in entries:
        if not entry.CRC:  # PyTorch can be told to leave the checksums out
            del entry.CRC
    return records


def _first_zip(file: IO[bytes]) -> tuple[IO[bytes], int]:
    """A file that ends where this zip does, and the zip's size. A zip is read from its end, and more may follow."""
    start, size = file.tell(), bytes_left(file)
    file.seek(start + max(size - _END.size - _LOCATOR.size, 0))
    if _ends_a_zip(file.read(), size):
        return file, size
    file.seek(start)
    seen, searched = bytearray(), 0
    while chunk := file.read(2**20):
        seen += chunk
        while 0 <= (found := seen.find(_END_SIGNATURE, searched)) <= len(seen) - _END.size:
            searched, end = found + 1, found + _END.size
            if _ends_a_zip(bytes(seen[max(found - _LOCATOR.size, 0) : end]), end):
                return io.BytesIO(memoryview(seen)[:end]), end
        searched = max(searched, len(seen) - _END.size)
    raise Damage("it is cut short")


def _ends_a_zip(tail: bytes, size: int) -> bool:
    if len(tail) < _LOCATOR.size + _END.size:
        return False
    signature, length, place = _END.unpack_from(tail, _LOCATOR.size)
    is_long = _LOCATOR.unpack_from(tail) == (b"PK\x06\x07", size - _END.size - _LONG_END)
    return bool(signature == _END_SIGNATURE and (is_long or place + length == size - _END.size))
