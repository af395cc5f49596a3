"""`save` and `load`."""

from __future__ import annotations

import io
import os
import pickle
from contextlib import nullcontext
from typing import IO, Any, TypeAlias

from tinygrad_edu.devices import device
from tinygrad_edu.files import atomic_write
from tinygrad_edu.serialization import archive, format_1, older_pytorch, safetensors_files
from tinygrad_edu.serialization.damage import CheckpointError, Damage, Refusal
from tinygrad_edu.serialization.pickling import pickled
from tinygrad_edu.serialization.unpickling import Reader

File: TypeAlias = str | os.PathLike[str] | IO[bytes]


def save(
    obj: Any,
    f: File,
    pickle_module: Any = pickle,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write tensors and plain values, nested in any way, to a path or a binary file that PyTorch can load too.

    A path is replaced only once the new file is whole. One that ends in `.safetensors` gets that format.
    Other objects, such as a whole module, can be saved, and `load` then needs `weights_only=False`.
    """
    _check_file(f, "write")
    with atomic_write(f) if isinstance(f, str | os.PathLike) else nullcontext(f) as file:
        if isinstance(f, str | os.PathLike) and os.fspath(f).lower().endswith(".safetensors"):
            file.write(safetensors_files.encode(obj))
        else:
            archive.write(file, *pickled(obj, pickle_module, pickle_protocol))


def load(
    f: File,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read what `save` wrote, here or in PyTorch, or a safetensors file, from a path or a binary file.

    No code from the file is run unless `weights_only` is False, which is only for files that you trust.
    A file that cannot be used raises `CheckpointError`.
    """
    _check_file(f, "read")
    _check_location(map_location)
    reader = Reader(weights_only is not None and not weights_only, pickle_module or pickle, pickle_load_args)
    with open(f, "rb") if isinstance(f, str | os.PathLike) else nullcontext(f) as file:
        name = str(getattr(file, "name", "") or "The file")
        try:
            return _read(file, reader)
        except Damage as damage:
            raise CheckpointError(
                f"{name} is damaged: {damage}. Copy it or save it again."
            ) from damage.__cause__
        except Refusal as refusal:
            raise CheckpointError(f"{name} {refusal}") from None


def _read(file: IO[bytes], reader: Reader) -> Any:
    if not file.seekable():
        raise Refusal("cannot seek. Read it first: load(io.BytesIO(file.read()))")
    start = file.tell()
    opening = file.read(512)
    file.seek(start)
    for kind in (archive, format_1, older_pytorch, safetensors_files):
        if kind.recognises(opening):
            return kind.read(file, reader)
    if not opening:
        raise (
            Refusal("is positioned at its end. Call .seek(0) on it first.")
            if start
            else Damage("it is empty")
        )
    if opening.startswith(b"version https://git-lfs"):
        raise Refusal("is only a pointer to a file in Git LFS. Fetch the file itself: git lfs pull")
    raise Refusal(
        f"is not a checkpoint: it starts with {opening[:16]!r}. Give a file written by save(), or a safetensors file."
    )


def _check_file(f: Any, method: str) -> None:
    if isinstance(f, io.TextIOBase):
        raise TypeError(f"a checkpoint is not text: open the file with mode '{method[0]}b', or give its path")
    if not isinstance(f, str | os.PathLike) and not hasattr(f, method):
        raise AttributeError(
            f"expected a path or a file, not {type(f).__name__}. Write save(obj, path) or load(path)."
        )


def _check_location(map_location: Any) -> None:
    """Everything arrives on the CPU, wherever it was saved from, so a function that moves it is not called."""
    target = map_location.get("cpu") if isinstance(map_location, dict) else map_location
    if target is not None and not callable(target) and device(target).type != "cpu":
        raise RuntimeError(f"tinygrad_edu runs on the CPU only, not on '{target}'. Use map_location='cpu'.")
